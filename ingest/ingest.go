// Package ingest moves topics into a destination, as a service. Offsets move
// only once the destination has made a batch safe, so a crash can repeat rows
// and never lose them.
package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/ingest/destination"
	"github.com/qkafka/qkafka/internal/option"
)

// Job says what to ingest, and until when.
type Job struct {
	Topics []string
	To     destination.Destination
	// Options are those of a subscription.
	Options *option.Set
	// Raw writes each payload whole, beside its message columns.
	Raw       bool
	BatchSize int64
	BatchWait time.Duration
	// Checkpoint, unless empty, is the file that stores the offsets instead of a consumer group.
	Checkpoint string
	// DryRun decodes to the end of the topics, and writes and commits nothing.
	DryRun bool

	StopAfter int64 // messages; 0 for no limit
	StopAtEnd bool
	StopIdle  time.Duration // 0 for never
	// MaxRejects is how many bad messages may be skipped. Below 0, Options alone decide.
	MaxRejects int64

	// Metrics, unless empty, is the address at which to serve them and a health check.
	Metrics string
	Log     *slog.Logger
}

// Totals is what a run has done.
type Totals struct{ Messages, Bytes, Rows, Rejects int64 }

// run is a Job in progress.
type run struct {
	Job
	alias      *handle.Alias
	metrics    *metrics
	checkpoint *checkpoint // nil without one

	target     handle.Target
	totals     Totals
	behind     []string // topics not yet at the end that they had at the start
	resumed    []string // patterns with committed offsets: a matching topic that has none is new, and starts at its beginning
	lastBatch  time.Time
	rebalances int
	bisection  bisection
	buffering  buffering
	unfinished bool   // the run was stopped in the middle of a batch
	firstGap   string // the text of the first gap notice, or ""
}

// Run does a job until it is done, a batch is held or ctx ends, and closes the
// alias.
func Run(ctx context.Context, alias *handle.Alias, job Job) (err error) {
	job.StopAtEnd = job.StopAtEnd || job.DryRun
	r := &run{Job: job, alias: alias, metrics: newMetrics(), behind: slices.Clone(job.Topics)}
	if !job.DryRun {
		r.buffering.to, _ = job.To.(destination.Buffered)
	}
	started := time.Now()
	err = r.work(ctx)
	if errors.Is(err, context.Canceled) {
		err = nil
	}
	err = errors.Join(err, alias.Close(), job.To.Close(), r.gapError())
	t := r.totals
	job.Log.Info("summary", "messages", t.Messages, "bytes", t.Bytes, "rows", t.Rows, "rejects", t.Rejects,
		"seconds", time.Since(started).Round(time.Millisecond).Seconds(), "dry_run", job.DryRun)
	return err
}

// gapError fails a run that met a gap. It first logs the gap notices that are still queued.
func (r *run) gapError() error {
	r.alias.Begin()
	for event, more := r.alias.Next(); more; event, more = r.alias.Next() {
		if event.Notice != nil && event.Notice.Code == handle.CodeGap {
			_ = r.onNotice(event.Notice) // a gap never holds a batch, so there is no error
		}
	}
	if r.firstGap == "" {
		return nil
	}
	return fmt.Errorf("the run met a gap, and went on after it: %s", r.firstGap)
}

func (r *run) work(ctx context.Context) (err error) {
	if r.Checkpoint != "" {
		r.checkpoint, err = openCheckpoint(r.Checkpoint, r.DryRun)
		if err != nil {
			return err
		}
		defer r.checkpoint.close()
	}
	if r.Metrics != "" {
		stop, err := r.metrics.serve(r.Metrics, r.alias, r.Log)
		if err != nil {
			return err
		}
		defer stop()
	}
	r.target, err = r.connect(ctx, 0)
	if err != nil {
		return err
	}
	if err := r.start(ctx); err != nil {
		return err
	}
	r.Log.Info("started", "topics", r.Topics, "to", r.To.String())
	r.lastBatch = time.Now()
	tick := time.NewTicker(100 * time.Millisecond)
	defer tick.Stop()
	for err == nil && !r.isDone() {
		select {
		case <-r.alias.Ready():
			err = r.dispatch(ctx)
		case <-tick.C:
			r.logRebalance()
			err = r.flushIfDue(ctx)
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if errors.Is(err, context.Canceled) {
		err = nil
	}
	// After an error a batch may be unfinished, and then no checkpoint can be taken.
	err = errors.Join(err, r.flushLast(ctx, err == nil))
	if r.firstGap != "" && err == nil && !r.unfinished {
		// No batch may have followed the gap, and the next run must not meet it again.
		return r.saveCheckpoint(ctx)
	}
	return err
}

func (r *run) isDone() bool {
	return r.StopAtEnd && len(r.behind) == 0 || r.StopAfter > 0 && r.totals.Messages >= r.StopAfter ||
		r.StopIdle > 0 && time.Since(r.lastBatch) >= r.StopIdle
}

// errDone ends a round of events once the job has reached its stop condition.
var errDone = errors.New("the job is done")

// dispatch runs one round of the alias's events.
func (r *run) dispatch(ctx context.Context) error {
	err := r.alias.Dispatch(ctx, func(event handle.Event) (err error) {
		switch {
		case event.Batch != nil:
			r.logRebalance()
			err = r.deliver(ctx, event.Batch)
		case event.Milestone != nil:
			r.behind = slices.DeleteFunc(r.behind, func(topic string) bool { return topic == event.Milestone.Topic })
		case event.Notice != nil:
			err = r.onNotice(event.Notice)
		}
		if err == nil && r.isDone() {
			return errDone
		}
		return err
	})
	if errors.Is(err, errDone) {
		return nil
	}
	return err
}

// onNotice logs a notice. If the notice reports a held batch that will not resume
// by itself, it is returned as an error instead.
func (r *run) onNotice(n *handle.Notice) error {
	if isOfDrop(n) {
		return nil
	}
	r.metrics.errors.WithLabelValues(n.Code).Inc()
	if n.Code == handle.CodeGap {
		r.firstGap = cmp.Or(r.firstGap, n.Text)
	}
	reasons, _ := option.Texts(r.alias.Subscriptions().Column("reason"))
	if n.Code == handle.CodeDecode {
		return fmt.Errorf("a batch is held: %s; --max-rejects or --dead-letter would pass it", n.Text)
	}
	if n.Code != handle.CodeRegistry && slices.Contains(reasons, n.Text) {
		return fmt.Errorf("a batch is held: %s", n.Text)
	}
	r.Log.Warn(n.Text, "code", n.Code)
	return nil
}

func (r *run) logRebalance() {
	if partitions, rebalances := r.alias.Assignment(); rebalances != r.rebalances {
		r.rebalances = rebalances
		r.Log.Info("rebalance", "partitions", fmt.Sprint(partitions))
	}
}
