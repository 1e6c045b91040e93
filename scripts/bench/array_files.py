#!/usr/bin/env python3
"""Times each format of arrays, beside the library that wrote it. It needs no card.

The figures are milliseconds of CPU. gk's are of a whole command, which reads the rows and searches
them for the last one. The library's are of loading alone, after its imports.
"""

import argparse
import contextlib
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
import safetensors.numpy
from arrays import Array

TOOLS = Path(__file__).resolve().parents[2] / "bin"
WIDTH = 384
SMALL_ROWS = 100


def load_hdf5(name: str) -> Array:
    with h5py.File("rows.h5") as file:
        return file[name][:]


LOADERS: dict[str, Callable[[], Array]] = {
    "rows.npy": lambda: np.load("rows.npy"),
    "rows.fbin": lambda: np.fromfile("rows.fbin", np.float32, offset=8),
    "rows.safetensors": lambda: safetensors.numpy.load_file("rows.safetensors")["x"],
    "stored.npz": lambda: np.load("stored.npz")["x"],
    "deflated.npz": lambda: np.load("deflated.npz")["x"],
    "rows.h5:plain": lambda: load_hdf5("plain"),
    "rows.h5:chunked": lambda: load_hdf5("chunked"),
    "rows.h5:gzip": lambda: load_hdf5("gzip"),
    "rows.vec": lambda: np.loadtxt("rows.vec", skiprows=1, usecols=range(1, WIDTH + 1)),
}


def save(rows: Array) -> None:
    np.save("query.npy", rows[-1:])
    np.save("rows.npy", rows)
    Path("rows.fbin").write_bytes(np.array(rows.shape, "<u4").tobytes() + rows.tobytes())
    safetensors.numpy.save_file({"x": rows}, "rows.safetensors")
    np.savez("stored.npz", x=rows)
    np.savez_compressed("deflated.npz", x=rows)
    with h5py.File("rows.h5", "w") as file:
        file["plain"] = rows
        file.create_dataset("chunked", data=rows, chunks=True)
        file.create_dataset("gzip", data=rows, compression="gzip")
    numbered = np.column_stack([np.arange(len(rows)), rows])
    shape = f"{len(rows)} {WIDTH}"
    np.savetxt("rows.vec", numbered, "%d" + " %.4f" * WIDTH, header=shape, comments="")


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_gk(path: str, rows: int) -> float:
    start = children_seconds()
    command = [str(TOOLS / "gk-knn"), "-k", "1", "--device", "cpu", "--ref", path, "query.npy"]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    if output.split(",")[-2] != str(rows - 1):
        sys.exit(f"bench: gk did not find the last row of {path}: {output}")
    return children_seconds() - start


def time_library(path: str) -> float:
    start = time.process_time()
    LOADERS[path]()
    return time.process_time() - start


def measure(count: int, repeats: int) -> dict[str, tuple[float, float]]:
    with tempfile.TemporaryDirectory(prefix="gk-bench-") as folder, contextlib.chdir(folder):
        save(np.random.default_rng(1).standard_normal((count, WIDTH), np.float32))
        return {
            path: (
                1000 * min(time_gk(path, count) for _ in range(repeats)),
                1000 * min(time_library(path) for _ in range(repeats)),
            )
            for path in LOADERS
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--repeats", type=int, default=3, help="of which the best is shown")
    options = parser.parse_args()
    small = measure(SMALL_ROWS, options.repeats)
    size = f"{options.rows:,} rows"
    print(f"| File | gk, {SMALL_ROWS} rows | gk, {size} | Library, {size} |")
    print("|---" * 4 + "|")
    for path, (ours, theirs) in measure(options.rows, options.repeats).items():
        print(f"| `{path}` | {small[path][0]:.0f} | {ours:.0f} | {theirs:.0f} |")


if __name__ == "__main__":
    main()
