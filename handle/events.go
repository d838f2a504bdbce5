package handle

import (
	"fmt"
	"sync"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/sub"
)

// Event is one thing for the host to do. Exactly one field is set.
type Event struct {
	Notice    *kafka.Notice // for errcb
	Stats     string        // for statcb
	Milestone *sub.Milestone
	Batch     *sub.Batch // for its targets, and then Finish
}

const (
	// mostNotices bounds what waits for a host that never looks.
	mostNotices = 10_000
	// roundTime is how long one wake goes on delivering.
	roundTime = 100 * time.Millisecond
)

// events is what waits for the host, other than the subscriber's own.
type events struct {
	wake func()

	mu      sync.Mutex
	notices []kafka.Notice
	missed  int
	// stats holds only the latest few, since older ones are out of date.
	stats []string
	woken bool
	quiet bool

	round int
	began time.Time
}

func (e *events) Notify(n kafka.Notice) {
	e.mu.Lock()
	if len(e.notices) < mostNotices {
		e.notices = append(e.notices, n)
	} else {
		e.missed++
	}
	e.mu.Unlock()
	e.Wake()
}

func (e *events) Stats(json string) {
	const most = 16
	e.mu.Lock()
	e.stats = append(e.stats[max(len(e.stats)-most+1, 0):], json)
	e.mu.Unlock()
	e.Wake()
}

func (e *events) Wake() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.woken && !e.quiet {
		e.woken = true
		e.wake()
	}
}

// silence stops the wakes, so that the host can free what they use.
func (e *events) silence() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.quiet = true
}

func (e *events) next() (event Event, round int, late bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case len(e.notices) > 0:
		event.Notice, e.notices = &e.notices[0], e.notices[1:]
	case e.missed > 0:
		event.Notice = &kafka.Notice{Code: kafka.CodeLibrary, Position: kafka.Nowhere, Text: fmt.Sprintf("%d more errors came while the host was not looking", e.missed)}
		e.missed = 0
	case len(e.stats) > 0 && !e.quiet:
		event.Stats, e.stats = e.stats[0], e.stats[1:]
	}
	return event, e.round, time.Since(e.began) > roundTime
}

// Begin starts a round of calls to Next, and allows another wake.
func (a *Alias) Begin() {
	e := &a.events
	e.mu.Lock()
	defer e.mu.Unlock()
	e.round++
	e.woken, e.began = false, time.Now()
}

// Next returns the round's next event, or false at its end. A round is bounded;
// if more is ready by then, the host is woken again. After Close it gives the
// notices that are left.
func (a *Alias) Next() (Event, bool) {
	event, round, late := a.events.next()
	if late && event.Notice == nil {
		a.events.Wake()
		return event, event.Stats != ""
	}
	if _, subscriber := a.clients(); event == (Event{}) && subscriber != nil {
		event.Milestone = subscriber.Milestone()
		if event.Milestone == nil {
			event.Batch = subscriber.Next(round)
			if event.Batch == nil {
				event, _, _ = a.events.next() // a batch may just have been held
			}
		}
	}
	return event, event != Event{}
}

// Finish ends a batch. With a nil failure it is accepted; otherwise it is held,
// and applied says how many of its parts their targets took first.
func (a *Alias) Finish(b *sub.Batch, applied int, failure error) {
	_, subscriber := a.clients()
	subscriber.Finish(b, applied, failure)
}

// Retype ends a batch undelivered, to come again decoded for targets.
func (a *Alias) Retype(b *sub.Batch, targets []sub.Target) {
	_, subscriber := a.clients()
	subscriber.Retype(b, targets)
}

// Notify queues a notice from the host's own side, such as a refused async publish.
func (a *Alias) Notify(n kafka.Notice) { a.events.Notify(n) }

type subscriberHost struct {
	*events
	alias *Alias
}

func (h subscriberHost) Timeout() time.Duration { return h.alias.Timeout() }
