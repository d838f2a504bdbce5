package main

// #include "bridge.h"
import "C"

import (
	"errors"
	"strings"
	"unsafe"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/table"
)

// guard runs the work of an export, and turns its error or panic into a status.
func guard(out *C.qk_error, work func() error) C.qk_status {
	err := handle.Recovered(work)
	if err == nil {
		return C.QK_OK
	}
	if out != nil {
		buffer, text := textOf(out), err.Error()
		truncated := strings.ToValidUTF8(text[:min(len(text), len(buffer)-1)], "")
		buffer[copy(buffer, truncated)] = 0
	}
	return statusOf(err)
}

// guardConn is guard for a call on an open alias.
func guardConn(h C.qk_handle, out *C.qk_error, work func(*conn) error) C.qk_status {
	return guard(out, func() error {
		c, err := conns.find(h)
		if err != nil {
			return err
		}
		return work(c)
	})
}

func statusOf(err error) C.qk_status {
	var wrong table.TypeError
	switch {
	case errors.Is(err, handle.ErrClosed), errors.Is(err, handle.ErrProducerClosed):
		return C.QK_CLOSED
	case errors.As(err, &wrong):
		return C.QK_ARGUMENT
	case errors.Is(err, handle.ErrTimedOut):
		return C.QK_TIMED_OUT
	default:
		return C.QK_ERROR
	}
}

func textOf(e *C.qk_error) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&e.text)), len(e.text))
}
