"""The gk-kmeans benchmarks. Each checks its answer before it is timed, and returns its figures."""

import json
import shlex
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy
import peers
import pyarrow.csv
import torch
import truth
from commands import REPEATS, Bench, require, run_command
from cpu_workloads import ITERATIONS, fashion_images, write_csv
from measure import Ceilings, card_ms
from workloads import CLUSTERINGS, Clustering, blobs

LLOYD = ("--init", "first", "--max-iter", ITERATIONS, "--tol", 0, "--quiet")
VERIFIED = 1000  # rows, where the reference code is the check


def ms_per_iteration(report: dict[str, Any]) -> float:
    return float(1000 * report["seconds"]["compute"] / report["iterations"])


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
        "gk ms/iteration": ms_per_iteration(report),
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
    write_csv(blobs(job).cpu().numpy(), data)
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


def default_job(name: str, bench: Bench, _: Ceilings) -> dict[str, float]:
    """E1's file with nothing but -k, so with the default start and the rows written back."""
    job = CLUSTERINGS["K1"]
    data, rows = bench.scratch / "rows.csv", bench.scratch / "clustered.csv"
    report_file = bench.scratch / "report.json"
    write_csv(blobs(job).cpu().numpy(), data)
    arguments = ("-k", job.k, "-o", rows)
    inertia = bench.gk("gk-kmeans", "--verify", VERIFIED, *arguments, data)[1]["inertia"]
    tool = shlex.join(map(str, (bench.tools / "gk-kmeans", "--report", report_file, *arguments)))
    figures: dict[str, float] = {}
    for source, script in (("file", f'{tool} "$0"'), ("pipe", f'cat "$0" | {tool}')):
        runs = []
        for _repeat in range(REPEATS):
            rows.unlink()
            runs.append(run_command(["/bin/sh", "-c", script, data]))
        run = sorted(runs, key=lambda run: run.seconds)[REPEATS // 2]
        report = json.loads(report_file.read_text())
        require(report["inertia"] == inertia, f"{name}: another inertia from a {source}")
        figures |= {
            f"{source} s": run.seconds,
            **{f"{source} {phase}": seconds for phase, seconds in report["seconds"].items()},
            f"{source} ms/iteration": ms_per_iteration(report),
            f"{source} host GB": run.peak_bytes / 1e9,
            "iterations": report["iterations"],
        }
    return figures


def hard_data(_name: str, bench: Bench, _: Ceilings) -> dict[str, float]:
    """Milliseconds per iteration on rows that blunt a screen, and on blobs of their shape."""

    def time(rows: torch.Tensor, k: int) -> float:
        data = bench.scratch / "rows.npy"
        numpy.save(data, rows.cpu().numpy())
        lloyd = ("--device", "gpu", "-k", k, *LLOYD, "--verify", VERIFIED, "-o", "/dev/null")
        return ms_per_iteration(bench.median_gk("gk-kmeans", *lloyd, data, phase="compute")[1])

    job = CLUSTERINGS["K1"]
    clean = blobs(job)
    with_outlier = clean.clone()
    with_outlier[job.rows // 2, 0] = 1e30
    images = torch.from_numpy(fashion_images("train"))
    like_images = Clustering(len(images), images.shape[1], 256)
    return {
        "blobs": time(clean, job.k),
        "offset 1000": time(clean + 1000, job.k),
        "one value 1e30": time(with_outlier, job.k),
        "uniform": time(torch.rand_like(clean), job.k),
        "Fashion-MNIST": time(images, like_images.k),
        "blobs of its shape": time(blobs(like_images), like_images.k),
    }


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
