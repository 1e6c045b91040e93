"""Runs and times whole commands."""

import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

REPEATS = 3

# A child's peak memory starts from its parent's, so a small process has to be the parent. The
# kernel keeps no peak that leaves out mapped files, so that one is sampled.
LAUNCHER = """
import os, sys, threading, time
def watch():
    try:
        while True:
            with open(f"/proc/{child}/status") as status:
                own = (line for line in status if line.startswith(("RssAnon", "RssShmem")))
                unmapped.append(sum(int(line.split()[1]) for line in own))
            time.sleep(0.01)
    except OSError:
        pass
unmapped = [0]
start = time.perf_counter()
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ)
threading.Thread(target=watch, daemon=True).start()
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - start, usage.ru_maxrss * 1024, max(unmapped) * 1024)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int
    peak_bytes_beside_page_cache: int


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
    seconds, *peaks = subprocess.check_output(launch, text=True).split()
    return Run(float(seconds), *map(int, peaks))


def require(condition: bool, failure: str) -> None:
    if not condition:
        sys.exit(f"bench: {failure}")
