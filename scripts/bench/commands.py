"""Runs and times whole commands."""

import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

REPEATS = 3

# A child's peak memory starts from its parent's, so a small process has to be the parent.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss * 1024)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class Bench:
    tools: Path
    scratch: Path
    with_peers: bool

    def gk(self, tool: str, *arguments: object) -> tuple[Run, dict[str, Any]]:
        report = self.scratch / "report.json"
        run = run_command([self.tools / tool, "--report", report, *arguments])
        return run, json.loads(report.read_text())

    def median_gk(self, tool: str, *arguments: object, phase: str) -> tuple[Run, dict[str, Any]]:
        """The run with the median time in `phase` of the report, or from outside for "wall"."""
        runs = [self.gk(tool, *arguments) for _ in range(REPEATS)]
        runs.sort(key=lambda r: r[0].seconds if phase == "wall" else r[1]["seconds"][phase])
        return runs[REPEATS // 2]


def run_command(command: Sequence[object]) -> Run:
    launch = [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)]
    seconds, peak = subprocess.check_output(launch, text=True).split()
    return Run(float(seconds), int(peak))


def require(condition: bool, failure: str) -> None:
    if not condition:
        sys.exit(f"bench: {failure}")
