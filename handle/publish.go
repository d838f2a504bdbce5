package handle

import (
	"context"
	"time"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/pub"
	"github.com/qkafka/qkafka/table"
)

// EncodeRows makes a message of each row.
func (a *Alias) EncodeRows(topic string, rows *table.Table, options *option.Set) (*Outgoing, error) {
	return pub.Rows(topic, rows, options, a.Registry)
}

// EncodeBytes makes messages of one payload or a list of them, with a key for all or for each.
func EncodeBytes(topic string, key, data table.Value, options *option.Set) (*Outgoing, error) {
	return pub.Bytes(topic, key, data, options)
}

// EncodeMessages makes count messages, of the keys and values that at returns.
func EncodeMessages(topic string, count int, at func(i int) (key, value []byte), options *option.Set) (*Outgoing, error) {
	return pub.Messages(topic, count, at, options)
}

// Publish sends messages. If ctx ends first they may still be sent, so the
// caller must not reuse their memory. Messages whose Outputs has an open transaction
// join it, and are sent when it commits, whatever the mode.
func (a *Alias) Publish(ctx context.Context, messages *Outgoing, mode PublishMode) error {
	if joined, err := a.join(messages.Outputs, func(txn *kafka.Transaction) error { return pub.Stage(a.config, txn, messages) }); joined {
		return err
	}
	publisher, err := a.ensurePublisher()
	if err != nil {
		return err
	}
	if ctx.Done() == nil {
		return publisher.Publish(messages, mode) // saves allocating a closure for each message
	}
	return cancellableErr(ctx, func() error { return publisher.Publish(messages, mode) })
}

// Check returns the error with which Publish would refuse messages, and sends nothing.
func (a *Alias) Check(messages *Outgoing) error { return pub.Check(a.config, messages) }

// Append publishes each row of a table as a message, and returns once they are queued.
// A target that publishes passes its batch's Outputs, and any other caller nil.
func (a *Alias) Append(ctx context.Context, topic string, rows *table.Table, options table.Value, outputs *Outputs) error {
	messages, err := a.EncodeRows(topic, rows, option.From(options))
	if err != nil {
		return err
	}
	messages.Outputs = outputs
	return a.Publish(ctx, messages, Queued)
}

// Flush waits up to limit for every queued message to be delivered, and reports
// those that have failed since the last Flush. If ctx ends first, the next Flush reports them.
func (a *Alias) Flush(ctx context.Context, limit time.Duration) error {
	a.mu.Lock()
	publisher, closed := a.publisher, a.closed
	a.mu.Unlock()
	switch {
	case closed:
		return ErrClosed
	case publisher == nil:
		return nil
	}
	if ctx.Done() == nil {
		return publisher.Flush(limit)
	}
	publisher.Drain(ctx, limit)
	if err := ctx.Err(); err != nil {
		return err
	}
	return publisher.Flush(0)
}

// Undelivered returns the messages that have failed, for resending, and forgets them.
func (a *Alias) Undelivered() *table.Table {
	if publisher, _ := a.clients(); publisher != nil {
		return publisher.Undelivered()
	}
	return pub.NoneUndelivered()
}

// HasUndelivered reports whether any message has failed since the last call of Undelivered.
func (a *Alias) HasUndelivered() bool {
	publisher, _ := a.clients()
	if publisher == nil {
		return false
	}
	_, kept, dropped := publisher.Counts()
	return kept+dropped > 0
}
