package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// took is a run in partition 0, asked for just before it was accepted.
func took(at moment, offset, number, count int64) run {
	return run{mark{at, 0, offset}, number, count, at - 1}
}

// handOver is a sound history: ten messages, of which the first consumer takes
// six and the second the rest.
func handOver() *history {
	return &history{
		acknowledged: 10,
		consumers: []life{
			{accepted: []run{took(10, 0, 0, 4), took(20, 4, 4, 2)}},
			{accepted: []run{took(40, 6, 6, 4)}},
		},
		commits: []mark{{15, 0, 4}, {50, 0, 10}},
	}
}

type change func(*history)

// resumeAt has the second consumer start at an offset.
func resumeAt(offset int64) change {
	return func(h *history) { h.consumers[1].accepted = []run{took(40, offset, offset, 10-offset)} }
}

func renumber(runs ...run) change { return func(h *history) { h.consumers[1].accepted = runs } }

func kill(id int) change {
	return func(h *history) { h.consumers[id].cutShort, h.consumers[id].killed = 30, true }
}

// killLate kills the first consumer after the second has committed, with an upset until end.
func killLate(end moment) change {
	return func(h *history) {
		h.upsets = []period{{25, end}}
		h.consumers[0].cutShort, h.consumers[0].killed = 60, true
	}
}

func warn(partition int32, offset int64) change {
	return func(h *history) { h.consumers[0].warnings = []mark{{30, partition, offset}} }
}

func failClose(h *history) { h.consumers[0].cutShort = 30 }

func upset(h *history) { h.upsets = []period{{25, 35}} }

// wake has the first consumer, whose session was lost, accept a batch that the
// second has committed.
func wake(asked moment) change {
	return func(h *history) {
		h.upsets = []period{{25, 70}}
		h.consumers[0].warnings = []mark{{65, 0, 6}}
		h.consumers[0].accepted = append(h.consumers[0].accepted, run{mark{60, 0, 6}, 6, 2, asked})
	}
}

// startAfter makes the first messages a backlog, and has the group begin at an offset.
func startAfter(backlog, offset int64) change {
	return func(h *history) {
		h.backlog, h.first, h.acknowledged = map[int32]int64{0: backlog}, backlog, 10-backlog
		h.consumers[0].accepted[0] = took(10, offset, offset, 4-offset)
		h.commits = append([]mark{{5, 0, offset}}, h.commits...)
	}
}

// replace gives the history an earlier log, whose one message went to a consumer.
func replace(readBy int) change {
	return func(h *history) {
		h.replaces = &history{consumers: make([]life, 2)}
		h.replaces.consumers[readBy].accepted = []run{took(2, 0, -1, 1)}
	}
}

func gap(partition int32) change {
	return func(h *history) { h.consumers[0].gaps = []mark{{5, partition, 0}} }
}

func publish(outputs ...run) change {
	return func(h *history) { h.pipeline, h.outputs = true, outputs }
}

func TestEachLogGetsItsOwnPartOfALife(t *testing.T) {
	old := &history{}
	latest := &history{replaces: old, first: 4, created: 15}
	before, after := took(10, 0, 0, 4), took(20, 0, 4, 2)
	latest.addConsumer(life{accepted: []run{before, after}, gaps: []mark{{16, 0, 0}}, killed: true})
	assert.Equal(t, []life{{accepted: []run{before}, killed: true}}, old.consumers)
	assert.Equal(t, []life{{accepted: []run{after}, gaps: []mark{{16, 0, 0}}, killed: true}}, latest.consumers)
}

func TestCheckerNamesEachViolationAndNoOther(t *testing.T) {
	for name, tc := range map[string]struct {
		changes []change
		want    []kind
		allowed int64
	}{
		"a clean hand-over":         {},
		"a last message never came": {changes: []change{func(h *history) { h.acknowledged++ }}, want: []kind{lost}},
		"a commit passed a message": {changes: []change{kill(0), resumeAt(7)}, want: []kind{lost, committedEarly}},
		"a commit before its target": {
			changes: []change{func(h *history) { h.commits[0] = mark{19, 0, 6} }}, want: []kind{committedEarly},
		},
		"a commit past the end": {changes: []change{func(h *history) { h.commits[1].Offset++ }}, want: []kind{committedEarly}},
		"a later owner went first": {
			changes: []change{func(h *history) { h.consumers[1].accepted[0].At = 18 }}, want: []kind{outOfOrder},
		},
		"a consumer went back": {
			changes: []change{renumber(took(40, 6, 6, 4), took(41, 9, 9, 1))}, want: []kind{outOfOrder, repeated},
		},
		"the producer reordered": {
			changes: []change{renumber(took(40, 6, 8, 2), took(40, 8, 6, 2))}, want: []kind{outOfOrder},
		},
		"the producer repeated": {changes: []change{renumber(took(40, 6, 5, 5))}, want: []kind{producedTwice}},
		"a message never sent":  {changes: []change{func(h *history) { h.acknowledged-- }}, want: []kind{invented}},
		"an offset changed its message": {
			changes: []change{kill(0), renumber(took(40, 5, 4, 1), took(40, 6, 6, 4))}, want: []kind{invented},
		},
		"a repeat after a clean close":      {changes: []change{upset, resumeAt(4)}, want: []kind{repeated}},
		"a repeat after a kill":             {changes: []change{kill(0), resumeAt(4)}, allowed: 2},
		"a kill repeated what it committed": {changes: []change{kill(0), resumeAt(3)}, want: []kind{repeated, stale}, allowed: 2},
		"another consumer was killed":       {changes: []change{kill(1), resumeAt(4)}, want: []kind{repeated}},
		"a warned repeat in an upset":       {changes: []change{upset, warn(0, 4), resumeAt(4)}, allowed: 2},
		"a warned repeat in a quiet time":   {changes: []change{warn(0, 4), resumeAt(4)}, want: []kind{repeated}},
		"a warning of another partition":    {changes: []change{upset, warn(1, 4), resumeAt(4)}, want: []kind{repeated}},
		"a warning of later offsets":        {changes: []change{upset, warn(0, 5), resumeAt(4)}, want: []kind{repeated}, allowed: 1},
		"a close signalled in an upset":     {changes: []change{upset, failClose, resumeAt(4)}, allowed: 2},
		"a close signalled in a quiet time": {changes: []change{failClose, resumeAt(4)}, want: []kind{repeated}},

		"a stalled member was killed as it woke": {changes: []change{killLate(70), resumeAt(4)}, allowed: 2},
		"a stalled member had time to warn":      {changes: []change{killLate(55), resumeAt(4)}, want: []kind{repeated}},
		"a stalled member finished its batch":    {changes: []change{wake(22)}, allowed: 2},
		"a stalled member began an old batch":    {changes: []change{wake(55)}, want: []kind{stale}, allowed: 2},

		"a start at the end":         {changes: []change{startAfter(2, 2)}},
		"a start before the end":     {changes: []change{startAfter(2, 1)}, want: []kind{fromBacklog}},
		"a start past the end":       {changes: []change{startAfter(2, 3)}, want: []kind{lost, committedEarly}},
		"a takeover went to the end": {changes: []change{startAfter(2, 2), resumeAt(8)}, want: []kind{lost, committedEarly}},

		"a new log with its notice":        {changes: []change{replace(0), gap(0)}},
		"a new log without a word":         {changes: []change{replace(0)}, want: []kind{noGap}},
		"a gap in another partition":       {changes: []change{replace(0), gap(1)}, want: []kind{noGap}},
		"a new log went to another member": {changes: []change{replace(1)}},
		"a new log from the old position": {
			changes: []change{replace(0), gap(0), func(h *history) { h.consumers[0].accepted[0] = took(10, 1, 1, 3) }},
			want:    []kind{lost, committedEarly},
		},
		"a gap in the first log": {changes: []change{gap(0)}, want: []kind{falseGap}},

		"every input has an output, some two": {changes: []change{publish(took(0, 0, 0, 6), took(0, 4, 4, 6))}},
		"a committed input has no output":     {changes: []change{publish(took(0, 0, 0, 4), took(0, 6, 6, 4))}, want: []kind{noOutput}},
		"an uncommitted input has no output": {
			changes: []change{publish(took(0, 0, 0, 6)), func(h *history) { h.commits[1].Offset = 6 }},
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := handOver()
			for _, apply := range tc.changes {
				apply(h)
			}
			got := check(h)
			var kinds []kind
			for _, v := range got.violations {
				kinds = append(kinds, v.kind)
			}
			assert.ElementsMatch(t, tc.want, kinds)
			assert.Equal(t, tc.allowed, got.allowedRepeats)
		})
	}
}
