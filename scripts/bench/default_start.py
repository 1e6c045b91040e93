#!/usr/bin/env python3
"""The inertia of gk-kmeans's large default jobs beside another build's. See README.md here."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy
from arrays import Array
from commands import Bench, require
from cpu_workloads import fashion_images

SEEDS = 5


def hard_rows() -> Iterator[tuple[str, Array, tuple[int, ...]]]:
    """Each set's name, its rows, and the values of k to try."""
    random = numpy.random.default_rng(1)
    yield "Fashion-MNIST's test images", fashion_images("t10k"), (10, 100)
    yield "Student's t", random.standard_t(2, (30_000, 32)), (50,)
    yield "Cauchy", random.standard_cauchy((100_000, 4)), (40,)
    yield "copies", random.normal(size=(300, 24))[random.integers(300, size=40_000)], (100, 280)
    sizes = numpy.minimum(20 + 60 * random.pareto(1, 80), 8000).astype(int)
    groups = [
        random.normal(random.normal(0, 2, 32), random.uniform(0.3, 2), (n, 32)) for n in sizes
    ]
    yield "sorted by cluster", numpy.concatenate(groups), (80,)
    yield "one normal distribution", random.normal(size=(80_000, 8)), (40, 400)


def inertias(bench: Bench, data: Path, k: int) -> Array:
    flags = ("-k", k, "--device", "cpu", "-o", bench.scratch / "labels.npy", data)
    reports = [bench.gk("gk-kmeans", *flags, "--seed", seed)[1] for seed in range(SEEDS)]
    require(reports[0]["refine"] == 0, f"{data} is a small job at k = {k}")
    return numpy.array([report["inertia"] for report in reports])


def compare(name: str, data: Path, k: int, new: Bench, old: Bench) -> None:
    before = inertias(old, data, k)
    change = 100 * (inertias(new, data, k) / before.mean() - 1)
    print(
        f"{name}, k = {k}: mean {change.mean():+.2f}%, worst {change.max():+.2f}%; "
        f"the other build's deviation {100 * before.std(ddof=1) / before.mean():.2f}%",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other_bin", type=Path, help="the folder of the other build's tools")
    parser.add_argument("jobs", nargs="*", metavar="FILE:K", help="further jobs")
    parser.add_argument("--bin", type=Path, default=Path(__file__).resolve().parents[2] / "bin")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="gk-bench-") as scratch:
        new, old = (Bench(each, Path(scratch), False) for each in (options.bin, options.other_bin))
        data = Path(scratch) / "rows.npy"
        for name, rows, counts in hard_rows():
            numpy.save(data, rows.astype(numpy.float32))
            for k in counts:
                compare(name, data, k, new, old)
        for job in options.jobs:
            file, _, count = job.rpartition(":")
            compare(file, Path(file), int(count), new, old)


if __name__ == "__main__":
    main()
