package handle

import (
	"context"
	"errors"

	"github.com/qkafka/qkafka/read"
	"github.com/qkafka/qkafka/sub"
	"github.com/qkafka/qkafka/table"
)

// querySubscriber is withSubscriber for a call that returns a table.
func (a *Alias) querySubscriber(ctx context.Context, query func(*sub.Subscriber) (*table.Table, error)) (*table.Table, error) {
	subscriber, err := a.ensureSubscriber()
	if err != nil {
		return nil, err
	}
	return cancellable(ctx, func() (*table.Table, error) { return query(subscriber) })
}

// Commit commits what a target has processed: rows with topic, partition and
// offset, or the misc dictionary that q got with a batch from one partition.
func (a *Alias) Commit(ctx context.Context, processed table.Value) error {
	positions, err := sub.ParseProcessed(processed)
	if err != nil {
		return err
	}
	return a.withSubscriber(ctx, func(s *sub.Subscriber) error { return s.Commit(positions) })
}

// Seek moves the assigned partitions of a subscribed topic, and resumes it.
// to is beginning, end, a timestamp or a checkpoint.
func (a *Alias) Seek(ctx context.Context, topic string, to table.Value) error {
	return a.withSubscriber(ctx, func(s *sub.Subscriber) error { return s.Seek(topic, to) })
}

// SeekGroup moves the committed offsets of cfg's group, which must have no members.
// It returns the columns topic, partition, from and to.
func (a *Alias) SeekGroup(ctx context.Context, topic string, to table.Value, dryRun bool) (*table.Table, error) {
	return a.querySubscriber(ctx, func(s *sub.Subscriber) (*table.Table, error) { return s.SeekGroup(topic, to, dryRun) })
}

// Offsets returns the position, committed offset and lag of each assigned partition.
func (a *Alias) Offsets(ctx context.Context) (*table.Table, error) {
	return a.querySubscriber(ctx, func(s *sub.Subscriber) (*table.Table, error) {
		deadline := a.deadline()
		positions, committed, err := s.Positions(deadline)
		if err != nil {
			return nil, err
		}
		return read.Offsets(a.currentCluster(), positions, committed, deadline)
	})
}

// Checkpoint returns each partition's next offset, for the rows accepted so far.
func (a *Alias) Checkpoint(ctx context.Context) (*table.Table, error) {
	return a.querySubscriber(ctx, (*sub.Subscriber).Checkpoint)
}

// Lag returns how far cfg's group is behind. It never joins the group.
func (a *Alias) Lag(ctx context.Context, topics []string) (*table.Table, error) {
	if !a.HasGroup() {
		return nil, errors.New("no group is named: give --group, or group.id")
	}
	return a.querySubscriber(ctx, func(s *sub.Subscriber) (*table.Table, error) {
		return read.Lag(a.currentCluster(), s, topics, a.deadline())
	})
}
