package qhost

// #include <stdint.h>
import "C"

import (
	"unsafe"

	"github.com/qkafka/qkafka/format/qipc"
	"github.com/qkafka/qkafka/table"
)

var (
	// theSession serves the q process that loaded the library. It outlives a reload of kafka.q.
	theSession = NewSession()
	// reply holds a call's result between qhostCall and qhostTake.
	reply table.Value
)

//export qhostCall
func qhostCall(request unsafe.Pointer, size C.int64_t) C.int64_t {
	var length int
	reply, length = theSession.Call(unsafe.Slice((*byte)(request), size))
	return C.int64_t(length)
}

//export qhostTake
func qhostTake(into unsafe.Pointer, size C.int64_t) {
	qipc.AppendSized(unsafe.Slice((*byte)(into), size)[:0], qipc.Async, reply, int(size))
	reply = nil
}

//export qhostEventFD
func qhostEventFD() C.int {
	eventFD, err := theSession.EventFD()
	if err != nil {
		return -1
	}
	return C.int(eventFD)
}

//export qhostHasAlias
func qhostHasAlias() C.int {
	theSession.mu.Lock()
	defer theSession.mu.Unlock()
	return C.int(min(len(theSession.conns), 1))
}

//export qhostExit
func qhostExit() { theSession.Exit() }
