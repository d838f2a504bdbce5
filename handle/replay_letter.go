package handle

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/pub"
	"github.com/qkafka/qkafka/table"
)

// restore returns letter i as the message that it was.
func (r *replay) restore(letters *table.Messages, i int) (*table.Messages, error) {
	own, added := splitHeaders(letters.Headers(i))
	target, err := r.target(cmp.Or(added["qkafka.topic"], r.DefaultTopic))
	if err != nil {
		return nil, err
	}
	m := table.Message{Partition: -1, Time: table.NoTime}
	if id, err := strconv.ParseUint(added["qkafka.partition"], 10, 31); err == nil && int(id) < len(target.Replicas) {
		m.Partition = int32(id)
	}
	if millis, err := strconv.ParseUint(added["qkafka.msgtime"], 10, 63); err == nil {
		m.Time = int64(millis)
	}
	message := &table.Messages{Topic: target.Name}
	message.Append(m, letters.Key(i), letters.Value(i), own)
	if pub.Check(r.alias.config, pub.BatchOf(message)) != nil {
		return nil, fmt.Errorf("%w: it has %d bytes, so raise message.max.bytes with -X", ErrUnsendable, message.Size())
	}
	return message, nil
}

// gainedHeaders are those that a message gains as a dead letter.
var gainedHeaders = []string{errorHeader, "qkafka.topic", "qkafka.partition", "qkafka.offset", "qkafka.msgtime"}

// splitHeaders parts a message's own headers from those that it gained as a dead letter. One that
// was rejected from a dead-letter topic keeps its earlier set, which names where it came from.
func splitHeaders(headers table.Headers) (own table.Headers, added map[string]string) {
	var all table.Headers
	added = map[string]string{}
	for name, value := range headers.All() {
		if _, again := added[errorHeader]; again && string(name) == errorHeader {
			own = bytes.Clone(all)
			clear(added)
		}
		if slices.Contains(gainedHeaders, string(name)) {
			added[string(name)] = string(value)
		} else {
			own = own.Append(string(name), value)
		}
		all = all.Append(string(name), value)
	}
	return own, added
}

// target describes the topic that a letter is to go to. It creates none.
func (r *replay) target(name string) (topic kafka.Topic, err error) {
	switch {
	case name == "":
		return topic, fmt.Errorf("%w: it has no header qkafka.topic, so give --default-topic", ErrUnsendable)
	case name == r.Topic || name == replayName(r.Topic):
		return topic, fmt.Errorf("%w: it would go to %s, which the replay reads", ErrUnsendable, name)
	}
	if err := kafka.CheckTopic(name); err != nil {
		return topic, fmt.Errorf("%w: %w", ErrUnsendable, err)
	}
	topic, known := r.targets[name]
	if !known {
		topic, err = kafka.DescribeTopic(r.cluster, name, r.alias.deadline())
		if err != nil && !errors.Is(err, kafka.ErrNoTopic) {
			return topic, err
		}
		r.targets[name] = topic
	}
	if topic.Err != nil {
		return topic, fmt.Errorf("%w: its topic %s does not exist, so create it", ErrUnsendable, name)
	}
	return topic, nil
}
