package ingest

import (
	"cmp"
	"slices"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

// subscribe subscribes to each topic, for batches no larger than the run has left.
func (r *run) subscribe() error {
	for _, topic := range r.Topics {
		request := handle.SubscribeRequest{Topic: topic, Targets: []handle.Target{r.target}, Options: r.optionsFor(topic).Dict(), KeepSniff: true, PreferStored: true, Check: r.To.Check()}
		if err := r.alias.Subscribe(request); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) optionsFor(topic string) *option.Set {
	set := option.From(r.Options.Dict())
	otherwise := func(name string, value table.Value) {
		if !set.Has(name) {
			set.Put(name, value)
		}
	}
	size := cmp.Or(r.search.size, r.BatchSize)
	if r.StopAfter > 0 {
		size = min(size, r.StopAfter-r.totals.Messages)
	}
	set.Put("max_per_wake", table.IntAtom(table.Long, size))
	set.Put("batch_wait", table.IntAtom(table.Long, r.BatchWait.Milliseconds()))
	// The destination keeps its rows, so even a table of changes goes on from its offsets.
	set.Put("group", table.BoolAtom(r.usesGroup()))
	if r.checkpoint != nil {
		if saved := r.checkpoint.startFor(topic); saved != nil {
			set.Put("start", saved)
		}
	}
	if slices.Contains(r.resumed, topic) {
		set.Put("start", table.Sym("beginning"))
	}
	if r.StopAtEnd {
		set.Put("caughtup", table.Function{})
	}
	if r.MaxRejects >= 0 || r.DryRun && set.Has("dead_letter") {
		set.Put("ignore_errors", table.BoolAtom(true))
	}
	if r.DryRun {
		set.Delete("dead_letter")
	}
	if r.Raw {
		otherwise("decode", table.Sym("bytes"))
		otherwise("tombstones", table.Sym("row"))
		otherwise("meta", table.Symbols(slices.DeleteFunc(handle.MessageColumns(), func(name string) bool {
			return r.target.Template != nil && r.target.Template.Column(name) == nil
		})...))
	} else if !set.Has("cdc") {
		otherwise("tombstones", table.Sym("reject"))
	}
	return set
}
