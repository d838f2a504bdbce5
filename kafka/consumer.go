package kafka

// #include "loops.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// consumerUse is what a librdkafka consumer is for. Each use has a client of its
// own, because a broker answers a connection's requests in order, and an open
// fetch would keep the others waiting.
type consumerUse int

const (
	forGroup        consumerUse = iota // membership, commits and statistics
	forSubscription                    // fetching that waits for new messages
	forRead                            // fetching what is already there, and look-ups
)

// consumer is a librdkafka consumer.
type consumer struct {
	client      *confluent.Consumer
	admin       *confluent.AdminClient
	handle      *C.rd_kafka_t
	hasGroup    bool
	recentError recentError
	onStats     func(json string)
	stopTokens  func()

	// watched are the queues that signal an event descriptor.
	watched []*C.rd_kafka_queue_t
	events  *C.rd_kafka_queue_t

	// calls is held by each request, since destroying a client under one uses freed memory.
	calls  sync.RWMutex
	closed bool
}

// newConsumer makes a consumer. With a nil listener, faults show only in the errors of calls.
func newConsumer(config *Config, use consumerUse, listener Listener) (*consumer, error) {
	if err := config.NeedBrokers(); err != nil {
		return nil, err
	}
	configMap := confluent.ConfigMap{}
	for key, value := range config.consumerSettings(use) {
		configMap[key] = value
	}
	client, err := confluent.NewConsumer(&configMap)
	if err != nil {
		return nil, fmt.Errorf("cfg: %w", err)
	}
	c := &consumer{client: client, handle: handleOf(client), hasGroup: config.Group != "" && use == forGroup, onStats: func(string) {}}
	c.stopTokens = config.supplyTokens(c.handle)
	c.admin, _ = confluent.NewAdminClientFromConsumer(client) // it fails only for a closed client
	c.recentError.listener, c.recentError.repeats = listener, config.consumerFaults
	c.events = C.rd_kafka_queue_get_consumer(c.handle)
	c.watched = append(c.watched, c.events)
	return c, nil
}

// handleOf reaches the librdkafka client, which the Go client keeps private.
func handleOf(client *confluent.Consumer) *C.rd_kafka_t {
	return (*C.rd_kafka_t)(reflect.ValueOf(client).Elem().FieldByName("handle").FieldByName("rk").UnsafePointer())
}

// signalOnEvents has librdkafka signal wakeup when a watched queue stops being empty.
func (c *consumer) signalOnEvents(wakeup *wakeup) {
	for _, queue := range c.watched {
		wakeup.watch(queue)
	}
}

// serve handles the events that are waiting, and so keeps a member in its group.
func (c *consumer) serve() {
	for more := true; more; more = C.rd_kafka_queue_length(c.events) > 0 {
		switch event := c.client.Poll(0).(type) {
		case confluent.Error:
			if event.IsFatal() {
				c.recentError.note(confluent.ErrFatal, fatalErrorText("consumer", event.Error()))
			} else if c.hasGroup || event.Code() != confluent.ErrGroupAuthorizationFailed {
				c.recentError.note(event.Code(), event.Error())
			}
		case *confluent.Stats:
			c.onStats(event.String())
		}
	}
}

// syncAssignment asks for the assignment after a change to it. Without that round trip
// to librdkafka's main thread, changes in quick succession abort the process.
func (c *consumer) syncAssignment(err error) error {
	_, _ = c.client.Assignment()
	return err
}

var errClientClosed = errors.New("the client is closed")

// call runs work while the client is sure to stay open.
func (c *consumer) call(work func() error) error {
	c.calls.RLock()
	defer c.calls.RUnlock()
	if c.closed {
		return errClientClosed
	}
	return work()
}

// explain words a request's failure, with the connection's recent error if that is the cause.
func (c *consumer) explain(err error) error {
	switch code := codeOf(err); {
	case code == confluent.ErrTimedOut, code == confluent.ErrTimedOutQueue, code == confluent.ErrTransport,
		code == confluent.ErrAllBrokersDown, code == confluent.ErrWaitCoord, errors.Is(err, context.DeadlineExceeded):
		return c.recentError.explain(fmt.Errorf("no answer from the broker: %w", ErrTimedOut))
	case code == confluent.ErrFatal:
		return c.recentError.explain(err)
	default:
		return err
	}
}

func millisUntil(deadline time.Time) int { return int(max(time.Until(deadline).Milliseconds(), 1)) }

// close waits for the calls in progress, leaves the group and frees the client.
// With the broker down it can take as long as a session does to time out.
func (c *consumer) close() {
	c.calls.Lock()
	c.closed = true
	c.calls.Unlock()
	for _, queue := range c.watched {
		C.rd_kafka_queue_io_event_enable(queue, -1, nil, 0)
		C.rd_kafka_queue_destroy(queue)
	}
	c.stopTokens()
	_ = c.client.Close()
}
