package kafka

// #include <stdlib.h>
// #include "loops.h"
import "C"

import (
	"errors"
	"fmt"
	"sync"
	"unsafe"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/qkafka/qkafka/table"
)

// messageQueue is a librdkafka queue that fetched partitions are forwarded to,
// since its batch call mishandles rebalances on the consumer's own queue.
type messageQueue struct {
	*consumer
	reader *C.rk_reader
	spare  *table.Messages
}

var runBuffers = sync.Pool{New: func() any {
	return &table.Messages{List: make([]table.Message, RunMessages), Bytes: make([]byte, RunBytes)}
}}

func newMessageQueue(c *consumer) *messageQueue {
	q := &messageQueue{consumer: c, reader: (*C.rk_reader)(C.calloc(1, C.sizeof_rk_reader))}
	q.reader.queue = C.rd_kafka_queue_new(c.handle)
	c.watched = append(c.watched, q.reader.queue)
	return q
}

// fetchEvent is an end of partition or an error, in offset order with the messages.
type fetchEvent struct {
	Position
	// err is nil where Offset is the partition's end.
	err error
	// unreadable says that librdkafka cannot unpack the record batch that starts at Offset.
	unreadable bool
}

// take returns the next run of one topic's messages, or the next event, or
// neither when nothing is waiting.
func (q *messageQueue) take() (*Run, *fetchEvent) {
	if run := q.takeRun(); run != nil || !q.hasPending() {
		return run, nil
	}
	message := q.reader.messages[q.reader.head]
	q.reader.head++
	defer C.rd_kafka_message_destroy(message)
	if message.err == 0 {
		large := &Run{}
		appendMessage(&large.Messages, message)
		return large, nil
	}
	event := &fetchEvent{Position: Position{Partition{topicOf(message), int32(message.partition)}, int64(message.offset)}}
	if code := confluent.ErrorCode(message.err); code != confluent.ErrPartitionEOF {
		event.err = errors.New(describe(code, C.GoString(C.rd_kafka_message_errstr(message))))
		event.unreadable = code == confluent.ErrBadMsg || code == confluent.ErrBadCompression || code == confluent.ErrNotImplemented
	}
	return nil, event
}

func (q *messageQueue) takeRun() *Run {
	if q.spare == nil {
		q.spare = runBuffers.Get().(*table.Messages)
	}
	buffer := q.spare
	n := C.rk_take(q.reader, (*C.rk_record)(unsafe.Pointer(&buffer.List[0])), RunMessages, (*C.char)(unsafe.Pointer(&buffer.Bytes[0])), RunBytes)
	if n == 0 {
		return nil
	}
	taken := table.Messages{Topic: C.GoString(&q.reader.topic[0]), List: buffer.List[:n], Bytes: buffer.Bytes[:q.reader.used]}
	if taken.Len() < RunMessages/8 && len(taken.Bytes) < RunBytes/8 {
		// Many small runs must not each pin a whole buffer.
		return copyOf(&taken)
	}
	q.spare = nil
	return &Run{Messages: taken, release: func() { runBuffers.Put(buffer) }}
}

func copyOf(ms *table.Messages) *Run {
	run := &Run{Messages: table.Messages{Topic: ms.Topic}}
	run.AppendAll(ms)
	return run
}

// hasPending reports whether some messages have left librdkafka and not yet come
// from take. An unassign cannot recall those, so take them first.
func (q *messageQueue) hasPending() bool { return q.reader.head < q.reader.count }

// assign starts to fetch partitions into the queue.
func (q *messageQueue) assign(starts []Position) error {
	list := make([]confluent.TopicPartition, len(starts))
	for i, p := range starts {
		topic := C.CString(p.Topic)
		queue := C.rd_kafka_queue_get_partition(q.handle, topic, C.int32_t(p.ID))
		C.free(unsafe.Pointer(topic))
		if queue == nil {
			return fmt.Errorf("%s cannot be fetched", p.Partition)
		}
		C.rd_kafka_queue_forward(queue, q.reader.queue)
		C.rd_kafka_queue_destroy(queue)
		list[i] = confluent.TopicPartition{Topic: &p.Topic, Partition: p.ID, Offset: confluent.Offset(p.Offset)}
	}
	return q.syncAssignment(q.client.IncrementalAssign(list))
}

// unassign stops fetching partitions, and discards what the queue has of them.
func (q *messageQueue) unassign(partitions []Partition) error {
	return q.syncAssignment(q.client.IncrementalUnassign(toConfluent(partitions, NoOffset)))
}

// watermarks returns a partition's low and high offsets as the last fetch gave them.
func (q *messageQueue) watermarks(p Partition) (low, high int64) {
	low, high, err := q.client.GetWatermarkOffsets(p.Topic, p.ID)
	if err != nil {
		return NoOffset, NoOffset
	}
	return max(low, NoOffset), max(high, NoOffset)
}

// position returns the offset after the last message or transaction marker that
// take has come to, or NoOffset.
func (q *messageQueue) position(p Partition) int64 {
	found, err := q.client.Position(toConfluent([]Partition{p}, NoOffset))
	if err != nil {
		return NoOffset
	}
	return max(int64(found[0].Offset), NoOffset)
}

func (q *messageQueue) close() {
	for ; q.hasPending(); q.reader.head++ {
		C.rd_kafka_message_destroy(q.reader.messages[q.reader.head])
	}
	if q.spare != nil {
		runBuffers.Put(q.spare)
	}
	C.free(unsafe.Pointer(q.reader))
	q.consumer.close()
}

func topicOf(message *C.rd_kafka_message_t) string {
	if message.rkt == nil {
		return ""
	}
	return C.GoString(C.rd_kafka_topic_name(message.rkt))
}

// appendMessage copies one message, for the few that the loops do not.
func appendMessage(to *table.Messages, message *C.rd_kafka_message_t) {
	start := len(to.Bytes)
	to.Topic = topicOf(message)
	to.Bytes = append(to.Bytes, make([]byte, C.rk_size(message))...)
	to.List = append(to.List, table.Message{})
	C.rk_copy(message, (*C.rk_record)(unsafe.Pointer(&to.List[len(to.List)-1])),
		(*C.char)(unsafe.Pointer(unsafe.SliceData(to.Bytes))), C.int64_t(start))
}
