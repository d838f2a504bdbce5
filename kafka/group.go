package kafka

// #include "loops.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// Member hears of a group's decisions, one at a time, on the group's goroutine.
type Member interface {
	Listener
	// Assigned adds to the member's partitions.
	Assigned([]Partition)
	// Revoked takes partitions away. The group waits for it, unless they are
	// lost, which means that another member may have them already.
	Revoked(partitions []Partition, lost bool)
}

// Group is cfg's consumer group: its membership and its offsets. It fetches
// nothing. Any goroutine may call it.
type Group struct {
	*consumer
	name    string
	cluster Cluster
	member  Member
	wakeup  *wakeup
	stopped chan struct{}
	// isStatic says that cfg has a group.instance.id, so the member outlasts its client.
	isStatic bool
	// owned counts the member's partitions. Only rebalances change it.
	owned int
	// stopCheck ends the check of the last assignment. Only the group's goroutine and then Close use it.
	stopCheck context.CancelFunc
	// mustRejoin says that the assignment left some partitions out.
	mustRejoin atomic.Bool

	mu      sync.Mutex
	topics  []string // to subscribe to
	closing bool
}

// NewGroup makes the group's client. It joins only when told to.
func NewGroup(config *Config, cluster Cluster, member Member) (*Group, error) {
	wakeup, err := newWakeup()
	if err != nil {
		return nil, err
	}
	c, err := newConsumer(config, forGroup, member)
	if err != nil {
		wakeup.Close()
		return nil, err
	}
	c.onStats = member.Stats
	c.signalOnEvents(wakeup)
	g := &Group{consumer: c, name: config.Group, cluster: cluster, member: member, wakeup: wakeup, stopped: make(chan struct{}), stopCheck: func() {}}
	g.isStatic = config.user["group.instance.id"] != ""
	go func() {
		defer close(g.stopped)
		Guard(member, g.poll)
	}()
	return g, nil
}

// Join makes the client a member for these topics, or leaves the group given none.
// It does not wait, and a failure is reported and tried again.
func (g *Group) Join(topics []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.closing && !slices.Equal(topics, g.topics) {
		g.topics = topics
		g.wakeup.Signal()
	}
}

// poll serves the client often enough for max.poll.interval.ms, however busy the host is.
func (g *Group) poll() {
	const interval = 250 * time.Millisecond
	var joined []string
	for {
		g.mu.Lock()
		topics, closing := g.topics, g.closing
		g.mu.Unlock()
		if closing {
			return
		}
		if g.mustRejoin.Swap(false) && g.report(g.subscribe(nil)) {
			joined = nil
		}
		if !slices.Equal(topics, joined) && g.report(g.subscribe(topics)) {
			joined = topics
		}
		g.serve()
		g.wakeup.Wait(interval)
	}
}

// report passes on a failure, and reports whether there was none.
func (g *Group) report(err error) bool {
	if err != nil {
		g.recentError.note(codeOf(err), err.Error())
	}
	return err == nil
}

func (g *Group) subscribe(topics []string) error {
	if len(topics) == 0 {
		return g.client.Unsubscribe()
	}
	return g.client.SubscribeTopics(topics, func(_ *confluent.Consumer, event confluent.Event) error {
		err := g.rebalance(event)
		// At close this answer can end the group, and librdkafka never replies to a request after that.
		if !g.closed {
			err = g.syncAssignment(err)
		}
		g.report(err)
		return nil
	})
}

// rebalance answers librdkafka with no partitions, so that it fetches nothing.
// The group still counts them as this member's.
func (g *Group) rebalance(event confluent.Event) error {
	cooperative := g.client.GetRebalanceProtocol() == "COOPERATIVE"
	g.stopCheck()
	switch event := event.(type) {
	case confluent.AssignedPartitions:
		g.startCheck()
		g.owned += len(event.Partitions)
		g.member.Assigned(partitionsOf(event.Partitions))
		if cooperative {
			return g.client.IncrementalAssign(nil)
		}
		return g.client.Assign(nil)
	case confluent.RevokedPartitions:
		g.owned -= len(event.Partitions)
		g.member.Revoked(partitionsOf(event.Partitions), g.client.AssignmentLost())
		if cooperative {
			return g.client.IncrementalUnassign(nil)
		}
		return g.client.Unassign()
	}
	return nil
}

// Close leaves the group and frees the client.
func (g *Group) Close() {
	g.mu.Lock()
	g.closing = true
	g.wakeup.Signal()
	g.mu.Unlock()
	<-g.stopped
	// At close, librdkafka forgets to leave for a cooperative member that has no
	// partitions, and the group then waits out its session.
	if g.owned == 0 && !g.isStatic && g.client.GetRebalanceProtocol() == "COOPERATIVE" {
		_ = g.client.Unsubscribe() // the session still ends if this fails
	}
	g.close()
	g.stopCheck()
	g.wakeup.Close()
}

// ErrNotMember says that the group no longer counts this client as a member.
var ErrNotMember = errors.New("the group has dropped this member")

// Confirm asks the coordinator whether this client is still a member. librdkafka
// does not say when it last had a heartbeat answered. own is one of its partitions.
func (g *Group) Confirm(own Partition, deadline time.Time) error {
	// This request queues behind the heartbeats, so its answer shows that they are answered too.
	if _, err := g.Committed([]Partition{own}, deadline); err != nil {
		return err
	}
	var id string
	_ = g.call(func() error { // a closed client has no id, and so is no member
		text := C.rd_kafka_memberid(g.handle)
		id = C.GoString(text)
		C.rd_kafka_mem_free(g.handle, unsafe.Pointer(text))
		return nil
	})
	group, err := g.cluster.DescribeGroup(g.name, deadline)
	switch {
	case errors.Is(err, ErrGroupHidden):
		// This broker will never say, which leaves librdkafka's own session timer.
		return nil
	case err == nil && !slices.ContainsFunc(group.Members, func(m GroupMember) bool { return m.ID == id }):
		return ErrNotMember
	default:
		return err
	}
}

// topicIDPrefix starts the metadata of a commit. Other clients leave it empty, or write their own.
const topicIDPrefix = "qkafka.topicid="

// Committed returns the group's cursors. It leaves out the partitions that have none.
func (g *Group) Committed(partitions []Partition, deadline time.Time) (Cursors, error) {
	cursors := Cursors{}
	if len(partitions) == 0 {
		return cursors, nil
	}
	err := g.call(func() error {
		results, err := g.client.Committed(toConfluent(partitions, NoOffset), millisUntil(deadline))
		for _, tp := range results {
			if tp.Error == nil && tp.Offset >= 0 {
				cursors[partitionOf(tp)] = Cursor{topicIDIn(tp.Metadata), int64(tp.Offset)}
			}
		}
		return firstError(results, err)
	})
	// Some brokers answer so for a group that has never been joined or committed to.
	if codeOf(err) == confluent.ErrGroupIDNotFound {
		return cursors, nil
	}
	return cursors, g.explain(err)
}

func topicIDIn(metadata *string) string {
	if metadata != nil {
		if id, found := strings.CutPrefix(*metadata, topicIDPrefix); found {
			return id
		}
	}
	return ""
}

// CommitError names a position that the broker did not store.
type CommitError struct {
	Position
	Err error
}

// NewCommitError blames the first of some cursors.
func NewCommitError(cursors Cursors, err error) *CommitError {
	first := cursors.Partitions()[0]
	return &CommitError{first.At(cursors[first].Offset), err}
}

func (e *CommitError) Error() string {
	return fmt.Sprintf("commit of %s offset %d: %v", e.Partition, e.Offset, e.Err)
}

func (e *CommitError) Unwrap() error { return e.Err }

// Commit stores one or more cursors for the group. Its error is a *CommitError.
func (g *Group) Commit(cursors Cursors, deadline time.Time) error {
	list := toConfluent(cursors.Partitions(), NoOffset)
	for i := range list {
		cursor := cursors[partitionOf(list[i])]
		list[i].Offset = confluent.Offset(cursor.Offset)
		if cursor.TopicID != "" {
			list[i].Metadata = new(topicIDPrefix + cursor.TopicID)
		}
	}
	err := errors.New("internal error") // unless the call returns
	// librdkafka's commit has no timeout of its own short of the session's.
	answered := Within(time.Until(deadline), g.member, func() { err = g.call(func() error { return g.commit(list) }) })
	if !answered {
		return NewCommitError(cursors, g.recentError.explain(ErrTimedOut))
	}
	if _, named := errors.AsType[*CommitError](err); named || err == nil {
		return err
	}
	return NewCommitError(cursors, g.explain(err))
}

func (g *Group) commit(list []confluent.TopicPartition) error {
	results, err := g.client.CommitOffsets(list)
	if codeOf(err) == confluent.ErrIllegalGeneration && g.client.AssignmentLost() {
		return codeError(confluent.ErrAssignmentLost)
	}
	for _, tp := range results {
		if tp.Error != nil {
			return &CommitError{partitionOf(tp).At(int64(tp.Offset)), tp.Error}
		}
	}
	return err
}
