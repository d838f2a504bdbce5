package broker

import (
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
