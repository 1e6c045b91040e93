"""What gk is compared with on the CPU. Each peer runs as a process of its own, which gives its
peak memory and lets a slow one be stopped:

    cpu_peers.py PEER FOLDER THREADS MOST_SECONDS

It reads the arrays in FOLDER, and leaves its answers and its time there, in peer.npz.
"""

import signal
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy
import pyarrow
import pyarrow.csv
from arrays import Array
from commands import REPEATS
from cpu_workloads import ITERATIONS, NEAR_ENOUGH, NEIGHBOURS, C
from threadpoolctl import threadpool_limits

# A peer loads its input and returns the work to time. That returns a way to fetch its answers.
Answers = Callable[[], dict[str, Any]]
Work = Callable[[], Answers]

# A run this long is timed well enough by itself.
LONG_SECONDS = 1


def load(folder: Path, name: str) -> Array:
    values: Array = numpy.load(folder / f"{name}.npy")
    return values


def sklearn_kmeans(algorithm: str, folder: Path) -> Work:
    rows, start = load(folder, "rows"), load(folder, "start")
    model = import_module("sklearn.cluster").KMeans(
        len(start), init=start, n_init=1, max_iter=ITERATIONS, tol=0, algorithm=algorithm
    )

    def work() -> Answers:
        model.fit(rows)
        return lambda: {
            "iterations": model.n_iter_,
            "centroids": model.cluster_centers_,
            "labels": model.labels_,
        }

    return work


def faiss_kmeans(folder: Path) -> Work:
    rows, start = load(folder, "rows"), load(folder, "start")
    faiss = import_module("faiss")

    def work() -> Answers:
        # By default it would cluster only a sample.
        model = faiss.Kmeans(
            rows.shape[1], len(start), niter=ITERATIONS, max_points_per_centroid=len(rows)
        )
        model.train(rows, init_centroids=start)
        return lambda: {
            "iterations": len(model.obj),
            "centroids": model.centroids,
            "labels": model.assign(rows)[1],
        }

    return work


def sklearn_search(folder: Path) -> Work:
    rows, queries = load(folder, "rows"), load(folder, "queries")
    model = import_module("sklearn.neighbors").NearestNeighbors(algorithm="brute")

    def work() -> Answers:
        found = model.fit(rows).kneighbors(queries, NEIGHBOURS)[1]
        return lambda: {"neighbours": found}

    return work


def faiss_search(folder: Path) -> Work:
    rows, queries = load(folder, "rows"), load(folder, "queries")
    faiss = import_module("faiss")

    def work() -> Answers:
        found = faiss.knn(queries, rows, NEIGHBOURS)[1]
        return lambda: {"neighbours": found}

    return work


class NearEnoughError(Exception):
    """Stops a solver."""


def sklearn_softmax(solver: str, folder: Path) -> Work:
    """It is stopped as soon as it is near enough, which no tolerance could better."""
    rows, labels = load(folder, "standardised"), load(folder, "labels")
    model = import_module("sklearn.linear_model").LogisticRegression(
        C=C, solver=solver, tol=0, max_iter=100_000
    )
    losses = import_module("sklearn.linear_model._linear_loss").LinearModelLoss
    method = "loss_gradient" if solver == "lbfgs" else "loss"
    evaluate = getattr(losses, method)
    last: dict[str, Any] = {}

    def watch(loss: object, weights: Array, *arguments: object, **options: object) -> object:
        result = evaluate(loss, weights, *arguments, **options)
        last["weights"] = weights.reshape((-1, rows.shape[1] + 1), order="F")
        if (result[0] if solver == "lbfgs" else result) * len(rows) <= NEAR_ENOUGH:
            raise NearEnoughError
        return result

    def work() -> Answers:
        with patch.object(losses, method, watch), suppress(NearEnoughError):
            model.fit(rows, labels)
        return lambda: last

    return work


def liblinear_one_against_rest(folder: Path) -> Work:
    """It has no softmax and no threads. This is the nearest that it offers."""
    liblinear = import_module("liblinear.liblinearutil")
    rows = import_module("scipy.sparse").csr_matrix(load(folder, "standardised"))
    problem = liblinear.problem(load(folder, "labels"), rows)

    def work() -> Answers:
        liblinear.train(problem, f"-s 0 -c {C} -q")
        return dict

    return work


def pyarrow_read(folder: Path) -> Work:
    def work() -> Answers:
        pyarrow.csv.read_csv(folder / "rows.csv")
        return dict

    return work


PEERS: dict[str, Callable[[Path], Work]] = {
    "scikit-learn Lloyd": partial(sklearn_kmeans, "lloyd"),
    "scikit-learn Elkan": partial(sklearn_kmeans, "elkan"),
    "FAISS k-means": faiss_kmeans,
    "scikit-learn brute": sklearn_search,
    "FAISS flat": faiss_search,
    "scikit-learn L-BFGS": partial(sklearn_softmax, "lbfgs"),
    "scikit-learn Newton-CG": partial(sklearn_softmax, "newton-cg"),
    "LIBLINEAR": liblinear_one_against_rest,
    "pyarrow": pyarrow_read,
}


def main(peer: str, folder: Path, threads: int, most_seconds: float) -> None:
    work = PEERS[peer](folder)
    threadpool_limits(threads)
    pyarrow.set_cpu_count(threads)
    times: list[float] = []
    while len(times) < REPEATS and max(times, default=0) < LONG_SECONDS:
        signal.setitimer(signal.ITIMER_REAL, most_seconds)  # its signal ends the process
        start = time.perf_counter()
        answers = work()
        times.append(time.perf_counter() - start)
        signal.setitimer(signal.ITIMER_REAL, 0)
    numpy.savez(folder / "peer.npz", seconds=statistics.median_low(times), **answers())


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4]))
