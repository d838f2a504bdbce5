package broker

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Slow delays every request of one kind. It skips the test on an outside cluster.
func (b *Broker) Slow(key kmsg.Key, delay time.Duration) {
	b.t.Helper()
	dev := b.controlled()
	dev.ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		dev.SleepControl(func() { time.Sleep(delay) })
		return nil, nil, false
	})
}

// Stall leaves every request of one kind unanswered, and with it the rest of its
// connection, until release is called or the test ends. That includes the
// fixture's own requests. It skips the test on an outside cluster.
func (b *Broker) Stall(key kmsg.Key) (release func()) {
	b.t.Helper()
	return b.StallIf(key, func(kmsg.Request) bool { return true })
}

// StallIf is Stall for the requests that match, such as those of one member.
func (b *Broker) StallIf(key kmsg.Key, matches func(kmsg.Request) bool) (release func()) {
	b.t.Helper()
	dev := b.controlled()
	stall, release := context.WithCancel(b.t.Context())
	dev.ControlKey(key.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if stall.Err() == nil && matches(request) {
			dev.SleepControl(func() { <-stall.Done() })
		}
		return nil, nil, false
	})
	return release
}
