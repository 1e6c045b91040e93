#!/usr/bin/env python3
"""Times gk-knn's tree, large k, self-joins and de-duplication beside their peers.

gk is timed as a whole process. A peer is timed from loading its file to saving its answer, without
Python's start. A sample of gk's answers is checked against NumPy in float64 before it counts."""

import argparse
import multiprocessing
import select
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from multiprocessing.connection import Connection
from pathlib import Path

import numpy
from arrays import Array
from commands import require

CHECKED = 8
RADIUS = 0.05
Peer = Callable[[Array, Array, int], Array]


@dataclass(frozen=True)
class Setting:
    tool: Path
    scratch: Path
    repeats: int
    limit: float
    with_peers: bool
    embeddings: Path | None
    widths: list[str]
    most_rows: int


def pykdtree(rows: Array, queries: Array, k: int) -> Array:
    return numpy.asarray(import_module("pykdtree.kdtree").KDTree(rows).query(queries, k)[1])


def scipy(rows: Array, queries: Array, k: int) -> Array:
    tree = import_module("scipy.spatial").KDTree(rows)
    return numpy.asarray(tree.query(queries, k, workers=-1)[1])


def ball_tree(rows: Array, queries: Array, k: int) -> Array:
    index = import_module("sklearn.neighbors").NearestNeighbors(
        algorithm="ball_tree", metric="haversine", n_jobs=-1
    )
    return numpy.asarray(index.fit(numpy.radians(rows)).kneighbors(numpy.radians(queries), k)[1])


def faiss(rows: Array, queries: Array, k: int) -> Array:
    return numpy.asarray(import_module("faiss").knn(queries, rows, k)[1])


MODULES: dict[Peer, str] = {
    pykdtree: "pykdtree.kdtree",
    scipy: "scipy.spatial",
    ball_tree: "sklearn.neighbors",
    faiss: "faiss",
}


def run_peer(peer: Peer, rows: Path, queries: Path, k: int, times: Connection) -> None:
    import_module(MODULES[peer])
    times.send(None)
    while True:
        start = time.perf_counter()
        table = numpy.load(rows)
        found = peer(table, table if queries == rows else numpy.load(queries), k)
        numpy.save(rows.with_name("peer.npy"), found)
        times.send(time.perf_counter() - start)


def time_peer(setting: Setting, peer: Peer, rows: Path, queries: Path, k: int) -> str:
    """It runs in a process of its own, so that it can be stopped at the limit."""
    if not setting.with_peers or not find_spec(MODULES[peer].split(".")[0]):
        return ""
    context = multiprocessing.get_context("spawn")
    received, sent = context.Pipe(duplex=False)
    process = context.Process(target=run_peer, args=(peer, rows, queries, k, sent))
    process.start()
    sent.close()
    received.recv()
    times: list[float] = []
    while len(times) < setting.repeats and received.poll(setting.limit):
        times.append(received.recv())
    process.kill()
    process.join()
    seconds = f"{statistics.median(times):.3f}" if times else f"over {setting.limit:g}"
    return f", {peer.__name__} {seconds}"


def time_gk(setting: Setting, output: Path, *arguments: object) -> float | None:
    """The median time, or None if it passes the limit."""
    times: list[float] = []
    for _ in range(setting.repeats):
        output.unlink(missing_ok=True)
        command = list(map(str, [setting.tool, "-q", "-o", output, *arguments]))
        start = time.perf_counter()
        # timeout(1) would add its own start to the time, and subprocess's limit its polling.
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert process.stdout
            if not select.select([process.stdout], [], [], setting.limit)[0]:
                process.kill()
                return None
        times.append(time.perf_counter() - start)
        require(process.returncode == 0, f"gk-knn ended with {process.returncode}")
    return statistics.median(times)


def distances(rows: Array, queries: Array, metric: str) -> Array:
    """A row for each query, of numbers that rise with the metric's distance."""
    queries = queries.astype(float)
    parts = []
    for first in range(0, len(rows), 1 << 16):
        part = rows[first : first + (1 << 16)].astype(float)
        if metric == "cosine":
            lengths = numpy.linalg.norm(queries, axis=1)[:, None] * numpy.linalg.norm(part, axis=1)
            parts.append(1 - queries @ part.T / lengths)
        elif metric == "haversine":
            a, b = numpy.radians(queries)[:, None], numpy.radians(part)
            sines = numpy.sin((a - b) / 2) ** 2
            parts.append(sines[..., 0] + numpy.cos(a[..., 0]) * numpy.cos(b[:, 0]) * sines[..., 1])
        else:
            parts.append(sum((q[:, None] - p) ** 2 for q, p in zip(queries.T, part.T, strict=True)))
    return numpy.hstack(parts)


def sample_of(count: int) -> Array:
    return numpy.linspace(0, count - 1, CHECKED).astype(int)


def check_lists(output: Path, rows: Array, queries: Array, metric: str) -> None:
    found = numpy.load(output, mmap_mode="r")
    sample = sample_of(len(queries))
    for query, each in zip(sample, distances(rows, queries[sample], metric), strict=True):
        if queries is rows:
            each[query] = numpy.inf
        k = found.shape[1]
        nearest = numpy.sort(numpy.partition(each, k - 1)[:k])
        right = numpy.allclose(each[found[query]], nearest, rtol=1e-9, atol=1e-14)
        require(right and len(set(found[query])) == k, f"query {query} has wrong neighbours")


def neighbours_of_sample(rows: Array, metric: str, limit: float) -> Iterator[tuple[int, Array]]:
    sample = sample_of(len(rows))
    for row, each in zip(sample, distances(rows, rows[sample], metric), strict=True):
        yield row, numpy.flatnonzero(each <= limit)


def last_column(output: Path) -> Array:
    return numpy.loadtxt(output, int, delimiter=",", skiprows=1, usecols=-1)


def check_groups(output: Path, rows: Array, metric: str, limit: float) -> None:
    groups = last_column(output)
    for row, near in neighbours_of_sample(rows, metric, limit):
        right = (groups[near] == groups[row]).all() and (len(near) > 1 or groups[row] == row)
        require(right, f"row {row} is in the wrong group")


def check_unique(output: Path, rows: Array, metric: str, limit: float) -> None:
    is_kept = numpy.isin(numpy.arange(len(rows)), last_column(output))
    for row, near in neighbours_of_sample(rows, metric, limit):
        require(is_kept[row] != is_kept[near[near < row]].any(), f"row {row} is judged wrongly")


def points(count: int, width: str, is_clumped: bool) -> Array:
    """In the unit cube, or on the globe if the width is "haversine"."""
    random = numpy.random.default_rng(0)
    columns = 2 if width == "haversine" else int(width)
    values = random.random((count, columns), numpy.float32)
    if is_clumped:
        centres = 0.1 + 0.8 * random.random((100, columns), numpy.float32)
        values = 0.01 * random.standard_normal(values.shape, numpy.float32)
        values += centres[random.integers(len(centres), size=count)]
    if width == "haversine":
        return numpy.column_stack(
            (numpy.degrees(numpy.arcsin(2.0 * values[:, 0] - 1)), 360.0 * values[:, 1] - 180)
        ).astype(float)
    return values


def search_points(setting: Setting, name: str, count: int, width: str, is_clumped: bool) -> bool:
    """Returns whether gk finished within the limit."""
    path, output = setting.scratch / "rows.npy", setting.scratch / "found.npy"
    rows = points(count, width, is_clumped)
    numpy.save(path, rows)
    metric = width if width == "haversine" else "euclidean"
    seconds = time_gk(setting, output, "--self", "-k", 10, "--metric", metric, path)
    if seconds:
        check_lists(output, rows, rows, metric)
    peers = (ball_tree,) if width == "haversine" else (pykdtree, scipy)
    others = "".join(time_peer(setting, peer, path, path, 11) for peer in peers)
    print(f"{name}: gk {f'{seconds:.3f}' if seconds else f'over {setting.limit:g}'}{others}")
    return seconds is not None


def p1(setting: Setting) -> None:
    search_points(setting, "P1", 10_000_000, "3", is_clumped=False)


def grid(setting: Setting) -> None:
    for width in setting.widths:
        for layout in ("uniform", "clumped"):
            count = 10_000
            while count <= setting.most_rows and search_points(
                setting, f"{count:,} x {width}, {layout}", count, width, layout == "clumped"
            ):
                count *= 10


def report(name: str, seconds: float | None, check: Callable[[], None], others: str = "") -> None:
    require(seconds is not None, f"{name} passed the limit")
    check()
    print(f"{name}: gk {seconds:.3f}{others}")


def p2(setting: Setting) -> None:
    values = numpy.random.default_rng(0).standard_normal((100_500, 32), numpy.float32)
    rows, queries, output = (setting.scratch / f"{name}.npy" for name in ("rows", "queries", "out"))
    numpy.save(rows, values[500:])
    numpy.save(queries, values[:500])
    report(
        "P2",
        time_gk(setting, output, "--device", "cpu", "-k", 10_000, "--ref", rows, queries),
        lambda: check_lists(output, values[500:], values[:500], "euclidean"),
        time_peer(setting, faiss, rows, queries, 10_000),
    )


def crowd(setting: Setting) -> None:
    random = numpy.random.default_rng(0)
    rows = random.standard_normal((40_000, 128), numpy.float32)
    path, output = setting.scratch / "rows.npy", setting.scratch / "out.csv"
    for layout in ("scattered rows", "half of them near copies"):
        numpy.save(path, rows)
        for flag, check in (("--groups", check_groups), ("--unique", check_unique)):
            seconds = time_gk(setting, output, "--self", "--radius", 1, flag, path)
            report(f"{flag}, {layout}", seconds, partial(check, output, rows, "euclidean", 1))
        copies = random.permutation(len(rows))[: len(rows) // 2]
        rows[copies] = rows[0] + 0.01 * rows[copies]


def embeddings_of(setting: Setting) -> tuple[Path, Array]:
    if setting.embeddings is None:
        raise SystemExit("bench: G1 and G2 need --embeddings FILE")
    return setting.embeddings, numpy.load(setting.embeddings, mmap_mode="r")


def g1(setting: Setting) -> None:
    path, rows = embeddings_of(setting)
    output = setting.scratch / "found.npy"
    seconds = time_gk(setting, output, "--self", "-k", 10, "--metric", "cosine", path)
    report("G1", seconds, lambda: check_lists(output, rows, rows, "cosine"))


def g2(setting: Setting) -> None:
    path, rows = embeddings_of(setting)
    output = setting.scratch / "out.csv"
    job = ("--self", "--radius", RADIUS, "--metric", "cosine", path)
    for flag, check in (("--groups", check_groups), ("--unique", check_unique)):
        seconds = time_gk(setting, output, flag, *job)
        report(f"G2, {flag}", seconds, partial(check, output, rows, "cosine", RADIUS))


JOBS = {"P1": p1, "P2": p2, "crowd": crowd, "grid": grid, "G1": g1, "G2": g2}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=JOBS)
    parser.add_argument("--bin", type=Path, default=Path(__file__).resolve().parents[2] / "bin")
    parser.add_argument("--repeats", type=int, default=3, help="of which the median counts")
    parser.add_argument("--limit", type=float, default=60, help="seconds for any one run")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--embeddings", type=Path, help="a .npy file, for G1 and G2")
    parser.add_argument("--widths", nargs="+", default=["2", "3", "8", "16", "haversine"])
    parser.add_argument("--most-rows", type=int, default=10_000_000, help="in the grid")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="gk-bench-") as scratch:
        setting = Setting(
            options.bin / "gk-knn",
            Path(scratch),
            options.repeats,
            options.limit,
            not options.no_peers,
            options.embeddings,
            options.widths,
            options.most_rows,
        )
        for name in options.names:
            JOBS[name](setting)


if __name__ == "__main__":
    main()
