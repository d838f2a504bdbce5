package kafka

// #include <stdlib.h>
// #include "loops.h"
import "C"

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
	"unsafe"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/qkafka/qkafka/table"
)

// Transaction is messages and offsets that are to be committed together. It is gathered in
// memory, and sent only once it is whole, so dropping it aborts it.
type Transaction struct {
	Runs  []*table.Messages
	Bytes int
	// Began is when its first message was published.
	Began   time.Time
	Cursors Cursors
	// Member returns who commits Cursors, or why they are no longer ours to commit.
	// It is called at each attempt.
	Member func() (GroupMetadata, error)
}

// NewTransaction returns an empty transaction.
func NewTransaction() *Transaction { return &Transaction{Cursors: Cursors{}} }

const transactionRunBytes = 1 << 20

// transactionRuns reuses the memory of transactions, since fresh pages cost more than the copy.
var transactionRuns = sync.Pool{New: func() any { return &table.Messages{} }}

// Add copies messages into the transaction.
func (t *Transaction) Add(ms *table.Messages) {
	const indexBytes = int(unsafe.Sizeof(table.Message{}))
	if t.Began.IsZero() {
		t.Began = time.Now()
	}
	run := t.lastRun(ms.Topic)
	if run == nil || len(run.Bytes)+len(ms.Bytes) > transactionRunBytes {
		run = transactionRuns.Get().(*table.Messages)
		*run = table.Messages{Topic: ms.Topic, List: run.List[:0], Bytes: run.Bytes[:0]}
		if len(ms.Bytes) >= transactionRunBytes/16 { // more is likely to follow, and growing by steps leaves garbage
			run.Bytes = slices.Grow(run.Bytes, transactionRunBytes)
			run.List = slices.Grow(run.List, ms.Len()*transactionRunBytes/len(ms.Bytes))
		}
		t.Runs = append(t.Runs, run)
	}
	run.AppendAll(ms)
	t.Bytes += ms.Size() + indexBytes*ms.Len()
}

// lastRun returns a topic's latest run, or nil. Topics have no order between them, so any such run can be filled.
func (t *Transaction) lastRun(topic string) *table.Messages {
	for _, run := range slices.Backward(t.Runs) {
		if run.Topic == topic {
			return run
		}
	}
	return nil
}

// Release gives back the memory of the messages, which nothing may use again.
func (t *Transaction) Release() {
	for _, run := range t.Runs {
		if cap(run.Bytes) <= 2*transactionRunBytes {
			transactionRuns.Put(run)
		}
	}
	t.Runs = nil
}

// Errors of transactions.
var (
	ErrNoTransactionalID = errors.New("cfg has no transactional.id, which transactions need")
	ErrRebalanced        = errors.New("the group rebalanced inside the transaction")
)

// GroupMetadata is what the coordinator checks to refuse the offsets of a stale member.
type GroupMetadata struct {
	group, member, instance string
	generation              int32
}

// IsMember reports whether the coordinator can check m. It takes offsets from a
// client that names no member, whoever has the partitions.
func (m GroupMetadata) IsMember() bool { return m.generation >= 0 && m.member != "" }

// Metadata returns the client's present place in the group.
func (g *Group) Metadata() (m GroupMetadata, err error) {
	m = GroupMetadata{group: g.name, generation: -1}
	err = g.call(func() error {
		found := C.rd_kafka_consumer_group_metadata(g.handle)
		if found == nil {
			return errClientClosed
		}
		defer C.rd_kafka_consumer_group_metadata_destroy(found)
		m.member = C.GoString(C.rd_kafka_consumer_group_metadata_member_id(found))
		m.instance = C.GoString(C.rd_kafka_consumer_group_metadata_group_instance_id(found))
		m.generation = int32(C.rd_kafka_consumer_group_metadata_generation_id(found))
		return nil
	})
	if !m.IsMember() {
		m = GroupMetadata{group: g.name, generation: -1}
	}
	return m, err
}

// TransactionError is the failure of one step of a transaction.
type TransactionError struct {
	Err error
	// Retriable says that the step has not ended, and must be called again.
	// Fatal says that the producer can make no more transactions.
	Retriable, Fatal bool
	text             string
}

func (e *TransactionError) Error() string { return e.text }

func (e *TransactionError) Unwrap() error { return e.Err }

// transactionError converts and frees librdkafka's error.
func transactionError(failure *C.rd_kafka_error_t) error {
	if failure == nil {
		return nil
	}
	defer C.rd_kafka_error_destroy(failure)
	code := confluent.ErrorCode(C.rd_kafka_error_code(failure))
	e := &TransactionError{
		Err: codeError(code), text: C.GoString(C.rd_kafka_error_string(failure)),
		Retriable: C.rd_kafka_error_is_retriable(failure) != 0, Fatal: C.rd_kafka_error_is_fatal(failure) != 0,
	}
	if code == confluent.ErrFenced || code == confluent.ErrProducerFenced || e.Fatal && code == confluent.ErrInvalidProducerEpoch {
		e.text = fmt.Sprintf("fenced by another producer with this transactional.id, or for passing transaction.timeout.ms (%s)", e.text)
	}
	return e
}

// stepMillis is how long a step that can be called again waits, so that a close is soon noticed.
const stepMillis = 250

// InitTransactions fences earlier producers of the transactional.id, and ends what they left open.
func (p *Producer) InitTransactions() error {
	return transactionError(C.rd_kafka_init_transactions(p.handle, stepMillis))
}

// BeginTransaction starts a transaction. It asks the broker nothing.
func (p *Producer) BeginTransaction() error {
	return transactionError(C.rd_kafka_begin_transaction(p.handle))
}

// CommitTransaction commits the open transaction.
func (p *Producer) CommitTransaction() error {
	return transactionError(C.rd_kafka_commit_transaction(p.handle, stepMillis))
}

// AbortTransaction aborts the open transaction, and fails the messages that are still queued.
func (p *Producer) AbortTransaction() error {
	return transactionError(C.rd_kafka_abort_transaction(p.handle, stepMillis))
}

// SendOffsets adds a group's offsets to the open transaction. It waits for as long as the transaction may last.
func (p *Producer) SendOffsets(cursors Cursors, m GroupMetadata) error {
	list := C.rd_kafka_topic_partition_list_new(C.int(len(cursors)))
	defer C.rd_kafka_topic_partition_list_destroy(list)
	for _, name := range cursors.Partitions() {
		topic, cursor := C.CString(name.Topic), cursors[name]
		entry := C.rd_kafka_topic_partition_list_add(list, topic, C.int32_t(name.ID))
		C.free(unsafe.Pointer(topic))
		entry.offset = C.int64_t(cursor.Offset)
		if cursor.TopicID != "" {
			metadata := topicIDPrefix + cursor.TopicID
			entry.metadata, entry.metadata_size = unsafe.Pointer(C.CString(metadata)), C.size_t(len(metadata)) // the list frees it
		}
	}
	group, member := C.CString(m.group), C.CString(m.member)
	defer C.free(unsafe.Pointer(group))
	defer C.free(unsafe.Pointer(member))
	var instance *C.char
	if m.instance != "" {
		instance = C.CString(m.instance)
		defer C.free(unsafe.Pointer(instance))
	}
	metadata := C.rd_kafka_consumer_group_metadata_new_with_genid(group, C.int32_t(m.generation), member, instance)
	defer C.rd_kafka_consumer_group_metadata_destroy(metadata)
	return transactionError(C.rd_kafka_send_offsets_to_transaction(p.handle, list, metadata, -1))
}
