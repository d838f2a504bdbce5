"""Confluent's own Avro serializers, against the registry at argv[2].

`write` prints messages in hex, a line each. `read` takes such lines and prints
their values. `check` takes them and asserts that they hold the values of `write`.
"""

import json
import sys
from datetime import date, datetime, time, timezone
from decimal import Decimal
from typing import Any
from uuid import UUID

from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

CONTEXT = SerializationContext("t", MessageField.VALUE)
MOMENT = datetime(2024, 1, 2, 3, 4, 5, 678000, timezone.utc)


def logical(base: str, meaning: str, **more: Any) -> dict[str, Any]:
    return {"type": base, "logicalType": meaning, **more}


def record(name: str, types: dict[str, Any], **defaults: Any) -> dict[str, Any]:
    fields = [{"name": n, "type": t} | ({"default": defaults[n]} if n in defaults else {}) for n, t in types.items()]
    return {"type": "record", "name": name, "namespace": "x", "fields": fields}


FIELDS: dict[str, tuple[Any, Any]] = {
    "flag": ("boolean", True),
    "int": ("int", -7),
    "long": ("long", 9007199254740993),
    "float": ("float", 1.5),
    "double": ("double", 0.1),
    "string": ("string", "é"),
    "bytes": ("bytes", b"\x00\xff"),
    "fixed": ({"type": "fixed", "name": "Two", "size": 2}, b"ab"),
    "enum": ({"type": "enum", "name": "Side", "symbols": ["buy", "sell"]}, "sell"),
    "date": (logical("int", "date"), date(1969, 12, 31)),
    "timeMs": (logical("int", "time-millis"), time(1, 2, 3, 4000)),
    "timeUs": (logical("long", "time-micros"), time(1, 2, 3, 4)),
    "ms": (logical("long", "timestamp-millis"), MOMENT),
    "us": (logical("long", "timestamp-micros"), MOMENT),
    "ns": (logical("long", "timestamp-nanos"), 1704164645678000009),
    "local": (logical("long", "local-timestamp-micros"), MOMENT.replace(tzinfo=None)),
    "decimal": (logical("bytes", "decimal", precision=9, scale=2), Decimal("-1.28")),
    "exact": (logical("fixed", "decimal", name="Big", size=16, precision=30, scale=4), Decimal("-12345678901234567890.1230")),
    "uuid": (logical("string", "uuid"), UUID("01234567-89ab-cdef-0123-456789abcdef")),
    "none": (["null", logical("int", "date")], None),
    "union": (["null", "long", "string"], "u"),
    "array": ({"type": "array", "items": "double"}, [1.5, 2.5]),
    "map": ({"type": "map", "values": "long"}, {"k": 1}),
    "chain": (record("Link", {"n": "long", "next": ["null", "Link"]}), {"n": 1, "next": {"n": 2, "next": None}}),
    "place": ("x.Place", {"city": "Oslo"}),
}
TYPES = {name: field[0] for name, field in FIELDS.items()}
VALUES = {name: field[1] for name, field in FIELDS.items()}


def write(client: SchemaRegistryClient) -> None:
    client.register_schema("place", Schema(json.dumps(record("Place", {"city": "string"})), "AVRO"))
    later = record("Row", TYPES | {"added": "long"}, added=5)
    for schema, value in (record("Row", TYPES), VALUES), (later, VALUES | {"added": 6}):
        referring = Schema(json.dumps(schema), "AVRO", [SchemaReference("x.Place", "place", 1)])
        print(AvroSerializer(client, referring)(value, CONTEXT).hex())


def main() -> None:
    mode, client = sys.argv[1], SchemaRegistryClient({"url": sys.argv[2]})
    if mode == "write":
        return write(client)
    for line in sys.stdin:
        value = AvroDeserializer(client)(bytes.fromhex(line), CONTEXT)
        if mode == "check":
            added = value.pop("added")
            assert value == VALUES, value
            value = added
        print(json.dumps(value, default=str))


if __name__ == "__main__":
    main()
