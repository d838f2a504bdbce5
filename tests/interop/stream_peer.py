"""Reads qk_read_stream and `qkafka read --format arrow` with pyarrow, DuckDB and polars."""

import contextlib
import ctypes
import datetime as dt
import io
import json
import os
import pty
import signal
import subprocess
import unittest

import duckdb
import polars as pl
import pyarrow as pa
import query  # examples/query.py

BROKERS = os.environ["BROKERS"]
PIPE = subprocess.PIPE
handle = ctypes.c_int64()
query.call("qk_open", b"test", json.dumps({"bootstrap.servers": BROKERS}).encode(), ctypes.byref(handle))

SENT: dict[str, object] = {
    "b": True, "g": "0a369037-75d3-b24d-6721-5a1d44d4bed5", "x": 200, "h": -3, "i": 70000, "j": 9007199254740993,
    "e": 1.5, "f": 0.1, "c": "a", "s": "AAPL", "p": "2024-01-02T03:04:05.000006Z", "m": "2024-03", "d": "2024-01-02",
    "z": "2000-01-02T12:00:00", "n": "01:02:03.000004", "u": "01:02", "v": "01:02:03", "t": "01:02:03.004",
}
SENT |= {letter.upper(): [sent] for letter, sent in SENT.items()} | {"C": "déjà", "X": [0, 255]}
# DuckDB ignores the case of a name.
LETTERS = {f"{letter}{ord(letter)}": letter for letter in SENT}


def topic(name: str, **options: object) -> query.Topic:
    return query.Topic(handle, os.environ[name], **options)


def whole(name: str, **options: object) -> pa.Table:
    out = (ctypes.c_void_p * 19)()  # a qk_table, whose schema is 9 words
    query.call("qk_read", handle, os.environb[name.encode()], json.dumps(options).encode(), out)
    return pa.table(pa.RecordBatch._import_from_c(ctypes.addressof(out) + 72, ctypes.addressof(out)))


class Bare:
    """Gives a consumer the library's own struct, with no pyarrow in between."""

    def __init__(self, name: str, **options: object) -> None:
        self.arguments = handle, os.environb[name.encode()], json.dumps(options).encode()
        self.streams: list[object] = []

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        self.streams.append(stream := (ctypes.c_void_p * 5)())
        query.call("qk_read_stream", *self.arguments, stream)
        capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
        return capsule(("PyCapsule_New", ctypes.pythonapi))(stream, b"arrow_array_stream", None)


def publish(name: str, row: dict[str, object]) -> None:
    value = json.dumps(row).encode()
    message = (ctypes.c_size_t * 4)(0, 0, ctypes.cast(value, ctypes.c_void_p).value or 0, len(value))
    query.call("qk_pub_sync", handle, os.environb[name.encode()], message, ctypes.c_size_t(1), None)


def command(name: str, *flags: str) -> list[str]:
    return [os.environ["QKAFKA"], "read", "-b", BROKERS, os.environ[name], "--format", "arrow", *flags]


def piped(name: str, *flags: str) -> pa.Table:
    return pa.ipc.open_stream(subprocess.check_output(command(name, *flags))).read_all()


class Streams(unittest.TestCase):
    def assert_readers_agree(self, name: str, **options: object) -> pa.Table:
        rows = pa.table(Bare(name, **options))
        rows.validate(full=True)
        want = rows.to_pylist()
        self.assertEqual(pl.DataFrame(Bare(name, **options)).to_dicts(), want)
        self.assertEqual(duckdb.from_arrow(Bare(name, **options)).fetchall(), [tuple(row.values()) for row in want])
        return rows

    def test_every_type_and_its_null(self) -> None:
        publish("TYPES", {column: SENT[letter] for column, letter in LETTERS.items()})
        publish("TYPES", dict.fromkeys(LETTERS))
        for option in ("template", "types"):
            rows = self.assert_readers_agree("TYPES", **{option: LETTERS})
            self.assertTrue(rows.equals(whole("TYPES", **{option: LETTERS}), check_metadata=True))
            self.assertEqual(rows["p112"].to_pylist(), [dt.datetime(2024, 1, 2, 3, 4, 5, 6), None])
            flag = ",".join(f"{column}={letter}" for column, letter in LETTERS.items())
            self.assertEqual(piped("TYPES", "--" + option, flag).select(list(LETTERS)), rows.select(list(LETTERS)))

    def test_late_types_and_columns_apply_to_every_row(self) -> None:
        rows, want = pa.table(topic("WIDENING", ignore_errors=True)), whole("WIDENING", ignore_errors=True)
        self.assertGreater(rows["n"].num_chunks, 1)
        self.assertEqual(rows["n"].to_pylist(), list(range(40001)))
        self.assertEqual(rows.column_names, want.column_names)
        self.assertTrue(rows.drop(["any", "id"]).equals(want.drop(["any", "id"])))
        ends = rows.select(["px", "day", "any", "id", "late"]).take([0, 40000]).to_pydict()
        self.assertEqual([json.loads(text) for text in ends.pop("any")], [1, {"a": [1, "b"]}])
        self.assertEqual([json.loads(text) for text in ends.pop("id")], want["id"].to_pylist()[::40000])
        self.assertEqual(ends, {"px": [1, 1.5], "day": ["2024-01-02", "soon"], "late": [None, "x"]})
        self.assertTrue(piped("WIDENING", "--ignore-errors").equals(rows))

    def test_mixed_columns_reach_every_reader(self) -> None:
        rows = self.assert_readers_agree("WIDENING", ignore_errors=True, tail=3)
        self.assertEqual(rows["any"].to_pylist(), [None, '{"a":[1,"b"]}'])

    def test_no_rows(self) -> None:
        self.assertEqual(self.assert_readers_agree("EMPTY").shape, (0, 5))
        self.assertEqual(self.assert_readers_agree("EMPTY", template={"px": "f"})["px"].type, pa.float64())
        self.assertEqual(piped("EMPTY").shape, (0, 5))
        self.assertEqual(piped("EMPTY", "--meta", "none").shape, (0, 0))

    def test_headers_may_repeat(self) -> None:
        want = [[], [{"key": "k", "value": b"a"}, {"key": "k", "value": None}]]
        self.assertEqual(self.assert_readers_agree("HEADERS", meta=["headers"])["headers"].to_pylist(), want)
        self.assertEqual(piped("HEADERS", "--headers", "--template", "n=j,headers=*")["headers"].to_pylist(), want)

    def test_a_key_may_have_the_name_of_a_message_column(self) -> None:
        publish("OWN_HEADERS", {"headers": None, "offset": 1})
        publish("OWN_HEADERS", {"headers": {"a": 1}, "offset": 1.5})
        rows = piped("OWN_HEADERS", "--template", "headers=*,offset=*")
        self.assertEqual(rows.to_pydict(), {"headers": [None, '{"a":1}'], "offset": [1, 1.5]})

    def test_a_value_that_json_cannot_hold_goes_as_q_ipc(self) -> None:
        got = self.assert_readers_agree("NOT_JSON", decode="q")["v"].to_pylist()
        self.assertEqual([cell[8:] for cell in got], [b"\xf5\xe9\0", b"\xfc\x07"])

    def test_changes_give_their_state(self) -> None:
        self.assertEqual(self.assert_readers_agree("CHANGES", cdc="debezium")["v"].to_pylist(), [2])

    def test_text_that_is_not_utf8(self) -> None:
        csv = {"decode": "csv", "names": ["word"]}
        self.assertEqual(self.assert_readers_agree("LATIN", **csv)["word"].to_pylist(), [b"cafe", b"caf\xe9"])
        with self.assertRaisesRegex(OSError, "offset 1: column word: .*`types` in place of `template`"):
            pa.table(topic("LATIN", template={"word": "s"}, **csv))
        self.assertEqual(pa.table(topic("LATIN", types={"word": "s"}, **csv))["word"][1].as_py(), b"caf\xe9")

    def test_duckdb_reports_a_failure(self) -> None:
        with self.assertRaisesRegex(duckdb.Error, "offset 40000"):
            duckdb.from_arrow(Bare("WIDENING", template={"n": "j"})).sum("n").fetchall()

    def test_example_can_be_scanned_again(self) -> None:
        publish("GROWING", {"n": 1})
        source = topic("GROWING")
        self.assertEqual(duckdb.sql("select sum(a.n + b.n) from source a, source b").fetchall(), [(2,)])
        publish("GROWING", {"n": 1.5})
        with self.assertRaisesRegex(Exception, "changed the columns"):
            pl.DataFrame(source)
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            query.main(BROKERS, os.environ["GROWING"])
        self.assertRegex(printed.getvalue(), r"(?s)messages.* 2 .*1\.5")

    def test_command_refuses_a_terminal(self) -> None:
        result = subprocess.run(command("EMPTY"), stdout=pty.openpty()[1], stderr=PIPE, check=False)
        self.assertEqual(result.returncode, 1)
        self.assertIn(b"redirect", result.stderr)

    def test_failed_command_leaves_a_stream_that_fails(self) -> None:
        result = subprocess.run(command("WIDENING", "--template", "n=j"), capture_output=True, check=False)
        self.assertIn(b"offset 40000", result.stderr)
        for read in (lambda data: pa.ipc.open_stream(data).read_all(), pl.read_ipc_stream):
            self.assertRaises((OSError, pa.ArrowInvalid, pl.exceptions.PolarsError), read, result.stdout)

    def test_closed_pipe_ends_the_command_quietly(self) -> None:
        with subprocess.Popen(command("WIDENING", "--template", "n=j", "-c", "40000"), stdout=PIPE, stderr=PIPE) as child:
            assert child.stdout and child.stderr
            child.stdout.close()
            self.assertEqual((child.stderr.read(), child.wait()), (b"", 0))

    def test_follow_gives_each_batch_as_it_comes(self) -> None:
        self.assertIn(b"template", subprocess.run(command("HEADERS", "--follow"), capture_output=True, check=False).stderr)
        with subprocess.Popen(command("FOLLOWED", "--follow", "--template", "n=j"), stdout=PIPE) as child:
            try:
                reader = pa.ipc.open_stream(child.stdout)
                publish("FOLLOWED", {"n": 7})
                self.assertEqual(next(batch for batch in reader if batch.num_rows).to_pydict(), {"n": [7]})
            finally:
                child.send_signal(signal.SIGINT)
            self.assertEqual((reader.read_all().num_rows, child.wait()), (0, 0))


if __name__ == "__main__":
    unittest.main()
