package read

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// latest keeps a copy of the latest message of each key, for the option last. Within a partition the
// latest has the highest offset, as in compaction. Between partitions it has the latest time.
type latest struct {
	topics map[string]*latestOfTopic
	count  int64 // messages so far
	// rest is the messages that are yet to be given, once isComplete is set.
	rest       []*heldMessage
	isComplete bool
}

type latestOfTopic struct {
	byKey map[string]*heldMessage
	// unkeyed is the entry of the null key, which is not the empty one.
	unkeyed *heldMessage
}

// heldMessage is the latest message of one key in one partition.
type heldMessage struct {
	table.Message
	topic   string
	bytes   []byte
	arrival int64
	// other is the same key in another partition, or nil.
	other *heldMessage
}

// nextLatest is nextRun for the option last. It gives no run until the scan has ended.
func (r *Read) nextLatest(deadline time.Time) (*kafka.Run, error) {
	l := r.latest
	if l.isComplete {
		return l.next(r.bounds.topics)
	}
	run, err := r.nextRun(deadline)
	if run != nil {
		l.add(r.keys.Pick(&run.Messages))
		run.Release()
	}
	if errors.Is(err, io.EOF) {
		l.complete()
		return nil, nil
	}
	return nil, err
}

func newLatest() *latest { return &latest{topics: map[string]*latestOfTopic{}} }

func (l *latest) add(ms *table.Messages) {
	var t *latestOfTopic
	var topic string
	for i := range ms.List {
		m := &ms.List[i]
		if t == nil || ms.TopicOf(m) != topic {
			topic = ms.TopicOf(m)
			t = l.of(topic)
		}
		held := t.entry(ms.Key(i), m.Partition)
		data := ms.Bytes[m.Start:][:m.Size()]
		if cap(held.bytes) > 4*len(data)+64 {
			held.bytes = nil // or each key would keep the size of its largest message
		}
		held.Message, held.topic, held.bytes, held.arrival = *m, topic, append(held.bytes[:0], data...), l.count
		l.count++
	}
}

func (l *latest) of(topic string) *latestOfTopic {
	if l.topics[topic] == nil {
		l.topics[topic] = &latestOfTopic{byKey: map[string]*heldMessage{}}
	}
	return l.topics[topic]
}

func (t *latestOfTopic) entry(key []byte, partition int32) *heldMessage {
	first := t.unkeyed
	if key != nil {
		first = t.byKey[string(key)]
	}
	for held := first; held != nil; held = held.other {
		if held.Partition == partition {
			return held
		}
	}
	held := &heldMessage{other: first}
	if key == nil {
		t.unkeyed = held
	} else {
		t.byKey[string(key)] = held
	}
	return held
}

// complete chooses each key's message, drops the tombstones, and puts the rest in the order in which they came.
func (l *latest) complete() {
	choose := func(best *heldMessage) {
		for held := best; held != nil; held = held.other {
			if cmp.Or(cmp.Compare(held.Time, best.Time), cmp.Compare(held.Partition, best.Partition)) > 0 {
				best = held
			}
		}
		if best != nil && best.ValueLen >= 0 {
			l.rest = append(l.rest, best)
		}
	}
	for _, t := range l.topics {
		choose(t.unkeyed)
		for _, held := range t.byKey {
			choose(held)
		}
	}
	slices.SortFunc(l.rest, func(a, b *heldMessage) int { return cmp.Compare(a.arrival, b.arrival) })
	l.topics, l.isComplete = nil, true
}

func (l *latest) next(topics []string) (*kafka.Run, error) {
	if len(l.rest) == 0 {
		return nil, io.EOF
	}
	ms := &table.Messages{Topic: l.rest[0].topic}
	if len(topics) > 1 {
		ms.Topics = topics
	}
	for len(l.rest) > 0 && ms.Len() < kafka.RunMessages && len(ms.Bytes) < kafka.RunBytes {
		held := l.rest[0]
		held.Start = 0
		ms.AppendEach([]table.Message{held.Message}, held.bytes, slices.Index(topics, held.topic))
		l.rest[0], l.rest = nil, l.rest[1:]
	}
	return kafka.RunOf(ms), nil
}
