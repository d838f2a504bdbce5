"""Writes a topic of JSON trades to Parquet, and prints the nanoseconds that it took.

Arguments: broker, topic, folder and the number of messages. One thread consumes while another
parses and writes, since pyarrow releases the interpreter's lock.
"""

import gc
import os
import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor

import pyarrow as pa
import pyarrow.json as pj
import pyarrow.parquet as pq
from confluent_kafka import OFFSET_BEGINNING, Consumer, Message, TopicPartition

SCHEMA = pa.schema({
    "time": pa.timestamp("ns", "UTC"), "sym": pa.string(), "px": pa.float64(), "size": pa.int64(),
    "bid": pa.float64(), "ask": pa.float64(), "id": pa.int64(),
})
CONSUME_MESSAGES = 2000
GROUP_ROWS = 256 * 1024


def write(writer: pq.ParquetWriter, pieces: list[bytes]) -> None:
    lines = pa.BufferReader(b"\n".join(pieces))
    writer.write_table(pj.read_json(lines, parse_options=pj.ParseOptions(explicit_schema=SCHEMA)))


def ingest(broker: str, topic: str, folder: str, left: int) -> None:
    consumer = Consumer({
        "bootstrap.servers": broker, "group.id": "unused", "enable.auto.commit": False, "enable.auto.offset.store": False,
        "fetch.queue.backoff.ms": 2, "queued.min.messages": 50000, "queued.max.messages.kbytes": 16384, "fetch.wait.max.ms": 100,
    })
    consumer.assign([TopicPartition(topic, p, OFFSET_BEGINNING) for p in consumer.list_topics(topic).topics[topic].partitions])
    path = os.path.join(folder, "trades.parquet")
    with pq.ParquetWriter(path, SCHEMA, compression="snappy", use_dictionary=["sym"]) as writer, ThreadPoolExecutor(1) as pool:
        writing: Future[None] | None = None
        while left > 0:
            pieces: list[bytes] = []
            until = max(left - GROUP_ROWS, 0)
            while left > until:
                messages = consumer.consume(min(CONSUME_MESSAGES, left - until), 1)
                pieces.append(b"\n".join(map(Message.value, messages)))
                left -= len(messages)
            if writing:
                writing.result()
            writing = pool.submit(write, writer, pieces)
        if writing:
            writing.result()
    with open(path, "rb") as file:
        os.fsync(file.fileno())


if __name__ == "__main__":
    gc.disable()
    started = time.monotonic_ns()
    ingest(sys.argv[1], sys.argv[2], sys.argv[3], int(sys.argv[4]))
    print(time.monotonic_ns() - started)
