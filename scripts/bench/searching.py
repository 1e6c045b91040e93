"""The gk-knn benchmarks. Each checks its answer before it is timed, and returns its figures."""

from functools import partial
from pathlib import Path

import numpy
import peers
import pyarrow.csv
import torch
import truth
from commands import Bench, require
from measure import Ceilings, card_ms
from workloads import SEARCHES, uniform


def read_neighbours(path: Path, k: int) -> torch.Tensor:
    column = pyarrow.csv.read_csv(path)["neighbor"].to_numpy()
    return torch.tensor(column, device="cuda").view(-1, k)


def check_neighbours(name: str, given: torch.Tensor, right: torch.Tensor) -> None:
    wrong = int((given != right).any(1).sum())
    require(wrong == 0, f"{name}: {wrong} neighbour lists differ from float64")


def batch(name: str, bench: Bench, ceilings: Ceilings) -> dict[str, float]:
    job = SEARCHES[name]
    reference, queries = uniform(job)
    reference_file, query_file = bench.scratch / "reference.npy", bench.scratch / "queries.npy"
    numpy.save(reference_file, reference.cpu().numpy())
    numpy.save(query_file, queries.cpu().numpy())
    found = bench.scratch / "neighbours.csv"
    arguments = ("--device", "gpu", "-k", job.k, "--ref", reference_file, "-o", found, query_file)
    bench.gk("gk-knn", *arguments)
    right = truth.nearest(queries, reference, job.k)[0]
    check_neighbours(name, read_neighbours(found, job.k), right)

    run, report = bench.median_gk("gk-knn", *arguments, phase="compute")
    figures = {
        "gk ms": 1000 * report["seconds"]["compute"],
        "yardstick": ceilings.yardstick_ms(job.rows, job.width, job.queries),
        "whole command s": run.seconds,
        "GPU GB": report["gpu_peak_bytes"] / 1e9,
    }
    if bench.with_peers:
        for peer, search, precision in (
            ("PyTorch fp32", peers.torch_search, torch.float32),
            ("flashlib fp32", peers.flashlib_search, torch.float32),
            ("flashlib fp16", peers.flashlib_search, torch.float16),
        ):
            work = partial(search, queries.to(precision), reference.to(precision), job.k)
            figures[peer] = card_ms(work)
            differs = (work().sort().values != right.sort().values).any(1)
            figures[f"{peer} wrong %"] = 100 * int(differs.sum()) / job.queries
    return figures


def against_itself(name: str, bench: Bench, _: Ceilings) -> dict[str, float]:
    """The whole command. Float64 is too slow for all the lists, so it checks every 50th."""
    job = SEARCHES["N2"]
    rows = uniform(job)[0]
    data, found = bench.scratch / "rows.npy", bench.scratch / "neighbours.csv"
    numpy.save(data, rows.cpu().numpy())
    arguments = ("--self", "-k", job.k, "-o", found, data)
    bench.gk("gk-knn", *arguments)
    right = truth.nearest(rows[::50], rows, job.k + 1)[0][:, 1:]
    check_neighbours(name, read_neighbours(found, job.k)[::50], right)

    run, report = bench.median_gk("gk-knn", *arguments, phase="wall")
    return {
        "gk s": run.seconds,
        **report["seconds"],
        "host GB": run.peak_bytes / 1e9,
        "GPU GB": report["gpu_peak_bytes"] / 1e9,
    }
