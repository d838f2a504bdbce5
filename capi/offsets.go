package main

// #include "bridge.h"
import "C"

import (
	"context"

	"github.com/qkafka/qkafka/table"
)

//export qkafkaCommit
func qkafkaCommit(h C.qk_handle, rows C.qkafka_rows, e *C.qk_error) C.qk_status {
	return guardConn(h, e, func(c *conn) error {
		var args arguments
		processed := args.rows(rows)
		if args.err != nil {
			return args.err
		}
		return c.alias.CommitWith(context.Background(), processed, outputsOf(C.qkafka_outputs()))
	})
}

//export qkafkaCommitSpans
func qkafkaCommitSpans(h C.qk_handle, topic C.qkafka_text, spans C.qkafka_spans, count C.size_t, e *C.qk_error) C.qk_status {
	return guardConn(h, e, func(c *conn) error {
		var args arguments
		name, processed := args.text("topic", topic), table.New("sij", "topic", "partition", "offset")
		for _, span := range items(&args, "spans", (*C.qk_span)(spans), count) {
			processed.AppendRow(name, int32(span.partition), int64(span.last))
		}
		if args.err != nil {
			return args.err
		}
		return c.alias.CommitWith(context.Background(), processed, outputsOf(C.qkafka_outputs()))
	})
}

//export qkafkaAssign
func qkafkaAssign(h C.qk_handle, parts C.qkafka_text, e *C.qk_error) C.qk_status {
	return guardConn(h, e, func(c *conn) error {
		var args arguments
		assignment := args.json("parts", parts)
		if args.err != nil {
			return args.err
		}
		return c.alias.Assign(context.Background(), assignment)
	})
}

//export qkafkaOffsets
func qkafkaOffsets(h C.qk_handle, out *C.qk_table, e *C.qk_error) C.qk_status {
	return guardConn(h, e, func(c *conn) error {
		return exportResult(out, func() (*table.Table, error) { return c.alias.Offsets(context.Background()) })
	})
}

//export qkafkaCheckpoint
func qkafkaCheckpoint(h C.qk_handle, out *C.qk_table, e *C.qk_error) C.qk_status {
	return guardConn(h, e, func(c *conn) error {
		return exportResult(out, func() (*table.Table, error) { return c.alias.Checkpoint(context.Background()) })
	})
}
