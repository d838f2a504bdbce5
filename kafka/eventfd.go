package kafka

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// EventFD is a descriptor that is readable once signalled, until it is cleared. Unlike
// a channel, librdkafka can signal it and a host's event loop can watch it.
type EventFD int

// signalBytes is what one writes to an eventfd.
var signalBytes = [8]byte{1}

// NewEventFD returns a descriptor that has not been signalled.
func NewEventFD() (EventFD, error) {
	fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return 0, fmt.Errorf("making an event descriptor: %w", err)
	}
	return EventFD(fd), nil
}

// Signal makes the descriptor readable.
func (b EventFD) Signal() { _, _ = unix.Write(int(b), signalBytes[:]) }

// Clear makes it unreadable again.
func (b EventFD) Clear() {
	var count [8]byte
	_, _ = unix.Read(int(b), count[:])
}

// Wait returns, with the descriptor cleared, when it is signalled, a Unix signal arrives or the
// time is up.
func (b EventFD) Wait(limit time.Duration) {
	timeout := unix.NsecToTimespec(int64(max(limit, 0)))
	if n, _ := unix.Ppoll([]unix.PollFd{{Fd: int32(b), Events: unix.POLLIN}}, &timeout, nil); n > 0 {
		b.Clear()
	}
}

// Close frees the descriptor. Nothing may signal it afterwards.
func (b EventFD) Close() { _ = unix.Close(int(b)) }
