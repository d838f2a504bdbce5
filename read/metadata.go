package read

import (
	"slices"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// describeAll describes every topic, but for any that is deleted meanwhile.
func describeAll(cluster kafka.Cluster, deadline time.Time) ([]kafka.Topic, error) {
	names, err := cluster.TopicNames(deadline)
	if err != nil {
		return nil, err
	}
	topics, err := cluster.Describe(names, deadline)
	return slices.DeleteFunc(topics, func(topic kafka.Topic) bool { return topic.Err != nil }), err
}

func partitionsIn(topics []kafka.Topic) (partitions []kafka.Partition) {
	for _, topic := range topics {
		partitions = append(partitions, topic.Partitions()...)
	}
	return partitions
}

// Metadata describes every partition of every topic. One with no leader has
// null watermarks.
func Metadata(cluster kafka.Cluster, deadline time.Time) (*table.Table, error) {
	topics, err := describeAll(cluster, deadline)
	for err == nil {
		lows, highs, failure := kafka.Watermarks(cluster, withLeaders(topics), deadline)
		if failure == nil {
			return metadataTable(topics, lows, highs), nil
		}
		// A topic may have been deleted since it was listed.
		before := partitionsIn(topics)
		topics, err = describeAll(cluster, deadline)
		if err != nil || slices.Equal(before, partitionsIn(topics)) {
			err = failure
		}
	}
	return nil, err
}

func withLeaders(topics []kafka.Topic) (partitions []kafka.Partition) {
	for _, topic := range topics {
		for _, p := range topic.Partitions() {
			if topic.Replicas[p.ID].Leader >= 0 {
				partitions = append(partitions, p)
			}
		}
	}
	return partitions
}

func metadataTable(topics []kafka.Topic, lows, highs map[kafka.Partition]int64) *table.Table {
	rows := table.New("siiIjj", "topic", "partition", "leader", "replicas", "low", "high")
	for _, topic := range topics {
		for _, p := range topic.Partitions() {
			replicas, leader := table.NewVector(table.Int), topic.Replicas[p.ID].Leader
			for _, id := range topic.Replicas[p.ID].All {
				replicas.AppendInt(int64(id))
			}
			if leader < 0 {
				rows.AppendRow(p.Topic, p.ID, table.Int.Null(), replicas, table.Long.Null(), table.Long.Null())
			} else {
				rows.AppendRow(p.Topic, p.ID, leader, replicas, lows[p], highs[p])
			}
		}
	}
	return rows
}
