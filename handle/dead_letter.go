package handle

import (
	"errors"
	"fmt"
	"slices"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/pub"
	"github.com/qkafka/qkafka/table"
)

const (
	// errorHeader is the first of the headers that a dead letter gains.
	errorHeader = "qkafka.error"
	// batchOverhead is more than Kafka's framing adds to a message in a batch of its own.
	batchOverhead = 128
)

// DeadLetter publishes messages and waits for their delivery.
func (h subscriberHost) DeadLetter(letters *table.Messages) error {
	publisher, err := h.alias.ensurePublisher()
	if err != nil {
		return err
	}
	large, err := publisher.DeliverFitting(letters)
	if err != nil || large.Len() == 0 {
		return err
	}
	// Messages this large are rare, so their producer is not kept.
	publisher, err = pub.New(h.alias.currentCfg().config.ForLargeMessages(), h.events, h.Timeout)
	if err != nil {
		return err
	}
	err = h.deliverLarge(publisher, large)
	closeErr := publisher.Close()
	if err != nil {
		return err
	}
	return closeErr
}

// deliverLarge publishes large dead letters. If the broker refuses one, it tries
// again without the error's text, and then without any added header.
func (h subscriberHost) deliverLarge(publisher *pub.Publisher, letters *table.Messages) error {
	large, err := publisher.DeliverFitting(letters)
	if err != nil || large.Len() == 0 {
		return err
	}
	largest := slices.MaxFunc(large.List, func(a, b table.Message) int { return a.Size() - b.Size() })
	advice := fmt.Sprintf("raise max.message.bytes of topic %s to %d or more", letters.Topic, largest.Size()+batchOverhead)
	for _, keepOrigin := range []bool{true, false} {
		refused, err := publisher.DeliverFitting(withFewerHeaders(large, keepOrigin))
		if err != nil {
			return err
		}
		if refused.Len() == 0 {
			h.Notify(kafka.Notice{Code: kafka.CodeLibrary, Position: kafka.Nowhere, Text: "a dead letter went without some qkafka headers, for lack of room: " + advice})
			return nil
		}
		large = refused
	}
	return errors.New("the broker refuses one as too large: " + advice + ", and resume")
}

// withFewerHeaders returns letters with an empty error or, unless keepOrigin, with
// only the headers that the messages came with.
func withFewerHeaders(letters *table.Messages, keepOrigin bool) *table.Messages {
	shorter := &table.Messages{Topic: letters.Topic}
	for i, m := range letters.List {
		// A message that was a dead letter before already has qkafka headers, so the added ones start at the last errorHeader.
		var all, own, origin table.Headers
		for name, value := range letters.Headers(i).All() {
			if string(name) == errorHeader {
				own, origin = all, table.Headers(nil).Append(errorHeader, []byte{})
			} else {
				origin = origin.Append(string(name), value)
			}
			all = all.Append(string(name), value)
		}
		if keepOrigin {
			own = slices.Concat(own, origin)
		}
		shorter.Append(m, letters.Key(i), letters.Value(i), own)
	}
	return shorter
}
