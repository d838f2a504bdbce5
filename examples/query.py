"""Queries a Kafka topic with DuckDB and polars, through qk_read_stream.

    pip install pyarrow duckdb polars
    QKAFKA_LIB=build/libqkafka.so python examples/query.py localhost:9092 trades
"""

import ctypes
import json
import os
import sys

import duckdb
import polars as pl
import pyarrow as pa

lib = ctypes.CDLL(os.environ.get("QKAFKA_LIB", "libqkafka.so"))


def call(function: str, *args: object) -> None:
    err = ctypes.create_string_buffer(1024)  # a qk_error
    if getattr(lib, function)(*args, err) != 0:
        raise RuntimeError(err.value.decode())


class Topic:
    """A topic as an Arrow source. A stream can be read only once, so each scan starts a read."""

    def __init__(self, handle: ctypes.c_int64, name: str, **options: object) -> None:
        self.arguments = handle, name.encode(), json.dumps(options).encode()
        self.unused = [self.read()]
        self.schema = self.unused[0].schema

    def read(self) -> pa.RecordBatchReader:
        stream = (ctypes.c_void_p * 5)()  # a struct ArrowArrayStream
        call("qk_read_stream", *self.arguments, stream)
        return pa.RecordBatchReader._import_from_c(ctypes.addressof(stream))

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        reader = self.unused.pop() if self.unused else self.read()
        # DuckDB plans a query with one schema, and trusts the stream to have it.
        if reader.schema != self.schema:
            raise RuntimeError("new messages have changed the columns: make a new Topic, or give a template")
        return reader.__arrow_c_stream__(requested_schema)


def main(brokers: str, name: str) -> None:
    handle = ctypes.c_int64()
    call("qk_open", b"query", json.dumps({"bootstrap.servers": brokers}).encode(), ctypes.byref(handle))
    try:
        topic = Topic(handle, name)
        print(duckdb.from_arrow(topic).aggregate("partition, count(*) as messages, max(msgtime) as latest").order("partition"))
        print(pl.DataFrame(topic).tail(5))
    finally:
        call("qk_close", handle)


if __name__ == "__main__":
    main(*sys.argv[1:])
