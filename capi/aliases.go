package main

// #include "bridge.h"
import "C"

import (
	"context"
	"sync"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/table"
)

var version = sync.OnceValue(func() *C.char { return C.CString(handle.ClientVersion()) })

//export qkafkaVersion
func qkafkaVersion() C.qkafka_text { return version() }

//export qkafkaOpen
func qkafkaOpen(name, cfg C.qkafka_text, out *C.qk_handle, e *C.qk_error) C.qk_status {
	return guard(e, func() error {
		var args arguments
		label, settings := args.text("name", name), args.object("cfg", cfg)
		args.notNull("out", out != nil)
		if args.err != nil {
			return args.err
		}
		c, err := openConn(label, settings)
		if err == nil {
			*out = c.handle
		}
		return err
	})
}

//export qkafkaClose
func qkafkaClose(h C.qk_handle, e *C.qk_error) C.qk_status {
	return guardConn(h, e, (*conn).close)
}

//export qkafkaSetTimeout
func qkafkaSetTimeout(h C.qk_handle, ms C.int64_t, e *C.qk_error) C.qk_status {
	return guardConn(h, e, func(c *conn) error {
		var args arguments
		if timeout := args.millis(ms, 1); args.err == nil {
			c.alias.SetTimeout(timeout)
		}
		return args.err
	})
}

//export qkafkaConns
func qkafkaConns(out *C.qk_table, e *C.qk_error) C.qk_status {
	return guard(e, func() error {
		return exportForEveryAlias(out, handle.NoConnections(), (*handle.Alias).Describe)
	})
}

// exportForEveryAlias exports one table for all open aliases: a column of handles,
// then the rows that add appends for each alias.
func exportForEveryAlias(out *C.qk_table, rows *table.Table, add func(*handle.Alias, *table.Table)) error {
	return exportResult(out, func() (*table.Table, error) {
		all := table.New("j", "handle")
		for _, c := range conns.all() {
			for add(c.alias, rows); all.Len() < rows.Len(); {
				all.AppendRow(int64(c.handle))
			}
		}
		for i, name := range rows.Names {
			all.Add(name, rows.Columns[i])
		}
		return all, nil
	})
}

//export qkafkaMetadata
func qkafkaMetadata(h C.qk_handle, out *C.qk_table, e *C.qk_error) C.qk_status {
	return guardConn(h, e, func(c *conn) error {
		return exportResult(out, func() (*table.Table, error) { return c.alias.Metadata(context.Background()) })
	})
}
