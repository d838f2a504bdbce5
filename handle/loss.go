package handle

import (
	"context"
	"slices"
	"time"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/sub"
	"github.com/qkafka/qkafka/table"
)

// Forget drops the alias's positions in a topic that it does not subscribe to.
func (a *Alias) Forget(ctx context.Context, topic string) error {
	return a.withSubscriber(ctx, func(s *sub.Subscriber) error { return s.Forget(topic) })
}

// LostToGaps returns the q timestamp up to which the gaps met in a topic since the last
// call may have held messages. It is null if there were none.
func (a *Alias) LostToGaps(ctx context.Context, topic string) int64 {
	var partitions []kafka.Partition
	if _, subscriber := a.clients(); subscriber != nil {
		partitions = subscriber.Gaps(topic)
	}
	return a.lostUntil(ctx, partitions)
}

// LostToRetention returns the q timestamp up to which a topic may have lost messages
// from the start of its partitions, other than the first known of them. It is null if they all begin at offset 0.
func (a *Alias) LostToRetention(ctx context.Context, topic string, known int) (int64, error) {
	cluster, err := a.ensureCluster()
	if err != nil {
		return 0, err
	}
	names, err := cluster.TopicNames(a.deadline())
	if err != nil || !slices.Contains(names, topic) {
		return table.Timestamp.Null(), err
	}
	described, err := kafka.DescribeTopic(cluster, topic, a.deadline())
	if err != nil {
		return 0, err
	}
	lows, err := cluster.OffsetsAt(described.Partitions(), kafka.Low, a.deadline())
	if err != nil {
		return 0, err
	}
	cut := slices.DeleteFunc(described.Partitions(), func(p kafka.Partition) bool { return int(p.ID) < known || lows[p] <= 0 })
	return a.lostUntil(ctx, cut), nil
}

// lostUntil returns the latest time of the partitions' first messages. Where a partition
// has none that can be read, what it lost may be as recent as now.
func (a *Alias) lostUntil(ctx context.Context, partitions []kafka.Partition) int64 {
	latest, now := table.Timestamp.Null(), time.Now().UnixNano()-table.EpochNanos
	for _, p := range partitions {
		first := now
		rows, err := a.ReadTable(ctx, p.Topic, option.Partition.Is([]int32{p.ID}), option.Limit.Is(1),
			option.Decode.Is("bytes"), option.Tombstones.Is("row"), option.Meta.Is([]string{"msgtime"}))
		if err == nil && rows.Len() > 0 && rows.Column("msgtime").Int(0) != table.Timestamp.Null() {
			first = min(now, rows.Column("msgtime").Int(0))
		}
		latest = max(latest, first)
	}
	return latest
}
