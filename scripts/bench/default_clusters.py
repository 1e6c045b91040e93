#!/usr/bin/env python3
"""How often gk-kmeans, with default flags, finds every cluster of a generated 2-D set, and how long
the whole command takes. A cluster is found if centroids and generating centres pair off as one
another's nearest."""

import argparse
import json
import resource
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy
from arrays import Array

SEEDS = 20


@dataclass(frozen=True)
class Shape:
    """Round clusters of standard deviation 1, in a square, with centres at least `gap` apart."""

    name: str
    sizes: tuple[int, ...]
    side: float
    gap: float


SHAPES = (
    Shape("50 x 150, overlapping", (150,) * 50, 42, 4),
    Shape("50 x 150, packed", (150,) * 50, 32, 3.5),
    Shape("3 x 2000 and 5 x 100", (2000,) * 3 + (100,) * 5, 40, 9),
    Shape("5 x 1050 and 45 x 50", (1050,) * 5 + (50,) * 45, 75, 8),
    Shape("50 from 30 to 430", tuple(round(30 * 1.056**at) for at in range(50)), 55, 5.5),
)


def generate(shape: Shape, seed: int) -> tuple[Array, Array]:
    """The rows and their centres."""
    random = numpy.random.default_rng(seed)
    centres = numpy.empty((0, 2))
    while len(centres) < len(shape.sizes):
        place = random.uniform(0, shape.side, 2)
        if (numpy.linalg.norm(centres - place, axis=1) >= shape.gap).all():
            centres = numpy.vstack([centres, place])
    rows = numpy.repeat(centres, shape.sizes, axis=0)
    return random.permutation(rows + random.standard_normal(rows.shape)), centres


def pair_off(centroids: Array, centres: Array) -> bool:
    distances = numpy.linalg.norm(centroids[:, None] - centres, axis=2)
    return all(len(set(distances.argmin(axis))) == len(centres) for axis in (0, 1))


@dataclass(frozen=True)
class Run:
    centroids: Array
    inertia: float
    wall_seconds: float
    user_seconds: float


def cluster(tool: Path, data: Path, *flags: object) -> Run:
    centroids, report = data.with_name("centroids.npy"), data.with_name("report.json")
    command = [tool, "--centroids", centroids, "--report", report, *flags, data]
    user = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    start = time.perf_counter()
    subprocess.run([str(word) for word in command], check=True, stdout=subprocess.DEVNULL)
    wall = time.perf_counter() - start
    user = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - user
    return Run(numpy.load(centroids), json.loads(report.read_text())["inertia"], wall, user)


def measure(tool: Path, shape: Shape, set_seed: int, scratch: Path) -> str:
    rows, centres = generate(shape, set_seed)
    data = scratch / "rows.csv"
    numpy.savetxt(data, rows, "%.5f", ",", header="x,y", comments="")

    def runs(*flags: object) -> list[Run]:
        return [cluster(tool, data, "-k", len(centres), "--seed", n, *flags) for n in range(SEEDS)]

    def found(tried: list[Run]) -> int:
        return sum(pair_off(run.centroids, centres) for run in tried)

    one_thread, two_threads = runs("-j", 1), runs("-j", 2)
    plain = runs("--restarts", 1, "--refine", 0)
    numpy.save(scratch / "centres.npy", centres)
    from_centres = cluster(tool, data, "--init", scratch / "centres.npy").inertia
    return (
        f"| {shape.name} | {set_seed} | {found(one_thread)} | {found(plain)} "
        f"| {max(run.inertia for run in one_thread) / from_centres:.4f} "
        f"| {statistics.median(run.user_seconds for run in one_thread):.3f} "
        f"| {statistics.median(run.wall_seconds for run in two_threads):.3f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=Path(__file__).parents[2] / "bin")
    parser.add_argument("--sets", type=int, default=3, help="how many sets of each shape")
    arguments = parser.parse_args()
    print(
        f"| Clusters | Set | Found, of {SEEDS} seeds | By one plain run "
        "| Worst inertia / Lloyd's from the centres | User s, -j 1 | Wall s, -j 2 |"
    )
    print("|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for shape in SHAPES:
            for set_seed in range(arguments.sets):
                line = measure(arguments.bin / "gk-kmeans", shape, set_seed, Path(scratch))
                print(line, flush=True)


if __name__ == "__main__":
    main()
