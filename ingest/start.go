package ingest

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

func (r *run) start(ctx context.Context) error {
	for _, topic := range r.Topics {
		// A subscription waits for a missing topic, so a run that must end checks that it exists.
		if r.StopAtEnd && !isPattern(topic) {
			read, err := r.alias.Read(ctx, handle.ReadRequest{Topic: topic})
			if err != nil {
				return err
			}
			read.Close()
		}
	}
	if r.usesGroup() && r.startsAtEnd() {
		if err := r.retryOnTimeout(ctx, func() error { return r.checkEnds(ctx) }); err != nil {
			return err
		}
	}
	if err := r.subscribe(); err != nil {
		return err
	}
	// Save the offsets that a start at a time or at the end resolved to, or a restart would resolve it again.
	return r.saveCheckpoint(ctx)
}

func (r *run) usesGroup() bool { return r.checkpoint == nil && !r.DryRun }

func (r *run) startsAtEnd() bool {
	value, given := option.Start.Get(r.Options)
	word, _ := table.Text(value)
	return word == "end" || (word == "stored" || !given) && r.alias.ResetsToEnd()
}

// checkEnds refuses to start at the end of a topic that does not exist. The group
// could commit nothing for it, so a restart would skip what was written meanwhile.
// It also records the patterns that already have committed offsets.
func (r *run) checkEnds(ctx context.Context) error {
	existing, err := r.alias.Topics(ctx)
	if err != nil {
		return err
	}
	for _, topic := range r.Topics {
		matches := matcher(topic)
		matched := slices.DeleteFunc(slices.Clone(existing), func(name string) bool { return !matches(name) })
		if len(matched) == 0 {
			return fmt.Errorf("%s: %w, so the group cannot store its end: give --start beginning, which waits for it, or create it first", topic, handle.ErrNoTopic)
		}
		if !isPattern(topic) {
			continue
		}
		lag, err := r.alias.Lag(ctx, matched)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(table.View[int64](lag.Column("committed")), func(offset int64) bool { return offset >= 0 }) {
			r.resumed = append(r.resumed, topic)
		}
	}
	return nil
}

// retryOnTimeout retries while the broker does not answer, unless the run must end by itself.
func (r *run) retryOnTimeout(ctx context.Context, try func() error) error {
	for {
		err := try()
		if !errors.Is(err, handle.ErrTimedOut) || r.StopAtEnd || r.StopIdle > 0 {
			return err
		}
		r.Log.Warn(err.Error(), "code", "broker")
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

func isPattern(topic string) bool { return strings.HasPrefix(topic, "^") }

// matcher returns a function that says whether a name is the topic, or matches the pattern.
func matcher(topic string) func(name string) bool {
	if !isPattern(topic) {
		return func(name string) bool { return name == topic }
	}
	pattern, err := regexp.Compile(topic)
	if err != nil {
		return func(string) bool { return true } // Subscribe reports the bad pattern
	}
	return pattern.MatchString
}
