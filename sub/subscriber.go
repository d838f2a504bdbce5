// Package sub delivers batches to targets, and reads topics to a bound. Under
// auto commit, no offset is committed until its target has returned without
// error; a batch that fails is held, and its topic paused.
//
// One goroutine, the pump, makes every fetching call and decodes. The host's
// calls change state under the lock and ring the pump to bring Kafka into line.
package sub

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/table/decode"
)

// Host is what a Subscriber needs from its alias.
type Host interface {
	kafka.Listener
	// Wake says that Next or Milestone may have something.
	Wake()
	// Timeout is how long a call may wait for the broker.
	Timeout() time.Duration
	// DeadLetter publishes messages and waits for their delivery.
	DeadLetter(*table.Messages) error
}

// Subscriber is an alias's subscriptions and the consumers that serve them.
type Subscriber struct {
	config  *kafka.Config
	host    Host
	bell    kafka.Bell
	stopped chan struct{} // closed when the pump has ended and freed the consumers
	commits committer
	repeats kafka.Repeats

	mu sync.Mutex
	// member and direct are made on first use.
	member, direct *kafka.Consumer
	subs           []*subscription
	streams        map[string]*stream
	// byHand is the assignment in force, and nextByHand the last one asked for.
	byHand, nextByHand []kafka.Partition
	// stale says that Kafka may be out of line with the state here.
	stale   bool
	closing bool
	// throttled says that the pump has work which waits for the host to take a batch.
	throttled bool

	// running is the batch that the host has. While there is one, changes wait
	// in deferred. finished is closed when it ends.
	running  *Batch
	finished chan struct{}
	deferred []func()
	made     uint64 // batches so far

	// rebalances counts the assignments that the group has made.
	rebalances int

	pump pumpState
}

// subscription is a spec in force, with what it has delivered.
type subscription struct {
	*spec
	counts *counts
	// decoder is the pump's. It is made for the first batch, from sniffed.
	decoder atomic.Pointer[decode.Decoder]
	sniffed *decode.Decoder
	// handFed says that its partitions come from Assign alone.
	handFed bool
	// discovered says that the partitions which existed at its start are known.
	discovered     bool
	catchUp, reach milestone
	// spent is the messages that it has delivered in the host's round-th wake.
	round, spent int
}

// counts outlives a change of target.
type counts struct {
	messages, rejected, tombstones, ignored, passed, leftOut, lastOffset int64
}

// New returns a subscriber with no subscriptions and, so far, no consumer.
func New(config *kafka.Config, host Host) (*Subscriber, error) {
	bell, err := kafka.NewBell()
	if err != nil {
		return nil, err
	}
	s := &Subscriber{
		config: config, host: host, bell: bell, stopped: make(chan struct{}),
		streams: map[string]*stream{}, commits: newCommitter(),
	}
	go kafka.Guard(host, s.runCommits)
	go func() {
		defer close(s.stopped)
		kafka.Guard(host, s.runPump)
	}()
	return s, nil
}

var errClosed = errors.New("the consumer is closed")

// consumer returns the client for a use, making it if need be. The lock is held.
func (s *Subscriber) consumer(use kafka.Use) (client *kafka.Consumer, err error) {
	if s.closing {
		return nil, errClosed
	}
	slot := &s.direct
	if use == kafka.Member {
		slot = &s.member
	}
	if *slot == nil {
		*slot, err = kafka.NewConsumer(s.config, use, s.bell, s.host)
	}
	return *slot, err
}

// change applies a change now, or when the running batch ends. The lock is held.
func (s *Subscriber) change(apply func()) {
	if s.running != nil {
		s.deferred = append(s.deferred, apply)
		return
	}
	apply()
	s.touch()
}

// touch has the pump look at the state again. The lock is held.
func (s *Subscriber) touch() {
	s.stale = true
	s.ring()
}

func (s *Subscriber) ring() {
	if !s.closing {
		s.bell.Ring()
	}
}

// Subscribe starts a subscription or replaces the one to the same topic, which
// resumes it if it is held.
func (s *Subscriber) Subscribe(r Request) error {
	spec, err := parseRequest(r)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	use := kafka.Direct
	if spec.grouped && !s.isByHand(spec) {
		if use = kafka.Member; s.config.Group == "" {
			return errors.New("cfg has no group.id, which a subscription needs unless its option group is false")
		}
	}
	if _, err := s.consumer(use); err != nil {
		return err
	}
	s.change(func() {
		next := s.install(spec)
		next.catchUp.wanted, next.reach.wanted = spec.caughtUp, spec.reached
		s.eachStreamOf(next, (*stream).resume)
	})
	return nil
}

// install puts a spec in force, in place of any to the same topic.
func (s *Subscriber) install(spec *spec) *subscription {
	next := &subscription{spec: spec, counts: &counts{lastOffset: table.Long.Null()}, handFed: s.isByHand(spec)}
	if i := s.find(spec.Topic); i < 0 {
		s.subs = append(s.subs, next)
	} else {
		last := s.subs[i]
		s.subs[i], next.counts = next, last.counts
		next.discovered = last.discovered
		if spec.KeepSniff {
			if next.sniffed = last.decoder.Load(); next.sniffed == nil {
				next.sniffed = last.sniffed
			}
		}
	}
	s.rebind()
	return next
}

// Unsubscribe ends the subscription to a topic or pattern, if there is one.
func (s *Subscriber) Unsubscribe(topic string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.change(func() {
		if i := s.find(topic); i >= 0 {
			s.subs = slices.Delete(s.subs, i, i+1)
			s.rebind()
		}
	})
}

func (s *Subscriber) find(topic string) int {
	return slices.IndexFunc(s.subs, func(sub *subscription) bool { return sub.Topic == topic })
}

// owner returns the subscription that a topic's messages go to: the one that
// names it, else the first pattern that matches, else nil.
func (s *Subscriber) owner(topic string) *subscription {
	i := s.find(topic)
	if i < 0 {
		if i = slices.IndexFunc(s.subs, func(sub *subscription) bool { return sub.takes(topic) }); i < 0 {
			return nil
		}
	}
	return s.subs[i]
}

func (s *Subscriber) rebind() {
	for topic, st := range s.streams {
		st.bind(s.owner(topic))
	}
}

func (s *Subscriber) eachStreamOf(sub *subscription, visit func(*stream)) {
	for _, st := range s.streams {
		if st.sub == sub {
			visit(st)
		}
	}
}

// notify tells the host of a fault that may come again and again, now and then.
func (s *Subscriber) notify(code string, at kafka.Position, err error) {
	if s.repeats.Due(code + at.Topic) {
		s.host.Notify(kafka.Notice{Code: code, Position: at, Text: err.Error()})
	}
}

func (s *Subscriber) deadline() time.Time { return time.Now().Add(s.host.Timeout()) }

// Close commits what targets have accepted and leaves the group. A batch that
// is still running is not committed.
func (s *Subscriber) Close() error {
	s.mu.Lock()
	if s.running != nil {
		s.deferred = nil
		s.endRun()
	}
	s.ring()
	s.closing = true
	s.mu.Unlock()

	select {
	case <-s.stopped:
	case <-time.After(s.host.Timeout() + closeGrace):
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	due := s.dueCommits()
	switch {
	case len(due) == 0:
		return nil
	case s.commits.failure != nil:
		return fmt.Errorf("the last rows will come again: %w", s.commits.failure)
	default:
		return fmt.Errorf("the last rows will come again: %w", &kafka.CommitError{Position: due[0], Err: kafka.ErrTimedOut})
	}
}

// closeGrace lets the last commit time out first, and give its reason.
const closeGrace = 100 * time.Millisecond
