package pub

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// Batch is the messages of one call, ready to queue.
type Batch struct {
	// allOrNone marks a transaction's messages.
	allOrNone bool
	// isPooled marks a batch from batchPool.
	isPooled bool

	Runs []*table.Messages
	// Wait bounds the wait for room in the queue. Below zero, the call waits
	// for as long as messages are being delivered.
	Wait time.Duration
	// Outputs, unless nil, counts the messages of a Queued or Detached publish
	// until they are delivered.
	Outputs *kafka.Outputs
	// tooLarge, unless nil, collects what the broker refuses for its size.
	tooLarge *table.Messages
	// unencoded, unless nil, replaces Runs: its rows are encoded as they are queued.
	unencoded *tableEncoder
}

// BatchOf returns a batch of messages that are already made.
func BatchOf(ms *table.Messages) *Batch { return &Batch{Runs: []*table.Messages{ms}, Wait: -1} }

func (p *Batch) topic() string {
	if p.unencoded != nil {
		return p.unencoded.topic
	}
	return p.Runs[0].Topic
}

// Bytes makes a batch of one message, or of one for each item of data. key is
// one key for all, or a list as long as data.
func Bytes(topic string, key, data table.Value, set *option.Set) (*Batch, error) {
	values, ok := option.ByteListOf(data, option.Payload)
	if !ok {
		return nil, table.TypeErrorf("data must be a string, bytes, :: or a list of them, got %s", table.Describe(data))
	}
	count := values.Len()
	if count == 0 {
		return nil, errors.New("nothing to publish")
	}
	keys, ok := option.ByteListOf(key, option.Key)
	if !ok {
		return nil, table.TypeErrorf("msgkey must be a string, bytes, a symbol, :: or a list of them, got %s", table.Describe(key))
	}
	if !keys.IsSingle && keys.Len() != count {
		return nil, fmt.Errorf("%d keys for %s", keys.Len(), messages(count))
	}
	return Messages(topic, count, func(i int) (key, value []byte) { return keys.At(i), values.At(i) }, set)
}

// Messages makes a batch of copies of count messages. A nil key or value is a null one.
func Messages(topic string, count int, at func(i int) (key, value []byte), set *option.Set) (*Batch, error) {
	opts := parseSendOptions(set, count)
	if err := errors.Join(kafka.CheckTopic(topic), set.Err()); err != nil {
		return nil, err
	}
	size := 0
	for i := range count {
		key, value := at(i)
		size += len(key) + len(value) + len(option.Pick(opts.headers, i, nil))
		if max(len(key), len(value)) > maxField {
			return nil, fmt.Errorf("message %d is too large for Kafka; nothing was queued", i)
		}
	}
	batch := batchPool.Get().(*Batch)
	ms := batch.Runs[0]
	*ms = table.Messages{Topic: topic, List: slices.Grow(ms.List[:0], count), Bytes: slices.Grow(ms.Bytes[:0], size)}
	for i := range count {
		key, value := at(i)
		ms.Append(opts.partitionAndTime(i), key, value, option.Pick(opts.headers, i, nil))
	}
	batch.Wait = opts.wait
	return batch, nil
}

// batchPool reuses batches, so that publishing one message at a time does not allocate.
var batchPool = sync.Pool{New: func() any { return &Batch{Runs: []*table.Messages{{}}, isPooled: true} }}

// Release gives back the memory of a batch, once it has been published.
func (p *Batch) Release() {
	if !p.isPooled {
		return
	}
	p.Outputs = nil
	if ms := p.Runs[0]; cap(ms.Bytes) <= kafka.RunBytes && cap(ms.List) <= kafka.RunMessages {
		batchPool.Put(p)
	}
}

// maxField is the most that message.max.bytes can be.
const maxField = 1_000_000_000
