"""The data of the CPU's workloads, from a fixed seed or from Fashion-MNIST."""

import gzip
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
import pyarrow
import pyarrow.csv
from arrays import Array

FASHION_MNIST = Path(os.environ.get("GK_FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))

ITERATIONS = 20
NEIGHBOURS = 10
C = 0.01

# Of Fashion-MNIST, standardised, with that C: where scikit-learn ends in float64.
OPTIMUM = 22958.645
NEAR_ENOUGH = OPTIMUM * (1 + 1e-4)

# Rows, columns and centres.
BLOBS = {"C1": (200_000, 128, 256), "C2": (2_000_000, 8, 16), "C5": (1_000_000, 128, 1024)}


def blobs(name: str) -> Array:
    """Centres from N(0, I); each row is a random centre plus N(0, I)."""
    count, width, k = BLOBS[name]
    random = numpy.random.default_rng(0)
    centres = random.standard_normal((k, width), numpy.float32)
    rows: Array = random.standard_normal((count, width), numpy.float32)
    rows += centres[random.integers(k, size=count)]
    return rows


def fashion_bytes(file: str, header: int) -> Array:
    with gzip.open(FASHION_MNIST / file) as source:
        values: Array = numpy.frombuffer(source.read(), numpy.uint8, offset=header)
    return values


def fashion_images(part: str) -> Array:
    pixels = fashion_bytes(f"{part}-images-idx3-ubyte.gz", 16)
    return pixels.reshape(-1, 28 * 28).astype(numpy.float32)


def fashion_labels(part: str) -> Array:
    return fashion_bytes(f"{part}-labels-idx1-ubyte.gz", 8).astype(numpy.int32)


def write_csv(rows: Array, path: Path) -> None:
    """Writes each value with the fewest digits that give the same float32."""
    names = [f"x{column}" for column in range(rows.shape[1])]

    def text_from(first: int) -> bytes:
        sink = pyarrow.BufferOutputStream()
        table = pyarrow.table(list(rows[first : first + 20_000].T.copy()), names=names)
        pyarrow.csv.write_csv(table, sink, pyarrow.csv.WriteOptions(include_header=False))
        return bytes(sink.getvalue())

    with path.open("wb") as file, ThreadPoolExecutor() as pool:
        file.write((",".join(names) + "\n").encode())
        file.writelines(pool.map(text_from, range(0, len(rows), 20_000)))
