#!/usr/bin/env python3
"""Shows that reading text costs time and memory in proportion to its size.

Runs each case at one size and at ten times that, and fails if either cost grows more than 30-fold.
It needs only the standard library, GNU time and the tools in bin/, and no card.
"""

import argparse
import contextlib
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

TOOLS = Path(__file__).resolve().parents[2] / "bin"
REPEATS = 3
MOST_GROWTH = 30  # cache misses can double a tenfold cost, and a square would be 100
ONE_CLUSTER = "gk-kmeans -k 1 --init first --max-iter 1"


def shell(command: str) -> None:
    subprocess.run(["bash", "-c", command], check=True)


def write(name: str, *parts: Iterable[str]) -> None:
    with open(name, "w", encoding="utf-8") as file:
        for lines in parts:
            file.writelines(line + "\n" for line in lines)


def numbers(rows: int, width: int, cell: str = "{:.4f}") -> list[str]:
    generator = random.Random(0)
    distinct = [
        ",".join(cell.format(generator.uniform(0, 1e4)) for _ in range(width))
        for _ in range(min(rows, 100))
    ]
    return [distinct[row % len(distinct)] for row in range(rows)]


def wide(name: str, names: list[str]) -> None:
    write(name, [",".join(names)], numbers(4, len(names)))


def names(width: int) -> list[str]:
    return [f"emb_{column}" for column in range(width)]


def rows(size: int) -> str:
    write("a.csv", numbers(size, 16))
    return f"{ONE_CLUSTER} a.csv"


def piped_rows(size: int) -> str:
    write("a.csv", numbers(size, 16, '"${:,.2f}"'))
    return f"{ONE_CLUSTER} < <(cat a.csv)"


def libsvm_rows(size: int) -> str:
    write("a.svm", (f"{row % 2} {1 + row % 7}:0.25 {8 + row % 9}:1.5" for row in range(size)))
    return f"{ONE_CLUSTER} a.svm"


def globbed_columns(size: int) -> str:
    wide("a.csv", names(size))
    return f"{ONE_CLUSTER} -c 'EMB_*' -x '*7' a.csv"


def matched_files(size: int) -> str:
    wide("a.csv", names(size))
    wide("b.csv", [name.upper() for name in reversed(names(size))])
    return f"{ONE_CLUSTER} a.csv b.csv"


def matched_model(size: int) -> str:
    shell(f"{TOOLS}/{matched_files(size)} -q --save m.gk -o /dev/null")
    return "gk-predict -m m.gk b.csv"


def repeated_names(size: int) -> str:
    wide("a.csv", ["x"] * size)
    return "gk-knn -k 1 --ref a.csv a.csv"


def many_files(size: int) -> str:
    for number in range(size):
        wide(f"part{number}.csv", names(16)[:: 1 if number % 2 else -1])
    return f"{ONE_CLUSTER} part*.csv"


def categories(size: int) -> str:
    write("a.csv", ["c"], (f"v{row % size}" for row in range(10_000)))
    return f"{ONE_CLUSTER} --categorical c a.csv"


def trained_classes(size: int) -> str:
    write("a.csv", ["x,label"], (f"{row % 97},v{row % size}" for row in range(10_000)))
    return "gk-lrtrain -l label --solver sgd --step 0.1 --epochs 1 a.csv"


def scored_classes(size: int) -> str:
    write("a.csv", ["label,prediction"], (f"v{row},v{row // 2}" for row in range(size)))
    return "gk-eval a.csv"


@dataclass(frozen=True)
class Case:
    title: str
    size: int
    prepare: Callable[[int], str]  # writes the files, and returns the command


CASES = [
    Case("Rows of 16 numbers, written back", 100_000, rows),
    Case("Rows of 16 sums of money, from a pipe", 30_000, piped_rows),
    Case("LIBSVM rows", 200_000, libsvm_rows),
    Case("Columns picked by globs", 30_000, globbed_columns),
    Case("Columns of two files, in another order and case", 30_000, matched_files),
    Case("The same against a model", 30_000, matched_model),
    Case("Columns that share one name", 30_000, repeated_names),
    Case("Files matched by name", 500, many_files),
    Case("Categories in 10,000 rows", 500, categories),
    Case("Classes in 10,000 rows, for an epoch", 500, trained_classes),
    Case("Classes in gk-eval, one for each row", 100_000, scored_classes),
]


def measure(case: Case, size: int) -> tuple[float, float]:
    """The least processor time in seconds, and the least peak memory in MB."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        command = f"{TOOLS}/{case.prepare(size)} -q -j 1 > /dev/null"
        runs = []
        for _ in range(REPEATS):
            shell(f"command time -o cost -f '%U %S %M' {command}")
            user, system, kilobytes = map(float, Path("cost").read_text().split())
            runs.append((max(user + system, 0.01), kilobytes * 1024 / 1e6))
    return min(seconds for seconds, _ in runs), min(peak for _, peak in runs)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print("| Case | 1× | Seconds, 1× and 10× | MB, 1× and 10× |\n|---|---|---|---|")
    too_steep = []
    for case in CASES:
        small, large = measure(case, case.size), measure(case, 10 * case.size)
        print(
            f"| {case.title} | {case.size:,} | {small[0]:.2f}, {large[0]:.2f} "
            f"| {small[1]:.0f}, {large[1]:.0f} |",
            flush=True,
        )
        if large[0] > MOST_GROWTH * small[0] or large[1] > MOST_GROWTH * small[1]:
            too_steep.append(case.title)
    if too_steep:
        sys.exit(f"bench: out of proportion: {'; '.join(too_steep)}")


if __name__ == "__main__":
    main()
