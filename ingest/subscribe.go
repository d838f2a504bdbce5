package ingest

import (
	"cmp"
	"slices"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/internal/option"
)

// subscribe subscribes to each topic, for batches no larger than the run has left.
func (r *run) subscribe() error {
	for _, topic := range r.Topics {
		request := handle.SubscribeRequest{
			Topic: topic, Targets: []handle.Target{r.target}, Options: r.settingsFor(topic).Dict(),
			KeepSniff: true, PreferStored: true, Check: r.To.Check(),
		}
		if err := r.alias.Subscribe(request); err != nil {
			return err
		}
	}
	return nil
}

// settingsFor returns the user's options for a topic, with those that the job implies.
func (r *run) settingsFor(topic string) *option.Set {
	size := cmp.Or(r.bisection.size, r.BatchSize)
	if r.StopAfter > 0 {
		size = min(size, r.StopAfter-r.totals.Messages)
	}
	set := r.Options.Clone()
	set.Apply(option.MaxPerWake.Is(size), option.BatchWait.Is(r.BatchWait), option.CaughtUp.Is(r.StopAtEnd))
	// The destination keeps its rows, so even a topic of change events continues from stored offsets.
	set.Apply(option.Group.Is(r.usesGroup()))
	if r.checkpoint != nil {
		if saved := r.checkpoint.startFor(topic); saved != nil {
			set.Apply(option.Start.Is(option.AtCheckpoint(saved)))
		}
	}
	if slices.Contains(r.resumed, topic) {
		set.Apply(option.Start.Is(option.Beginning))
	}
	if r.MaxRejects >= 0 || r.DryRun && option.DeadLetter.Given(set) {
		set.Apply(option.IgnoreErrors.Is(true))
	}
	if r.DryRun {
		set.Delete(option.DeadLetter.Name)
	}
	if r.Raw {
		columns := slices.DeleteFunc(handle.MessageColumns(), func(name string) bool {
			return r.target.Template != nil && r.target.Template.Column(name) == nil
		})
		set.Default(option.Decode.Is("bytes"), option.Tombstones.Is("row"), option.Meta.Is(columns))
	} else if !option.CDC.Given(set) {
		set.Default(option.Tombstones.Is("reject"))
	}
	return set
}
