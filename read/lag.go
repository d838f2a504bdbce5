package read

import (
	"errors"
	"slices"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// Group knows a group's offsets.
type Group interface {
	Committed(partitions []kafka.Partition, deadline time.Time) (kafka.Cursors, error)
}

// Lag returns topic, partition, committed, low, high and lag for a group,
// without joining it. Given no topics, it takes those with a commit.
func Lag(cluster kafka.Cluster, group Group, topics []string, deadline time.Time) (*table.Table, error) {
	partitions, err := partitionsOfAll(cluster, topics, deadline)
	if err != nil {
		return nil, err
	}
	committed, err := group.Committed(partitions, deadline)
	if err != nil {
		return nil, err
	}
	used := map[string]bool{}
	for p := range committed {
		used[p.Topic] = true
	}
	positions := kafka.Cursors{}
	for _, p := range partitions {
		if len(topics) > 0 || used[p.Topic] {
			positions[p] = kafka.NoCursor
		}
	}
	// No rows would pass for no lag, when the group's name may be mistyped.
	if len(positions) == 0 {
		return nil, errNoCommits
	}
	rows, err := Offsets(cluster, positions, committed, deadline)
	if err != nil {
		return nil, err
	}
	// Only a member has a position.
	at := slices.Index(rows.Names, "position")
	return &table.Table{Names: slices.Delete(rows.Names, at, at+1), Columns: slices.Delete(rows.Columns, at, at+1)}, nil
}

// Offsets returns topic, partition, committed, position, low, high and lag.
func Offsets(cluster kafka.Cluster, positions, committed kafka.Cursors, deadline time.Time) (*table.Table, error) {
	partitions := positions.Partitions()
	lows, highs, err := kafka.Watermarks(cluster, partitions, deadline)
	if err != nil {
		return nil, err
	}
	rows := table.New("sijjjjj", "topic", "partition", "committed", "position", "low", "high", "lag")
	for _, p := range partitions {
		position := positions[p].Offset
		if position == kafka.NoOffset {
			position = committed.Of(p).Offset
		}
		if position == kafka.NoOffset {
			position = lows[p]
		}
		rows.AppendRow(p.Topic, p.ID, committed.Of(p).OffsetOrNull(), position, lows[p], highs[p], highs[p]-position)
	}
	return rows, nil
}

var errNoCommits = errors.New("the group has committed nothing: check its name, or name a topic")

func partitionsOfAll(cluster kafka.Cluster, names []string, deadline time.Time) (all []kafka.Partition, err error) {
	if len(names) == 0 {
		topics, err := describeAll(cluster, deadline)
		return partitionsIn(topics), err
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		topic, err := kafka.DescribeTopic(cluster, name, deadline)
		if err != nil {
			return nil, err
		}
		all = append(all, topic.Partitions()...)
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
