"""The gk-lrtrain benchmarks. Each checks its answer before it is timed, and returns its figures."""

from functools import partial
from pathlib import Path

import numpy
import peers
import pyarrow.csv
import torch
import truth
from commands import Bench, require
from cpu_workloads import FASHION_MNIST, OPTIMUM, C
from measure import Ceilings, card_ms
from workloads import TRAININGS, labelled


def read_coefficients(path: Path, width: int) -> torch.Tensor:
    column = pyarrow.csv.read_csv(path)["coefficient"].to_numpy()
    return torch.tensor(column, device="cuda").view(-1, width + 1)


def check_objective(name: str, reported: float, right: float) -> None:
    require(abs(reported / right - 1) < 1e-11, f"{name}: the objective is {right}, not {reported}")


def passes(name: str, bench: Bench, ceilings: Ceilings) -> dict[str, float]:
    job = TRAININGS[name]
    rows, labels = labelled(job)
    data, label_file = bench.scratch / "rows.npy", bench.scratch / "labels.npy"
    numpy.save(data, rows.cpu().numpy())
    numpy.save(label_file, labels.cpu().numpy())
    coefficients = bench.scratch / "coefficients.csv"
    arguments = ("--device", "gpu", "--strict", "--labels", label_file, "-o", "/dev/null", data)
    _, report = bench.gk("gk-lrtrain", "--coefficients", coefficients, *arguments)
    weights = read_coefficients(coefficients, job.width)
    check_objective(name, report["objective"], truth.objective(rows, labels, weights, 1)[0])
    gap = report["objective"] / truth.lowest_objective(rows, labels, weights, 1) - 1
    require(gap < 1e-6, f"{name}: the objective is {gap} above the optimum")

    run, report = bench.median_gk("gk-lrtrain", *arguments, phase="compute")
    per_pass = 1000 / report["evaluations"]
    figures = {
        "gk ms/pass": per_pass * report["seconds"]["compute"],
        "with init": per_pass * (report["seconds"]["compute"] + report["seconds"]["init"]),
        "yardstick": ceilings.yardstick_ms(job.rows, job.width, 2 * len(weights)),
        "passes": report["evaluations"],
        "above the optimum": gap,
        "whole command s": run.seconds,
        "GPU memory / data": report["gpu_peak_bytes"] / rows.nbytes,
    }
    if bench.with_peers:
        slopes = weights[:, :-1].float().contiguous()
        for peer, precision in (("PyTorch TF32", "high"), ("PyTorch fp32", "highest")):
            torch.set_float32_matmul_precision(precision)
            figures[peer] = card_ms(partial(peers.torch_pass, rows, labels, slopes))
        if job.classes == 2:
            work = partial(peers.flashlib_pass, rows, labels.float(), slopes)
            figures["flashlib fp32"] = card_ms(work)
    return figures


def validation(name: str, bench: Bench, _: Ceilings, embeddings: Path | None) -> dict[str, float]:
    """45 values of C in 5 folds, and then the best on all the rows."""
    if embeddings:
        with numpy.load(embeddings) as arrays:
            rows, labels = (torch.tensor(arrays[key], device="cuda") for key in ("rows", "labels"))
    else:
        torch.manual_seed(0)
        labels = torch.randint(77, (10_000,), device="cuda")
        rows = torch.randn(77, 384, device="cuda")[labels]
        rows = torch.nn.functional.normalize(rows + 5 * torch.randn_like(rows))
    data, label_file = bench.scratch / "rows.npy", bench.scratch / "labels.npy"
    numpy.save(data, rows.cpu().numpy())
    numpy.save(label_file, labels.cpu().numpy())
    coefficients = bench.scratch / "coefficients.csv"
    values = ",".join(map(str, numpy.logspace(-1, 3, 45)))
    flags = ("--device", "gpu", "--strict", "-C", values, "--coefficients", coefficients)
    run, report = bench.gk("gk-lrtrain", *flags, "--labels", label_file, "-o", "/dev/null", data)
    weights = read_coefficients(coefficients, rows.shape[1])
    objective = truth.objective(rows, labels, weights, report["C"])[0]
    check_objective(name, report["objective"], objective)
    return {
        "gk s": run.seconds,
        **report["seconds"],
        "passes": sum(candidate["evaluations"] for candidate in report["candidates"]),
        "C": report["C"],
        "log loss": min(candidate["log_loss"] for candidate in report["candidates"]),
    }


def fashion_mnist(name: str, bench: Bench, _: Ceilings) -> dict[str, float]:
    """The whole command, from the compressed files."""
    labels = FASHION_MNIST / "train-labels-idx1-ubyte.gz"
    images = FASHION_MNIST / "train-images-idx3-ubyte.gz"
    arguments = ("--scale", "standard", "-C", C, "--labels", labels, "-o", "/dev/null", images)
    objective = bench.gk("gk-lrtrain", "--strict", *arguments)[1]["objective"]
    require(abs(objective / OPTIMUM - 1) < 1e-5, f"{name}: objective {objective}")

    run, report = bench.median_gk("gk-lrtrain", *arguments, phase="wall")
    return {"gk s": run.seconds, **report["seconds"], "passes": report["evaluations"]}


def descent(name: str, bench: Bench, _: Ceilings) -> dict[str, float]:
    """SGD with its defaults on L2, as a file of raw rows for each class."""
    job = TRAININGS["L2"]
    rows, labels = labelled(job)
    files = [bench.scratch / f"class-{label}.f32" for label in range(job.classes)]
    for label, file in enumerate(files):
        part = torch.nn.functional.pad(rows[labels == label], (1, 0), value=label)
        part.cpu().numpy().tofile(file)
    coefficients = bench.scratch / "coefficients.csv"
    reading = ("-f", "f32", "--width", job.width + 1, "--label", 1, *files)
    arguments = ("--solver", "sgd", "--strict", "-o", "/dev/null", *reading)
    objective = bench.gk("gk-lrtrain", "--coefficients", coefficients, *arguments)[1]["objective"]
    weights = read_coefficients(coefficients, job.width)
    check_objective(name, objective, truth.objective(rows, labels, weights, 1)[0])

    run, report = bench.median_gk("gk-lrtrain", *arguments, phase="wall")
    return {
        "gk s": run.seconds,
        "ms/epoch": 1000 * report["seconds"]["compute"] / report["iterations"],
        "epochs": report["iterations"],
        "above the optimum": objective / truth.lowest_objective(rows, labels, weights, 1) - 1,
    }
