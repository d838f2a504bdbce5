"""Reads qkafka's Parquet with pyarrow and with DuckDB.

types FILE checks the file that parquet_test.go writes. folder DIR prints each row's date, by column n.
joined DIR prints the other columns of files whose types differ, read as the manual says.
"""

import datetime
import json
import math
import sys
import uuid
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

NANOS_2000 = 946684800 * 10**9
DAYS_2000 = 10957
MAX16, MAX32, MAX64 = 2**15 - 1, 2**31 - 1, 2**63 - 1
FLOATS = [1.5, -0.0, None, math.inf, -math.inf]
GUID = uuid.UUID(bytes=b"0123456789abcdef")


def counts(largest: int) -> list[int | None]:
    return [1, -1, None, largest, -largest]


# For each column: pyarrow's type, DuckDB's type, and its five values. Times are counts from 1970.
COLUMNS: dict[str, tuple[str, str, list[Any]]] = {
    "boolean": ("bool", "BOOLEAN", [True, False, None, None, None]),
    "guid": ("extension<arrow.uuid>", "UUID", [GUID, None, None, None, None]),
    "byte": ("uint8", "UTINYINT", [1, 0, 255, None, None]),
    "short": ("int16", "SMALLINT", counts(MAX16)),
    "int": ("int32", "INTEGER", counts(MAX32)),
    "long": ("int64", "BIGINT", counts(MAX64)),
    "real": ("float", "FLOAT", FLOATS),
    "float": ("double", "DOUBLE", FLOATS),
    "char": ("string", "VARCHAR", ["a", None, "\0", None, None]),
    "symbol": ("string", "VARCHAR", ["a", None, "é", None, None]),
    "timestamp": ("timestamp[ns]", "TIMESTAMP_NS", [NANOS_2000 + 1, NANOS_2000 - 1, None, MAX64, -MAX64]),
    "month": ("date32[day]", "DATE", [DAYS_2000 + 31, DAYS_2000 - 31, None, MAX32, -MAX32]),
    "date": ("date32[day]", "DATE", [DAYS_2000 + 1, DAYS_2000 - 1, None, MAX32, -MAX32]),
    "datetime": ("double", "DOUBLE", FLOATS),
    "timespan": ("int64", "BIGINT", counts(MAX64)),
    "minute": ("int32", "INTEGER", counts(MAX32)),
    "second": ("int32", "INTEGER", counts(MAX32)),
    "time": ("int32", "INTEGER", counts(MAX32)),
}
SIMPLE = list(COLUMNS)
COLUMNS |= {
    "string": ("string", "VARCHAR", ["é", "", None, None, None]),
    "bytes": ("binary", "BLOB", [b"\x01\x00\xff", b"", None, None, None]),
    "nested": ("list<element: list<element: int64>>", "BIGINT[][]", [[[1, None], [], None], [], None, None, None]),
    "mixed": ("extension<arrow.json>", "JSON", [2**53 + 1, "a", None, {"k": [0.1, 2]}, None]),
}
for name in SIMPLE:
    if name not in ("char", "byte"):
        arrow, duck, items = COLUMNS[name]
        COLUMNS[name + "s"] = (f"list<element: {arrow}>", duck + "[]", [items, [], None, None, None])


def plain(column: pa.ChunkedArray) -> list[Any]:
    """Returns times as counts, since Python's have neither nanoseconds nor infinities."""
    is_list = pa.types.is_list(column.type)
    item = column.type.value_type if is_list else column.type
    if pa.types.is_temporal(item):
        count = pa.int64() if item.bit_width == 64 else pa.int32()
        column = column.cast(pa.list_(count) if is_list else count)
    return column.to_pylist()


def check_types(path: str) -> None:
    duckdb.sql("SET arrow_lossless_conversion = true")
    by_arrow, relation = pq.read_table(path), duckdb.read_parquet(path)
    duck_types = dict(zip(relation.columns, map(str, relation.types)))
    assert sorted(by_arrow.column_names) == sorted(COLUMNS), by_arrow.column_names
    for name, (arrow_type, duck_type, want) in COLUMNS.items():
        assert (str(by_arrow[name].type), duck_types[name]) == (arrow_type, duck_type), (name, by_arrow[name].type, duck_types[name])
        selected = relation.select(f'"{name}"')
        is_time = duck_type.startswith(("DATE", "TIMESTAMP"))
        by_duck = plain(pa.table(selected)[0]) if is_time else [row[0] for row in selected.fetchall()]
        for got in plain(by_arrow[name]), by_duck:
            if name == "mixed":
                got = [text and json.loads(text) for text in got]
            assert repr(got) == repr(want), (name, got, want)


def print_dates(folder: str) -> None:
    print(*ds.dataset(folder, partitioning="hive").to_table().sort_by("n")["date"].to_pylist())
    dates: list[tuple[datetime.date]] = duckdb.execute("SELECT date FROM read_parquet(?) ORDER BY n", [folder + "/**/*.parquet"]).fetchall()
    print(*(row[0] for row in dates))


def print_joined(folder: str) -> None:
    print(duckdb.execute("SELECT late, text, nested FROM read_parquet(?, union_by_name = true) ORDER BY n", [folder + "/**/*.parquet"]).fetchall())
    schema = pa.unify_schemas([file.physical_schema for file in ds.dataset(folder).get_fragments()], promote_options="permissive")
    rows = ds.dataset(folder, schema=schema).to_table().sort_by("n")
    print([(row["late"], row["text"], row["nested"]) for row in rows.to_pylist()])


if __name__ == "__main__":
    {"types": check_types, "folder": print_dates, "joined": print_joined}[sys.argv[1]](sys.argv[2])
