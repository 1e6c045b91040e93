#!/usr/bin/env python3
"""Runs gk's workloads beside its peers and the card's ceilings. See README.md in this folder."""

import argparse
import os
import tempfile
from pathlib import Path

import clustering
import peers
import searching
import torch
import training
from measure import Bench, measure_ceilings
from workloads import CLUSTERINGS, SEARCHES, TRAININGS

BENCHMARKS = {
    **dict.fromkeys(CLUSTERINGS, clustering.iterations),
    "E1": clustering.whole_job,
    "B1": clustering.beyond_32_bits,
    **dict.fromkeys(SEARCHES, searching.batch),
    "S1": searching.against_itself,
    **dict.fromkeys(TRAININGS, training.passes),
    "F1": training.fashion_mnist,
    "D1": training.descent,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {' '.join(BENCHMARKS)}")
    parser.add_argument("--no-peers", action="store_true", help="time gk alone")
    parser.add_argument("--bin", type=Path, default=Path(__file__).resolve().parents[2] / "bin")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"no benchmark is named {', '.join(sorted(unknown))}")
    if not options.no_peers and not peers.has_flashlib():
        parser.error("flashlib is not installed; install it, or give --no-peers")

    ceilings = measure_ceilings()
    print(
        f"{torch.cuda.get_device_name()}, {len(os.sched_getaffinity(0))} cores: "
        f"copy {ceilings.bytes_per_ms / 1e9:.2f} TB/s, "
        f"float16 product {ceilings.flops_per_ms / 1e9:.0f} TFLOP/s",
        flush=True,
    )
    for name in options.names or BENCHMARKS:
        torch.cuda.empty_cache()
        with tempfile.TemporaryDirectory(prefix="gk-bench-") as scratch:
            bench = Bench(options.bin, Path(scratch), not options.no_peers)
            figures = BENCHMARKS[name](name, bench, ceilings)
        print(f"{name}: " + "; ".join(f"{what} {x:.3g}" for what, x in figures.items()), flush=True)


if __name__ == "__main__":
    main()
