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

// Undelivered returns and forgets the messages that have failed since it was last called.
func (p *Publisher) Undelivered() *table.Table {
	p.mu.Lock()
	defer p.mu.Unlock()
	rows := p.undelivered.rows
	if rows == nil {
		return NoneUndelivered()
	}
	// The user now has them, so Flush and Close need not report them.
	p.unflushed.failed = max(p.unflushed.failed-rows.Len(), 0)
	p.undelivered.rows, p.undelivered.bytes = nil, 0
	return rows
}

// dropFailures forgets the failed messages, and returns why those failed that no call waited for.
func (p *Publisher) dropFailures() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	cause := p.unflushed.cause
	p.undelivered, p.unflushed = undelivered{}, outcome{}
	return cause
}

// Counts returns how many messages are queued, how many failed ones are kept,
// and how many failed ones have been dropped for lack of room.
func (p *Publisher) Counts() (queued, kept, dropped int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.undelivered.rows != nil {
		kept = int64(p.undelivered.rows.Len())
	}
	return max(p.queued.messages, 0), kept, p.undelivered.dropped
}

// onReport updates the counts from a delivery report, and wakes a call that waits for room.
func (p *Publisher) onReport(r *kafka.Report) {
	// Update Outputs first, so that they are complete by the time Flush returns.
	var failure error
	if r.Err != nil {
		failure = fmt.Errorf("%s: %w", r.Topic, r.Err)
	}
	p.finishOutputs(r.Ticket, r.Count, failure)

	p.mu.Lock()
	defer p.mu.Unlock()
	p.queued.messages -= int64(r.Count)
	p.queued.bytes -= int64(r.ValueBytes)
	p.queuedFor[r.Topic] -= r.Count
	waiter := p.waiters[r.Ticket]
	if waiter != nil {
		waiter.waiting -= r.Count
	}
	switch {
	case r.Err == nil:
		p.lastProgress = time.Now()
	case waiter != nil && waiter.tooLarge != nil && kafka.IsTooLarge(r.Err):
		p.lastProgress = time.Now()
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

// failUnqueued records as failed some messages that were never queued.
func (p *Publisher) failUnqueued(run *table.Messages, cause error) {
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
	// The first failure since a flush always gets a notice. Later ones are rate-limited.
	first := p.unflushed.failed == 0
	p.unflushed.fail(failed.Len(), cause)
	if p.repeats.Due(failed.Topic) || first {
		at := kafka.Position{Partition: kafka.Partition{Topic: failed.Topic, ID: failed.List[0].Partition}, Offset: kafka.NoOffset}
		text := fmt.Sprintf("%s not delivered so far: %v", messages(p.unflushed.failed), cause)
		p.listener.Notify(kafka.Notice{Code: kafka.CodeDelivery, Position: at, Text: text})
	}
}
