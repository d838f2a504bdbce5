package handle

import (
	"time"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/pub"
	"github.com/qkafka/qkafka/read"
	"github.com/qkafka/qkafka/sub"
	"github.com/qkafka/qkafka/table"
)

// Publish sends a batch made by package pub.
func (a *Alias) Publish(batch *pub.Batch, mode pub.Mode) error {
	publisher, err := a.producing()
	if err != nil {
		return err
	}
	return publisher.Publish(batch, mode)
}

// Check says why Publish would refuse a batch, and sends nothing.
func (a *Alias) Check(batch *pub.Batch) error { return pub.Check(a.config, batch) }

// Append publishes each row of a table as a message, and returns once they are queued.
// outputs is that of the batch whose target is calling, or nil.
func (a *Alias) Append(topic string, rows *table.Table, options table.Value, outputs *kafka.Outputs) error {
	batch, err := pub.Rows(topic, rows, option.From(options), a.Registry)
	if err != nil {
		return err
	}
	batch.Outputs = outputs
	return a.Publish(batch, pub.Queued)
}

// Flush waits up to limit for every queued message to be delivered.
func (a *Alias) Flush(limit time.Duration) error {
	a.mu.Lock()
	publisher, closed := a.publisher, a.closed
	a.mu.Unlock()
	switch {
	case closed:
		return ErrClosed
	case publisher == nil:
		return nil
	default:
		return publisher.Flush(limit)
	}
}

// Undelivered hands over the messages that have failed, for resending.
func (a *Alias) Undelivered() *table.Table {
	if publisher, _ := a.clients(); publisher != nil {
		return publisher.Undelivered()
	}
	return pub.NoneUndelivered()
}

// HasUndelivered reports whether any message has failed and not been handed over.
func (a *Alias) HasUndelivered() bool {
	publisher, _ := a.clients()
	if publisher == nil {
		return false
	}
	_, kept, dropped := publisher.Counts()
	return kept+dropped > 0
}

// consume runs a call on the subscriber, making it if need be.
func (a *Alias) consume(call func(*sub.Subscriber) error) error {
	subscriber, err := a.consuming()
	if err != nil {
		return err
	}
	return call(subscriber)
}

// Subscribe starts or replaces a subscription, and resumes it if it is held.
func (a *Alias) Subscribe(request sub.Request) error {
	request.Registry = a.Registry
	return a.consume(func(s *sub.Subscriber) error { return s.Subscribe(request) })
}

// Unsubscribe ends a subscription, if there is one.
func (a *Alias) Unsubscribe(topic string) {
	if _, subscriber := a.clients(); subscriber != nil {
		subscriber.Unsubscribe(topic)
	}
}

// Resume retries a topic's held batch.
func (a *Alias) Resume(topic string) error {
	return a.consume(func(s *sub.Subscriber) error { return s.Resume(topic) })
}

// Skip sends the message that holds a topic to the rejects table, and resumes.
func (a *Alias) Skip(topic string) error {
	return a.consume(func(s *sub.Subscriber) error { return s.Skip(topic) })
}

// Subscriptions lists the subscriptions.
func (a *Alias) Subscriptions() *table.Table {
	if _, subscriber := a.clients(); subscriber != nil {
		return subscriber.List()
	}
	return sub.NoSubscriptions()
}

// Assignment returns the partitions that are being followed, and the number of
// rebalances so far.
func (a *Alias) Assignment() (partitions []kafka.Partition, rebalances int) {
	if _, subscriber := a.clients(); subscriber != nil {
		return subscriber.Assignment()
	}
	return nil, 0
}

// Commit commits what a target has processed: rows with topic, partition and
// offset, or the misc of a batch from one partition.
func (a *Alias) Commit(processed table.Value) error {
	positions, err := sub.ParseProcessed(processed)
	if err != nil {
		return err
	}
	return a.consume(func(s *sub.Subscriber) error { return s.Commit(positions) })
}

// Assign replaces the partitions assigned by hand: a dictionary of topic to
// partitions, rows of topic, partition and perhaps offset, or nil for none.
func (a *Alias) Assign(parts table.Value) error {
	return a.consume(func(s *sub.Subscriber) error { return s.Assign(parts) })
}

// Seek moves the partitions that the alias has of a subscribed topic, and resumes it.
// to is beginning, end, a timestamp or a checkpoint.
func (a *Alias) Seek(topic string, to table.Value) error {
	return a.consume(func(s *sub.Subscriber) error { return s.Seek(topic, to) })
}

// SeekGroup moves the stored offsets of cfg's group, which must have no members.
// It returns topic, partition, from and to.
func (a *Alias) SeekGroup(topic string, to table.Value, dryRun bool) (rows *table.Table, err error) {
	err = a.consume(func(s *sub.Subscriber) (err error) {
		rows, err = s.SeekGroup(topic, to, dryRun)
		return err
	})
	return rows, err
}

// OwnedUntil returns the time until which no other member can have the running
// batch's partitions. limited is false where no group hands them out.
func (a *Alias) OwnedUntil(b *sub.Batch) (until time.Time, limited bool) {
	_, subscriber := a.clients()
	return subscriber.OwnedUntil(b)
}

// Offsets describes the assigned partitions.
func (a *Alias) Offsets() (rows *table.Table, err error) {
	err = a.consume(func(s *sub.Subscriber) (err error) {
		deadline := time.Now().Add(a.Timeout())
		positions, committed, err := s.Positions(deadline)
		if err == nil {
			rows, err = read.Offsets(a.cluster, positions, committed, deadline)
		}
		return err
	})
	return rows, err
}

// Checkpoint returns each partition's next offset, for the rows accepted so far.
func (a *Alias) Checkpoint() (rows *table.Table, err error) {
	err = a.consume(func(s *sub.Subscriber) (err error) {
		rows, err = s.Checkpoint()
		return err
	})
	return rows, err
}

// Metadata describes every partition of the broker's topics.
func (a *Alias) Metadata() (*table.Table, error) {
	cluster, err := a.lookingUp()
	if err != nil {
		return nil, err
	}
	return read.Metadata(cluster, time.Now().Add(a.Timeout()))
}
