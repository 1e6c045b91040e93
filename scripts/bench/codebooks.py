#!/usr/bin/env python3
"""R1 to R4: gk-kmeans's default start beside FAISS's e-means. See README.md in this folder.

The peer runs only in a child process, so the card is closed, as it is for a command from a shell.
"""

import argparse
import multiprocessing
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy
from arrays import Array
from commands import REPEATS, Bench, require

VERIFIED = 200  # rows, against the reference code
ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Job:
    k: int
    device: str
    copies: int = 1  # of the rows; all but the first are disturbed


JOBS = {
    "R1": Job(4096, "gpu"),
    "R2": Job(32_768, "gpu"),
    "R3": Job(1024, "cpu"),
    "R4": Job(262_144, "gpu", copies=5),
}


def inertia_of(rows: Array, centroids: Array, labels: Array) -> float:
    def of_part(first: int) -> float:
        part = slice(first, first + ROWS_AT_ONCE)
        offsets = centroids[labels[part]].astype(numpy.float64) - rows[part]
        return float(numpy.square(offsets).sum())

    with ThreadPoolExecutor() as threads:
        return sum(threads.map(of_part, range(0, len(rows), ROWS_AT_ONCE)))


def e_means(job: Job, data: Path, repeats: int) -> tuple[float, float]:
    """Its seconds to train and assign, warm and with the rows on its device, and its inertia."""
    package = import_module("faiss.contrib.e_means")
    rows = numpy.load(data)
    torch: Any = import_module("torch") if job.device == "gpu" else None
    given = torch.from_numpy(rows).cuda() if torch else rows
    times = []
    for _ in range(1 + repeats):
        start = time.perf_counter()
        if torch:
            model = package.Emeans(rows.shape[1], job.k, assignment_backend="triton")
        else:
            model = package.NumpyEmeans(rows.shape[1], job.k)
        centroids, _labels = model.train(given)
        _distances, labels = model.assign(given)
        if torch:
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    if torch:
        centroids, labels = centroids.cpu().numpy(), labels.cpu().numpy()
    return statistics.median(times[1:]), inertia_of(rows, centroids, labels)


def write_copies(embeddings: Path, copies: int, data: Path) -> None:
    """Each further copy moves every row by about half its length, and restores that length."""
    torch: Any = import_module("torch")
    torch.manual_seed(0)
    rows = torch.from_numpy(numpy.load(embeddings)).cuda()
    parts = [rows]
    for _ in range(copies - 1):
        noise = torch.randn_like(rows) * 0.5 / rows.shape[1] ** 0.5
        parts.append(torch.nn.functional.normalize(rows + noise))
    numpy.save(data, torch.cat(parts).cpu().numpy())


def measure(name: str, bench: Bench, embeddings: Path, repeats: int) -> str:
    job = JOBS[name]
    data = embeddings if job.device == "gpu" and job.copies == 1 else bench.scratch / "rows.npy"
    peer = None
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        if job.device == "cpu":
            numpy.save(data, import_module("cpu_workloads").fashion_images("train"))
        elif job.copies > 1:
            child.submit(write_copies, embeddings, job.copies, data).result()
        if bench.with_peers:
            peer = child.submit(e_means, job, data, repeats).result()

    labels, centroids = bench.scratch / "labels.npy", bench.scratch / "centroids.npy"
    flags = ("-k", job.k, "--device", job.device, "-o", labels, data)
    start = (*flags, "--max-iter", 0)
    report = bench.gk("gk-kmeans", *start, "--verify", VERIFIED, "--centroids", centroids)[1]
    clusters = numpy.load(labels).ravel()
    inertia = inertia_of(numpy.load(data, mmap_mode="r"), numpy.load(centroids), clusters)
    require(abs(report["inertia"] / inertia - 1) < 1e-9, f"{name}: the inertia is misreported")

    stages = [bench.gk("gk-kmeans", *start)[1]["seconds"] for _ in range(repeats)]
    seconds = statistics.median(each["init"] + each["compute"] for each in stages)
    runs = [bench.gk("gk-kmeans", *flags) for _ in range(repeats)]
    run, whole = sorted(runs, key=lambda each: each[0].seconds)[repeats // 2]
    line = (
        f"{name}: start {seconds:.3g} s, inertia {inertia:.7g}; whole command {run.seconds:.3g} s, "
        f"inertia {whole['inertia']:.7g}, {whole['iterations']} iterations, "
        f"host {run.peak_bytes / 1e9:.2f} GB, card {whole['gpu_peak_bytes'] / 1e9:.2f} GB"
    )
    if peer:
        line += (
            f"; e-means {peer[0]:.3g} s, inertia {peer[1]:.7g}; gk's start "
            f"{100 * (inertia / peer[1] - 1):+.2f}% in {seconds / peer[0]:.2f} of that time, "
            f"its whole run {100 * (whole['inertia'] / peer[1] - 1):+.2f}%"
        )
    return line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=JOBS, metavar="NAME")
    parser.add_argument("--embeddings", type=Path, help="a float16 .npy file, for all but R3")
    parser.add_argument("--repeats", type=int, default=REPEATS)
    parser.add_argument("--no-peers", action="store_true", help="time gk alone")
    parser.add_argument("--bin", type=Path, default=Path(__file__).resolve().parents[2] / "bin")
    options = parser.parse_args()
    if not options.embeddings and any(JOBS[name].device == "gpu" for name in options.names):
        parser.error("give --embeddings")
    for name in options.names:
        with tempfile.TemporaryDirectory(prefix="gk-bench-") as scratch:
            bench = Bench(options.bin, Path(scratch), not options.no_peers)
            print(measure(name, bench, options.embeddings, options.repeats), flush=True)


if __name__ == "__main__":
    main()
