"""Training on sparse rows on the card, beside cuSPARSE."""

import csv
import shutil
import subprocess
from pathlib import Path

import numpy
import pyarrow.csv
import torch
from commands import Bench, require
from measure import Ceilings, card_ms

ROWS, COLUMN_BITS, ROW_ENTRIES = 4_000_000, 20, 64
WIDTH = 1 << COLUMN_BITS


def distinct_columns(rows: int) -> torch.Tensor:
    """For each row, the first few distinct ones of many log-uniform draws, in rising order."""
    draws = torch.rand(rows, 2 * ROW_ENTRIES, device="cuda").mul_(COLUMN_BITS).exp2_().int() - 1
    rising, places = draws.sort(stable=True)
    is_first = rising.diff(prepend=rising[:, :1] - 1) > 0
    is_new = torch.empty_like(is_first).scatter_(1, places, is_first)
    return draws[is_new & (is_new.cumsum(1) <= ROW_ENTRIES)].view(rows, -1).sort().values


def matrix_and_transpose() -> tuple[torch.Tensor, torch.Tensor]:
    """Both by rows and with 32-bit indices, which is what cuSPARSE is fastest with."""
    torch.manual_seed(0)
    columns = torch.cat([distinct_columns(ROWS // 8) for _ in range(8)]).flatten()
    values = torch.rand(len(columns), device="cuda") / ROW_ENTRIES**0.5
    starts = torch.arange(ROWS + 1, device="cuda", dtype=torch.int32) * ROW_ENTRIES
    rising, order = columns.sort(stable=True)
    every_column = torch.arange(WIDTH + 1, device="cuda", dtype=torch.int32)
    column_starts = torch.searchsorted(rising, every_column, out_int32=True)
    rows = (order // ROW_ENTRIES).int()
    return (
        torch.sparse_csr_tensor(starts, columns, values, (ROWS, WIDTH)),
        torch.sparse_csr_tensor(column_starts, rows, values[order], (WIDTH, ROWS)),
    )


def save(matrix: torch.Tensor, path: Path) -> None:
    """As scipy.sparse.save_npz would, uncompressed."""
    numpy.savez(
        path,
        indices=matrix.col_indices().cpu().numpy(),
        indptr=matrix.crow_indices().cpu().numpy(),
        format=b"csr",
        shape=matrix.shape,
        data=matrix.values().cpu().numpy(),
    )


def read_weights(path: Path) -> torch.Tensor:
    table = pyarrow.csv.read_csv(path)
    weights = numpy.zeros(WIDTH)
    for name, value in zip(
        table["feature"].to_pylist(), table["coefficient"].to_numpy(), strict=True
    ):
        if name != "(intercept)":
            weights[int(name[1:]) - 1] = value
    return torch.tensor(weights, device="cuda")


def first_gradient(bench: Bench, *arguments: object) -> dict[str, float | str]:
    """The card's time for it, by Nsight Compute. Its kernels begin by gathering the parameters into
    the order of the columns' ranks, and end by undoing that for the gradient."""
    log = bench.scratch / "kernels.csv"
    profiler = ("ncu", "--clock-control=none", "--cache-control=none", "--csv", "--log-file", log)
    flags = ("--metrics=gpu__time_duration.sum", "--print-units=base")
    command = (*profiler, *flags, bench.tools / "gk-lrtrain", "-q", "--max-iter", 0, *arguments)
    if not shutil.which("ncu") or subprocess.run([*map(str, command)], check=False).returncode:
        return {"gk ms/gradient": "needs ncu"}
    kernels = list(csv.DictReader(line for line in log.read_text().splitlines() if line[:1] == '"'))
    times = [float(row["Metric Value"].replace(",", "")) / 1e6 for row in kernels]
    first, last = [at for at, row in enumerate(kernels) if "gather" in row["Kernel Name"]][:2]
    return {"gk ms/gradient": sum(times[first : last + 1])}


def passes(name: str, bench: Bench, ceilings: Ceilings) -> dict[str, float | str]:
    matrix, transpose = matrix_and_transpose()
    labels = (matrix @ (4 * torch.randn(WIDTH, device="cuda"))).sigmoid().bernoulli()
    data, label_file = bench.scratch / "rows.npz", bench.scratch / "labels.npy"
    save(matrix, data)
    numpy.save(label_file, labels.byte().cpu().numpy())
    coefficients = bench.scratch / "coefficients.csv"
    arguments = (
        "--device",
        "gpu",
        "--no-intercept",
        "--labels",
        label_file,
        "-o",
        "/dev/null",
        data,
    )
    run, report = bench.gk("gk-lrtrain", "--strict", "--coefficients", coefficients, *arguments)

    # The penalty's curvature is 1, so half the gradient's square bounds the gap to the optimum.
    weights = read_weights(coefficients)
    scores = matrix.double() @ weights
    loss = torch.logaddexp(scores, torch.zeros_like(scores)).sum() - (labels * scores).sum()
    objective = float(loss + weights.square().sum() / 2)
    gradient = transpose.double() @ (scores.sigmoid() - labels) + weights
    gap = float(gradient.square().sum()) / 2 / objective
    require(abs(report["objective"] / objective - 1) < 1e-11, f"{name}: objective is {objective}")
    require(gap < 1e-6, f"{name}: the objective may be {gap} above the optimum")

    figures = {
        **first_gradient(bench, *arguments),
        "solver ms/pass": 1000 * report["seconds"]["compute"] / report["evaluations"],
        "yardstick": 2 * 8 * ROWS * ROW_ENTRIES / ceilings.bytes_per_ms,
        "passes": report["evaluations"],
        "whole command s": run.seconds,
        **report["seconds"],
        "GPU bytes an entry": report["gpu_peak_bytes"] / (ROWS * ROW_ENTRIES),
    }
    if bench.with_peers:
        narrow = weights.float()
        figures["cuSPARSE"] = card_ms(lambda: transpose @ ((matrix @ narrow).sigmoid() - labels))
    return figures
