// Package pub publishes messages. One that it has accepted is delivered, or the
// user is told: by the call that waits for it, by flush, by a notice or at close.
package pub

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// ErrClosed is the error of a publish after Close.
var ErrClosed = errors.New("the producer is closed")

// recordOverhead is the most that Kafka's framing adds to a message.
const recordOverhead = 36

// Publisher is an alias's producer and the account of what it was given.
type Publisher struct {
	config   *kafka.Config
	listener kafka.Listener
	timeout  func() time.Duration
	producer *kafka.Producer
	reported chan struct{} // gets a token after each report

	// sending is held while queueing, which keeps the order of calls.
	sending sync.Mutex
	// using is held while the producer is in use, and guards closed.
	using  sync.RWMutex
	closed bool

	mu          sync.Mutex
	queued      load
	queuedFor   map[string]int
	progress    time.Time // the last delivery, or when the queue stopped being empty
	lastTicket  uint64
	tickets     map[uint64]*outcome
	counted     map[uint64]*counted // by ticket
	ticketOf    map[*kafka.Outputs]uint64
	unflushed   outcome // failures that no waiting call has signalled
	undelivered undelivered
	repeats     kafka.Repeats
}

// load is an amount of messages, as the queue's limits count them.
type load struct{ messages, bytes int64 }

// outcome is what has become of some messages so far.
type outcome struct {
	waiting, failed int
	cause           error
	tooLarge        *table.Messages // see Batch
}

func (o *outcome) fail(count int, cause error) {
	o.failed += count
	if o.cause == nil {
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

// New makes a publisher. Its calls give up after timeout with no delivery.
func New(config *kafka.Config, listener kafka.Listener, timeout func() time.Duration) (*Publisher, error) {
	p := &Publisher{
		config: config, listener: listener, timeout: timeout,
		reported: make(chan struct{}, 1), tickets: map[uint64]*outcome{}, queuedFor: map[string]int{},
		counted: map[uint64]*counted{}, ticketOf: map[*kafka.Outputs]uint64{},
	}
	var err error
	p.producer, err = kafka.NewProducer(config, listener, p.account)
	return p, err
}

// Mode says how long a publish keeps its caller.
type Mode int

// The modes.
const (
	Queued    Mode = iota // until the messages are queued
	Delivered             // until they are delivered
	Detached              // as Queued, with no caller to hand back to: failures become notices
)

// Publish sends a batch. Nothing is queued unless all of it is fit to send.
func (p *Publisher) Publish(batch *Batch, mode Mode) error {
	err := p.publish(batch, mode)
	if err != nil && mode == Detached && batch.Outputs != nil {
		// None of it was queued, and the target that sent it gets no error.
		batch.Outputs.Done(0, fmt.Errorf("%s: %w", batch.topic(), err))
	}
	return err
}

func (p *Publisher) publish(batch *Batch, mode Mode) error {
	total, err := measure(p.config, batch)
	if err != nil || total.messages == 0 {
		return err
	}
	p.using.RLock()
	defer p.using.RUnlock()
	if p.closed {
		return ErrClosed
	}
	if mode != Delivered {
		return p.queueCounted(batch, total, mode)
	}

	result := &outcome{waiting: int(total.messages), tooLarge: batch.tooLarge}
	p.mu.Lock()
	p.lastTicket++
	ticket := p.lastTicket
	p.tickets[ticket] = result
	p.mu.Unlock()
	err = p.queue(&call{batch: batch, total: total, ticket: ticket, mode: mode})
	if err == nil {
		p.await(func() bool { return result.waiting == 0 }, p.stalledSince(time.Now()))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.tickets, ticket)
	if err == nil && result.waiting > 0 {
		err = p.stillQueued(int64(result.waiting))
	}
	return errors.Join(err, result.err())
}

// Check says why Publish would refuse a batch under config, if it would.
func Check(config *kafka.Config, batch *Batch) error {
	_, err := measure(config, batch)
	return err
}

func measure(config *kafka.Config, batch *Batch) (total load, err error) {
	if e := batch.unencoded; e != nil {
		if e.bound+recordOverhead <= min(config.MessageBytes, config.QueueBytes) {
			return load{messages: int64(e.rows.Len())}, nil
		}
		batch.Runs, err = e.all()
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

func (p *Publisher) stillQueued(count int64) error {
	return p.producer.Explain(fmt.Errorf("%w: %s not delivered yet, and still queued", p.timedOut(), messages(count)))
}

// timedOut names the topics that are waiting, as one that does not exist looks
// like an outage for the first half minute. p.mu is held.
func (p *Publisher) timedOut() error {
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
	p.using.RLock()
	defer p.using.RUnlock()
	if p.closed {
		return ErrClosed
	}
	start := time.Now()
	p.await(p.isEmpty, func() bool { return time.Since(start) >= limit })
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.isEmpty() {
		return p.stillQueued(p.queued.messages)
	}
	err := p.unflushed.err()
	p.unflushed = outcome{}
	return err
}

// Settle waits, while deliveries make progress, for what is queued for a topic.
func (p *Publisher) Settle(topic string) {
	p.using.RLock()
	defer p.using.RUnlock()
	if !p.closed {
		// An outage that is already a timeout old is not waited out again.
		p.await(func() bool { return p.queuedFor[topic] <= 0 }, p.stalledSince(time.Time{}))
	}
}

// Close delivers what is queued for as long as that makes progress, and says
// how many messages it could not.
func (p *Publisher) Close() error {
	expired := p.stalledSince(time.Now())
	p.using.Lock()
	defer p.using.Unlock()
	p.closed = true
	p.await(p.isEmpty, expired)
	p.mu.Lock()
	lost, dropped := p.unflushed, p.producer.Explain(p.timedOut())
	if !p.isEmpty() {
		lost.fail(int(p.queued.messages), dropped)
	}
	p.mu.Unlock()
	p.failCounted(fmt.Errorf("dropped at close: %w", dropped))

	// A thread that is stuck resolving or connecting would hold up the host.
	kafka.Within(200*time.Millisecond, p.listener, p.producer.Close)
	return lost.err()
}
