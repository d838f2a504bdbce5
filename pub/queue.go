package pub

import (
	"fmt"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// queueWithOutputs queues a batch that no call will wait for, and counts it in its Outputs.
func (p *Publisher) queueWithOutputs(batch *Batch, total queueSize, mode Mode) error {
	c := call{batch: batch, total: total, mode: mode}
	if batch.Outputs == nil {
		return p.queue(&c)
	}
	c.ticket = p.addOutputs(batch.Outputs, int(total.messages))
	err := p.queue(&c)
	var failure error
	if mode == Detached && c.err != nil {
		failure = fmt.Errorf("%s: %w", batch.topic(), c.err)
	}
	p.finishOutputs(c.ticket, int(total.messages-c.sent), failure)
	return err
}

// queue puts a batch in the producer's queue, waiting for room as its mode allows.
func (p *Publisher) queue(c *call) error {
	p.queueMu.Lock()
	defer p.queueMu.Unlock()
	batch := c.batch
	// With the option wait, the batch is queued whole or not at all. The exception is
	// one that is larger than the queue, which goes in parts if wait is above 0.
	if batch.Wait == 0 || batch.Wait > 0 && p.fits(c.total, queueSize{}) {
		if !p.await(func() bool { return p.fits(c.total, p.queued) }, p.expiry(c)) {
			c.err = p.queueFullError(0, c.total)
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
	total  queueSize
	ticket uint64
	mode   Mode

	sent    int64
	err     error
	expired func() bool // set by expiry; most calls never wait, and so never allocate it
}

// expiry returns the condition on which the call stops waiting for room.
func (p *Publisher) expiry(c *call) func() bool {
	switch start, wait := time.Now(), c.batch.Wait; {
	case c.expired != nil:
	case wait >= 0:
		c.expired = func() bool { return time.Since(start) >= wait }
	case c.mode == Detached:
		// Count from the last delivery, or each such call would wait a full timeout in one outage.
		c.expired = p.stalledSince(time.Time{})
	default:
		c.expired = p.stalledSince(start)
	}
	return c.expired
}

// queueRun queues one run, and reports whether to go on to the next.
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
			c.err = p.queueFullError(c.sent, c.total)
		}
	}
	if c.mode == Detached {
		p.failUnqueued(run, c.err)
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
	// A delivery report can arrive before this line, and briefly make the count negative.
	if n > 0 && p.queued.messages <= 0 {
		p.lastProgress = time.Now()
	}
	p.queued.messages += int64(n)
	p.queued.bytes += bytes
	p.queuedFor[run.Topic] += n
	return n, err
}

func (p *Publisher) fits(more, queued queueSize) bool {
	return queued.messages+more.messages <= p.config.QueueMessages && queued.bytes+more.bytes <= p.config.QueueBytes
}

func (p *Publisher) queueFullError(sent int64, total queueSize) error {
	if sent == 0 {
		return p.producer.Explain(fmt.Errorf("%w: no room for %s; nothing was queued", kafka.ErrQueueFull, messages(total.messages)))
	}
	return p.producer.Explain(fmt.Errorf("%w: only the first %d of %s were queued", kafka.ErrQueueFull, sent, messages(total.messages)))
}
