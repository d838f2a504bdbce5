package handle

import (
	"context"

	"github.com/qkafka/qkafka/read"
	"github.com/qkafka/qkafka/table"
)

// Metadata returns a row for each partition of the broker's topics.
func (a *Alias) Metadata(ctx context.Context) (*table.Table, error) {
	cluster, err := a.ensureCluster()
	if err != nil {
		return nil, err
	}
	return cancellable(ctx, func() (*table.Table, error) { return read.Metadata(cluster, a.deadline()) })
}

// ByTopic sums up the result of Metadata in a row for each topic.
func ByTopic(metadata *table.Table) *table.Table { return read.Topics(metadata) }

// Topics returns the names of the broker's topics.
func (a *Alias) Topics(ctx context.Context) ([]string, error) {
	cluster, err := a.ensureCluster()
	if err != nil {
		return nil, err
	}
	return cancellable(ctx, func() ([]string, error) { return cluster.TopicNames(a.deadline()) })
}
