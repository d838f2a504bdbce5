package kafka

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

// EachRun gives visit the runs of a range in order, until the range ends or visit fails.
// It releases each run afterwards. It fails once the broker has sent nothing for the timeout.
func EachRun(ctx context.Context, fetcher Fetcher, p Partition, r Range, timeout time.Duration, visit func(*Run) error) error {
	if r.From.Offset >= r.End {
		return nil
	}
	woken := make(chan struct{}, 1)
	feed := fetcher.Open(p.Topic, func() {
		select {
		case woken <- struct{}{}:
		default:
		}
	})
	defer feed.Close()
	feed.Start(p.ID, r)
	quiet := time.NewTimer(timeout)
	defer quiet.Stop()
	var trouble error
	for next := r.From.Offset; next < r.End; {
		if err := ctx.Err(); err != nil {
			return err
		}
		run := feed.Next()
		if run == nil {
			select {
			case <-woken:
			case <-ctx.Done():
			case <-quiet.C:
				return fmt.Errorf("%s sent nothing for %v, at offset %d: %w", p, timeout, next, cmp.Or(trouble, fetcher.Explain(ErrTimedOut)))
			}
			continue
		}
		kind := run.Kind
		switch kind {
		case Messages:
			next = run.List[run.Len()-1].Offset + 1
		case Passed, Gap:
			next = run.Next.Offset
		case Trouble:
			trouble = run.Err
		case Unreadable:
			return run.Err
		}
		err := visit(run)
		run.Release()
		if err != nil {
			return err
		}
		if kind != Trouble {
			quiet.Reset(timeout)
		}
	}
	return nil
}
