"""C1 to C5: gk on the CPU, beside its peers with the same threads. Each checks its answer before it
is timed, and returns its figures. The peers are timed on arrays that are already in memory, and
gk from the end of its reading to the start of its writing."""

import signal
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import cpu_peers
import cpu_truth
import numpy
import pyarrow.csv
from arrays import Array
from commands import Bench, require, run_command
from cpu_workloads import (
    BLOBS,
    ITERATIONS,
    NEAR_ENOUGH,
    NEIGHBOURS,
    OPTIMUM,
    C,
    blobs,
    fashion_images,
    fashion_labels,
    write_csv,
)

Figures = dict[str, float | str]

PEER_PACKAGES = ("scikit-learn", "faiss-cpu", "liblinear-official", "pyarrow")


@dataclass(frozen=True)
class CpuBench(Bench):
    threads: int
    peer_seconds: float  # after which a peer is stopped


def describe_machine(threads: int, with_peers: bool) -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.partition(": ")[2] for line in lines if "model name" in line), "CPU")
    try:
        peers = [f"{name} {metadata.version(name)}" for name in PEER_PACKAGES if with_peers]
    except metadata.PackageNotFoundError as missing:
        sys.exit(f"bench: {missing.name} is not installed; install it, or give --no-peers")
    return ", ".join([model, f"{threads} threads", *peers])


@dataclass(frozen=True)
class PeerRun:
    seconds: float
    gigabytes: float
    answers: dict[str, Array]


def run_peer(peer: str, bench: Bench, threads: int, most_seconds: float = 0) -> PeerRun | None:
    """None if it ran out of time."""
    script = (sys.executable, cpu_peers.__file__, peer, bench.scratch, threads, most_seconds)
    try:
        run = run_command(script)
    except subprocess.CalledProcessError as failure:
        if failure.returncode == -signal.SIGALRM % 256:
            return None
        raise
    answers = dict(numpy.load(bench.scratch / "peer.npz"))
    return PeerRun(float(answers["seconds"]), run.peak_bytes / 1e9, answers)


def compare(peers: list[str], bench: CpuBench, judge: Callable[[PeerRun], Figures]) -> Figures:
    figures: Figures = {}
    for peer in peers if bench.with_peers else []:
        if run := run_peer(peer, bench, bench.threads, bench.peer_seconds):
            figures |= {f"{peer} {what}": x for what, x in judge(run).items()}
            figures[f"{peer} GB"] = run.gigabytes
        else:
            figures[peer] = f"over {bench.peer_seconds:.3g} s"
    return figures


def save(bench: Bench, name: str, values: Array) -> Path:
    path = bench.scratch / f"{name}.npy"
    numpy.save(path, values)
    return path


def read_column(path: Path, name: str) -> Array:
    column: Array = pyarrow.csv.read_csv(path)[name].to_numpy()
    return column


def working_seconds(report: dict[str, Any]) -> float:
    return float(sum(report["seconds"][phase] for phase in ("upload", "init", "compute")))


def on_cpu(threads: int) -> tuple[object, ...]:
    return ("--device", "cpu", "-j", threads, "--quiet")


def clustering(name: str, bench: CpuBench) -> Figures:
    rows, k = blobs(name), BLOBS[name][2]
    save(bench, "start", rows[:k])
    labels = bench.scratch / "labels.csv"
    lloyd = ("-k", k, "--init", "first", "--max-iter", ITERATIONS, "--tol", 0, "--brief")
    arguments = (*on_cpu(bench.threads), *lloyd, "-o", labels, save(bench, "rows", rows))
    bench.gk("gk-kmeans", *arguments)
    wrong = int((read_column(labels, "cluster") != cpu_truth.lloyd(rows, k, ITERATIONS)).sum())
    require(wrong == 0, f"{name}: {wrong} labels differ from float64")

    def judge(peer: PeerRun) -> Figures:
        """A wrong label is one that is not the nearest of the peer's own centroids."""
        right = cpu_truth.assign(rows, peer.answers["centroids"])
        return {
            "ms/iteration": 1000 * peer.seconds / int(peer.answers["iterations"]),
            "wrong %": 100 * float((peer.answers["labels"] != right).mean()),
        }

    run, report = bench.median_gk("gk-kmeans", *arguments, phase="compute")
    peers = ["scikit-learn Lloyd", "scikit-learn Elkan", "FAISS k-means"]
    return {
        "kernel": report["kernel"],
        "gk ms/iteration": 1000 * working_seconds(report) / report["iterations"],
        "gk GB": run.peak_bytes / 1e9,
        **compare(peers, bench, judge),
    }


def searching(name: str, bench: CpuBench) -> Figures:
    rows, queries = fashion_images("train"), fashion_images("t10k")
    found = bench.scratch / "neighbours.csv"
    files = ("--ref", save(bench, "rows", rows), "-o", found, save(bench, "queries", queries))
    arguments = (*on_cpu(bench.threads), "-k", NEIGHBOURS, *files)
    bench.gk("gk-knn", *arguments)
    right = cpu_truth.nearest_of_integers(queries, rows, NEIGHBOURS)
    wrong = int((read_column(found, "neighbor").reshape(right.shape) != right).any(1).sum())
    require(wrong == 0, f"{name}: {wrong} neighbour lists differ from float64")

    def judge(peer: PeerRun) -> Figures:
        differs = (numpy.sort(peer.answers["neighbours"]) != numpy.sort(right)).any(1)
        return {"s": peer.seconds, "wrong %": 100 * float(differs.mean())}

    run, report = bench.median_gk("gk-knn", *arguments, phase="compute")
    return {
        "kernel": report["kernel"],
        "gk s": working_seconds(report),
        "gk GB": run.peak_bytes / 1e9,
        **compare(["scikit-learn brute", "FAISS flat"], bench, judge),
    }


def training(name: str, bench: CpuBench) -> Figures:
    """gk stops by its own tolerance. The peers are stopped at the first point that is as near."""
    rows, labels = fashion_images("train"), fashion_labels("train")
    means, spreads = rows.mean(0, numpy.float64), rows.std(0, numpy.float64)
    standardised = (rows - means) / spreads
    save(bench, "standardised", standardised.astype(numpy.float32))
    coefficients = bench.scratch / "coefficients.csv"
    files = (
        "--labels",
        save(bench, "labels", labels),
        "-o",
        "/dev/null",
        save(bench, "rows", rows),
    )
    arguments = (*on_cpu(bench.threads), "--scale", "standard", "-C", C, "--tol", 1e-4, *files)
    bench.gk("gk-lrtrain", "--strict", "--coefficients", coefficients, *arguments)
    weights = read_column(coefficients, "coefficient").reshape(-1, rows.shape[1] + 1)
    slopes = weights[:, :-1]
    weights = numpy.column_stack([slopes * spreads, weights[:, -1] + slopes @ means])
    reached = cpu_truth.objective(standardised, labels, weights, C)
    require(reached <= NEAR_ENOUGH, f"{name}: the objective is {reached}, not {OPTIMUM}")

    def judge(peer: PeerRun) -> Figures:
        ended = cpu_truth.objective(standardised, labels, peer.answers["weights"], C)
        return {"s": peer.seconds, "above the optimum": ended / OPTIMUM - 1}

    run, report = bench.median_gk("gk-lrtrain", *arguments, phase="compute")
    seconds = working_seconds(report)
    figures: Figures = {
        "gk s": seconds,
        "passes": report["evaluations"],
        "above the optimum": reached / OPTIMUM - 1,
        "gk GB": run.peak_bytes / 1e9,
        **compare(["scikit-learn L-BFGS", "scikit-learn Newton-CG"], bench, judge),
    }
    if bench.with_peers:
        most_seconds = round(3 * seconds + 1)
        peer = run_peer("LIBLINEAR", bench, 1, most_seconds)
        figures["LIBLINEAR s"] = peer.seconds if peer else f"over {most_seconds}"
    return figures


def reading(name: str, bench: CpuBench) -> Figures:
    """gk's time is that of the report, which also covers the columns' statistics."""
    data = bench.scratch / "rows.csv"
    write_csv(blobs(name), data)
    arguments = ("-k", 1, "--init", "first", "--max-iter", 1, "--brief", "-o", "/dev/null", data)
    inertia = bench.gk("gk-kmeans", *on_cpu(bench.threads), *arguments)[1]["inertia"]
    columns = pyarrow.csv.read_csv(data).columns
    right = sum(len(column) * column.to_numpy().var() for column in columns)
    del columns
    require(abs(inertia / right - 1) < 1e-12, f"{name}: the inertia is {right}, not {inertia}")

    figures: Figures = {"file GB": data.stat().st_size / 1e9}
    for count in sorted({min(count, bench.threads) for count in (1, 4, 16)}):
        run, report = bench.median_gk("gk-kmeans", *on_cpu(count), *arguments, phase="read")
        figures[f"gk -j {count} s"] = report["seconds"]["read"]
        figures["gk GB"] = run.peak_bytes / 1e9
        if bench.with_peers and (peer := run_peer("pyarrow", bench, count)):
            figures[f"pyarrow -j {count} s"] = peer.seconds
            figures["pyarrow GB"] = peer.gigabytes
    return figures


BENCHMARKS = {"C1": clustering, "C2": clustering, "C3": searching, "C4": training, "C5": reading}
