package kafka

import (
	"fmt"
	"math"

	"github.com/qkafka/qkafka/table"
)

// Fetcher reads partitions for subscriptions and reads. It owns their order, the
// identity of their logs, their gaps and the memory that waits. Any goroutine may
// call it and its feeds, and no call but Close waits for the network.
type Fetcher interface {
	// Open returns a feed of one topic. wake is called, with no lock held, when
	// its Next may have something. A partition is in one open feed at a time.
	Open(topic string, wake func()) Feed
	// Explain adds to err the connection's recent error, if there was any.
	Explain(err error) error
	// AddStats writes the fetch figures into librdkafka's statistics.
	AddStats(stats Stats)
	Close()
}

// Feed gives the messages of some of a topic's partitions, each in offset order.
// It fetches a bounded amount ahead, and one that is not read delays no other.
// To go back, close it and open another.
type Feed interface {
	// Start begins to fetch a partition. It is called once for each.
	Start(partition int32, r Range)
	// Stop fetches no more of a partition. Next may still give what was fetched.
	Stop(partition int32)
	// Next returns the next run, or nil if none is waiting.
	Next() *Run
	Close()
}

// NoEnd is the End of a Range that follows its partition.
const NoEnd = math.MaxInt64

// Range is what to fetch of a partition.
type Range struct {
	From Cursor
	// End is the first offset that is not wanted. A run of kind Passed says when it is reached.
	End int64
	// SkipUnreadable turns a record batch at From that cannot be unpacked into a gap.
	SkipUnreadable bool
	// FetchBytes, unless 0, says that about so many bytes are wanted. It is only a hint.
	FetchBytes int32
}

// RunKind says what a Run holds.
type RunKind int

// The kinds of run. Each concerns Run.Partition, which Messages of several partitions leave unset.
const (
	// Messages are one or more messages, of one or more partitions.
	Messages RunKind = iota
	// Passed says that every message before Next has been given. It comes at the
	// end of a partition or range, and after offsets that hold no message.
	Passed
	// Gap says that messages are lost, as Err describes. The partition goes on from Next.
	Gap
	// Unreadable says that the messages at Next cannot be unpacked. The partition stops there.
	Unreadable
	// Trouble is a fault that the fetcher tries to get past by itself.
	Trouble
)

// The most that a run of librdkafka's, or a batch, holds. A single message may be larger.
const (
	RunMessages = 32768
	RunBytes    = 4 << 20
)

// Run is some messages, or an event that comes in order with them.
type Run struct {
	Kind RunKind
	table.Messages

	Partition Partition
	Next      Cursor
	Err       error

	// IsBrokerTime says that the first message is known to have been stamped by the
	// broker, which then led the partition in LeaderEpoch.
	IsBrokerTime bool
	LeaderEpoch  int32

	// release, unless nil, gives the memory back.
	release func()
}

// RunOf returns a run of messages whose memory the garbage collector frees.
func RunOf(ms *table.Messages) *Run { return &Run{Messages: *ms} }

// PooledRun returns a run of messages whose memory release, unless nil, gives back.
func PooledRun(ms table.Messages, release func()) *Run { return &Run{Messages: ms, release: release} }

// Release lets the run's memory be used again. Nothing may read it afterwards.
func (r *Run) Release() {
	if r.release != nil {
		r.release()
		r.release = nil
	}
}

// Position returns the position of message i.
func (r *Run) Position(i int) Position { return PositionOf(&r.Messages, i) }

// PositionOf returns the position of message i.
func PositionOf(ms *table.Messages, i int) Position {
	m := &ms.List[i]
	return Position{Partition{ms.TopicOf(m), m.Partition}, m.Offset}
}

// RemovedGap says that retention has removed the offsets from expected up to low.
func RemovedGap(p Partition, expected Cursor, low int64) *Run {
	return &Run{Kind: Gap, Partition: p, Next: Cursor{expected.TopicID, low},
		Err: fmt.Errorf("%s: offsets %d to %d were removed before they were read", p, expected.Offset, low-1)}
}

// TruncatedGap says that the log no longer leads up to expected, and is read again from offset.
func TruncatedGap(p Partition, expected Cursor, offset int64) *Run {
	return &Run{Kind: Gap, Partition: p, Next: Cursor{expected.TopicID, offset},
		Err: fmt.Errorf("%s: the log was cut back or made anew before offset %d was read; it starts again at %d", p, expected.Offset, offset)}
}

// SkippedGap says that the offsets from expected up to offset were passed over, as the user asked.
func SkippedGap(p Partition, expected Cursor, offset int64, cause error) *Run {
	return &Run{Kind: Gap, Partition: p, Next: Cursor{expected.TopicID, offset},
		Err: fmt.Errorf("%s: offsets %d to %d were skipped, as they cannot be unpacked: %w", p, expected.Offset, offset-1, cause)}
}

// RecreatedGap says that a partition's topic has a new id, and so a new log.
func RecreatedGap(p Partition, topicID string) *Run {
	return &Run{Kind: Gap, Partition: p, Next: Cursor{topicID, 0},
		Err: fmt.Errorf("%s: the topic was deleted and created again, so whatever was unread in the old log is gone", p)}
}

// UnreadableRun says that the record batch at a cursor cannot be unpacked.
func UnreadableRun(p Partition, at Cursor, cause error) *Run {
	return &Run{Kind: Unreadable, Partition: p, Next: at, Err: fmt.Errorf("%s offset %d: the messages from here cannot be unpacked: %w", p, at.Offset, cause)}
}
