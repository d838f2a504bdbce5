"""Serializes values with Confluent's ProtobufSerializer, for protobuf_test.go.

Reads a registry's URL and some versions of a schema as JSON, each with its
descriptors and its values in text format. Writes the messages as a JSON list of base64.
"""

import base64
import json
import sys

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format


def serialize(client: SchemaRegistryClient, descriptors: bytes, name: str, values: list[str]) -> list[bytes]:
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(descriptors).file:
        pool.Add(file)
    message_class = message_factory.GetMessageClass(pool.FindMessageTypeByName(name))
    serializer = ProtobufSerializer(message_class, client)
    context = SerializationContext("trades", MessageField.VALUE)
    return [serializer(text_format.Parse(value, message_class()), context) for value in values]


def main() -> None:
    request = json.load(sys.stdin)
    client = SchemaRegistryClient({"url": request["URL"]})
    messages: list[bytes] = []
    for version in request["Versions"]:
        messages += serialize(client, base64.b64decode(version["Descriptors"]), version["Message"], version["Values"])
    json.dump([base64.b64encode(message).decode() for message in messages], sys.stdout)


if __name__ == "__main__":
    main()
