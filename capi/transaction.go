package main

// #include "bridge.h"
import "C"

import (
	"runtime/cgo"
	"unsafe"

	"github.com/qkafka/qkafka/handle"
)

// outputsOf returns the Outputs that a thread's cgo.Handle stands for, or nil for 0.
func outputsOf(outputs C.uintptr_t) *handle.Outputs {
	if outputs == 0 {
		return nil
	}
	return cgo.Handle(outputs).Value().(*handle.Outputs)
}

//export qkafkaTransact
func qkafkaTransact(h C.qk_handle, work C.qk_transactcb, user unsafe.Pointer, e *C.qk_error) C.qk_status {
	return guardConn(h, e, func(c *conn) error {
		var args arguments
		if !args.notNull("work", work != nil) {
			return args.err
		}
		defer registerExitHandler()
		outer := C.qkafka_outputs()
		return c.alias.Transact(outputsOf(outer), func(outputs *handle.Outputs) error {
			inner := cgo.NewHandle(outputs)
			defer inner.Delete()
			C.qkafka_set_outputs(C.uintptr_t(inner))
			defer C.qkafka_set_outputs(outer)
			var mem arena
			defer mem.free()
			return mem.call("the transaction's function", func(why *C.qk_error) C.int {
				return C.qkafka_run_transactcb(work, h, user, why)
			})
		})
	})
}
