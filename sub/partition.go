package sub

import "github.com/qkafka/qkafka/kafka"

// state is how a partition stands with its consumer.
type state int

const (
	gone     state = iota // not assigned; its position is remembered
	unplaced              // assigned, but the broker has not said where to start
	fetching              // its messages are wanted, and come in order
	astray                // being fetched from the wrong offset
	paused
)

// event is what moves a partition between states.
type event int

const (
	assign event = iota
	place
	rewind
	pause
	seek
	revoke
)

// transitions lists every move; any other event leaves the state as it is.
var transitions = map[state]map[event]state{
	gone:     {assign: unplaced},
	unplaced: {place: astray, revoke: gone},
	fetching: {rewind: astray, pause: paused, revoke: gone},
	astray:   {seek: fetching, pause: paused, revoke: gone},
	paused:   {seek: fetching, revoke: gone},
}

// partition is one partition's progress. Always next <= fetched.
type partition struct {
	kafka.Partition
	stream *stream
	state  state
	client *kafka.Consumer // nil when gone

	next    int64 // the first offset that no target has accepted
	queued  int64 // one past the last message taken in
	fetched int64 // the offset expected next; past queued where the rest holds no message

	stored   int64 // the group's offset, as last read or written here
	accepted int64 // what auto commit is to store, or NoOffset

	// exposed says that rows were delivered which another member would get again.
	exposed bool
	// stopped says that the message at fetched is past the subscription's until.
	stopped bool
	// unreadable is the hold that is due once all before fetched is delivered.
	unreadable *hold
	// passing is the search for the end of unreadable messages that are to be skipped.
	passing *passage
	// late says that it was made after its subscription, so none of it is old.
	late bool
	// pinned says that the user chose next, whatever the group has committed.
	pinned bool
}

func newPartition(st *stream, id int32) *partition {
	const none = kafka.NoOffset
	return &partition{
		Partition: kafka.Partition{Topic: st.topic, ID: id}, stream: st,
		next: none, queued: none, fetched: none, stored: none, accepted: none,
	}
}

func (p *partition) on(e event) {
	if next, moves := transitions[p.state][e]; moves {
		p.state = next
	}
}

// placed reports whether the partition is assigned and has a position.
func (p *partition) placed() bool { return p.state >= fetching }

// wanted reports whether the partition should be fetched.
func (p *partition) wanted() bool {
	return p.stream.sub != nil && p.stream.hold == nil && !p.stopped && p.unreadable == nil
}

// moveTo makes offset the next to deliver, with nothing taken in beyond it.
func (p *partition) moveTo(offset int64) {
	p.next, p.queued, p.fetched, p.stopped = offset, offset, offset, false
	p.unreadable, p.passing = nil, nil
	p.on(rewind)
}

// advance records that everything before offset is dealt with. Offsets beyond
// it that hold no message, such as transaction markers, go with it.
func (p *partition) advance(offset int64, sub *subscription) {
	if offset >= p.queued {
		offset = max(offset, p.fetched)
	}
	if offset == p.next {
		return
	}
	if p.next = offset; sub != nil && sub.grouped && !sub.manual {
		p.accepted = offset
	}
}

func (p *partition) at(offset int64) kafka.Position {
	return kafka.Position{Partition: p.Partition, Offset: offset}
}
