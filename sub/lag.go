package sub

import (
	"errors"
	"slices"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// Lag returns topic, partition, committed, low, high and lag for the reader's
// group, without joining it. Given no topics, it takes those with a commit.
func Lag(reader *kafka.Consumer, topics []string, deadline time.Time) (*table.Table, error) {
	partitions, err := partitionsOfAll(reader, topics, deadline)
	if err != nil {
		return nil, err
	}
	committed, err := reader.Committed(partitions, deadline)
	if err != nil {
		return nil, err
	}
	if len(topics) == 0 {
		used := map[string]bool{}
		for p, offset := range committed {
			used[p.Topic] = used[p.Topic] || offset != kafka.NoOffset
		}
		// No rows would pass for no lag, when the group's name may be mistyped.
		if partitions = slices.DeleteFunc(partitions, func(p kafka.Partition) bool { return !used[p.Topic] }); len(partitions) == 0 {
			return nil, errNoCommits
		}
	}
	rows, err := describeOffsets(reader, kafka.At(partitions, kafka.NoOffset), committed, deadline)
	if err != nil {
		return nil, err
	}
	// Only a member has a position.
	at := slices.Index(rows.Names, "position")
	return &table.Table{Names: slices.Delete(rows.Names, at, at+1), Columns: slices.Delete(rows.Columns, at, at+1)}, nil
}

var errNoCommits = errors.New("the group has committed nothing: check its name, or name a topic")

func partitionsOfAll(reader *kafka.Consumer, topics []string, deadline time.Time) (all []kafka.Partition, err error) {
	if len(topics) == 0 {
		layouts, err := reader.Layouts("", deadline)
		return partitionsIn(layouts), err
	}
	for _, topic := range slices.Compact(slices.Sorted(slices.Values(topics))) {
		partitions, err := partitionsOf(reader, topic, deadline)
		if err != nil {
			return nil, err
		}
		all = append(all, partitions...)
	}
	return all, nil
}

// Topics sums the table of Metadata by topic, as topic, partitions and offsets:
// those retained, which is at least the messages, or null if a leader is missing.
func Topics(metadata *table.Table) *table.Table {
	rows := table.New("sij", "topic", "partitions", "offsets")
	topics, lows, highs := metadata.Column("topic"), metadata.Column("low"), metadata.Column("high")
	for from, to := 0, 0; from < metadata.Len(); from = to {
		offsets, null := int64(0), table.Long.Null()
		for ; to < metadata.Len() && topics.At(to) == topics.At(from); to++ {
			if offsets == null || highs.Int(to) == null {
				offsets = null
			} else {
				offsets += highs.Int(to) - lows.Int(to)
			}
		}
		rows.AppendRow(topics.At(from), to-from, offsets)
	}
	return rows
}
