package pub

import (
	"fmt"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// queueCounted queues a batch that no call will wait for, and counts it in its Outputs.
func (p *Publisher) queueCounted(batch *Batch, total load, mode Mode) error {
	c := call{batch: batch, total: total, mode: mode}
	if batch.Outputs == nil {
		return p.queue(&c)
	}
	c.ticket = p.count(batch.Outputs, int(total.messages))
	err := p.queue(&c)
	var failure error
	if mode == Detached && c.err != nil {
		failure = fmt.Errorf("%s: %w", batch.topic(), c.err)
	}
	p.uncount(c.ticket, int(total.messages-c.sent), failure)
	return err
}

// queue puts a batch in the producer's queue, waiting for room as its mode allows.
func (p *Publisher) queue(c *call) error {
	p.sending.Lock()
	defer p.sending.Unlock()
	batch := c.batch
	// A bounded call is all or nothing, unless it can wait and never fits whole.
	if batch.Wait == 0 || batch.Wait > 0 && p.fits(c.total, load{}) {
		if !p.await(func() bool { return p.fits(c.total, p.queued) }, p.expiry(c)) {
			c.err = p.full(0, c.total)
			return c.err
		}
	}
	if batch.unencoded != nil {
		batch.unencoded.stream(func(run *table.Messages) bool { return p.queueRun(c, run) })
	}
	for _, run := range batch.Runs {
		if !p.queueRun(c, run) {
			break
		}
	}
	if c.mode == Detached {
		return nil
	}
	return c.err
}

// call is how far one batch has got in being queued.
type call struct {
	batch  *Batch
	total  load
	ticket uint64
	mode   Mode

	sent    int64
	err     error
	expired func() bool // made at the first wait, which most calls never come to
}

// expiry returns the condition on which the call stops waiting for room.
func (p *Publisher) expiry(c *call) func() bool {
	switch start, wait := time.Now(), c.batch.Wait; {
	case c.expired != nil:
	case wait >= 0:
		c.expired = func() bool { return time.Since(start) >= wait }
	case c.mode == Detached:
		// Each of a long line of such messages must not wait out the same outage.
		c.expired = p.stalledSince(time.Time{})
	default:
		c.expired = p.stalledSince(start)
	}
	return c.expired
}

// queueRun reports whether the call is to go on.
func (p *Publisher) queueRun(c *call, run *table.Messages) bool {
	for c.err == nil {
		var n int
		n, c.err = p.produce(run, c.ticket)
		c.sent += int64(n)
		if n == run.Len() {
			return true
		}
		run = run.Slice(n, run.Len())
		if c.err == nil && !p.awaitReport(p.expiry(c)) {
			c.err = p.full(c.sent, c.total)
		}
	}
	if c.mode == Detached {
		p.abandon(run, c.err)
	}
	return c.mode == Detached
}

func (p *Publisher) produce(run *table.Messages, ticket uint64) (int, error) {
	n, err := p.producer.Produce(run, ticket)
	bytes := int64(0)
	for i := range run.List[:n] {
		bytes += int64(max(run.List[i].ValueLen, 0))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	// Reports can come first and take the count below zero for a moment.
	if n > 0 && p.queued.messages <= 0 {
		p.progress = time.Now()
	}
	p.queued.messages += int64(n)
	p.queued.bytes += bytes
	p.queuedFor[run.Topic] += n
	return n, err
}

func (p *Publisher) fits(more, queued load) bool {
	return queued.messages+more.messages <= p.config.QueueMessages && queued.bytes+more.bytes <= p.config.QueueBytes
}

func (p *Publisher) full(sent int64, total load) error {
	if sent == 0 {
		return p.producer.Explain(fmt.Errorf("%w: no room for %s; nothing was queued", kafka.ErrQueueFull, messages(total.messages)))
	}
	return p.producer.Explain(fmt.Errorf("%w: only the first %d of %s were queued", kafka.ErrQueueFull, sent, messages(total.messages)))
}
