#!/usr/bin/env python3
"""Times W1 and W2, whole commands on a large file of embeddings. See README.md in this folder.

PyTorch runs only in child processes, so the card is closed, as it is for a command from a shell.
"""

import argparse
import multiprocessing
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy
from commands import Bench, require

WIDTH, QUERIES, K, CLASSES, SHARDS, TOPICS = 768, 10_000, 10, 10, 100, 10_000
CHECKED_EVERY = 50
WRITERS = 6
LAYOUTS = ("float16", "shards", "float32")
T = TypeVar("T")


def in_child(work: Callable[[], T]) -> T:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch"])
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(work).result()


def shard(number: int, rows: int) -> tuple[Any, Any]:
    """Unit rows, each a topic plus as much noise, and labels drawn from a softmax."""
    import torch

    torch.manual_seed(0)
    topics = torch.randn(TOPICS, WIDTH, device="cuda")
    weights = 2 * torch.randn(WIDTH, CLASSES, device="cuda")
    torch.manual_seed(1 + number)
    values = topics[torch.randint(TOPICS, (rows,), device="cuda")]
    values = torch.nn.functional.normalize(values + torch.randn_like(values)).half()
    return values, (values.float() @ weights).softmax(1).multinomial(1)[:, 0]


def shards_of(layout: str) -> range:
    """Every layout takes the same number of bytes."""
    return range(SHARDS // 2 if layout == "float32" else SHARDS)


def write_at(path: Path, offset: int, rows: Any) -> None:
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(rows.new_empty(rows.shape, device="cpu", pin_memory=True).copy_(rows).numpy())


def start_array(path: Path, dtype: str, rows: int) -> int:
    """Writes a header, and returns where the values go."""
    return int(numpy.lib.format.open_memmap(path, "w+", dtype, (rows, WIDTH)).offset)


def write_inputs(folder: Path, layout: str, shard_rows: int) -> numpy.ndarray:
    """Returns the true neighbours of the queries that are checked."""
    import torch
    import truth

    queries = shard(SHARDS, QUERIES)[0]
    numpy.save(folder / "queries.npy", queries.cpu().numpy())
    dtype = "float32" if layout == "float32" else "float16"
    if layout == "shards":
        (folder / "rows").mkdir()
    else:
        start = start_array(folder / "rows.npy", dtype, shard_rows * len(shards_of(layout)))
    labels, found, distances, writes = [], [], [], []
    with ThreadPoolExecutor(WRITERS) as writers:
        for number in shards_of(layout):
            rows, own_labels = shard(number, shard_rows)
            nearest = truth.nearest(queries[::CHECKED_EVERY], rows, K)
            labels.append(own_labels)
            found.append(nearest[0] + number * shard_rows)
            distances.append(nearest[1])
            rows = rows.to(getattr(torch, dtype))
            if layout == "shards":
                path = folder / "rows" / f"part-{number}.npy"
                offset = start_array(path, dtype, shard_rows)
            else:
                path, offset = folder / "rows.npy", start + number * rows.nbytes
            writes.append(writers.submit(write_at, path, offset, rows))
    for write in writes:
        write.result()
    numpy.save(folder / "labels.npy", torch.cat(labels).cpu().numpy())
    order = torch.cat(distances, 1).sort(stable=True).indices[:, :K]
    return numpy.asarray(torch.cat(found, 1).gather(1, order).cpu())


def true_objective(coefficients: Path, layout: str, shard_rows: int) -> float:
    import torch
    import truth
    from training import read_coefficients

    rows, labels = zip(*(shard(number, shard_rows) for number in shards_of(layout)), strict=True)
    weights = read_coefficients(coefficients, WIDTH)
    return truth.objective(torch.cat(rows), torch.cat(labels), weights, 1)[0]


def time_layout(bench: Bench, layout: str, shard_rows: int) -> None:
    folder = bench.scratch
    right = in_child(partial(write_inputs, folder, layout, shard_rows))
    rows = folder / ("rows" if layout == "shards" else "rows.npy")
    found, coefficients = folder / "found.csv", folder / "coefficients.csv"
    jobs = {
        "W1": ("gk-knn", "-k", K, "--ref", rows, "-o", found, folder / "queries.npy"),
        "W2": (
            *("gk-lrtrain", "--labels", folder / "labels.npy", "-o", folder / "model.gk"),
            *("--coefficients", coefficients, rows),
        ),
    }
    file_bytes = 2 * WIDTH * SHARDS * shard_rows
    reports = {}
    for name, job in jobs.items():
        run, report = bench.median_gk(*job, phase="wall")
        reports[name] = report
        stages = ", ".join(f"{stage} {seconds:.2f}" for stage, seconds in report["seconds"].items())
        print(
            f"{name} {layout}: {run.seconds:.2f} s ({stages}) on {report['device']}; "
            f"host {run.peak_bytes_beside_page_cache / 1e9:.2f} GB, or {run.peak_bytes / 1e9:.2f} "
            f"with mapped pages; card {report['gpu_peak_bytes'] / file_bytes:.2f} x the file",
            flush=True,
        )

    given = numpy.loadtxt(found, int, delimiter=",", skiprows=1, usecols=2).reshape(-1, K)
    require(bool((given[::CHECKED_EVERY] == right).all()), "W1: a list differs from float64")
    objective = in_child(partial(true_objective, coefficients, layout, shard_rows))
    require(abs(reports["W2"]["objective"] / objective - 1) < 1e-11, "W2: a wrong objective")
    print(f"Both answers from {layout} agree with float64.", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("layouts", nargs="*", metavar="LAYOUT", help=f"of {' '.join(LAYOUTS)}")
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--bin", type=Path, default=Path(__file__).resolve().parents[2] / "bin")
    options = parser.parse_args()
    if unknown := set(options.layouts) - set(LAYOUTS):
        parser.error(f"no layout is named {', '.join(sorted(unknown))}")
    for layout in options.layouts or LAYOUTS:
        with tempfile.TemporaryDirectory(prefix="gk-bench-") as scratch:
            time_layout(Bench(options.bin, Path(scratch), False), layout, options.rows // SHARDS)


if __name__ == "__main__":
    main()
