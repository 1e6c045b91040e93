"""The gk-kmeans benchmarks. Each checks its answer before it is timed, and returns its figures."""

import sys
from functools import partial
from pathlib import Path

import numpy
import peers
import pyarrow.csv
import torch
import truth
from measure import REPEATS, Bench, Ceilings, card_ms, require, run_command
from workloads import CLUSTERINGS, ITERATIONS, blobs, write_csv

LLOYD = ("--init", "first", "--max-iter", ITERATIONS, "--tol", 0, "--quiet")


def check_labels(name: str, labels: Path, rows: torch.Tensor, k: int) -> None:
    given = torch.tensor(pyarrow.csv.read_csv(labels)["cluster"].to_numpy(), device="cuda")
    wrong = int((given != truth.lloyd(rows, k, ITERATIONS)).sum())
    require(wrong == 0, f"{name}: {wrong} labels differ from float64")


def iterations(name: str, bench: Bench, ceilings: Ceilings) -> dict[str, float]:
    job = CLUSTERINGS[name]
    rows = blobs(job)
    data, labels = bench.scratch / "rows.npy", bench.scratch / "labels.csv"
    numpy.save(data, rows.cpu().numpy())
    arguments = ("--device", "gpu", "-k", job.k, *LLOYD, "-o", labels, data)
    bench.gk("gk-kmeans", *arguments)
    check_labels(name, labels, rows, job.k)

    _, report = bench.median_gk("gk-kmeans", *arguments, phase="compute")
    figures = {
        "gk ms/iteration": 1000 * report["seconds"]["compute"] / report["iterations"],
        "yardstick": ceilings.yardstick_ms(job.rows, job.width, job.k),
        "iterations": report["iterations"],
        "rechecked %": 100 * report["rechecked"],
        "GPU memory / data": report["gpu_peak_bytes"] / rows.nbytes,
    }
    if bench.with_peers:
        right = truth.nearest(rows, rows[: job.k], 1)[0][:, 0]
        for peer, lloyd, given in (
            ("PyTorch fp32", peers.torch_lloyd, rows),
            ("flashlib fp32", peers.flashlib_lloyd, rows),
            ("flashlib fp16", peers.flashlib_lloyd, rows.half()),
        ):
            figures[peer] = card_ms(partial(lloyd, given, job.k, ITERATIONS)) / ITERATIONS
            figures[f"{peer} wrong %"] = (
                100 * int((lloyd(given, job.k, 1) != right).sum()) / job.rows
            )
    return figures


def whole_job(name: str, bench: Bench, _: Ceilings) -> dict[str, float]:
    job = CLUSTERINGS["K1"]
    data, labels = bench.scratch / "rows.csv", bench.scratch / "labels.csv"
    write_csv(blobs(job), data)
    arguments = ("-k", job.k, *LLOYD, "--brief", "-o", labels, data)
    bench.gk("gk-kmeans", *arguments)
    columns = numpy.array([column.to_numpy() for column in pyarrow.csv.read_csv(data).columns])
    check_labels(name, labels, torch.from_numpy(columns).cuda().T.contiguous(), job.k)

    run, report = bench.median_gk("gk-kmeans", *arguments, phase="wall")
    figures = {
        "file GB": data.stat().st_size / 1e9,
        "gk s": run.seconds,
        **report["seconds"],
        "host GB": run.peak_bytes / 1e9,
        "GPU memory / data": report["gpu_peak_bytes"] / columns.nbytes,
    }
    if bench.with_peers:
        script = [sys.executable, peers.__file__, data, job.k, labels]
        runs = sorted(run_command(script).seconds for _ in range(REPEATS))
        figures["pyarrow + flashlib s"] = runs[REPEATS // 2]
    return figures


def beyond_32_bits(name: str, bench: Bench, _: Ceilings) -> dict[str, float]:
    """More than 2^31 values, all zero but for the last row, on the card and on the CPU."""
    rows = 2**24 + 1
    data = bench.scratch / "rows.npy"
    values = numpy.lib.format.open_memmap(data, "w+", numpy.float32, (rows, 128))
    values[-1] = 1
    values.flush()
    figures = {}
    for device in ("gpu", "cpu"):
        run, report = bench.gk("gk-kmeans", "--device", device, "-k", 2, "-o", "/dev/null", data)
        require(
            report["sizes"] == [rows - 1, 1], f"{name}: sizes {report['sizes']} on the {device}"
        )
        figures[f"{device} s"] = run.seconds
    return figures
