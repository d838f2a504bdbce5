package main

// #include "bridge.h"
import "C"

import (
	"context"
	"math"
	"slices"
	"unsafe"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

//export qkafkaPub
func qkafkaPub(h C.qk_handle, topic C.qkafka_text, messages C.qkafka_messages, count C.size_t, options C.qkafka_text, outputs C.uintptr_t, e *C.qk_error) C.qk_status {
	return guardConn(h, e, func(c *conn) error { return c.publishBytes(topic, messages, count, options, handle.Queued, outputs) })
}

//export qkafkaPubSync
func qkafkaPubSync(h C.qk_handle, topic C.qkafka_text, messages C.qkafka_messages, count C.size_t, options C.qkafka_text, outputs C.uintptr_t, e *C.qk_error) C.qk_status {
	return guardConn(h, e, func(c *conn) error { return c.publishBytes(topic, messages, count, options, handle.Delivered, outputs) })
}

func (c *conn) publishBytes(topic *C.char, first *C.qk_message, count C.size_t, options *C.char, mode handle.PublishMode, outputs C.uintptr_t) error {
	var args arguments
	name, given := args.text("topic", topic), args.options("options", options)
	list := args.messages(first, count)
	if args.err != nil {
		return args.err
	}
	batch, err := handle.EncodeMessages(name, len(list), func(i int) (key, value []byte) { return bytesOf(list[i].key), bytesOf(list[i].value) }, option.From(given))
	if err != nil {
		return err
	}
	defer batch.Release()
	return c.publish(batch, mode, outputs)
}

func (a *arguments) messages(first *C.qk_message, count C.size_t) []C.qk_message {
	isBad := func(b C.qk_bytes) bool { return b.data == nil && b.size != 0 || b.size > math.MaxInt32 }
	list := items(a, "messages", first, count)
	if i := slices.IndexFunc(list, func(m C.qk_message) bool { return isBad(m.key) || isBad(m.value) }); i >= 0 {
		a.fail("message %d: a key or value has a size with no data, or is too large for Kafka", i)
	}
	return list
}

// bytesOf returns a slice over the caller's bytes, or nil for Kafka's null.
func bytesOf(b C.qk_bytes) []byte { return unsafe.Slice((*byte)(b.data), b.size) }

//export qkafkaAppend
func qkafkaAppend(h C.qk_handle, topic C.qkafka_text, rows C.qkafka_rows, options C.qkafka_text, outputs C.uintptr_t, e *C.qk_error) C.qk_status {
	return guardConn(h, e, func(c *conn) error {
		var args arguments
		name, given, t := args.text("topic", topic), args.options("options", options), args.rows(rows)
		if args.err != nil {
			return args.err
		}
		batch, err := c.alias.EncodeRows(name, t, option.From(given))
		if err != nil {
			return err
		}
		return c.publish(batch, handle.Queued, outputs)
	})
}

// publish sends a batch. Inside a target, outputs is the cgo.Handle of the running
// batch's Outputs, so that its commit waits for these messages. Otherwise it is 0.
func (c *conn) publish(batch *handle.Outgoing, mode handle.PublishMode, outputs C.uintptr_t) error {
	batch.Outputs = outputsOf(outputs)
	defer registerExitHandler() // a publish that fails may still have queued messages
	return c.alias.Publish(context.Background(), batch, mode)
}

//export qkafkaFlush
func qkafkaFlush(h C.qk_handle, ms C.int64_t, e *C.qk_error) C.qk_status {
	return guardConn(h, e, func(c *conn) error {
		var args arguments
		limit := args.millis(ms, 0)
		if args.err != nil {
			return args.err
		}
		return c.alias.Flush(context.Background(), limit)
	})
}

//export qkafkaUndelivered
func qkafkaUndelivered(h C.qk_handle, out *C.qk_table, e *C.qk_error) C.qk_status {
	return guardConn(h, e, func(c *conn) error {
		return exportResult(out, func() (*table.Table, error) { return c.alias.Undelivered(), nil })
	})
}
