package pub

import (
	"cmp"
	"errors"
	"time"

	"github.com/qkafka/qkafka/kafka"
)

// NewProducer makes a producer that reports to the publisher, for Replace.
func (p *Publisher) NewProducer(config *kafka.Config) (*kafka.Producer, error) {
	return kafka.NewProducer(config, p.listener, func(report *kafka.Report) {
		// librdkafka also recalls messages by itself, when a transaction fails. Those have failed.
		if report.Err == nil || !p.replacing.Load() || !kafka.IsRecalled(report.Err) {
			p.onReport(report)
			return
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.recalled = append(p.recalled, report)
	})
}

// ClusterID returns the cluster's id, or "" if the producer has never reached it.
func (p *Publisher) ClusterID() string { return p.producer.ClusterID() }

// Replace moves to another producer what the old one cannot deliver, in order and under
// the same tickets. It must not run beside Close.
func (p *Publisher) Replace(next *kafka.Producer) {
	const patience = 500 * time.Millisecond
	p.producerMu.Lock()
	defer p.producerMu.Unlock()
	start := time.Now()
	p.await(p.isEmpty, func() bool { return min(time.Since(start), time.Since(p.lastProgress)) >= patience })
	p.replacing.Store(true)
	for unanswered := p.stalledSince(time.Now()); !p.check(p.isAllRecalled); {
		p.producer.Recall(p.check(unanswered))
		p.producer.Flush(pollInterval(start))
	}
	kafka.Within(200*time.Millisecond, p.listener, p.producer.Close)
	p.replacing.Store(false)

	p.mu.Lock()
	recalled := p.recalled
	p.producer, p.recalled, p.lastProgress = next, nil, time.Now()
	p.mu.Unlock()
	for _, report := range recalled {
		run := &report.Failed
		run.Topic = report.Topic
		taken, err := next.Produce(run, report.Ticket)
		if taken == run.Len() {
			continue
		}
		for i := range taken {
			report.ValueBytes -= len(run.Value(i))
		}
		report.Count, report.Err, report.Failed = run.Len()-taken, cmp.Or(err, kafka.ErrQueueFull), *run.Slice(taken, run.Len())
		p.onReport(report)
	}
}

func (p *Publisher) isAllRecalled() bool {
	left := p.queued.messages
	for _, report := range p.recalled {
		left -= int64(report.Count)
	}
	return left <= 0
}

var errReplaced = errors.New("the alias has reconnected")

// Reconnect has later transactions made with another cfg. One that is in progress
// has until the deadline to end.
func (t *Transactor) Reconnect(config *kafka.Config, deadline time.Time) {
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
		t.next.Store(config.ForTransactions())
		t.dropReplaced()
	case <-time.After(time.Until(deadline)):
		t.next.Store(config.ForTransactions())
	}
}

// dropReplaced closes a producer whose cfg is out of date. The next one's
// initialization aborts whatever it left open. The caller has the turn.
func (t *Transactor) dropReplaced() {
	if t.next.Load() == nil {
		return
	}
	t.initialized.Store(false)
	if t.publisher != nil {
		_ = t.publisher.Close() // each transaction has had its own error
	}
	t.publisher, t.config = nil, t.next.Swap(nil)
}
