package handle

import (
	"context"
	"time"

	"github.com/qkafka/qkafka/sub"
	"github.com/qkafka/qkafka/table"
)

// withSubscriber runs call on the subscriber, which it creates on first use.
func (a *Alias) withSubscriber(ctx context.Context, call func(*sub.Subscriber) error) error {
	subscriber, err := a.ensureSubscriber()
	if err != nil {
		return err
	}
	return cancellableErr(ctx, func() error { return call(subscriber) })
}

// Subscribe starts or replaces a subscription, and resumes it if it is held.
// Its batches come as events, which the caller must pass to Finish or Retype.
func (a *Alias) Subscribe(request SubscribeRequest) error {
	request.Registry = a.Registry
	return a.withSubscriber(context.Background(), func(s *sub.Subscriber) error { return s.Subscribe(request) })
}

// Unsubscribe ends a subscription, if there is one.
func (a *Alias) Unsubscribe(topic string) {
	if _, subscriber := a.clients(); subscriber != nil {
		subscriber.Unsubscribe(topic)
	}
}

// Resume retries a topic's held batch.
func (a *Alias) Resume(topic string) error {
	return a.withSubscriber(context.Background(), func(s *sub.Subscriber) error { return s.Resume(topic) })
}

// Skip rejects the message at which a topic is held, and resumes the topic.
func (a *Alias) Skip(topic string) error {
	return a.withSubscriber(context.Background(), func(s *sub.Subscriber) error { return s.Skip(topic) })
}

// Finish ends a batch. With a nil failure it is accepted. Otherwise it is held,
// and applied says how many of its parts succeeded before the failure.
func (a *Alias) Finish(b *Batch, applied int, failure error) {
	_, subscriber := a.clients()
	a.open.remove(b.Outputs)
	subscriber.Finish(b, applied, failure)
}

// Retype ends a batch without accepting it. It is decoded for targets, and delivered again.
func (a *Alias) Retype(b *Batch, targets []Target) {
	_, subscriber := a.clients()
	a.open.remove(b.Outputs)
	subscriber.Retype(b, targets)
}

// OwnedUntil returns the time until which no other member of the group can be
// assigned the partitions of b, an unfinished batch. Without a group, limited is false.
func (a *Alias) OwnedUntil(b *Batch) (until time.Time, limited bool) {
	_, subscriber := a.clients()
	return subscriber.OwnedUntil(b)
}

// Subscriptions lists the subscriptions.
func (a *Alias) Subscriptions() *table.Table {
	if _, subscriber := a.clients(); subscriber != nil {
		return subscriber.List()
	}
	return NoSubscriptions()
}

// NoSubscriptions returns the table of Subscriptions, with no rows.
func NoSubscriptions() *table.Table { return sub.NoSubscriptions() }

// Assignment returns the assigned partitions, and the number of rebalances so far.
func (a *Alias) Assignment() (partitions []Partition, rebalances int) {
	if _, subscriber := a.clients(); subscriber != nil {
		return subscriber.Assignment()
	}
	return nil, 0
}

// Assign replaces the partitions assigned by hand: a dictionary of topic to
// partitions, rows of topic, partition and perhaps offset, or nil for none.
func (a *Alias) Assign(ctx context.Context, partitions table.Value) error {
	return a.withSubscriber(ctx, func(s *sub.Subscriber) error { return s.Assign(partitions) })
}
