package sub

import (
	"slices"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

func partitionsOf(reader *kafka.Consumer, topic string, deadline time.Time) ([]kafka.Partition, error) {
	if err := kafka.CheckTopic(topic); err != nil {
		return nil, err
	}
	layouts, err := reader.Layouts(topic, deadline)
	return partitionsIn(layouts), err
}

func partitionsIn(layouts []kafka.Layout) []kafka.Partition {
	partitions := make([]kafka.Partition, len(layouts))
	for i, layout := range layouts {
		partitions[i] = layout.Partition
	}
	return partitions
}

func watermarks(reader *kafka.Consumer, partitions []kafka.Partition, deadline time.Time) (lows, highs map[kafka.Partition]int64, err error) {
	if lows, err = reader.OffsetsAt(partitions, kafka.Low, deadline); err == nil {
		highs, err = reader.OffsetsAt(partitions, kafka.High, deadline)
	}
	return lows, highs, err
}

// Metadata describes every partition of every topic. One with no leader has
// null watermarks.
func Metadata(reader *kafka.Consumer, deadline time.Time) (*table.Table, error) {
	layouts, err := reader.Layouts("", deadline)
	for err == nil {
		led := partitionsIn(slices.DeleteFunc(slices.Clone(layouts), func(l kafka.Layout) bool { return l.Leader < 0 }))
		lows, highs, failure := watermarks(reader, led, deadline)
		if failure == nil {
			return metadataTable(layouts, lows, highs), nil
		}
		// A topic may have been deleted since it was listed.
		before := partitionsIn(layouts)
		if layouts, err = reader.Layouts("", deadline); err != nil || slices.Equal(before, partitionsIn(layouts)) {
			err = failure
		}
	}
	return nil, err
}

func metadataTable(layouts []kafka.Layout, lows, highs map[kafka.Partition]int64) *table.Table {
	rows := table.New("siiIjj", "topic", "partition", "leader", "replicas", "low", "high")
	for _, layout := range layouts {
		replicas := table.NewVector(table.Int)
		for _, id := range layout.Replicas {
			replicas.AppendInt(int64(id))
		}
		if layout.Leader < 0 {
			rows.AppendRow(layout.Topic, layout.ID, table.Int.Null(), replicas, table.Long.Null(), table.Long.Null())
		} else {
			rows.AppendRow(layout.Topic, layout.ID, layout.Leader, replicas, lows[layout.Partition], highs[layout.Partition])
		}
	}
	return rows
}
