package handle

import (
	"context"
	"fmt"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/read"
	"github.com/qkafka/qkafka/table"
)

// NewTopic is a topic to create.
type NewTopic = kafka.NewTopic

// Groups returns the state, members and partitions of every consumer group.
func (a *Alias) Groups(ctx context.Context) (*table.Table, error) { return a.Group(ctx, "") }

// Group is Groups for one group, which must exist.
func (a *Alias) Group(ctx context.Context, name string) (*table.Table, error) {
	cluster, err := a.ensureCluster()
	if err != nil {
		return nil, err
	}
	return cancellable(ctx, func() (*table.Table, error) { return read.Groups(cluster, name, a.Timeout()) })
}

// LagReport is Lag with the column seconds. If cfg names no group it has them all, with the column group first.
func (a *Alias) LagReport(ctx context.Context, topics []string) (*table.Table, error) {
	cluster, err := a.ensureCluster()
	if err != nil {
		return nil, err
	}
	var lags *table.Table
	if a.HasGroup() {
		lags, err = a.Lag(ctx, topics)
	} else {
		lags, err = cancellable(ctx, func() (*table.Table, error) { return read.LagOfAll(cluster, topics, a.Timeout()) })
	}
	if err != nil {
		return nil, err
	}
	fetcher, err := a.borrowFetcher(cluster, false)
	if err != nil {
		return nil, err
	}
	defer a.returnFetcher(fetcher, false)
	read.AddSeconds(ctx, lags, fetcher, a.Timeout())
	return lags, ctx.Err()
}

// CreateTopic creates a topic, and waits until it can be used.
func (a *Alias) CreateTopic(topic NewTopic) error {
	cluster, err := a.clusterFor(topic.Name)
	if err != nil {
		return err
	}
	if err := cluster.CreateTopic(topic, a.deadline()); err != nil {
		return fmt.Errorf("creating %s: %w", topic.Name, err)
	}
	_, err = kafka.AwaitTopic(cluster, topic.Name, a.deadline())
	return err
}

// DeleteTopic deletes a topic and its messages, unless confirm fails. confirm is told how many partitions the topic has.
func (a *Alias) DeleteTopic(name string, confirm func(partitions int) error) error {
	cluster, err := a.clusterFor(name)
	if err != nil {
		return err
	}
	topic, err := kafka.DescribeTopic(cluster, name, a.deadline())
	if err != nil {
		return err
	}
	if err := confirm(len(topic.Replicas)); err != nil {
		return err
	}
	if err := cluster.DeleteTopic(name, a.deadline()); err != nil {
		return fmt.Errorf("deleting %s: %w", name, err)
	}
	return nil
}

// clusterFor checks a topic's name, and returns the cluster.
func (a *Alias) clusterFor(topic string) (kafka.Cluster, error) {
	if err := kafka.CheckTopic(topic); err != nil {
		return nil, err
	}
	return a.ensureCluster()
}

// IsUnknownTopic reports whether a publish failed because its topic or partition does not exist.
func IsUnknownTopic(err error) bool { return kafka.IsUnknownTopic(err) }
