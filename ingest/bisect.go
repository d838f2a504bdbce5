package ingest

import (
	"fmt"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/internal/option"
)

// bisection finds the bad message in a batch that the destination refused. The
// batch is delivered again in halves, until that message is a batch of its own.
type bisection struct {
	size int64 // the most messages in a batch; 0 while there is no bisection
	left int64 // the messages of the refused batch that have not been written
}

func (r *run) allowsRejects() bool {
	return r.MaxRejects >= 0 || option.IgnoreErrors.Read(r.Options, false) || option.DeadLetter.Given(r.Options)
}

// bisect has a refused batch delivered again in halves, or rejects its only message.
func (r *run) bisect(b *handle.Batch, refusal error) error {
	if b.Len() > 1 {
		r.bisection = bisection{size: int64(b.Len()+1) / 2, left: int64(b.Len())}
		return r.redeliver(b)
	}
	r.bisection.left = 1
	r.alias.Finish(b, 0, refusal)
	return r.alias.Skip(b.Topic)
}

// advanceBisection restores the batch size once all of the refused batch has been written or rejected.
func (r *run) advanceBisection(messages int64) error {
	r.bisection.left -= messages
	if r.bisection.size == 0 || r.bisection.left > 0 {
		return nil
	}
	r.bisection = bisection{}
	return r.subscribe()
}

// heldError is the error for a batch that the destination did not take.
func heldError(b *handle.Batch, cause error) error {
	first := b.Spans()[0]
	if b.Len() == 1 {
		return fmt.Errorf("a batch is held: %s partition %d offset %d: %w", b.Topic, first.Partition, first.First, cause)
	}
	return fmt.Errorf("a batch is held: %d messages from %s partition %d offset %d on: %w", b.Len(), b.Topic, first.Partition, first.First, cause)
}
