// Package sub delivers batches to targets. Under
// auto commit, no offset is committed until its target has returned without
// error and what it published has been delivered. A batch that fails is held,
// and its topic paused.
//
// A Subscriber's state changes only inside update, which runs to its end under
// one lock and never waits. Whatever takes time, a request to the broker or the
// decoding of a batch, runs on a goroutine of its own, and brings
// its result back through update.
package sub

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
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
	// StageDeadLetters adds messages to a transaction.
	StageDeadLetters(*kafka.Transaction, *table.Messages) error
}

// Group is what a Subscriber needs of a kafka.Group.
type Group interface {
	Join(topics []string)
	Confirm(own kafka.Partition, deadline time.Time) error
	Committed(partitions []kafka.Partition, deadline time.Time) (kafka.Cursors, error)
	Commit(cursors kafka.Cursors, deadline time.Time) error
	Metadata() (kafka.GroupMetadata, error)
	ClusterID() string
	Close()
}

// Subscriber is an alias's subscriptions. Any goroutine may call it.
type Subscriber struct {
	config  *kafka.Config
	host    Host
	clients atomic.Pointer[Clients]
	repeats kafka.Repeats
	commits committer
	// transactor is nil unless cfg has a transactional.id.
	transactor Transactor

	// mu guards the rest, and every subscription, stream and partition.
	mu      sync.Mutex
	updated sync.Cond
	phase   phase
	fetcher kafka.Fetcher // made when a partition first has a position
	subs    []*subscription
	streams map[string]*stream
	// byHand is the assignment in force, and nextByHand the last one asked for.
	byHand, nextByHand map[kafka.Partition]bool

	// needsReconcile says that partitions may have to be assigned, revoked or started.
	needsReconcile bool
	timer          *time.Timer
	timerAt        time.Time // zero while the timer is stopped

	// transacting says that accepted batches are being committed in a transaction.
	transacting bool

	discovery  discovery
	membership membership
	// oldMemberIsLeaving holds back the join of a new client, which a broker refuses for a static member that is still there.
	oldMemberIsLeaving bool

	// running is the batch that the host has. While there is one, the host's
	// changes wait in deferred.
	running  *Batch
	deferred []func()
	batches  uint64 // made so far
	// afterUnlock, unless nil, takes work for the caller of the current update to do next.
	afterUnlock *func()
}

// phase is how far a Subscriber is from being closed.
type phase int

const (
	open     phase = iota
	draining       // it delivers nothing more, and makes its last commit
	closed
)

var errClosed = errors.New("the consumer is closed")

// New returns a subscriber with no subscriptions.
func New(config *kafka.Config, cluster kafka.Cluster, host Host, transactor Transactor) (*Subscriber, error) {
	s, err := newSubscriber(config, cluster, host, func(m kafka.Member) (Group, error) { return kafka.NewGroup(config, cluster, m) })
	if err == nil && config.HasTransactions {
		s.view(func() { s.transactor = transactor })
	}
	return s, err
}

func newSubscriber(config *kafka.Config, cluster kafka.Cluster, host Host, newGroup func(kafka.Member) (Group, error)) (*Subscriber, error) {
	s := &Subscriber{config: config, host: host, streams: map[string]*stream{}, commits: newCommitter()}
	s.updated.L = &s.mu
	s.mu.Lock() // the group may call back at once
	defer s.mu.Unlock()
	m := &retirable{member: member{s}}
	group, err := newGroup(m)
	if err != nil {
		return nil, err
	}
	s.clients.Store(&Clients{cluster, group, m})
	s.timer = time.AfterFunc(time.Hour, func() { kafka.Guard(host, s.onTimer) })
	s.timer.Stop()
	go kafka.Guard(host, s.commitInBackground)
	return s, nil
}

// update changes the state, and then starts whatever has become possible.
func (s *Subscriber) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.advance()
	s.afterUnlock = nil
	s.updated.Broadcast()
}

// view reads the state.
func (s *Subscriber) view(read func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	read()
}

// poke is for a producer that has news.
func (s *Subscriber) poke() { s.update(func() {}) }

func (s *Subscriber) advance() {
	for again := s.phase != closed; again; again = s.needsReconcile {
		if s.needsReconcile {
			s.needsReconcile = false
			s.reconcile()
		}
		s.moveStreams()
	}
	s.commitTransactions()
	s.checkMilestones()
}

// reconcile brings the partitions into line with the subscriptions and the group.
func (s *Subscriber) reconcile() {
	s.discover()
	for _, sub := range s.subs {
		s.findOrigin(sub)
	}
	s.renewLease()
	if s.phase != open {
		return
	}
	if !s.oldMemberIsLeaving {
		s.group().Join(s.groupTopics())
	}
	for _, st := range s.streams {
		s.resumeIfDue(st)
		s.assignPartitions(st)
		s.locate(st)
		s.startFetching(st)
	}
	s.findMilestoneEnds()
}

// whenIdle makes a change now, or when the running batch ends.
func (s *Subscriber) whenIdle(change func()) {
	if s.running != nil {
		s.deferred = append(s.deferred, change)
		return
	}
	change()
	s.needsReconcile = true
}

// notifyNowAndThen tells the host of a fault that may come again and again.
func (s *Subscriber) notifyNowAndThen(code string, at kafka.Position, err error) {
	if s.repeats.Due(code + at.Topic) {
		s.host.Notify(kafka.Notice{Code: code, Position: at, Text: err.Error()})
	}
}

// inTopic is the position of a notice about a whole topic.
func inTopic(topic string) kafka.Position {
	return kafka.Partition{Topic: topic, ID: -1}.At(kafka.NoOffset)
}

func (s *Subscriber) deadline() time.Time { return time.Now().Add(s.host.Timeout()) }

// Close commits what targets have accepted and leaves the group. A batch that
// is still running is not committed.
func (s *Subscriber) Close() error {
	s.update(func() {
		s.phase, s.running, s.deferred = draining, nil, nil
		for _, st := range s.streams {
			st.rewind()
		}
	})
	s.await(s.deadline(), func() bool { return !s.hasOriginToStore() && !s.hasPendingOutputs() })
	close(s.commits.quit)
	deadline := s.deadline()
	s.view(func() {
		if s.transacting { // it has had its timeout, and no other commit can go before it
			deadline = time.Now()
		}
	})
	err := s.commitBy(s.dueCommits, deadline)

	var fetcher kafka.Fetcher
	s.update(func() {
		s.warnOfRepeats()
		err = errors.Join(err, s.undeliveredOutputs())
		s.phase, fetcher = closed, s.fetcher
		s.timer.Stop()
	})
	// With the broker down, leaving the group can take as long as a session.
	const leastWait = 100 * time.Millisecond
	kafka.Within(max(time.Until(deadline), leastWait), s.host, func() {
		var clients sync.WaitGroup
		if fetcher != nil {
			clients.Go(func() { kafka.Guard(s.host, fetcher.Close) })
		}
		s.group().Close()
		clients.Wait()
	})
	if err != nil {
		return fmt.Errorf("the last rows will come again: %w", err)
	}
	return nil
}
