package pub

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/table/option"
)

// Parcel is the messages of one call, ready to queue.
type Parcel struct {
	Runs []*table.Messages
	// Wait bounds the wait for room in the queue. Below zero, the call waits
	// for as long as deliveries make progress.
	Wait time.Duration
	// unencoded, unless nil, stands in for Runs.
	unencoded *encoding
}

// runs yields the messages. A run lasts only until the next.
func (p *Parcel) runs() iter.Seq[*table.Messages] {
	if p.unencoded != nil {
		return p.unencoded.stream
	}
	return slices.Values(p.Runs)
}

// ParcelOf returns a parcel of messages that are already made.
func ParcelOf(ms *table.Messages) *Parcel { return &Parcel{Runs: []*table.Messages{ms}, Wait: -1} }

// Bytes makes a parcel of one message, or of one for each item of data. key is
// one key for all, or a list as long as data.
func Bytes(topic string, key, data table.Value, set *option.Set) (*Parcel, error) {
	values, ok := option.ByteList(data, option.Payload)
	if !ok {
		return nil, table.TypeErrorf("data must be a string, bytes, :: or a list of them, got %s", table.Describe(data))
	}
	if len(values) == 0 {
		return nil, errors.New("nothing to publish")
	}
	keys, ok := option.ByteList(key, option.Key)
	if !ok {
		return nil, table.TypeErrorf("msgkey must be a string, bytes, a symbol, :: or a list of them, got %s", table.Describe(key))
	}
	if _, one := option.Key(key); !one && len(keys) != len(values) {
		return nil, fmt.Errorf("%d keys for %s", len(keys), messages(len(values)))
	}
	e := parseEnvelope(set, len(values))
	if err := errors.Join(kafka.CheckTopic(topic), set.Err()); err != nil {
		return nil, err
	}
	size := 0
	for i, value := range values {
		size += len(option.Pick(keys, i, nil)) + len(value) + len(option.Pick(e.headers, i, nil))
		if len(value) > maxField || len(option.Pick(keys, i, nil)) > maxField {
			return nil, fmt.Errorf("message %d is too large for Kafka; nothing was queued", i)
		}
	}
	ms := &table.Messages{Topic: topic, List: make([]table.Message, 0, len(values)), Bytes: make([]byte, 0, size)}
	for i, value := range values {
		ms.Append(e.place(i), option.Pick(keys, i, nil), value, option.Pick(e.headers, i, nil))
	}
	return &Parcel{Runs: []*table.Messages{ms}, Wait: e.wait}, nil
}

// maxField is the most that message.max.bytes can be.
const maxField = 1_000_000_000
