"""The right answers for the CPU's workloads, in NumPy's float64 and sharing no code with gk."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy
from arrays import Array
from commands import require
from threadpoolctl import threadpool_limits

Result = TypeVar("Result")


def by_parts(work: Callable[[Array], Result], rows: Array, at_once: int) -> list[Result]:
    """Selection is as slow as the products and has no threads of its own, so parts get them."""
    parts = (rows[first : first + at_once] for first in range(0, len(rows), at_once))
    with threadpool_limits(1), ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(lambda part: work(part.astype(numpy.float64)), parts))


def scorer(targets: Array) -> Callable[[Array], Array]:
    """Squared distances, less each row's own length. They err by about 1e-13 of the lengths."""
    doubled = -2 * targets.astype(numpy.float64)
    norms = numpy.einsum("ij,ij->i", doubled, doubled) / 4

    def score(rows: Array) -> Array:
        scores: Array = rows @ doubled.T
        scores += norms
        return scores

    return score


def assign(rows: Array, centroids: Array) -> Array:
    """Each row's nearest centroid."""
    score = scorer(centroids)
    at_once = (1 << 18) // len(centroids)
    return numpy.concatenate(by_parts(lambda part: score(part).argmin(1), rows, at_once))


def lloyd(rows: Array, k: int, iterations: int) -> Array:
    """The labels that Lloyd's algorithm ends with, from the first k rows."""
    columns = numpy.ascontiguousarray(rows.T, numpy.float64)
    labels = assign(rows, rows[:k])
    for _ in range(iterations):
        sizes = numpy.bincount(labels, minlength=k)
        require(bool(sizes.all()), "a cluster is empty, which this check does not follow")
        means = [numpy.bincount(labels, column) / sizes for column in columns]
        labels = assign(rows, numpy.transpose(means))
    return labels


def nearest_of_integers(queries: Array, rows: Array, k: int) -> Array:
    """Each query's k nearest, ties to the earlier row. Scores of small integers are exact, with
    room to spare for a row's number."""
    blocks = numpy.array_split(numpy.arange(len(rows)), len(rows) // 1000)
    scorers = [scorer(rows[block]) for block in blocks]

    def search(part: Array) -> Array:
        lowest = []
        for block, score in zip(blocks, scorers, strict=True):
            keys = score(part)
            keys *= len(rows)
            keys += block
            keys.partition(k)
            lowest.append(keys[:, :k].copy())
        return numpy.sort(numpy.hstack(lowest))[:, :k].astype(numpy.int64) % len(rows)

    return numpy.concatenate(by_parts(search, queries, 320))


def objective(rows: Array, labels: Array, weights: Array, c: float) -> float:
    """The penalised log loss. Each line of weights ends in its intercept."""
    slopes = weights[:, :-1].astype(numpy.float64)
    scores = rows @ slopes.T + weights[:, -1]
    losses = numpy.logaddexp.reduce(scores, axis=1) - scores[numpy.arange(len(rows)), labels]
    return float(losses.sum() + numpy.square(slopes).sum() / (2 * c))
