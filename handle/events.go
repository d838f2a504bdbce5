package handle

import (
	"fmt"
	"sync"
	"time"

	"github.com/qkafka/qkafka/kafka"
)

// Event is one thing for the host to do. Exactly one field is set.
type Event struct {
	Notice    *Notice
	Stats     string // librdkafka's statistics, as JSON
	Milestone *Milestone
	Batch     *Batch // the host runs its targets, and then calls Finish
}

const (
	// maxNotices bounds the queue of a host that never takes events.
	maxNotices = 10_000
	// roundTime bounds a round, so that the host can do its other work.
	roundTime = 100 * time.Millisecond
)

// events queues notices and statistics for the host. The subscriber queues batches and milestones.
type events struct {
	wake  func()
	ready chan struct{} // gets a token at each call of wake

	// mu guards the fields below.
	mu      sync.Mutex
	notices []kafka.Notice
	missed  int // notices dropped because the queue was full
	// stats holds only the latest few, since older ones are out of date.
	stats   []string
	woken   bool // wake has been called since the last Begin
	stopped bool // the alias is closed

	round int
	began time.Time
}

func (e *events) Notify(n kafka.Notice) {
	e.mu.Lock()
	if len(e.notices) < maxNotices {
		e.notices = append(e.notices, n)
	} else {
		e.missed++
	}
	e.mu.Unlock()
	e.Wake()
}

func (e *events) Stats(json string) {
	const maxStats = 16
	e.mu.Lock()
	e.stats = append(e.stats[max(len(e.stats)-maxStats+1, 0):], json)
	e.mu.Unlock()
	e.Wake()
}

func (e *events) Wake() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.woken && !e.stopped {
		e.woken = true
		e.wake()
		e.signalReady()
	}
}

func (e *events) signalReady() {
	select {
	case e.ready <- struct{}{}:
	default:
	}
}

// stopWaking ends the calls of wake, so that the host can free what wake uses.
func (e *events) stopWaking() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.stopped = true
	e.signalReady() // so that Run returns
}

func (e *events) isStopped() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.stopped
}

// next takes a notice or statistics, if any wait. late reports that the round has had its time.
func (e *events) next() (event Event, round int, late bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case len(e.notices) > 0:
		event.Notice, e.notices = &e.notices[0], e.notices[1:]
	case e.missed > 0:
		event.Notice = &kafka.Notice{Code: kafka.CodeLibrary, Position: kafka.Nowhere, Text: fmt.Sprintf("%d more errors came while the host was not looking", e.missed)}
		e.missed = 0
	case len(e.stats) > 0 && !e.stopped:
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
				event, _, _ = a.events.next() // Next queues a notice if it holds a batch
			} else if b := event.Batch; b.Transaction != nil {
				a.open.add(b.Outputs, b.Transaction)
			}
		}
	}
	return event, event != Event{}
}

// Notify queues a notice from the host's own side, such as a refused async publish.
func (a *Alias) Notify(n Notice) { a.events.Notify(n) }

// subscriberHost is what the subscriber needs of its alias.
type subscriberHost struct {
	*events
	alias *Alias
}

func (h subscriberHost) Timeout() time.Duration { return h.alias.Timeout() }
