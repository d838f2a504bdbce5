package ingest

import (
	"fmt"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/internal/option"
)

// search is the hunt for the message in a batch that the destination refused.
// The batch comes again in halves, until the message is alone.
type search struct {
	size int64 // the most messages in a batch; 0 while there is no search
	left int64 // the messages of the refused batch that have not been written
}

func (r *run) passesRejects() bool {
	return r.MaxRejects >= 0 || option.IgnoreErrors.Read(r.Options, false) || option.DeadLetter.Given(r.Options)
}

// narrow sends a refused batch back to come in halves, or rejects its only message.
func (r *run) narrow(b *handle.Batch, refusal error) error {
	if b.Len() > 1 {
		r.search = search{size: int64(b.Len()+1) / 2, left: int64(b.Len())}
		return r.sendBack(b)
	}
	r.search.left = 1
	r.alias.Finish(b, 0, refusal)
	return r.alias.Skip(b.Topic)
}

// advanceSearch goes back to whole batches once the refused one is behind.
func (r *run) advanceSearch(messages int64) error {
	r.search.left -= messages
	if r.search.size == 0 || r.search.left > 0 {
		return nil
	}
	r.search = search{}
	return r.subscribe()
}

// held is the error for a batch that the destination did not take.
func held(b *handle.Batch, cause error) error {
	first := b.Spans()[0]
	if b.Len() == 1 {
		return fmt.Errorf("a batch is held: %s partition %d offset %d: %w", b.Topic, first.Partition, first.First, cause)
	}
	return fmt.Errorf("a batch is held: %d messages from %s partition %d offset %d on: %w", b.Len(), b.Topic, first.Partition, first.First, cause)
}
