"""Moves tables of every column type between the library and pyarrow, by ctypes."""

import ctypes
import datetime as dt
import json
import os
import uuid
from collections.abc import Callable

import pyarrow as pa

SCHEMA_WORDS, ARRAY_WORDS = 9, 10

lib = ctypes.CDLL(os.environ["QKAFKA_LIB"])
err = ctypes.create_string_buffer(1024)
topic, other_topic = os.environb[b"TOPIC"], os.environb[b"OTHER_TOPIC"]


class Table(ctypes.Structure):
    _fields_ = [("schema", ctypes.c_void_p * SCHEMA_WORDS), ("array", ctypes.c_void_p * ARRAY_WORDS)]

    def addresses(self) -> tuple[int, int]:
        return ctypes.addressof(self.array), ctypes.addressof(self.schema)

    def take(self) -> pa.RecordBatch:
        batch = pa.RecordBatch._import_from_c(*self.addresses())
        batch.validate(full=True)
        return batch


# rows is the first field of a qk_batch.
Target = ctypes.CFUNCTYPE(
    ctypes.c_int, ctypes.c_int64, ctypes.POINTER(ctypes.POINTER(Table)), ctypes.c_void_p, ctypes.c_void_p
)

# For each type letter, a value in a message and the same in Python.
GUID = "0a369037-75d3-b24d-6721-5a1d44d4bed5"
VALUES: dict[str, tuple[object, object]] = {
    "b": (True, True),
    "g": (GUID, uuid.UUID(GUID).bytes),
    "x": (200, 200),
    "h": (-3, -3),
    "i": (70000, 70000),
    "j": (9007199254740993, 9007199254740993),
    "e": (1.5, 1.5),
    "f": (0.1, 0.1),
    "c": ("a", "a"),
    "s": ("AAPL", "AAPL"),
    "p": ("2024-01-02T03:04:05.000006Z", dt.datetime(2024, 1, 2, 3, 4, 5, 6)),
    "m": ("2024-03", dt.date(2024, 3, 1)),
    "d": ("2024-01-02", dt.date(2024, 1, 2)),
    "z": ("2000-01-02T12:00:00", 1.5),
    "n": ("01:02:03.000004", dt.timedelta(hours=1, minutes=2, seconds=3, microseconds=4)),
    "u": ("01:02", dt.timedelta(hours=1, minutes=2)),
    "v": ("01:02:03", dt.timedelta(hours=1, minutes=2, seconds=3)),
    "t": ("01:02:03.004", dt.timedelta(hours=1, minutes=2, seconds=3, milliseconds=4)),
}
VALUES |= {letter.upper(): ([sent], [got]) for letter, (sent, got) in VALUES.items() if letter not in "cx"}
VALUES |= {"C": ("déjà", "déjà"), "X": ([0, 255], b"\x00\xff"), "*": ([1, "a"], [1, "a"])}
TYPES = json.dumps({"types": {letter: letter for letter in VALUES}, "meta": ["headers"]}).encode()


def call(function: Callable[..., int], *args: object) -> None:
    assert function(*args, err) == 0, err.value


def fetch(function: Callable[..., int], *args: object) -> pa.RecordBatch:
    out = Table()
    call(function, *args, ctypes.byref(out))
    return out.take()


def publish(h: ctypes.c_int64, row: dict[str, object]) -> None:
    value = json.dumps(row).encode()
    message = (ctypes.c_size_t * 4)(0, 0, ctypes.cast(value, ctypes.c_void_p).value or 0, len(value))
    call(lib.qk_pub_sync, h, topic, message, ctypes.c_size_t(1), b'{"partition":0,"headers":{"from":"py"}}')


def append(h: ctypes.c_int64, batch: pa.RecordBatch) -> None:
    rows = Table()
    batch._export_to_c(*rows.addresses())
    call(lib.qk_append, h, other_topic, ctypes.byref(rows), b'{"partition":0}')
    lib.qk_table_release(ctypes.byref(rows))
    call(lib.qk_flush, h, ctypes.c_int64(60000))


def subscribe(h: ctypes.c_int64, function: Callable[..., int], options: bytes | None) -> pa.Table:
    batches: list[pa.RecordBatch] = []

    def keep(_h: int, batch: "ctypes._Pointer[ctypes._Pointer[Table]]", _user: int, _why: int) -> int:
        batches.append(batch[0][0].take())
        return 0

    target = Target(keep)
    call(function, h, topic, target, None, options)
    while not batches:
        call(lib.qk_dispatch, h, ctypes.c_int64(200), None)
    call(lib.qk_unsub, h, topic)
    return pa.Table.from_batches(batches[:1])


def open_alias() -> ctypes.c_int64:
    h = ctypes.c_int64()
    cfg = {"bootstrap.servers": os.environ["BROKERS"], "group.id": os.environ["GROUP"]}
    call(lib.qk_open, b"py", json.dumps(cfg).encode(), ctypes.byref(h))
    return h


def main() -> None:
    h = open_alias()
    publish(h, {letter: sent for letter, (sent, _) in VALUES.items()})
    publish(h, {"j": None, "nested": [[1, 2], []]})

    rows = fetch(lib.qk_read, h, topic, TYPES)
    full, sparse = rows.to_pylist()
    for letter, (_, want) in VALUES.items():
        assert full[letter] == want, (letter, full[letter], want)
    for letter in VALUES:
        assert sparse[letter] is None, (letter, sparse[letter])
    assert rows.schema.field("nested").type == pa.list_(pa.list_(pa.int64()))
    assert [full["nested"], sparse["nested"]] == [None, [[1, 2], []]]
    assert full["headers"] == [("from", b"py")]

    assert subscribe(h, lib.qk_sub, TYPES)["j"][0].as_py() == VALUES["j"][1]
    raw = subscribe(open_alias(), lib.qk_sub_raw, b'{"group":false}')
    assert raw.column_names == ["topic", "partition", "offset", "msgtime", "msgkey", "headers", "data"]
    assert fetch(lib.qk_schema, h, topic, TYPES, ctypes.c_int64(10)).schema.names == rows.schema.names
    for listing in (lib.qk_metadata, lib.qk_subs, lib.qk_offsets, lib.qk_checkpoint, lib.qk_undelivered):
        assert "topic" in fetch(listing, h).schema.names
    assert fetch(lib.qk_conns).num_rows == 2

    append(h, pa.record_batch({"sym": ["-", "AAPL", None], "px": [0.0, 1.5, None], "sizes": [[], [1, 2], [3]]}).slice(1))
    call(lib.qk_close, h)


if __name__ == "__main__":
    main()
