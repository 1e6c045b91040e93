#!/usr/bin/env python3
"""Runs gk's workloads beside its peers and the card's ceilings. See README.md in this folder."""

import argparse
import os
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import cpu_benchmarks
from commands import Bench, require

Figures = Mapping[str, float | str]
Runner = Callable[[str, Path], Figures]

CARD_NAMES = (
    *("K1", "K2", "K3", "K4", "E1", "E2", "H1", "B1", "X1"),
    *("N1", "N2", "N3", "S1"),
    *("L1", "L2", "L3", "S3", "V2", "F1", "D1"),
)
NAMES = (*CARD_NAMES, *cpu_benchmarks.BENCHMARKS)


def open_card(options: argparse.Namespace) -> Runner:
    """Only the benchmarks on the card need PyTorch, so it is imported here."""
    import clustering
    import full_card
    import measure
    import peers
    import searching
    import sparse_training
    import torch
    import training
    from workloads import CLUSTERINGS, SEARCHES, TRAININGS

    benchmarks: dict[str, Callable[[str, Bench, measure.Ceilings], Figures]] = {
        **dict.fromkeys(CLUSTERINGS, clustering.iterations),
        "E1": clustering.whole_job,
        "E2": clustering.default_job,
        "H1": clustering.hard_data,
        "B1": clustering.beyond_32_bits,
        "X1": full_card.every_tool,
        **dict.fromkeys(SEARCHES, searching.batch),
        "S1": searching.against_itself,
        **dict.fromkeys(TRAININGS, training.passes),
        "S3": sparse_training.passes,
        "V2": partial(training.validation, embeddings=options.embeddings),
        "F1": training.fashion_mnist,
        "D1": training.descent,
    }
    require(
        options.no_peers or peers.has_flashlib(),
        "flashlib is not installed; install it, or give --no-peers",
    )
    ceilings = measure.measure_ceilings()
    print(
        f"{torch.cuda.get_device_name()}, {len(os.sched_getaffinity(0))} cores: "
        f"copy {ceilings.bytes_per_ms / 1e9:.2f} TB/s, "
        f"float16 product {ceilings.flops_per_ms / 1e9:.0f} TFLOP/s",
        flush=True,
    )

    def run(name: str, scratch: Path) -> Figures:
        torch.cuda.empty_cache()
        bench = Bench(options.bin, scratch, not options.no_peers)
        return benchmarks[name](name, bench, ceilings)

    return run


def open_cpu(options: argparse.Namespace) -> Runner:
    print(cpu_benchmarks.describe_machine(options.threads, not options.no_peers), flush=True)

    def run(name: str, scratch: Path) -> Figures:
        patience = options.peer_seconds or 100 / options.threads
        bench = cpu_benchmarks.CpuBench(
            options.bin, scratch, not options.no_peers, options.threads, patience
        )
        return cpu_benchmarks.BENCHMARKS[name](name, bench)

    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {' '.join(NAMES)}")
    parser.add_argument("--no-peers", action="store_true", help="time gk alone")
    parser.add_argument("--bin", type=Path, default=Path(__file__).resolve().parents[2] / "bin")
    parser.add_argument(
        "--threads", type=int, default=len(os.sched_getaffinity(0)), help="for C1 to C5"
    )
    parser.add_argument(
        "--peer-seconds", type=float, help="when to stop a peer in C1 to C4; default 100 / threads"
    )
    parser.add_argument(
        "--embeddings", type=Path, help="for V2: an .npz of rows and labels; default random ones"
    )
    options = parser.parse_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"no benchmark is named {', '.join(sorted(unknown))}")

    runners: dict[bool, Runner] = {}
    for name in options.names or NAMES:
        on_card = name in CARD_NAMES
        if on_card not in runners:
            runners[on_card] = open_card(options) if on_card else open_cpu(options)
        with tempfile.TemporaryDirectory(prefix="gk-bench-") as scratch:
            figures = runners[on_card](name, Path(scratch))
        shown = (f"{what} {x if isinstance(x, str) else f'{x:.3g}'}" for what, x in figures.items())
        print(f"{name}: {'; '.join(shown)}", flush=True)


if __name__ == "__main__":
    main()
