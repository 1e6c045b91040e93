#!/usr/bin/env python3
"""Times whole commands on each device, to show how near --device auto comes to the better one.
Nothing else holds the card open, so each command pays for starting CUDA."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy
from arrays import Array
from commands import Bench

# Rows, columns, and then clusters, queries or classes.
CLUSTERINGS = (
    (2_000, 8, 5),
    (100_000, 16, 10),
    (100_000, 128, 100),
    (1_000_000, 8, 16),
    (1_000_000, 32, 64),
    (100_000, 128, 1024),
    (1_000_000, 128, 256),
    (10_000_000, 16, 32),
)
SEARCHES = (
    (100_000, 32, 1_000),
    (100_000, 128, 10_000),
    (200_000, 16, 50_000),
    (1_000_000, 128, 1),
    (1_000_000, 128, 1_000),
    (1_000_000, 128, 10_000),
)
TRAININGS = (
    (10_000, 20, 2),
    (200_000, 50, 2),
    (2_000_000, 100, 2),
    (200_000, 200, 10),
    (100_000, 256, 100),
    (2_000_000, 128, 10),
)


def blobs(rows: int, width: int, centres: int, spread: float = 1) -> tuple[Array, Array]:
    """The rows and their centres' numbers."""
    random = numpy.random.default_rng(0)
    picks = random.integers(centres, size=rows)
    values = random.standard_normal((rows, width), numpy.float32)
    values += (spread * random.standard_normal((centres, width), numpy.float32))[picks]
    return values, picks


def jobs(scratch: Path) -> Iterator[tuple[str, tuple[int, int, int], tuple[object, ...]]]:
    """Each tool with its default flags. A job's files last until the next is drawn."""
    data, other = scratch / "rows.npy", scratch / "other.npy"
    for shape in CLUSTERINGS:
        numpy.save(data, blobs(*shape)[0])
        yield "gk-kmeans", shape, ("-k", shape[2], data)
    for shape in SEARCHES:
        values = blobs(shape[0] + shape[2], shape[1], 100)[0]
        numpy.save(data, values[: shape[0]])
        numpy.save(other, values[shape[0] :])
        yield "gk-knn", shape, ("--ref", data, other)
    for shape in TRAININGS:
        values, labels = blobs(*shape, spread=2 / shape[1] ** 0.5)
        numpy.save(data, values)
        numpy.save(other, labels)
        yield "gk-lrtrain", shape, ("--labels", other, data)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=Path(__file__).resolve().parents[2] / "bin")
    parser.add_argument("--threads", type=int, help="default: all")
    parser.add_argument("--repeats", type=int, default=3, help="of which the best counts")
    options = parser.parse_args()
    common = ("-q", "-o", "/dev/null", *(("-j", options.threads) if options.threads else ()))
    with tempfile.TemporaryDirectory(prefix="gk-bench-") as scratch:
        bench = Bench(options.bin, Path(scratch), with_peers=False)
        for tool, shape, arguments in jobs(bench.scratch):
            best = {}
            for device in ("cpu", "gpu", "auto"):
                flags = ("--device", device, *common, *arguments)
                runs = (bench.gk(tool, *flags) for _ in range(options.repeats))
                best[device] = min(runs, key=lambda run: run[0].seconds)
            seconds = {device: run.seconds for device, (run, _) in best.items()}
            chosen = "cpu" if best["auto"][1]["device"] == "cpu" else "gpu"
            ratio = seconds["auto"] / min(seconds["cpu"], seconds["gpu"])
            print(
                f"{tool} {' x '.join(map(str, shape))}:",
                *(f"{device} {time:.3f} s;" for device, time in seconds.items()),
                f"auto took the {chosen}, at {ratio:.2f} times the better",
                flush=True,
            )


if __name__ == "__main__":
    main()
