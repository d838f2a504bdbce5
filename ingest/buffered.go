package ingest

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/ingest/destination"
)

// errDropped is the failure of the Outputs of rows that a Buffered destination has dropped.
var errDropped = errors.New("the unfinished files were dropped")

// buffering is the state of a run whose destination is Buffered. Its batches are accepted before
// they are safe, and pending Outputs keep them from being committed. If those fail, the
// subscription goes back to the first of them.
type buffering struct {
	to destination.Buffered // nil for any other destination, and in a dry run
	// pending has the Outputs of the first batch of each partition since the last flush.
	pending  []*handle.Outputs
	flushed  Totals
	failures int   // since the last flush
	repeats  int   // rows since the last flush that the destination already had
	dropped  error // why the running batch and those before it were dropped, or nil
}

// add gives a batch to the destination, and returns the rows that it took. The caller must
// finish the batch and then call afterBatch, which deals with a failure.
func (f *buffering) add(b *handle.Batch) int64 {
	added, err := f.to.Add(b)
	if added.NewPartition || err != nil {
		b.Outputs.Add(1)
		f.pending = append(f.pending, b.Outputs)
	}
	f.repeats, f.dropped = f.repeats+added.Repeats, err
	return int64(added.Rows)
}

func (f *buffering) settle(err error) {
	for _, outputs := range f.pending {
		outputs.Done(1, err)
	}
	f.pending = nil
}

// afterBatch makes a finished batch's offsets safe, at once or when a Buffered destination is flushed.
func (r *run) afterBatch(ctx context.Context, b *handle.Batch) error {
	if r.buffering.to == nil {
		return r.saveCheckpoint(ctx)
	}
	b.ReleaseRows()
	if err := r.buffering.dropped; err != nil {
		return r.goBack(ctx, err)
	}
	return r.flushIfDue(ctx)
}

// flushIfDue also flushes for a rebalance, so that a partition's next owner starts after these rows.
func (r *run) flushIfDue(ctx context.Context) error {
	if len(r.buffering.pending) == 0 || !r.buffering.to.IsDue() && !r.alias.IsRevoking() {
		return nil
	}
	if err := r.flush(); err != nil {
		return r.goBack(ctx, err)
	}
	return r.saveCheckpoint(ctx)
}

func (r *run) flush() error {
	f := &r.buffering
	if err := f.to.Flush(); err != nil {
		r.drop()
		return err
	}
	if f.repeats > 0 {
		r.Log.Warn(fmt.Sprintf("%d rows were left out, since %s has had their messages already", f.repeats, r.To), "code", "repeat")
	}
	f.settle(nil)
	f.flushed, f.failures, f.repeats = r.totals, 0, 0
	return nil
}

// drop holds the topics at the first rows that were not flushed.
func (r *run) drop() {
	r.buffering.settle(errDropped)
	r.totals, r.buffering.repeats, r.buffering.dropped = r.buffering.flushed, 0, nil
}

// goBack reads the dropped rows again once the destination is back. A run that must stop
// at the end fails instead, since it may have been told already that it is there.
func (r *run) goBack(ctx context.Context, cause error) error {
	r.drop()
	if !errors.Is(cause, destination.ErrDown) || r.StopAtEnd {
		return notWritten(cause)
	}
	r.logDown(cause)
	r.buffering.failures++
	if _, err := r.connect(ctx, r.buffering.failures); err != nil {
		return err
	}
	r.restartIdle()
	return r.subscribe()
}

// flushLast finishes the files of a run that is ending, for whatever reason.
func (r *run) flushLast(ctx context.Context, savesCheckpoint bool) error {
	if len(r.buffering.pending) == 0 {
		return nil
	}
	if err := r.flush(); err != nil {
		return notWritten(err)
	}
	if !savesCheckpoint {
		return nil
	}
	return r.saveCheckpoint(ctx)
}

func notWritten(cause error) error {
	return fmt.Errorf("%w; the next run reads the rows of the unfinished files again", cause)
}

// isOfDrop reports whether a notice only tells of the hold that drop asked for.
func isOfDrop(n *handle.Notice) bool { return strings.HasSuffix(n.Text, errDropped.Error()) }
