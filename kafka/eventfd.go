package kafka

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// EventFD is a descriptor that is readable once rung, until it is cleared. Unlike
// a channel, librdkafka can ring it and a host's event loop can watch it.
type EventFD int

// ringing is what one writes to an eventfd.
var ringing = [8]byte{1}

// NewEventFD returns a bell that has not been rung.
func NewEventFD() (EventFD, error) {
	fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return 0, fmt.Errorf("making an event descriptor: %w", err)
	}
	return EventFD(fd), nil
}

// Signal makes the bell readable.
func (b EventFD) Signal() { _, _ = unix.Write(int(b), ringing[:]) }

// Clear makes the bell quiet.
func (b EventFD) Clear() {
	var count [8]byte
	_, _ = unix.Read(int(b), count[:])
}

// Wait returns, with the bell cleared, when it rings, a signal arrives or the
// time is up.
func (b EventFD) Wait(limit time.Duration) {
	timeout := unix.NsecToTimespec(int64(max(limit, 0)))
	if n, _ := unix.Ppoll([]unix.PollFd{{Fd: int32(b), Events: unix.POLLIN}}, &timeout, nil); n > 0 {
		b.Clear()
	}
}

// Close frees the descriptor. Nothing may ring the bell afterwards.
func (b EventFD) Close() { _ = unix.Close(int(b)) }
