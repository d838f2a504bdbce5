package alias

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/sub"
	"github.com/qkafka/qkafka/table"
)

// plan is the targets and options of one subscription.
type plan struct {
	// routes is nil for a plain target.
	routes []string
	// passes is the route that has no target, if it is among routes.
	passes string
	// whole says that column v is a long, so that a fraction is rejected.
	whole bool
	// rejects is the option that deals with rejects, or "" if they hold the topic.
	rejects string
	perWake int
}

func randomPlan(random *rand.Rand) plan {
	return plan{
		routes:  pick(random, nil, nil, []string{"", "b"}, []string{"", "a", "c"}, []string{"a", ""}, []string{"a", "b", "c"}),
		passes:  pick(random, "none", "none", "none", "a"),
		whole:   random.IntN(3) == 0,
		rejects: pick(random, "", "ignore_errors", "store_rejects", "dead_letter", "dead_letter", "dead_letter"),
		perWake: pick(random, 1, 3, 1000, 1000, 1000),
	}
}

// changed mostly changes one thing, as a user who mends a subscription does.
func (p plan) changed(random *rand.Rand) plan {
	other := randomPlan(random)
	switch random.IntN(3) {
	case 0:
		p.routes, p.passes = other.routes, other.passes
	case 1:
		p.whole = !p.whole
	default:
		return other
	}
	return p
}

// routeOf returns the route that takes a record with this key.
func (p plan) routeOf(key string) string {
	if slices.Contains(p.routes, key) {
		return key
	}
	return ""
}

// member is one alias, and what the model expects of it.
type member struct {
	*host
	name       string
	plan       plan
	start      table.Value
	subscribed bool

	// fails and inside apply to its next batch: a target fails, and one subscribes again.
	fails, failsLast bool
	inside           *plan

	// held says that a target has failed in the log heldIn, and the user has done nothing since.
	held     bool
	heldIn   int
	failures int
	skips    int
	// next is, for each partition, where its last accepted batch ended.
	next map[int32]place
	// gapsDue counts the new logs that it was given from their start, having read an earlier one.
	gapsDue map[int32]int
}

type place struct {
	generation int
	offset     int64
}

func (who *member) String() string { return who.name }

func (who *member) isHeld() bool {
	return slices.ContainsFunc(texts(who.Subscriptions().Column("reason")), func(reason string) bool { return reason != "" })
}

func (who *member) partitions() (ids []int32) {
	partitions, _ := who.Assignment()
	for _, p := range partitions {
		ids = append(ids, p.ID)
	}
	return ids
}

func (m *model) open(p plan, start table.Value) *member {
	m.opened++
	if m.fromEnd {
		start = table.String("end")
	}
	quick := cfg{"fetch.wait.max.ms": "20"}
	if protocols[m.protocol]["group.protocol"] == "" {
		// A member that closes while it joins holds up the next rebalance for a session.
		quick["session.timeout.ms"] = "6000"
	}
	who := &member{
		host: m.host(protocols[m.protocol], quickMetadata, quick),
		name: fmt.Sprint("member ", m.opened), start: start, next: map[int32]place{}, gapsDue: map[int32]int{},
	}
	m.members = append(m.members, who)
	m.subscribe(who, p)
	return who
}

func (m *model) subscribe(who *member, p plan) {
	m.note("%s subscribes %#v", who, p)
	letter := "f"
	if p.whole {
		letter = "j"
	}
	options := fmt.Sprintf(`"group":%v,"max_per_wake":%d,"types":{"k":"s","n":"j","v":%q}`, m.grouped, p.perWake, letter)
	switch p.rejects {
	case "":
	case "dead_letter":
		options += fmt.Sprintf(`,"dead_letter":%q`, m.letters)
	default:
		options += fmt.Sprintf(`,%q:true`, p.rejects)
	}
	request := sub.Request{Topic: m.topic, Targets: []sub.Target{{}}, Host: p}
	if p.routes != nil {
		options += `,"route":"k"`
		request.Routed, request.Targets = true, make([]sub.Target, len(p.routes))
		for i, route := range p.routes {
			request.Targets[i].Route = route
			if route == p.passes {
				request.Targets[i].Kind = sub.Pass
			}
		}
	}
	set := option.From(parse(m.t, "{"+options+"}"))
	if who.start != nil {
		set.Put("start", who.start)
	}
	request.Options = set.Dict()
	require.NoError(m.t, who.Subscribe(request))
	who.plan, who.subscribed, who.held = p, true, false
}

// round handles one wake.
func (m *model) round(who *member) {
	who.Begin()
	for event, ok := who.Next(); ok; event, ok = who.Next() {
		switch {
		case event.Notice != nil:
			m.note("  %s hears %s: %s", who, event.Notice.Code, event.Notice.Text)
			who.Notices = append(who.Notices, *event.Notice)
		case event.Batch != nil:
			m.deliver(who, event.Batch)
		}
	}
	require.Len(m.t, who.noticesOf(kafka.CodeTarget), who.failures, "%s hears of each failed target once", who)
	gaps := map[int32]int{}
	for _, partition := range who.gapPartitions() {
		gaps[partition]++
		require.LessOrEqual(m.t, gaps[partition], m.generation, "%s heard of a gap that is not there", who)
	}
	for partition, due := range who.gapsDue {
		require.GreaterOrEqual(m.t, gaps[partition], due, "%s was given a new log in partition %d with no gap", who, partition)
	}
}

// deliver runs a batch's targets.
func (m *model) deliver(who *member, b *sub.Batch) {
	p, spans, generation := b.Host.(plan), b.Spans(), m.generationOf(b)
	m.note("  %s is given %v of log %d", who, spans, generation)
	require.True(m.t, who.subscribed, "%s is not subscribed", who)
	require.False(m.t, who.held && who.heldIn == m.generation, "%s is held", who)
	m.checkOrder(who, spans, generation)
	rejects := m.rejectsOf(who, b)

	applied := len(b.Parts)
	fails := who.fails && applied > 0
	if fails {
		applied--
		if !who.failsLast {
			applied = 0
		}
	}
	for _, part := range b.Parts[:applied] {
		m.take(p, part)
	}
	if who.inside != nil {
		m.subscribe(who, *who.inside)
		who.inside = nil
	}
	for _, reject := range rejects {
		if b.StoreIn != "" || p.rejects == "ignore_errors" && !fails {
			reject.settle()
		}
	}
	if fails {
		m.note("  it fails after %d of %d parts", applied, len(b.Parts))
		// A batch of an old log cannot hold the new one.
		who.fails, who.held, who.heldIn = false, true, generation
		who.failures++
		who.Finish(b, applied, errTarget)
		return
	}
	for _, span := range spans {
		m.pass(p, span, generation)
		who.next[span.Partition] = place{generation, span.Last + 1}
	}
	who.Finish(b, applied, nil)
}
