"""What gk is compared with. As a script it is the whole Python job: peers.py IN.csv K OUT.csv"""

import importlib.util
import sys
from importlib import import_module
from typing import Any
from unittest.mock import MagicMock

import numpy
import pyarrow
import pyarrow.csv
import torch
from cpu_workloads import ITERATIONS

CELLS_AT_ONCE = 1 << 28


def has_flashlib() -> bool:
    return importlib.util.find_spec("flashlib") is not None


def flashlib() -> Any:
    """flashlib, whose Triton back end needs the CuTe modules only to be importable."""
    if importlib.util.find_spec("cutlass") is None:
        for primitive in ("kmeans", "knn", "logistic_regression"):
            sys.modules.setdefault(f"flashlib.primitives.{primitive}.cutedsl", MagicMock())
    return import_module("flashlib")


def flashlib_lloyd(rows: torch.Tensor, k: int, iterations: int) -> torch.Tensor:
    """The labels of the last iteration."""
    start = rows[None, :k].clone()
    labels: torch.Tensor = flashlib().flash_kmeans(
        rows, k, max_iters=iterations, init_centroids=start, backend="triton"
    )[0]
    return labels


def torch_lloyd(rows: torch.Tensor, k: int, iterations: int) -> torch.Tensor:
    """The labels of the last iteration."""
    centroids = rows[:k]
    for _ in range(iterations):
        norms = centroids.square().sum(1)
        parts = rows.split(CELLS_AT_ONCE // k)
        labels = torch.cat([torch.addmm(norms, p, centroids.T, alpha=-2).argmin(1) for p in parts])
        sums = torch.zeros_like(centroids).index_add_(0, labels, rows)
        centroids = sums / labels.bincount(minlength=k).clamp(min=1)[:, None]
    return labels


def flashlib_search(queries: torch.Tensor, reference: torch.Tensor, k: int) -> torch.Tensor:
    found: torch.Tensor = flashlib().flash_knn(queries, reference, k, backend="triton")[1]
    return found


def torch_search(queries: torch.Tensor, reference: torch.Tensor, k: int) -> torch.Tensor:
    norms = torch.linalg.vector_norm(reference, dim=1).square()
    parts = queries.split(4 * CELLS_AT_ONCE // len(reference))
    scores = (torch.addmm(norms, part, reference.T, alpha=-2) for part in parts)
    return torch.cat([part.topk(k, largest=False).indices for part in scores])


def torch_pass(rows: torch.Tensor, labels: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """The gradient of the log loss."""
    scores = rows @ weights.T
    if len(weights) == 1:
        return (scores.sigmoid() - labels[:, None]).T @ rows
    residuals = scores.softmax(1)
    residuals.scatter_add_(1, labels[:, None], residuals.new_tensor(-1).expand(len(rows), 1))
    return residuals.T @ rows


def flashlib_pass(rows: torch.Tensor, labels: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """The same, for two classes."""
    flashlib()
    kernels = import_module("flashlib.primitives.logistic_regression.triton.logistic_regression")
    intercept = weights.new_zeros(1)
    gradient: torch.Tensor = kernels.triton_logreg_fwd_bwd(rows, weights[0], intercept, labels)[0]
    return gradient


def whole_job(source: str, k: int, target: str) -> None:
    columns = [column.to_numpy() for column in pyarrow.csv.read_csv(source).columns]
    rows = torch.from_numpy(numpy.array(columns, dtype=numpy.float32)).cuda().T.contiguous()
    labels = flashlib_lloyd(rows, k, ITERATIONS).cpu().numpy()
    pyarrow.csv.write_csv(pyarrow.table({"cluster": labels}), target)


if __name__ == "__main__":
    whole_job(sys.argv[1], int(sys.argv[2]), sys.argv[3])
