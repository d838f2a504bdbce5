package qhost

// #include <stdint.h>
import "C"

import (
	"unsafe"

	"github.com/qkafka/qkafka/format/qipc"
	"github.com/qkafka/qkafka/table"
)

var (
	// theSession is the process's q. It outlives a reload of kafka.q.
	theSession = NewSession()
	// reply waits between qhostCall and qhostTake.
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

//export qhostBell
func qhostBell() C.int {
	bell, err := theSession.EventFD()
	if err != nil {
		return -1
	}
	return C.int(bell)
}

//export qhostHasAlias
func qhostHasAlias() C.int {
	theSession.mu.Lock()
	defer theSession.mu.Unlock()
	return C.int(min(len(theSession.conns), 1))
}

//export qhostExit
func qhostExit() { theSession.Exit() }
