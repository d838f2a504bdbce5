package main

// #include "bridge.h"
import "C"

import (
	"context"
	"errors"
	"io"
	"unsafe"

	"github.com/qkafka/qkafka/format/arrow"
	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/table"
)

//export qkafkaRead
func qkafkaRead(h C.qk_handle, topic, options C.qkafka_text, out *C.qk_table, e *C.qk_error) C.qk_status {
	return guardConn(h, e, func(c *conn) error {
		var args arguments
		args.notNull("out", out != nil)
		var large arrow.Builder
		defer large.Reset()
		pieces, err := c.readAll(&args, topic, options, handle.ReadRequest{Sink: &large})
		if err != nil {
			return err
		}
		if large.Len() > 0 {
			return large.Export(unsafe.Pointer(&out.schema), unsafe.Pointer(&out.array))
		}
		return export(out, pieces...)
	})
}

//export qkafkaSchema
func qkafkaSchema(h C.qk_handle, topic, options C.qkafka_text, sample C.int64_t, out *C.qk_table, e *C.qk_error) C.qk_status {
	return guardConn(h, e, func(c *conn) error {
		return exportResult(out, func() (*table.Table, error) {
			var args arguments
			pieces, err := c.readAll(&args, topic, options, handle.ReadRequest{Sample: args.atLeast("sample", sample, 1)})
			if err != nil {
				return nil, err
			}
			return pieces[0].Slice(0, 0), nil
		})
	})
}

//export qkafkaChunks
func qkafkaChunks(h C.qk_handle, topic, options C.qkafka_text, each C.qk_chunkcb, user unsafe.Pointer, e *C.qk_error) C.qk_status {
	return guardConn(h, e, func(c *conn) error {
		var args arguments
		args.notNull("each", each != nil)
		read, err := c.startRead(&args, topic, options, handle.ReadRequest{Chunked: true})
		if err != nil {
			return err
		}
		defer read.Close()
		for {
			chunk, err := read.Next()
			if errors.Is(err, io.EOF) {
				return nil
			}
			if chunk != nil {
				err = c.runChunkcb(chunk, callback[C.qk_chunkcb]{each, user})
			}
			if err != nil {
				return err
			}
		}
	})
}

//export qkafkaDecode
func qkafkaDecode(messages C.qkafka_messages, count C.size_t, options C.qkafka_text, out, rejects *C.qk_table, e *C.qk_error) C.qk_status {
	return guard(e, func() error {
		var args arguments
		given := args.options("options", options)
		list := args.messages(messages, count)
		args.notNull("out", out != nil)
		if args.err != nil {
			return args.err
		}
		payloads := table.New("XX", "msgkey", "data")
		for _, m := range list {
			payloads.AppendRow(bytesOf(m.key), bytesOf(m.value))
		}
		chunk, err := handle.Decode(payloads, given)
		if err == nil && chunk.Rejects != nil {
			err = exportResult(rejects, func() (*table.Table, error) { return chunk.Rejects, nil })
		}
		if err == nil {
			err = export(out, chunk.Rows)
			if err != nil {
				C.qk_table_release(rejects)
			}
		}
		return err
	})
}

func (c *conn) startRead(args *arguments, topic, options *C.char, request handle.ReadRequest) (*handle.Read, error) {
	request.Topic, request.Options = args.text("topic", topic), args.options("options", options)
	if args.err != nil {
		return nil, args.err
	}
	return c.alias.Read(context.Background(), request)
}

func (c *conn) readAll(args *arguments, topic, options *C.char, request handle.ReadRequest) ([]*table.Table, error) {
	read, err := c.startRead(args, topic, options, request)
	if err != nil {
		return nil, err
	}
	all, err := read.All(context.Background())
	if err != nil {
		return nil, err
	}
	return all.Pieces, c.storeRejects(all.StoreIn, table.Concat(all.Rejects))
}

func (c *conn) storeRejects(name string, rejects *table.Table) error {
	if rejects == nil {
		return nil
	}
	return c.runRejectcb(name, rejects)
}

func (c *conn) runChunkcb(chunk *handle.Chunk, each callback[C.qk_chunkcb]) error {
	if err := c.storeRejects(chunk.StoreIn, chunk.Rejects); err != nil || chunk.Rows.Len() == 0 {
		return err
	}
	var mem arena
	defer mem.free()
	rows := mem.table(chunk.Rows)
	return mem.call("the chunk's callback", func(why *C.qk_error) C.int {
		return C.qkafka_run_chunkcb(each.function, c.handle, rows, each.user, why)
	})
}
