#!/usr/bin/env python3
"""Rewrites testdata/tables: the same small tables as each common library saves them.

It needs NumPy, pyarrow, pandas, polars and DuckDB. The tests need only its output.
"""

import datetime
import decimal
import uuid
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq

FOLDER = Path(__file__).resolve().parents[2] / "testdata" / "tables"
ROWS = 24


def write_stream(table: Any, name: str) -> None:
    with pa.ipc.new_stream(FOLDER / name, table.schema) as writer:
        writer.write_table(table, max_chunksize=7)


def write_with_every_library(table: Any, stem: str) -> None:
    pq.write_table(table, FOLDER / f"{stem}-pyarrow.parquet", row_group_size=10)
    feather.write_feather(table, FOLDER / f"{stem}-pyarrow.feather", chunksize=10)
    write_stream(table, f"{stem}-pyarrow.arrows")
    frame = table.to_pandas()
    frame.to_parquet(FOLDER / f"{stem}-pandas.parquet")
    frame.to_json(FOLDER / f"{stem}-pandas.jsonl", orient="records", lines=True)
    pl.DataFrame(table).write_parquet(FOLDER / f"{stem}-polars.parquet")
    pl.DataFrame(table).write_ipc(FOLDER / f"{stem}-polars.arrow", compression="zstd")
    pl.DataFrame(table).write_ndjson(FOLDER / f"{stem}-polars.jsonl")
    duckdb.from_arrow(table).write_parquet(str(FOLDER / f"{stem}-duckdb.parquet"))


def write_flat(random: Any) -> None:
    """Columns of every usual type, and their CSV."""
    table = pa.table(
        {
            "key": [f"clé {row}" for row in range(ROWS)],
            "small": random.integers(-100, 100, ROWS).astype("int8"),
            "large": random.integers(0, 2**40, ROWS),
            "real": random.integers(-999, 999, ROWS) / 8,
            "gap": pa.array(random.integers(0, 9, ROWS), mask=np.arange(ROWS) % 11 == 5),
            "flag": random.integers(0, 2, ROWS) > 0,
            "kind": pa.array(random.choice(["a", "b b", "c"], ROWS)).dictionary_encode(),
        }
    )
    table.to_pandas().to_csv(FOLDER / "flat.csv", index=False)
    write_with_every_library(table, "flat")


def write_lists(random: Any) -> None:
    """An id, a text and a list whose values every type of float holds, and their CSV."""
    values = random.integers(-64, 64, (ROWS, 5))
    ids = np.arange(ROWS) * 7 + 2**60

    def table_of(items: Any, fixed: bool = False) -> Any:
        lists = pa.FixedSizeListArray.from_arrays(items.ravel(), 5)
        return pa.table(
            {
                "id": ids,
                "emb": lists if fixed else lists.cast(pa.list_(lists.type.value_type)),
                "text": ["even", "odd"] * (ROWS // 2),
            }
        )

    frame = pd.DataFrame(values).add_prefix("x")
    frame.insert(0, "id", ids)
    frame.to_csv(FOLDER / "lists.csv", index=False)
    table = table_of(values.astype("float32"))
    write_with_every_library(table, "lists")
    table.to_pandas().to_csv(FOLDER / "lists-numpy.csv", index=False)
    pd.DataFrame(table.to_pylist()).to_csv(FOLDER / "lists-python.csv", index=False)
    variants: list[tuple[str, str, dict[str, Any]]] = [
        ("none", "float16", {}),
        ("gzip", "float64", {"data_page_version": "2.0"}),
        ("brotli", "int8", {"use_dictionary": False}),
        ("lz4", "int64", {"write_page_checksum": True}),
        (
            "zstd",
            "float16",
            {"use_dictionary": False, "use_byte_stream_split": ["emb.list.element"]},
        ),
    ]
    for codec, kind, options in variants:
        typed = table_of(values.astype(kind), fixed=True)
        pq.write_table(
            typed, FOLDER / f"lists-{kind}-{codec}.parquet", compression=codec, **options
        )
    feather.write_feather(
        table_of(values.astype("float16"), fixed=True), FOLDER / "lists-float16.feather"
    )
    pq.write_table(table.slice(0, 0), FOLDER / "no-rows.parquet")
    pq.write_table(table.select(["text", "id", "emb"]), FOLDER / "reordered.parquet")
    pq.write_table(table.rename_columns(["id", "vector", "text"]), FOLDER / "renamed.parquet")


def write_long_lists() -> None:
    """Row groups of many pages, which repeat so that they are small. Row r holds r // 10."""
    rows, width = 40_000, 64
    variants: list[tuple[str, dict[int, int | None]]] = [
        ("long", {}),
        ("long-null", {5: None, 30_001: None}),
        ("long-ragged", {20_000: width - 1, 39_000: width + 1}),
    ]
    for name, lengths in variants:
        lists = [
            None if (length := lengths.get(row, width)) is None else [row // 10] * length
            for row in range(rows)
        ]
        table = pa.table({"emb": pa.array(lists, pa.list_(pa.float32()))})
        path = FOLDER / f"{name}.parquet"
        pq.write_table(table, path, compression="zstd", data_page_version="1.0")


def write_odd_types() -> None:
    table = pa.table(
        {
            "price": [decimal.Decimal("0.10"), decimal.Decimal("1234.57")],
            "day": [datetime.date(2020, 2, 29), None],
            "uuid": pa.array([uuid.UUID(int=1).bytes, uuid.UUID(int=255 << 120).bytes], pa.uuid()),
            "place": [{"x": 1}, {"x": 2}],
            "tokens": [[1, 2, 3], [4]],
            "holes": [[1.0, None], [3.0, 4.0]],
            "huge": [1.0, float("inf")],
        }
    )
    pq.write_table(table, FOLDER / "odd.parquet")
    feather.write_feather(table, FOLDER / "odd.feather")
    pd.DataFrame({"x": [1.0, 3.0]}, index=["a", "b"]).to_parquet(FOLDER / "indexed.parquet")
    nested = {
        "x": [1, 3],
        "tags": [["tag-one"], None],
        "kinds": pl.Series([["kind-one"], []], dtype=pl.List(pl.Categorical)),
        "record": [{"text": "field-one", "raw": b"bytes-one"}, None],
        "pair": pl.Series([["pair-one", ""], ["a", "b"]], dtype=pl.Array(pl.String, 2)),
    }
    pl.DataFrame(nested).write_ipc(FOLDER / "nested-polars.arrow")


def write_indexed() -> None:
    """Rows 0 and 1 are copies. pandas stores evenly spaced integers only as a range."""
    frame = pd.DataFrame({"x": [1.0, 1.0, 5.0, 9.0], "y": [2.0, 2.0, 0.0, 4.0]})
    frame.index = pd.Index([11, 17, 19, 40], name="account")
    frame.to_parquet(FOLDER / "index-stored.parquet")
    frame.index = pd.RangeIndex(108, 100, -2, name="account")
    frame.to_parquet(FOLDER / "index-range.parquet", row_group_size=3)
    feather.write_feather(frame, FOLDER / "index-range.feather", chunksize=3)
    damaged = pa.table({"x": [1.0, 3.0]}, metadata={"pandas": "{} null"})
    pq.write_table(damaged, FOLDER / "index-damaged.parquet")


def write_unlike_shards() -> None:
    first: dict[str, Any] = {
        "x": np.float32([1]),
        "note": [None],
        "record": [{"a": 1}],
        "zip": [10001],
    }
    wider = {"x": [0.1], "note": ["text"], "record": [{"a": 1, "field-two": 2}], "zip": [10002]}
    shards = {"first": first, "wider": wider, "text": first | {"zip": ["02134"]}}
    for name, columns in shards.items():
        pq.write_table(pa.table(columns), FOLDER / f"unlike-{name}.parquet")


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    random = np.random.default_rng(1)
    write_flat(random)
    write_lists(random)
    write_long_lists()
    write_odd_types()
    write_indexed()
    write_unlike_shards()


if __name__ == "__main__":
    main()
