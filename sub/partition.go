package sub

import (
	"slices"

	"github.com/qkafka/qkafka/kafka"
)

// state is where a partition stands between being assigned and being fetched.
type state int

const (
	unassigned state = iota // not ours, though its position is remembered
	locating                // the broker is being asked where it starts
	idle                    // it has a position, and is not being fetched
	starting                // the broker has yet to answer its first fetch
	fetching
	atUntil // it has stopped at a message past the subscription's until
)

// event is what moves a partition between states.
type event int

const (
	assign event = iota
	locate
	start
	answer
	passUntil
	rewind
	revoke
)

// transitions lists every move. Any other event leaves the state as it is.
var transitions = map[state]map[event]state{
	unassigned: {assign: locating},
	locating:   {locate: idle, revoke: unassigned},
	idle:       {start: starting, revoke: unassigned},
	starting:   {answer: fetching, passUntil: atUntil, rewind: idle, revoke: unassigned},
	fetching:   {passUntil: atUntil, rewind: idle, revoke: unassigned},
	atUntil:    {rewind: idle, revoke: unassigned},
}

// grant is what the group last said of a partition.
type grant int

const (
	notGranted grant = iota
	granted
	revoking // the group is waiting for the partition's last commit
)

// partition is one partition's progress.
type partition struct {
	kafka.Partition
	stream *stream
	state  state
	grant  grant
	// source is what last assigned it.
	source source

	// next is the first offset that no target has accepted.
	next kafka.Cursor
	// queued is one past the last message taken from the feed, and fetched is how
	// far the feed has come, which is further where offsets hold no message.
	queued, fetched int64
	// pinned is a position that the user chose. It outranks the group's until a fetch starts there.
	pinned kafka.Cursor
	// previousTopicID is that of the log before next's, if we read one.
	previousTopicID string

	// stored is the group's cursor, as last read or written here.
	stored kafka.Cursor
	// accepted is what auto commit is to store, or NoCursor.
	accepted kafka.Cursor
	// delivered is one past the last row that another member could get again, or NoOffset.
	delivered int64

	// outputsFailure says why the rows from next on must be delivered again before they are committed.
	outputsFailure error

	// revokes counts the times that the group has taken it.
	revokes int
	// lastRow is the offset of the last row given to a target, or NoOffset. overtaken says
	// that another member has committed since, while that row was uncommitted here.
	lastRow   int64
	overtaken bool
	// hadGap says that there has been a gap since Gaps was last called.
	hadGap bool

	notes notes
}

func newPartition(st *stream, id int32) *partition {
	const none = kafka.NoOffset
	return &partition{
		Partition: kafka.Partition{Topic: st.topic, ID: id}, stream: st, queued: none, fetched: none, delivered: none, lastRow: none,
		next: kafka.NoCursor, pinned: kafka.NoCursor, stored: kafka.NoCursor, accepted: kafka.NoCursor,
	}
}

func (p *partition) on(e event) {
	if next, moves := transitions[p.state][e]; moves {
		p.state = next
	}
}

// inFeed reports whether the feed's messages for the partition are wanted.
func (p *partition) inFeed() bool { return p.state == starting || p.state == fetching }

// isDrained reports whether every message taken from the feed has been accepted.
func (p *partition) isDrained() bool { return p.next.Offset >= p.queued }

// receiveGrant keeps the partition from committing before it has been located,
// since another member may have gone further meanwhile.
func (p *partition) receiveGrant() {
	p.grant = granted
	if p.state == unassigned {
		p.source = noSource
	} else if p.source == fromMetadata {
		p.accepted = kafka.NoCursor
	}
}

// mayCommit reports whether the partition's offset is ours to store.
func (p *partition) mayCommit() bool {
	return p.state != locating && (p.source == fromAssign || p.source != noSource && p.grant != notGranted)
}

// moveTo makes to the next offset to deliver. Nothing of the partition may be waiting.
func (p *partition) moveTo(to kafka.Cursor) {
	if !to.SameLog(p.next) {
		p.previousTopicID = p.next.TopicID
	}
	if !to.SameLog(p.next) || to.Offset < p.next.Offset {
		p.notes = notes{}
	}
	p.next, p.queued, p.fetched = to, to.Offset, to.Offset
}

// advanceTo records that everything before offset is dealt with. Offsets beyond
// it that hold no message, such as transaction markers, go with it.
func (s *Subscriber) advanceTo(p *partition, offset int64, sub *subscription) {
	if offset >= p.queued {
		offset = max(offset, p.fetched)
	}
	if offset > p.next.Offset {
		p.next.Offset = offset
		p.notes.forgetBefore(offset)
		s.commitLater(p, sub)
	}
}

func (s *Subscriber) partition(name kafka.Partition) *partition {
	return s.stream(name.Topic).partition(name.ID)
}

// partitions returns, in order, the partitions that pass a test.
func (s *Subscriber) partitions(test func(*partition) bool) (found []*partition) {
	for _, st := range s.streams {
		for _, p := range st.partitions {
			if test(p) {
				found = append(found, p)
			}
		}
	}
	slices.SortFunc(found, func(a, b *partition) int { return a.Compare(b.Partition) })
	return found
}

func (s *Subscriber) anyPartition(test func(*partition) bool) bool {
	for _, st := range s.streams {
		for _, p := range st.partitions {
			if test(p) {
				return true
			}
		}
	}
	return false
}

func names(partitions []*partition) []kafka.Partition {
	list := make([]kafka.Partition, len(partitions))
	for i, p := range partitions {
		list[i] = p.Partition
	}
	return list
}
