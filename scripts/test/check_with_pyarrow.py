#!/usr/bin/env python3
"""check_with_pyarrow.py [CASES]: seeded random shards go through gk-kmeans and gk-predict.

The results must be those of the same rows as .npy, and pyarrow must read the output as the input
with those results. It works in the current folder, with the tools on PATH.
"""

import subprocess
import sys
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

TYPES = ["float16", "float32", "float64", "int8", "uint8", "int16", "uint32", "int64"]


def make_table(random: Any, values: Any, is_null: Any) -> Any:
    rows, width = values.shape
    offsets = np.concatenate([[0], np.cumsum(~is_null * width)])
    kind = pa.LargeListArray if random.integers(2) else pa.ListArray
    lists = kind.from_arrays(offsets, values[~is_null].ravel(), mask=pa.array(is_null))
    words = pa.array(random.choice(["a", "é", "", "x" * 50], rows), mask=random.random(rows) < 0.2)
    return pa.table(
        {
            "when": pa.array(random.integers(0, 2**40, rows), pa.timestamp("ms", "Asia/Tokyo")),
            "emb": lists,
            "word": words.dictionary_encode() if random.integers(2) else words,
            "nested": pa.StructArray.from_arrays([words, lists], ["word", "again"]),
        }
    )


def write_shard(random: Any, table: Any, name: str, form: int) -> None:
    rows = int(random.integers(1, max(len(table), 1) * 2 + 1)) + len(table) // 20
    if form == 0:
        pq.write_table(
            table,
            name,
            row_group_size=rows,
            compression=random.choice(["none", "snappy", "zstd"]),
            use_dictionary=bool(random.integers(2)),
            data_page_size=int(random.choice([1000, 100_000, 10**7])),
            data_page_version=random.choice(["1.0", "2.0"]),
        )
        return
    options = pa.ipc.IpcWriteOptions(compression=random.choice([None, "lz4"]))
    opener = pa.ipc.new_file if form == 1 else pa.ipc.new_stream
    with opener(name, table.schema, options=options) as writer:
        writer.write_table(table, max_chunksize=rows)


def check_case(seed: int) -> None:
    random = np.random.default_rng(seed)
    width = int(random.choice([1, 7, 300, 5000]))
    rows = int(random.integers(20, 40 + 1_500_000 // (width + 20)))
    values = random.integers(0, 127, (rows, width)).astype(random.choice(TYPES))
    is_null = random.random(rows) < random.choice([0, 0, 0.05])
    table = make_table(random, values, is_null)
    cuts = [0, *sorted(random.integers(0, rows, random.integers(3))), rows]
    names = [f"shard{at}" for at in range(len(cuts) - 1)]
    forms = [0] * 3 if random.integers(2) else random.integers(0, 3, 3)
    for at, name in enumerate(names):
        write_shard(random, table.slice(cuts[at], cuts[at + 1] - cuts[at]), name, forms[at])
    np.save("rows.npy", np.where(is_null[:, None], np.nan, values.astype("float64")))

    flags = [
        "-q",
        "-j",
        str(random.integers(1, 6)),
        "--missing",
        "skip" if is_null.any() else "error",
    ]
    cluster = ["gk-kmeans", "-k", "2", "--max-iter", "1", "--refine", "0", *flags]
    subprocess.run([*cluster, "--brief", "-o", "plain.parquet", "rows.npy"], check=True)
    subprocess.run([*cluster, "--save", "model", "-o", "whole.parquet", *names], check=True)
    subprocess.run(
        ["gk-predict", *flags, "-m", "model", "-o", "stream.parquet", *names], check=True
    )
    expected = pq.read_table("plain.parquet", columns=["cluster", "distance"])
    assert np.array_equal(expected["cluster"].is_null(), is_null), seed
    for name in ["whole.parquet", "stream.parquet"]:
        written = pq.read_table(name)
        assert written.select(expected.column_names).equals(expected), (seed, name)
        assert written.schema.types[:4] == table.schema.types, (seed, name)
        plain = table.schema.set(2, pa.field("word", pa.string()))
        assert written.select(table.column_names).cast(plain).equals(table.cast(plain)), (
            seed,
            name,
        )


if __name__ == "__main__":
    for case in range(int(sys.argv[1]) if sys.argv[1:] else 8):
        check_case(case)
