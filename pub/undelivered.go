package pub

import (
	"fmt"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// The most failed messages that are kept for resending.
const (
	keptMessages = 100_000
	keptBytes    = 64 << 20
)

// undelivered is the failed messages that nobody has collected yet.
type undelivered struct {
	rows    *table.Table
	bytes   int
	dropped int64
}

// NoneUndelivered returns the table that Undelivered gives, with no rows.
func NoneUndelivered() *table.Table {
	return table.New("sipX XC", "topic", "partition", "msgtime", "msgkey", "headers", "data", "error")
}

func (u *undelivered) keep(failed *table.Messages, cause error) {
	if u.rows == nil {
		u.rows = NoneUndelivered()
	}
	why := cause.Error()
	for i := range failed.List {
		m := &failed.List[i]
		if u.rows.Len() == keptMessages || u.bytes+m.Size() > keptBytes {
			u.dropped++
			continue
		}
		u.bytes += m.Size()
		partition := int64(m.Partition)
		if partition < 0 {
			partition = table.Int.Null()
		}
		u.rows.AppendRow(failed.Topic, partition, m.Timestamp(), failed.Key(i), failed.Headers(i).Dict(), failed.Value(i), why)
	}
}

// Undelivered hands over the messages that have failed since it was last called.
func (p *Publisher) Undelivered() *table.Table {
	p.mu.Lock()
	defer p.mu.Unlock()
	rows := p.undelivered.rows
	if rows == nil {
		return NoneUndelivered()
	}
	// The user now has them, so neither flush nor close need tell of them.
	p.unflushed.failed = max(p.unflushed.failed-rows.Len(), 0)
	p.undelivered.rows, p.undelivered.bytes = nil, 0
	return rows
}

// Counts returns how many messages are queued, how many failed ones are kept,
// and how many there was ever no room to keep.
func (p *Publisher) Counts() (queued, kept, dropped int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.undelivered.rows != nil {
		kept = int64(p.undelivered.rows.Len())
	}
	return max(p.queued.messages, 0), kept, p.undelivered.dropped
}

// account takes in a delivery report.
func (p *Publisher) account(r *kafka.Report) {
	// Outputs hear first, so that they are settled by the time that a flush returns.
	var failure error
	if r.Err != nil {
		failure = fmt.Errorf("%s: %w", r.Topic, r.Err)
	}
	p.uncount(r.Ticket, r.Count, failure)

	p.mu.Lock()
	defer p.mu.Unlock()
	p.queued.messages -= int64(r.Count)
	p.queued.bytes -= int64(r.ValueBytes)
	p.queuedFor[r.Topic] -= r.Count
	waiter := p.tickets[r.Ticket]
	if waiter != nil {
		waiter.waiting -= r.Count
	}
	switch {
	case r.Err == nil:
		p.progress = time.Now()
	case waiter != nil && waiter.tooLarge != nil && kafka.IsTooLarge(r.Err):
		p.progress = time.Now()
		for i := range r.Failed.List {
			waiter.tooLarge.AppendFrom(&r.Failed, i)
		}
	default:
		p.recordFailure(&r.Failed, r.Err, waiter)
	}
	select {
	case p.reported <- struct{}{}:
	default:
	}
}

// abandon records as failed some messages that were never queued.
func (p *Publisher) abandon(run *table.Messages, cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.recordFailure(run, cause, nil)
}

func (p *Publisher) recordFailure(failed *table.Messages, cause error, waiter *outcome) {
	p.undelivered.keep(failed, cause)
	cause = fmt.Errorf("%s: %w", failed.Topic, cause)
	if waiter != nil {
		waiter.fail(failed.Len(), cause)
		return
	}
	// The first failure since a flush is always told; an outage's rest, now and then.
	first := p.unflushed.failed == 0
	p.unflushed.fail(failed.Len(), cause)
	if p.repeats.Due(failed.Topic) || first {
		at := kafka.Position{Partition: kafka.Partition{Topic: failed.Topic, ID: failed.List[0].Partition}, Offset: kafka.NoOffset}
		text := fmt.Sprintf("%s not delivered so far: %v", messages(p.unflushed.failed), cause)
		p.listener.Notify(kafka.Notice{Code: kafka.CodeDelivery, Position: at, Text: text})
	}
}
