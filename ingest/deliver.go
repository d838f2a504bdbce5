package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/qkafka/qkafka/ingest/destination"
	"github.com/qkafka/qkafka/sub"
	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/table/option"
)

// The wait before trying a destination again doubles between these.
const (
	firstBackoff = 100 * time.Millisecond
	mostBackoff  = 10 * time.Second
)

// deliver writes a batch and accepts it. After an error it is left unfinished,
// and so uncommitted.
func (r *run) deliver(ctx context.Context, b *sub.Batch) error {
	if r.StopAfter > 0 && r.totals.Messages+int64(b.Len()) > r.StopAfter {
		return r.sendBack(b)
	}
	rejects, _ := option.Texts(b.Rejects().Column("error"))
	if room := r.MaxRejects - r.totals.Rejects; r.MaxRejects >= 0 && int64(len(rejects)) > room {
		return fmt.Errorf("more than %d messages are bad: %s", r.MaxRejects, rejects[room])
	}
	started := time.Now()
	done := Totals{Messages: int64(b.Len()), Bytes: int64(b.Bytes()), Rejects: int64(len(rejects))}
	for i := range b.Parts {
		if reshaped, err := r.write(ctx, b, &b.Parts[i]); err != nil {
			return err
		} else if reshaped {
			return r.sendBack(b)
		}
		done.Rows += int64(b.Parts[i].Rows.Len())
	}
	for _, why := range rejects {
		r.Log.Warn(why, "code", "reject")
	}
	r.metrics.count(b.Topic, done, time.Since(started))
	r.totals = Totals{r.totals.Messages + done.Messages, r.totals.Bytes + done.Bytes, r.totals.Rows + done.Rows, r.totals.Rejects + done.Rejects}
	r.lastBatch = time.Now()
	r.alias.Finish(b, len(b.Parts), nil)
	return r.saveCheckpoint()
}

// sendBack has a batch come again, cut and decoded for things as they are now.
func (r *run) sendBack(b *sub.Batch) error {
	if err := r.subscribe(); err != nil {
		return err
	}
	r.alias.Retype(b, []sub.Target{r.target})
	r.lastBatch = time.Now() // or a long outage would pass for an idle topic
	return nil
}

// write tries until the destination has the part. It gives up, reporting true,
// if the destination comes back with a table of another shape.
func (r *run) write(ctx context.Context, b *sub.Batch, part *sub.Part) (reshaped bool, err error) {
	if r.DryRun || part.Rows.Len() == 0 && part.Changes == nil {
		return false, nil
	}
	for failures := 1; ; failures++ {
		// A write that has begun is finished, even once the run has been told to stop.
		if err = r.To.Write(context.WithoutCancel(ctx), b.Topic, part); err == nil {
			return false, nil
		}
		if !errors.Is(err, destination.ErrDown) {
			first := b.Spans()[0]
			return false, fmt.Errorf("a batch is held: %s partition %d offset %d: %w", b.Topic, first.Partition, first.First, err)
		}
		r.noteDown(err)
		before := r.target
		if r.target, err = r.connect(ctx, failures); err != nil || !sameShape(before, r.target) {
			return true, err
		}
	}
}

// connect tries until the destination answers, having failed so many times already.
func (r *run) connect(ctx context.Context, failures int) (sub.Target, error) {
	for ; ; failures++ {
		if failures > 0 {
			select {
			case <-time.After(min(firstBackoff<<min(failures-1, 10), mostBackoff)):
			case <-ctx.Done():
			}
		}
		target, err := r.To.Connect(ctx)
		if ctx.Err() != nil {
			return target, ctx.Err()
		}
		if !errors.Is(err, destination.ErrDown) || r.DryRun {
			r.metrics.healthy.Store(err == nil)
			return target, err
		}
		r.noteDown(err)
	}
}

func (r *run) noteDown(err error) {
	r.metrics.healthy.Store(false)
	r.metrics.errors.WithLabelValues("destination").Inc()
	r.Log.Warn(err.Error(), "code", "destination")
}

func sameShape(a, b sub.Target) bool {
	if a.Template == nil || b.Template == nil {
		return a.Template == b.Template
	}
	sameType := func(x, y *table.Vector) bool { return x.Letter() == y.Letter() }
	return slices.Equal(a.Keys, b.Keys) && slices.Equal(a.Template.Names, b.Template.Names) &&
		slices.EqualFunc(a.Template.Columns, b.Template.Columns, sameType)
}

func (r *run) saveCheckpoint() error {
	if r.checkpoint == nil || r.DryRun {
		return nil
	}
	positions, err := r.alias.Checkpoint()
	if err != nil {
		return err
	}
	return r.checkpoint.save(positions)
}
