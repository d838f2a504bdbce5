// Package pub publishes messages. If a queued message is not delivered, the user is
// told: by the call that waits for it, by Flush, by a notice or by Close.
package pub

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// ErrClosed is the error of a publish after Close.
var ErrClosed = errors.New("the producer is closed")

// recordOverhead is the most that Kafka's framing adds to a message.
const recordOverhead = 36

// Publisher is an alias's producer. It tracks each queued message until its delivery report.
type Publisher struct {
	// replacing is set while Replace recalls messages.
	replacing atomic.Bool

	config   *kafka.Config
	listener kafka.Listener
	timeout  func() time.Duration
	producer *kafka.Producer
	reported chan struct{} // signalled after each delivery report

	// queueMu is held while queueing, which keeps the order of calls.
	queueMu sync.Mutex
	// producerMu is held while the producer is in use, and guards closed.
	producerMu sync.RWMutex
	closed     bool

	// mu guards the fields below. A ticket is a number that messages are queued
	// under, and that comes back in their delivery reports. 0 is no ticket.
	mu             sync.Mutex
	queued         queueSize
	queuedFor      map[string]int // messages, by topic
	lastProgress   time.Time      // the last delivery, or when the queue stopped being empty
	lastTicket     uint64
	waiters        map[uint64]*outcome        // the calls that wait for delivery, by ticket
	pendingOutputs map[uint64]*pendingOutputs // by ticket
	ticketOf       map[*kafka.Outputs]uint64
	unflushed      outcome // failures that no call was waiting for, which the next Flush returns
	undelivered    undelivered
	recalled       []*kafka.Report // what Replace has taken back from the old producer
	repeats        kafka.Repeats
}

// queueSize is an amount of messages, as the queue's limits count them.
type queueSize struct{ messages, bytes int64 }

// outcome counts the messages that await a delivery report, and those that failed.
type outcome struct {
	waiting, failed int
	cause           error
	tooLarge        *table.Messages // see Batch.tooLarge
}

func (o *outcome) fail(count int, cause error) {
	o.failed += count
	if o.cause == nil || kafka.IsRecalled(o.cause) || kafka.IsTooLarge(cause) { // a refusal fails the rest of its transaction, in any order
		o.cause = cause
	}
}

func (o *outcome) err() error {
	if o.failed == 0 {
		return nil
	}
	return fmt.Errorf("%s not delivered: %w", messages(o.failed), o.cause)
}

func messages[N int | int64](n N) string {
	if n == 1 {
		return "1 message"
	}
	return fmt.Sprintf("%d messages", n)
}

// New makes a publisher. Its calls give up once nothing has been delivered for timeout.
func New(config *kafka.Config, listener kafka.Listener, timeout func() time.Duration) (*Publisher, error) {
	p := &Publisher{
		config: config, listener: listener, timeout: timeout,
		reported: make(chan struct{}, 1), waiters: map[uint64]*outcome{}, queuedFor: map[string]int{},
		pendingOutputs: map[uint64]*pendingOutputs{}, ticketOf: map[*kafka.Outputs]uint64{},
	}
	var err error
	p.producer, err = p.NewProducer(config)
	return p, err
}

// Mode says how long Publish waits.
type Mode int

// The modes.
const (
	Queued    Mode = iota // until the messages are queued
	Delivered             // until they are delivered
	Detached              // as Queued, but a failure to queue becomes a notice, not an error
)

// Publish sends a batch. Nothing is queued if any message is too large.
func (p *Publisher) Publish(batch *Batch, mode Mode) error {
	err := p.publish(batch, mode)
	if err != nil && mode == Detached && batch.Outputs != nil {
		// The target that published has already returned, so its Outputs must carry the error.
		batch.Outputs.Done(0, fmt.Errorf("%s: %w", batch.topic(), err))
	}
	return err
}

func (p *Publisher) publish(batch *Batch, mode Mode) error {
	total, err := measure(p.config, batch)
	if err != nil || total.messages == 0 {
		return err
	}
	p.producerMu.RLock()
	defer p.producerMu.RUnlock()
	if p.closed {
		return ErrClosed
	}
	if mode != Delivered {
		return p.queueWithOutputs(batch, total, mode)
	}

	result := &outcome{waiting: int(total.messages), tooLarge: batch.tooLarge}
	p.mu.Lock()
	p.lastTicket++
	ticket := p.lastTicket
	p.waiters[ticket] = result
	p.mu.Unlock()
	err = p.queue(&call{batch: batch, total: total, ticket: ticket, mode: mode})
	// After a failure librdkafka may keep a transaction's other messages until it is aborted.
	isDoomed := func() bool { return batch.allOrNone && result.cause != nil && !kafka.IsRecalled(result.cause) }
	if err == nil {
		p.await(func() bool { return result.waiting == 0 || isDoomed() }, p.stalledSince(time.Now()))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.waiters, ticket)
	if isDoomed() {
		return result.err()
	}
	if err == nil && result.waiting > 0 {
		err = p.stillQueuedError(int64(result.waiting))
	}
	return errors.Join(err, result.err())
}

// Check says why Publish would refuse a batch under config, if it would.
func Check(config *kafka.Config, batch *Batch) error {
	_, err := measure(config, batch)
	return err
}

// measure returns the size of a batch, or an error if one of its messages is too large.
func measure(config *kafka.Config, batch *Batch) (total queueSize, err error) {
	if e := batch.unencoded; e != nil {
		if e.maxMessageBytes+recordOverhead <= min(config.MessageBytes, config.QueueBytes) {
			return queueSize{messages: int64(e.rows.Len())}, nil
		}
		batch.Runs, err = e.encodeAll()
		if err != nil {
			return total, err
		}
		batch.unencoded = nil
	}
	for _, run := range batch.Runs {
		for i := range run.List {
			m := &run.List[i]
			if isTooLarge(config, m) {
				return total, fmt.Errorf("message %d is too large: %d bytes and its framing, where message.max.bytes is %d and the queue holds %d; nothing was queued",
					total.messages, m.Size(), config.MessageBytes, config.QueueBytes)
			}
			total.messages++
			total.bytes += int64(max(m.ValueLen, 0))
		}
	}
	return total, nil
}

func isTooLarge(config *kafka.Config, m *table.Message) bool {
	return int64(m.Size())+recordOverhead > config.MessageBytes || int64(m.ValueLen) > config.QueueBytes
}

func (p *Publisher) stillQueuedError(count int64) error {
	return p.producer.Explain(fmt.Errorf("%w: %s not delivered yet, and still queued", p.timeoutError(), messages(count)))
}

// timeoutError names the topics with queued messages, because a missing topic looks
// like an outage for the first 30 seconds. The caller holds p.mu.
func (p *Publisher) timeoutError() error {
	var topics []string
	for topic, count := range p.queuedFor {
		if count > 0 {
			topics = append(topics, topic)
		}
	}
	slices.Sort(topics)
	return fmt.Errorf("%w on topic %.100s", kafka.ErrTimedOut, strings.Join(topics, ", "))
}

// Flush waits up to limit for every queued message. It also fails if any has
// failed since the last flush with no call waiting for it.
func (p *Publisher) Flush(limit time.Duration) error {
	p.producerMu.RLock()
	defer p.producerMu.RUnlock()
	if p.closed {
		return ErrClosed
	}
	start := time.Now()
	p.await(p.isEmpty, func() bool { return time.Since(start) >= limit })
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.isEmpty() {
		return p.stillQueuedError(p.queued.messages)
	}
	err := p.unflushed.err()
	p.unflushed = outcome{}
	return err
}

// Settle waits, while deliveries make progress, for what is queued for a topic.
func (p *Publisher) Settle(topic string) {
	p.producerMu.RLock()
	defer p.producerMu.RUnlock()
	if !p.closed {
		// Return at once if nothing has been delivered for a whole timeout already.
		p.await(func() bool { return p.queuedFor[topic] <= 0 }, p.stalledSince(time.Time{}))
	}
}

// Close delivers what is queued for as long as that makes progress, and
// returns an error that counts the messages left undelivered.
func (p *Publisher) Close() error {
	expired := p.stalledSince(time.Now())
	p.producerMu.Lock()
	defer p.producerMu.Unlock()
	p.closed = true
	p.await(p.isEmpty, expired)
	p.mu.Lock()
	lost, dropped := p.unflushed, p.producer.Explain(p.timeoutError())
	if !p.isEmpty() {
		lost.fail(int(p.queued.messages), dropped)
	}
	p.mu.Unlock()
	p.failOutputs(fmt.Errorf("dropped at close: %w", dropped))

	// A thread that is stuck resolving or connecting would hold up the host.
	kafka.Within(200*time.Millisecond, p.listener, p.producer.Close)
	return lost.err()
}
