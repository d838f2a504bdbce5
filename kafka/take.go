package kafka

// #include "loops.h"
import "C"

import (
	"errors"
	"sync"
	"unsafe"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/qkafka/qkafka/table"
)

// The most that one run holds, though a single message may be larger.
const (
	RunMessages = 32768
	RunBytes    = 4 << 20
)

// Buffer is a run of messages whose memory can be used again.
type Buffer struct {
	table.Messages
	pooled bool
}

var buffers = sync.Pool{New: func() any {
	return &Buffer{table.Messages{List: make([]table.Message, RunMessages), Bytes: make([]byte, RunBytes)}, true}
}}

// Release gives the memory back. Nothing may read the messages afterwards.
func (b *Buffer) Release() {
	if b.pooled {
		buffers.Put(b)
	}
}

// Mark is news of a partition that came in line with its messages.
type Mark struct {
	Position
	// Err is nil where the news is that Offset is the partition's end.
	Err error
	// Skipped says that librdkafka cannot unpack the record batch that starts at Offset.
	Skipped bool
}

// Take returns the next run of one topic's messages, or the next mark, or
// neither when nothing is waiting.
func (c *Consumer) Take() (*Buffer, *Mark) {
	if c.spare == nil {
		c.spare = buffers.Get().(*Buffer)
	}
	if run := c.spare; c.fill(run) {
		if run.Len() < RunMessages/8 && len(run.Bytes) < RunBytes/8 {
			// Many small runs must not each pin a whole buffer.
			small := &Buffer{Messages: table.Messages{Topic: run.Topic}}
			small.AppendAll(&run.Messages)
			return small, nil
		}
		c.spare = nil
		return run, nil
	}
	if !c.Pending() {
		return nil, nil
	}
	message := c.inlet.messages[c.inlet.head]
	c.inlet.head++
	defer C.rd_kafka_message_destroy(message)
	if message.err == 0 {
		large := &Buffer{}
		appendMessage(&large.Messages, message)
		return large, nil
	}
	mark := &Mark{Position: Position{Partition{topicOf(message), int32(message.partition)}, int64(message.offset)}}
	if code := confluent.ErrorCode(message.err); code != confluent.ErrPartitionEOF {
		mark.Err = errors.New(describe(code, C.GoString(C.rd_kafka_message_errstr(message))))
		mark.Skipped = code == confluent.ErrBadMsg || code == confluent.ErrBadCompression || code == confluent.ErrNotImplemented
	}
	return nil, mark
}

func (c *Consumer) fill(run *Buffer) bool {
	list, bytes := run.List[:RunMessages], run.Bytes[:RunBytes]
	n := C.rk_take(c.inlet, (*C.rk_record)(unsafe.Pointer(&list[0])), RunMessages, (*C.char)(unsafe.Pointer(&bytes[0])), RunBytes)
	if n > 0 {
		run.Messages = table.Messages{Topic: C.GoString(&c.inlet.topic[0]), List: list[:n], Bytes: bytes[:c.inlet.used]}
	}
	return n > 0
}

// Pending reports whether some messages have left librdkafka and not yet come
// from Take. A seek or revoke cannot recall those, so take them first.
func (c *Consumer) Pending() bool { return c.inlet.head < c.inlet.count }

func (c *Consumer) dropPending() {
	for ; c.Pending(); c.inlet.head++ {
		C.rd_kafka_message_destroy(c.inlet.messages[c.inlet.head])
	}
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
