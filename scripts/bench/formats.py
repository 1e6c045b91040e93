#!/usr/bin/env python3
"""Times Parquet, Arrow and JSON Lines, in and out, beside pyarrow. It needs no card.

gk's times are the `read` or `write` stage of its report, and its memory is that of the whole
command: gk-knn with one query, or gk-kmeans with one cluster. pyarrow is timed in a fresh process,
after its imports, until it has one matrix and the ids, or has written two more columns.
"""

import argparse
import contextlib
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq
from commands import require, run_command

Array = Any
TOOLS = Path(__file__).resolve().parents[2] / "bin"
WIDTH = 384
SHARDS = 16

PEER = """
import sys, time
import numpy as np, pyarrow as pa, pyarrow.dataset, pyarrow.feather, pyarrow.json, pyarrow.parquet
files = sys.argv[2:]
start = time.perf_counter()
if files[0].endswith(".jsonl"):
    table = pyarrow.json.read_json(files[0])
elif files[0].endswith(".feather"):
    table = pyarrow.feather.read_table(files[0])
else:
    table = pyarrow.parquet.read_table(files)
if sys.argv[1] == "write":
    for name in ["cluster", "distance"]:
        table = table.append_column(name, table["id"])
    start = time.perf_counter()
    pyarrow.parquet.write_table(table, "peer.parquet")
elif "emb" in table.column_names:
    matrix = np.concatenate([chunk.flatten().to_numpy() for chunk in table["emb"].chunks])
else:
    matrix = [batch.to_tensor(row_major=True) for batch in table.drop_columns("id").to_batches()]
np.save("seconds.npy", time.perf_counter() - start)
last = table.slice(len(table) - 1).drop_columns("id").to_pylist()[0]
np.save("query.npy", [last["emb"] if "emb" in last else list(last.values())])
"""


def table_of(rows: Array, first_id: int = 0) -> Any:
    ids = np.arange(first_id, first_id + len(rows))
    return pa.table(
        {"id": ids, "emb": pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])}
    )


def shards(rows: Array) -> list[str]:
    def write(shard: int) -> str:
        first, end = (len(rows) * at // SHARDS for at in (shard, shard + 1))
        pq.write_table(table_of(rows[first:end], first), f"part-{shard}.parquet")
        return f"part-{shard}.parquet"

    with ThreadPoolExecutor() as pool:
        return list(pool.map(write, range(SHARDS)))


def one_group(rows: Array) -> list[str]:
    pq.write_table(table_of(rows), "rows.parquet")
    return ["rows.parquet"]


def columns(rows: Array) -> list[str]:
    named = {f"x{at}": column for at, column in enumerate(widened(rows).reshape(-1, 64).T)}
    table = pa.table({"id": np.arange(rows.size // 64), **named})
    pq.write_table(table, "rows.parquet", row_group_size=1 << 17)
    return ["rows.parquet"]


def one_feather(rows: Array) -> list[str]:
    feather.write_feather(table_of(rows), "rows.feather")
    return ["rows.feather"]


def json_lines(rows: Array) -> list[str]:
    lists = [json.dumps(row) for row in widened(rows[:1000]).tolist()]
    with open("rows.jsonl", "w", encoding="ascii") as file:
        file.writelines(
            f'{{"id": {at}, "emb": {lists[at % len(lists)]}}}\n' for at in range(len(rows))
        )
    return ["rows.jsonl"]


def widened(rows: Array) -> Array:
    """As float32 with all its digits in use, which no dictionary can hold."""
    wide = rows.astype(np.float32)
    wide *= np.linspace(1, 1.001, len(rows), dtype=np.float32)[:, None]
    return wide


@dataclass(frozen=True)
class Case:
    title: str
    share: float  # of the rows
    save: Callable[[Array], list[str]]
    output: str = ""  # what gk writes, where that is timed too


CASES = {
    "W3": Case("16 Parquet files, float16 lists", 1, shards, "out.parquet"),
    "float32": Case("The same of float32", 1 / 4, lambda rows: shards(widened(rows))),
    "group": Case("One row group, float16 lists", 1 / 8, one_group),
    "columns": Case("64 float32 columns", 1 / 8, columns),
    "feather": Case("Feather with LZ4, float16 lists", 1 / 2, one_feather, "out.parquet"),
    "jsonl": Case("JSON Lines", 1 / 20, json_lines, "out.jsonl"),
    "gzip": Case("The same, written as gzip", 1 / 20, json_lines, "out.jsonl.gz"),
    "zstd": Case("The same, written as zstd", 1 / 20, json_lines, "out.jsonl.zst"),
    "small": Case("One small Parquet file", 1 / 2000, one_group, "out.parquet"),
}


def time_gk(stage: str, command: list[str]) -> tuple[float, float]:
    flags = ["-k", "1", "--device", "cpu", "-q", "--id", "id", "--report", "report.json"]
    run = run_command([TOOLS / command[0], *flags, *command[1:]])
    if stage == "read":
        require(Path("found.csv").read_text().endswith(",0\n"), "gk missed pyarrow's last row")
    return json.loads(Path("report.json").read_text())["seconds"][stage], run.peak_bytes / 1e6


def time_peer(stage: str, files: list[str]) -> tuple[float, float]:
    run = run_command([sys.executable, "-c", PEER, stage, *files])
    return float(np.load("seconds.npy")), run.peak_bytes / 1e6


def best(repeats: int, measure: Callable[..., tuple[float, float]], *arguments: Any) -> str:
    runs = [measure(*arguments) for _ in range(repeats)]
    return f"{min(seconds for seconds, _ in runs):.3g} ({min(peak for _, peak in runs):.0f})"


def cells_of(case: Case, rows: Array, repeats: int, peer_writes: bool) -> Iterator[str]:
    yield case.title
    files = case.save(rows[: max(int(len(rows) * case.share), 1)])
    yield f"{sum(Path(name).stat().st_size for name in files) / 1e6:.0f}"
    yield best(repeats, time_peer, "read", files)
    references = (f"--ref={name}" for name in files)
    yield best(repeats, time_gk, "read", ["gk-knn", *references, "-o", "found.csv", "query.npy"])
    has_peer = peer_writes and case.output == "out.parquet"
    yield best(1, time_peer, "write", files) if has_peer else ""
    cluster = ["gk-kmeans", "--init", "first", "--max-iter", "1", "-o", case.output, *files]
    yield best(repeats, time_gk, "write", cluster) if case.output else ""


def random_rows(count: int) -> Array:
    rows = np.empty((count, WIDTH), np.float16)

    def fill(first: int) -> None:
        part = rows[first : first + 10_000]
        part[:] = np.random.default_rng(first).standard_normal(part.shape, np.float32) / WIDTH**0.5

    with ThreadPoolExecutor() as pool:
        list(pool.map(fill, range(0, count, 10_000)))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {' '.join(CASES)}")
    parser.add_argument("--rows", type=int, default=2_000_000, help="of W3; the others have fewer")
    parser.add_argument("--embeddings", type=Path, help="a float16 .npy, in place of random rows")
    parser.add_argument("--repeats", type=int, default=3, help="of which the best is shown")
    parser.add_argument("--peer-writes", action="store_true", help="time those too, which is slow")
    options = parser.parse_args()
    if unknown := set(options.names) - set(CASES):
        parser.error(f"no case is named {', '.join(sorted(unknown))}")
    rows = np.load(options.embeddings) if options.embeddings else random_rows(options.rows)
    print(f"{pa.cpu_count()} cores, pyarrow {pa.__version__}. Seconds, and peak MB in brackets.")
    print("| Files | MB | pyarrow reads | gk reads | pyarrow writes | gk writes |")
    print("|---" * 6 + "|")
    for case in (CASES[name] for name in options.names or CASES):
        with tempfile.TemporaryDirectory(prefix="gk-bench-") as folder, contextlib.chdir(folder):
            for cell in cells_of(case, rows, options.repeats, options.peer_writes):
                print(f"| {cell} ", end="", flush=True)
            print("|")


if __name__ == "__main__":
    main()
