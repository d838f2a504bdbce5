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
	Runs []*table.Messages
	// Wait bounds the wait for room in the queue. Below zero, the call waits
	// for as long as deliveries make progress.
	Wait time.Duration
	// Outputs, unless nil, counts the messages of a Queued or Detached publish
	// until they are delivered.
	Outputs *kafka.Outputs
	// tooLarge, unless nil, collects what the broker refuses for its size.
	tooLarge *table.Messages
	// unencoded, unless nil, stands in for Runs.
	unencoded *encoding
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
	count, valueAt, ok := itemsOf(data, option.Payload)
	if !ok {
		return nil, table.TypeErrorf("data must be a string, bytes, :: or a list of them, got %s", table.Describe(data))
	}
	if count == 0 {
		return nil, errors.New("nothing to publish")
	}
	keys, keyAt, ok := itemsOf(key, option.Key)
	if !ok {
		return nil, table.TypeErrorf("msgkey must be a string, bytes, a symbol, :: or a list of them, got %s", table.Describe(key))
	}
	if _, one := option.Key(key); !one && keys != count {
		return nil, fmt.Errorf("%d keys for %s", keys, messages(count))
	}
	return Messages(topic, count, func(i int) (key, value []byte) { return keyAt(i), valueAt(i) }, set)
}

// itemsOf is option.ByteList, but makes no slice of a list that is bytes already.
func itemsOf(v table.Value, item func(table.Value) ([]byte, bool)) (count int, at func(i int) []byte, ok bool) {
	if list, isList := v.(*table.Vector); isList && list.HoldsBytes() {
		return list.Len(), list.NullableBytes, true
	}
	all, ok := option.ByteList(v, item)
	return len(all), func(i int) []byte { return option.Pick(all, i, nil) }, ok
}

// Messages makes a batch of copies of count messages. A nil key or value is a null one.
func Messages(topic string, count int, at func(i int) (key, value []byte), set *option.Set) (*Batch, error) {
	e := parseEnvelope(set, count)
	if err := errors.Join(kafka.CheckTopic(topic), set.Err()); err != nil {
		return nil, err
	}
	size := 0
	for i := range count {
		key, value := at(i)
		size += len(key) + len(value) + len(option.Pick(e.headers, i, nil))
		if max(len(key), len(value)) > maxField {
			return nil, fmt.Errorf("message %d is too large for Kafka; nothing was queued", i)
		}
	}
	batch := spareBatches.Get().(*Batch)
	ms := batch.Runs[0]
	*ms = table.Messages{Topic: topic, List: slices.Grow(ms.List[:0], count), Bytes: slices.Grow(ms.Bytes[:0], size)}
	for i := range count {
		key, value := at(i)
		ms.Append(e.place(i), key, value, option.Pick(e.headers, i, nil))
	}
	batch.Wait = e.wait
	return batch, nil
}

// spareBatches lets a feed that publishes a message at a time allocate next to nothing.
var spareBatches = sync.Pool{New: func() any { return BatchOf(&table.Messages{}) }}

// Release gives back the memory of a batch from Bytes or Messages, once it has been published.
func (p *Batch) Release() {
	p.Outputs = nil
	if ms := p.Runs[0]; cap(ms.Bytes) <= kafka.RunBytes && cap(ms.List) <= kafka.RunMessages {
		spareBatches.Put(p)
	}
}

// maxField is the most that message.max.bytes can be.
const maxField = 1_000_000_000
