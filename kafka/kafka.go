// Package kafka is the only code that touches confluent-kafka-go or librdkafka.
// Messages cross it in batches, and no call waits longer than it is told to.
package kafka

import (
	"fmt"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// Partition names one partition of a topic.
type Partition struct {
	Topic string
	ID    int32
}

func (p Partition) String() string { return fmt.Sprintf("%s partition %d", p.Topic, p.ID) }

// Position is an offset in a partition.
type Position struct {
	Partition
	Offset int64
}

// NoOffset is the Offset of a position that has none.
const NoOffset = -1

// Version returns librdkafka's version.
func Version() string {
	_, version := confluent.LibraryVersion()
	return version
}

// checkVersion refuses an older librdkafka. One that the host has linked or
// loaded globally takes the place of ours, and could lack calls that we make.
func checkVersion() error {
	const least = 0x020f0000
	if number, version := confluent.LibraryVersion(); number < least {
		return fmt.Errorf("this process has librdkafka %s, and qkafka needs 2.15 or later: load libqkafka.so with RTLD_DEEPBIND, or link a later one", version)
	}
	return nil
}

func toConfluent(positions []Position) []confluent.TopicPartition {
	list := make([]confluent.TopicPartition, len(positions))
	for i := range positions {
		p := &positions[i]
		list[i] = confluent.TopicPartition{Topic: &p.Topic, Partition: p.ID, Offset: confluent.Offset(p.Offset)}
	}
	return list
}

func partitionOf(tp confluent.TopicPartition) Partition { return Partition{*tp.Topic, tp.Partition} }

// At returns each partition at one offset.
func At(partitions []Partition, offset int64) []Position {
	positions := make([]Position, len(partitions))
	for i, p := range partitions {
		positions[i] = Position{p, offset}
	}
	return positions
}
