package sub

import (
	"maps"
	"reflect"
	"slices"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/internal/option"
)

// notes record what has been done already with some messages of a held batch, so
// that a retry does not repeat it. They are kept by message and not as a range,
// because new options can route the messages in between differently.
type notes struct {
	// taken is the records that a route's target took before another target failed.
	taken map[routedMessage]bool
	// deadLetters are the offsets that have been sent to the dead-letter topic.
	deadLetters map[int64]bool
	// skips are the offsets that the user has sent to the rejects table, and why.
	skips map[int64]error
	// end is one past the last offset with a note, and takenEnd one past the last in taken.
	end, takenEnd int64
}

// routedMessage is one message's records for one route.
type routedMessage struct {
	offset int64
	route  string
}

// note records value under key in one of n's maps, for the message at offset.
func note[K comparable, V any](n *notes, in *map[K]V, offset int64, key K, value V) {
	if *in == nil {
		*in = map[K]V{}
	}
	(*in)[key], n.end = value, max(n.end, offset+1)
}

// forgetBefore drops the notes once all of them are for messages before offset.
func (n *notes) forgetBefore(offset int64) {
	if offset >= n.end {
		*n = notes{}
	}
}

// noteTaken records that a part's target has accepted its rows.
func (b *Batch) noteTaken(part *Part) {
	b.stream.routing = b.sub.spec
	for _, i := range part.Source {
		m := &b.run.List[i]
		n := &b.stream.partitions[m.Partition].notes
		note(n, &n.taken, m.Offset, routedMessage{m.Offset, part.Target.Route}, true)
		n.takenEnd = max(n.takenEnd, m.Offset+1)
	}
}

// withoutTaken drops the rows that a route's target has had already.
func (b *Batch) withoutTaken(part decode.Part, route string) decode.Part {
	if !slices.ContainsFunc(b.spans, func(span Span) bool { return len(b.stream.partitions[span.Partition].notes.taken) > 0 }) {
		return part
	}
	return part.Keep(func(message int) bool {
		m := &b.run.List[message]
		return !b.stream.partitions[m.Partition].notes.taken[routedMessage{m.Offset, route}]
	})
}

// keepNotesFor drops the notes of taken messages wherever next could give a route
// different records. Those messages are then delivered again, so that none is lost.
func (st *stream) keepNotesFor(next *spec) {
	last := st.routing
	if last == nil {
		return
	}
	st.routing = next
	sameRecords := !slices.ContainsFunc(option.All(option.PicksRecords), func(o *option.Option) bool {
		before, _ := o.Get(last.given)
		after, _ := o.Get(next.given)
		return !reflect.DeepEqual(before, after)
	})
	catchAllGrew := slices.ContainsFunc(last.Targets, func(t Target) bool { return t.Route != "" && !next.hasRoute(t.Route) })
	kept := map[string]bool{}
	for _, t := range last.Targets {
		sameFilter := reflect.DeepEqual(last.filterOf(t.Route), next.filterOf(t.Route))
		kept[t.Route] = sameRecords && sameFilter && (t.Route != "" || !catchAllGrew)
	}
	for _, p := range st.partitions {
		maps.DeleteFunc(p.notes.taken, func(m routedMessage, _ bool) bool { return !kept[m.route] })
	}
}

// filterOf returns a route's own filter, or else the one that it has from the subscription.
func (s *spec) filterOf(route string) decode.Filter {
	if i := slices.IndexFunc(s.decode.Routes, func(r decode.Route) bool { return r.Value == route }); i >= 0 {
		return s.decode.Routes[i].Options.Filter
	}
	return s.decode.Filter
}

func (s *spec) hasRoute(value string) bool {
	return slices.ContainsFunc(s.Targets, func(t Target) bool { return t.Route == value })
}
