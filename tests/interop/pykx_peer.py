"""Check q IPC bytes against KX's own implementation.

Reads a JSON object of name to hex message on stdin. Writes a JSON object:
"echoed" has each message after KX has read and rewritten it, and "built" has
messages for values that KX made from Python's.
"""

import json
import os
import sys
import uuid

# Set before the import, which otherwise looks for a licence and offers to fetch one.
os.environ["PYKX_UNLICENSED"] = "true"

import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402
import pykx as kx  # noqa: E402


def to_hex(value: kx.K) -> str:
    return kx.serialize(value, mode=3, wait=0).copy().hex()


def build() -> dict[str, kx.K]:
    frame = pd.DataFrame({"c": np.array([1, 2], dtype=np.int64)})
    values: dict[str, object] = {
        "boolean": np.array([True, False]),
        "guid": uuid.UUID(bytes=b"0123456789abcdef"),
        "byte": np.array([1, 0, 255], dtype=np.uint8),
        "char": kx.CharAtom(b"a"),
        "string": b"ab",
        "symbol": np.array(["a", "", "é"], dtype=object),
        "timestamp": np.datetime64("2000-01-02", "ns"),
        "month": kx.MonthAtom(np.datetime64("2001-02", "M")),
        "date": kx.DateAtom(np.datetime64("1970-01-01", "D")),
        "timespan": np.timedelta64(1, "ns"),
        "minute": kx.MinuteAtom(np.timedelta64(1, "m")),
        "second": kx.SecondAtom(np.timedelta64(1, "s")),
        "time": kx.TimeAtom(np.timedelta64(1, "ms")),
        "strings": [b"ab", None, b"cd"],
        "dict": {"a": b"xy", "b": None},
        "table": frame,
        "keyed table": frame.set_index(pd.Index(["a", "b"], name="c", dtype=object)),
    }
    for name, whole in {"short": np.int16, "int": np.int32, "long": np.int64}.items():
        most = np.iinfo(whole).max
        values[name] = np.array([1, -1, -most - 1, most, -most], dtype=whole)
    for name, real in {"real": np.float32, "float": np.float64}.items():
        values[name] = np.array([1.5, -0.0, np.nan, np.inf, -np.inf], dtype=real)
    return {name: kx.toq(value) for name, value in values.items()}


def main() -> None:
    sent: dict[str, str] = json.load(sys.stdin)
    echoed = {name: to_hex(kx.deserialize(bytes.fromhex(text))) for name, text in sent.items()}
    built = {name: to_hex(value) for name, value in build().items()}
    json.dump({"echoed": echoed, "built": built}, sys.stdout)


if __name__ == "__main__":
    main()
