package kafka

// #include <stdlib.h>
// #include "loops.h"
import "C"

import (
	"errors"
	"fmt"
	"reflect"
	"sync"
	"unsafe"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// Use is what a consumer is for.
type Use int

// The uses. librdkafka cannot mix the first two in one client.
const (
	Member Use = iota // takes its partitions from a group
	Direct            // follows partitions that it is told
	Reader            // serves bounded reads and look-ups
)

// Rebalancer hears of the group's decisions, from inside Serve and Close.
type Rebalancer interface {
	// Assigned returns where to start each partition; NoOffset is its end.
	Assigned([]Partition) []Position
	// Revoked is called before the partitions go, or after if they were lost.
	Revoked(partitions []Partition, lost bool)
}

// Consumer fetches messages. One goroutine at a time may take, assign, pause,
// seek, serve or close; any may look up offsets and commit.
type Consumer struct {
	client  *confluent.Consumer
	handle  *C.rd_kafka_t
	events  *C.rd_kafka_queue_t
	inlet   *C.rk_inlet
	spare   *Buffer
	grouped bool
	use     Use
	trouble trouble

	// calls is held by each look-up, since destroying a client under one uses
	// freed memory.
	calls  sync.RWMutex
	closed bool
}

// NewConsumer makes a consumer that rings bell when it has messages or events.
// With a nil listener, faults show only in the errors of calls.
func NewConsumer(config *Config, use Use, bell Bell, listener Listener) (*Consumer, error) {
	if err := config.needBrokers(); err != nil {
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
	c := &Consumer{client: client, handle: handleOf(client), use: use, grouped: config.Group != ""}
	c.trouble.listener = listener
	c.events = C.rd_kafka_queue_get_consumer(c.handle)
	c.inlet = (*C.rk_inlet)(C.calloc(1, C.sizeof_rk_inlet))
	c.inlet.queue = C.rd_kafka_queue_new(c.handle)
	for _, queue := range []*C.rd_kafka_queue_t{c.events, c.inlet.queue} {
		C.rd_kafka_queue_io_event_enable(queue, C.int(bell), unsafe.Pointer(&ringing), C.size_t(len(ringing)))
	}
	return c, nil
}

// handleOf reaches the librdkafka client, which the Go client keeps private.
func handleOf(client *confluent.Consumer) *C.rd_kafka_t {
	return (*C.rd_kafka_t)(reflect.ValueOf(client).Elem().FieldByName("handle").FieldByName("rk").UnsafePointer())
}

// Serve handles the events that are waiting, and so keeps a member in its group.
func (c *Consumer) Serve() {
	for more := true; more; more = C.rd_kafka_queue_length(c.events) > 0 {
		switch event := c.client.Poll(0).(type) {
		case confluent.Error:
			if event.IsFatal() {
				c.trouble.note(confluent.ErrFatal, failedForGood("consumer", event.Error()))
			} else if c.grouped || event.Code() != confluent.ErrGroupAuthorizationFailed {
				c.trouble.note(event.Code(), event.Error())
			}
		case *confluent.Stats:
			c.trouble.listener.Stats(event.String())
		case confluent.OAuthBearerTokenRefresh:
			_ = c.client.SetOAuthBearerTokenFailure("OAUTHBEARER needs sasl.oauthbearer.method=oidc")
		}
	}
}

// Subscribe joins the group for these topics, or leaves it given none.
func (c *Consumer) Subscribe(topics []string, r Rebalancer) error {
	if len(topics) == 0 {
		return c.client.Unsubscribe()
	}
	return c.client.SubscribeTopics(topics, func(_ *confluent.Consumer, event confluent.Event) error {
		if err := c.rebalance(event, r); err != nil {
			c.trouble.note(codeOf(err), err.Error())
		}
		return nil
	})
}

func (c *Consumer) rebalance(event confluent.Event, r Rebalancer) error {
	partitions := func(list []confluent.TopicPartition) (all []Partition) {
		for _, tp := range list {
			all = append(all, partitionOf(tp))
		}
		return all
	}
	switch event := event.(type) {
	case confluent.AssignedPartitions:
		if c.closed {
			return nil
		}
		return c.Add(r.Assigned(partitions(event.Partitions)))
	case confluent.RevokedPartitions:
		revoked := partitions(event.Partitions)
		r.Revoked(revoked, c.client.AssignmentLost())
		return c.Remove(revoked)
	}
	return nil
}

// eager reports whether the group hands out and takes back all partitions at once.
func (c *Consumer) eager() bool {
	return c.use == Member && c.client.GetRebalanceProtocol() != "COOPERATIVE"
}

// Add starts fetching partitions at these offsets.
func (c *Consumer) Add(positions []Position) error {
	for _, p := range positions {
		topic := C.CString(p.Topic)
		queue := C.rd_kafka_queue_get_partition(c.handle, topic, C.int32_t(p.ID))
		C.free(unsafe.Pointer(topic))
		if queue == nil {
			return fmt.Errorf("%s cannot be fetched", p.Partition)
		}
		C.rd_kafka_queue_forward(queue, c.inlet.queue)
		C.rd_kafka_queue_destroy(queue)
	}
	list := toConfluent(positions)
	// A pause outlives the assignment in which it was made.
	err := c.client.Resume(list)
	if c.eager() {
		return errors.Join(err, c.settled(c.client.Assign(list)))
	}
	return errors.Join(err, c.settled(c.client.IncrementalAssign(list)))
}

// Remove stops fetching partitions.
func (c *Consumer) Remove(partitions []Partition) error {
	if c.eager() {
		return c.settled(c.client.Unassign())
	}
	return c.settled(c.client.IncrementalUnassign(toConfluent(At(partitions, NoOffset))))
}

// settled asks for the assignment after a change to it. Without that round trip
// to librdkafka's main thread, changes in quick succession abort the process.
func (c *Consumer) settled(err error) error {
	_, _ = c.client.Assignment()
	return err
}

// Pause stops fetching partitions and discards what was fetched ahead for them.
// It can fail only for a partition that is not being fetched.
func (c *Consumer) Pause(partitions []Partition) {
	_ = c.client.Pause(toConfluent(At(partitions, NoOffset)))
}

// Seek fetches from these offsets on, paused or not. It returns the partitions
// that it could not move, which happens just after they are added.
func (c *Consumer) Seek(positions []Position) (unmoved []Partition) {
	list := toConfluent(positions)
	err := c.client.Resume(list)
	if err == nil {
		var results []confluent.TopicPartition
		if results, err = c.client.SeekPartitions(list); err == nil {
			list = results
		}
	}
	for _, tp := range list {
		if err != nil || tp.Error != nil {
			unmoved = append(unmoved, partitionOf(tp))
		}
	}
	return unmoved
}

// Close leaves the group and frees the client; look-ups and commits fail from
// then on, also in Revoked. With the broker down it can take as
// long as a session does to time out.
func (c *Consumer) Close() {
	c.dropPending()
	if c.spare != nil {
		c.spare.Release()
		c.spare = nil
	}
	c.calls.Lock()
	c.closed = true
	c.calls.Unlock()
	for _, queue := range []*C.rd_kafka_queue_t{c.events, c.inlet.queue} {
		C.rd_kafka_queue_io_event_enable(queue, -1, nil, 0)
		C.rd_kafka_queue_destroy(queue)
	}
	C.free(unsafe.Pointer(c.inlet))
	_ = c.client.Close()
}
