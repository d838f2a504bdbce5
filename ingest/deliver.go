package ingest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/ingest/destination"
	"github.com/qkafka/qkafka/internal/option"
)

// The wait before trying a destination again doubles between these.
const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 10 * time.Second
)

// deliver writes a batch and accepts it. After an error it is left unfinished,
// and so uncommitted.
func (r *run) deliver(ctx context.Context, b *handle.Batch) error {
	if r.StopAfter > 0 && r.totals.Messages+int64(b.Len()) > r.StopAfter {
		return r.redeliver(b)
	}
	rejects, _ := option.Texts(b.Rejects().Column("error"))
	if allowed := r.MaxRejects - r.totals.Rejects; r.MaxRejects >= 0 && int64(len(rejects)) > allowed {
		return fmt.Errorf("more than %d messages are bad: %s", r.MaxRejects, rejects[allowed])
	}
	started := time.Now()
	done := Totals{Messages: int64(b.Len()), Bytes: int64(b.Bytes()), Rejects: int64(len(rejects))}
	parts := b.Parts
	if r.buffering.to != nil {
		done.Rows, parts = r.buffering.add(b), nil
	}
	for i := range parts {
		switch err := r.write(ctx, b, &b.Parts[i]); {
		case errors.Is(err, errColumnsChanged):
			return r.redeliver(b)
		case errors.Is(err, destination.ErrLate):
			r.Log.Warn(fmt.Sprintf("%s: %v; it comes again if its partitions are still this member's", b.Topic, err), "code", "late")
			r.retype(b)
			return nil
		case errors.Is(err, context.Canceled):
			r.unfinished = true
			return err
		case err != nil && r.allowsRejects() && r.To.IsCausedByRows(ctx, &b.Parts[i], err):
			return r.bisect(b, err)
		case err != nil:
			return heldError(b, err)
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
	if err := r.afterBatch(ctx, b); err != nil {
		return err
	}
	return r.advanceBisection(done.Messages)
}

// redeliver has a batch delivered again, with the current batch size and destination columns.
func (r *run) redeliver(b *handle.Batch) error {
	if err := r.subscribe(); err != nil {
		return err
	}
	r.retype(b)
	return nil
}

func (r *run) retype(b *handle.Batch) {
	r.alias.Retype(b, []handle.Target{r.target})
	r.restartIdle()
}

// restartIdle keeps the time spent on an outage from counting towards StopIdle.
func (r *run) restartIdle() { r.lastBatch = time.Now() }

var errColumnsChanged = errors.New("the destination has come back with different columns")

// write tries until the destination has the part, or the part's partitions may
// have gone to another member.
func (r *run) write(ctx context.Context, b *handle.Batch, part *handle.Part) error {
	if r.DryRun || part.Rows.Len() == 0 && part.Changes == nil {
		return nil
	}
	for failures := 1; ; failures++ {
		until, limited := r.alias.OwnedUntil(b)
		if !limited {
			until = time.Time{}
		} else if !time.Now().Before(until) {
			return destination.ErrLate
		}
		// A write that has begun is finished, even once the run has been told to stop.
		err := r.To.Write(context.WithoutCancel(ctx), b.Topic, part, until)
		if !errors.Is(err, destination.ErrDown) {
			return err
		}
		r.logDown(err)
		before := r.target
		r.target, err = r.connect(ctx, failures)
		if err != nil {
			return err
		}
		if !destination.SameColumns(before, r.target) {
			return errColumnsChanged
		}
	}
}

// connect retries until the destination answers. failures counts earlier attempts, and sets the first delay.
func (r *run) connect(ctx context.Context, failures int) (handle.Target, error) {
	for ; ; failures++ {
		if failures > 0 {
			sleep(ctx, min(firstBackoff<<min(failures-1, 10), maxBackoff))
		}
		target, err := r.To.Connect(ctx)
		if ctx.Err() != nil {
			return target, ctx.Err()
		}
		if !errors.Is(err, destination.ErrDown) || r.DryRun {
			r.metrics.healthy.Store(err == nil)
			return target, err
		}
		r.logDown(err)
	}
}

func (r *run) logDown(err error) {
	r.metrics.healthy.Store(false)
	r.metrics.errors.WithLabelValues("destination").Inc()
	r.Log.Warn(err.Error(), "code", "destination")
}

func (r *run) saveCheckpoint(ctx context.Context) error {
	if r.checkpoint == nil || r.DryRun {
		return nil
	}
	return r.retryOnTimeout(ctx, func() error {
		// A batch that has been written is recorded, even once the run has been told to stop.
		positions, err := r.alias.Checkpoint(context.WithoutCancel(ctx))
		if err != nil {
			return err
		}
		return r.checkpoint.save(r.Topics, positions)
	})
}
