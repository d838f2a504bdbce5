package main

// #include "bridge.h"
import "C"

import (
	"fmt"
	"io"
	"runtime/cgo"
	"sync"
	"unsafe"

	"github.com/qkafka/qkafka/format/arrow"
	"github.com/qkafka/qkafka/handle"
)

// streamReader is the read behind an ArrowArrayStream.
type streamReader struct {
	conn   *conn
	read   *handle.Read
	stream arrow.Stream

	mu    sync.Mutex    // guards the rest, and is held through a get_next
	first *handle.Chunk // taken for its columns; nil once it has been given
	rows  int           // given so far
	// end is io.EOF or a failure. It is final: to go on would give the rest as if it were the whole.
	end error
}

//export qkafkaReadStream
func qkafkaReadStream(h C.qk_handle, topic, options C.qkafka_text, out *C.uintptr_t, e *C.qk_error) C.qk_status {
	return guardConn(h, e, func(c *conn) (err error) {
		var args arguments
		args.notNull("out", out != nil)
		s := &streamReader{conn: c}
		s.read, err = c.startRead(&args, topic, options, handle.ReadRequest{Survey: &s.stream})
		if err != nil {
			return err
		}
		if err := handle.Recovered(s.start); err != nil {
			s.read.Close()
			return err
		}
		*out = C.uintptr_t(cgo.NewHandle(s))
		return nil
	})
}

//export qkafkaStreamSchema
func qkafkaStreamSchema(reader C.uintptr_t, out *C.struct_ArrowSchema, e *C.qk_error) C.qk_status {
	return guard(e, func() error {
		var args arguments
		if !args.notNull("out", out != nil) {
			return args.err
		}
		return readerOf(reader).stream.ExportSchema(unsafe.Pointer(out))
	})
}

//export qkafkaStreamNext
func qkafkaStreamNext(reader C.uintptr_t, out *C.struct_ArrowArray, e *C.qk_error) C.qk_status {
	return guard(e, func() error {
		var args arguments
		if !args.notNull("out", out != nil) {
			return args.err
		}
		return readerOf(reader).next(out)
	})
}

//export qkafkaStreamRelease
func qkafkaStreamRelease(reader C.uintptr_t) {
	guard(nil, func() error {
		defer cgo.Handle(reader).Delete()
		readerOf(reader).read.Close()
		return nil
	})
}

func readerOf(reader C.uintptr_t) *streamReader { return cgo.Handle(reader).Value().(*streamReader) }

// start reads until the schema is known.
func (s *streamReader) start() (err error) {
	for s.first == nil && err == nil {
		s.first, err = s.read.Next()
	}
	if err != nil {
		return err
	}
	return s.stream.Start(s.first.Rows)
}

// next fills out with the next rows, or leaves it zeroed at the end.
func (s *streamReader) next(out *C.struct_ArrowArray) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.end == nil && out.release == nil {
		s.end = handle.Recovered(func() error { return s.step(out) })
	}
	if s.end != nil {
		s.read.Close()
	}
	if s.end == io.EOF { //nolint:errorlint // a broken connection can wrap io.EOF, and is not the end
		return nil
	}
	return s.end
}

// step takes a chunk, if one is ready, and exports its rows, if it has any.
func (s *streamReader) step(out *C.struct_ArrowArray) (err error) {
	if _, err := conns.find(s.conn.handle); err != nil {
		return err
	}
	chunk := s.first
	s.first = nil
	if chunk == nil {
		chunk, err = s.read.Next()
	}
	if chunk == nil {
		return err
	}
	if err := s.conn.storeRejects(chunk.StoreIn, chunk.Rejects); err != nil || chunk.Rows.Len() == 0 {
		return err
	}
	var schema C.struct_ArrowSchema
	err = s.stream.Export(unsafe.Pointer(&schema), unsafe.Pointer(out), chunk.Rows)
	arrow.Release(unsafe.Pointer(&schema), nil)
	if err != nil {
		return fmt.Errorf("in the batch that follows %d rows: %w", s.rows, err)
	}
	s.rows += chunk.Rows.Len()
	return nil
}
