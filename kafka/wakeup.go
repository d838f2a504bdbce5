package kafka

// #include "librdkafka.h"
import "C"

import (
	"os"
	"time"
	"unsafe"
)

// wakeup is an EventFD for a goroutine of ours, which waits in Go's network poller.
// One that waited in a system call or in librdkafka would keep its processor, and
// with none free nothing reads the brokers' connections for up to 10 ms.
type wakeup struct {
	fd   EventFD
	file *os.File
}

func newWakeup() (*wakeup, error) {
	fd, err := NewEventFD()
	if err != nil {
		return nil, err
	}
	return &wakeup{fd: fd, file: os.NewFile(uintptr(fd), "eventfd")}, nil
}

// watch has librdkafka signal when a queue stops being empty.
func (w *wakeup) watch(queue *C.rd_kafka_queue_t) {
	C.rd_kafka_queue_io_event_enable(queue, C.int(w.fd), unsafe.Pointer(&signalBytes), C.size_t(len(signalBytes)))
}

func (w *wakeup) Signal() { w.fd.Signal() }

// Wait returns when there has been a signal since the last Wait, or the time is up.
func (w *wakeup) Wait(limit time.Duration) {
	var count [8]byte
	_ = w.file.SetReadDeadline(time.Now().Add(limit))
	_, _ = w.file.Read(count[:])
}

// Close frees the descriptor. Nothing may signal afterwards.
func (w *wakeup) Close() { _ = w.file.Close() }
