package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// handOver is a sound history: ten messages, of which the first consumer takes
// six and the second the rest.
func handOver() *history {
	return &history{
		acknowledged: 10,
		consumers: []life{
			{accepted: []run{{mark{10, 0, 0}, 0, 4}, {mark{20, 0, 4}, 4, 2}}},
			{accepted: []run{{mark{40, 0, 6}, 6, 4}}},
		},
		commits: []mark{{15, 0, 4}, {50, 0, 10}},
	}
}

type change func(*history)

// resumeAt has the second consumer start at an offset.
func resumeAt(offset int64) change {
	return func(h *history) { h.consumers[1].accepted = []run{{mark{40, 0, offset}, offset, 10 - offset}} }
}

func renumber(runs ...run) change { return func(h *history) { h.consumers[1].accepted = runs } }

func kill(id int) change {
	return func(h *history) { h.consumers[id].cutShort, h.consumers[id].killed = 30, true }
}

func warn(partition int32, offset int64) change {
	return func(h *history) { h.consumers[0].warnings = []mark{{30, partition, offset}} }
}

func failClose(h *history) { h.consumers[0].cutShort = 30 }

func upset(h *history) { h.upsets = []period{{25, 35}} }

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
			changes: []change{func(h *history) { h.commits[0].Offset = 6 }}, want: []kind{committedEarly},
		},
		"a commit past the end": {changes: []change{func(h *history) { h.commits[1].Offset++ }}, want: []kind{committedEarly}},
		"a later owner went first": {
			changes: []change{func(h *history) { h.consumers[1].accepted[0].At = 18 }}, want: []kind{outOfOrder},
		},
		"a consumer went back": {
			changes: []change{renumber(run{mark{40, 0, 6}, 6, 4}, run{mark{41, 0, 9}, 9, 1})}, want: []kind{outOfOrder, repeated},
		},
		"the producer reordered": {
			changes: []change{renumber(run{mark{40, 0, 6}, 8, 2}, run{mark{40, 0, 8}, 6, 2})}, want: []kind{outOfOrder},
		},
		"the producer repeated": {changes: []change{renumber(run{mark{40, 0, 6}, 5, 5})}, want: []kind{producedTwice}},
		"a message never sent":  {changes: []change{func(h *history) { h.acknowledged-- }}, want: []kind{invented}},
		"an offset changed its message": {
			changes: []change{kill(0), renumber(run{mark{40, 0, 5}, 4, 1}, run{mark{40, 0, 6}, 6, 4})}, want: []kind{invented},
		},
		"a repeat after a clean close":      {changes: []change{upset, resumeAt(4)}, want: []kind{repeated}},
		"a repeat after a kill":             {changes: []change{kill(0), resumeAt(4)}, allowed: 2},
		"a kill repeated what it committed": {changes: []change{kill(0), resumeAt(3)}, want: []kind{repeated}, allowed: 2},
		"another consumer was killed":       {changes: []change{kill(1), resumeAt(4)}, want: []kind{repeated}},
		"a warned repeat in an upset":       {changes: []change{upset, warn(0, 4), resumeAt(4)}, allowed: 2},
		"a warned repeat in a quiet time":   {changes: []change{warn(0, 4), resumeAt(4)}, want: []kind{repeated}},
		"a warning of another partition":    {changes: []change{upset, warn(1, 4), resumeAt(4)}, want: []kind{repeated}},
		"a warning of later offsets":        {changes: []change{upset, warn(0, 5), resumeAt(4)}, want: []kind{repeated}, allowed: 1},
		"a close signalled in an upset":     {changes: []change{upset, failClose, resumeAt(4)}, allowed: 2},
		"a close signalled in a quiet time": {changes: []change{failClose, resumeAt(4)}, want: []kind{repeated}},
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
