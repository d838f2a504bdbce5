package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/qkafka/qkafka/table"
)

// Partition names one partition of a topic.
type Partition struct {
	Topic string
	ID    int32
}

func (p Partition) String() string { return fmt.Sprintf("%s partition %d", p.Topic, p.ID) }

// Compare orders partitions by topic, then number.
func (p Partition) Compare(q Partition) int {
	return cmp.Or(cmp.Compare(p.Topic, q.Topic), cmp.Compare(p.ID, q.ID))
}

// At returns the position of an offset in the partition.
func (p Partition) At(offset int64) Position { return Position{p, offset} }

// PartitionID checks a number that a user gave for a partition.
func PartitionID(n int64) (int32, error) {
	if n < 0 || n >= math.MaxInt32 {
		return 0, errors.New("a partition is null, infinite or below 0")
	}
	return int32(n), nil
}

// Position names a message: an offset in a partition.
type Position struct {
	Partition
	Offset int64
}

// NoOffset stands for an offset that is not known.
const NoOffset = -1

// Cursor is the next offset to read in a partition. An offset alone is not
// enough, because a topic that is deleted and created again starts from 0.
type Cursor struct {
	// TopicID is in Kafka's base64 form. It is empty if the broker is older than
	// 2.8, or if the offset was stored without one.
	TopicID string
	Offset  int64
}

// NoCursor is the cursor of a partition that has none.
var NoCursor = Cursor{Offset: NoOffset}

// SameLog reports whether the two offsets can be compared.
func (c Cursor) SameLog(other Cursor) bool {
	return c.TopicID == other.TopicID || c.TopicID == "" || other.TopicID == ""
}

// Before reports whether c comes earlier than other in the same log.
func (c Cursor) Before(other Cursor) bool { return c.SameLog(other) && c.Offset < other.Offset }

// OffsetOrNull returns the offset as a cell of a listing.
func (c Cursor) OffsetOrNull() int64 {
	if c == NoCursor {
		return table.Long.Null()
	}
	return c.Offset
}

// Cursors holds a cursor for each of some partitions.
type Cursors map[Partition]Cursor

// Of returns a partition's cursor, or NoCursor.
func (c Cursors) Of(p Partition) Cursor {
	if cursor, listed := c[p]; listed {
		return cursor
	}
	return NoCursor
}

// Partitions returns the partitions in order.
func (c Cursors) Partitions() []Partition { return slices.SortedFunc(maps.Keys(c), Partition.Compare) }

func toConfluent(partitions []Partition, offset int64) []confluent.TopicPartition {
	list := make([]confluent.TopicPartition, len(partitions))
	for i := range partitions {
		p := &partitions[i]
		list[i] = confluent.TopicPartition{Topic: &p.Topic, Partition: p.ID, Offset: confluent.Offset(offset)}
	}
	return list
}

func partitionOf(tp confluent.TopicPartition) Partition { return Partition{*tp.Topic, tp.Partition} }

func partitionsOf(list []confluent.TopicPartition) []Partition {
	partitions := make([]Partition, len(list))
	for i, tp := range list {
		partitions[i] = partitionOf(tp)
	}
	return partitions
}

// firstError returns err, or else the first error of a partition in results.
func firstError(results []confluent.TopicPartition, err error) error {
	for _, tp := range results {
		if tp.Error != nil && err == nil {
			err = fmt.Errorf("%s: %w", partitionOf(tp), tp.Error)
		}
	}
	return err
}
