package alias

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/sub"
)

// subscribeRoutes routes by key k, or subscribes a plain target if there are no
// routes. It adds the rows' n to got, until it comes to the route that fails.
func (h *host) subscribeRoutes(topic string, routes []string, fails string, got *[]int64) {
	h.t.Helper()
	g := &target{host: h, run: func(b *sub.Batch) error {
		for applied, part := range b.Parts {
			if part.Target.Route == fails {
				h.Finish(b, applied, errTarget)
				return errTarget
			}
			*got = append(*got, longs(part.Rows, "n")...)
		}
		return nil
	}}
	request := sub.Request{Topic: topic, Targets: []sub.Target{{}}, Host: g}
	if routes != nil {
		request.Targets, request.Routed, request.Options = nil, true, parse(h.t, `{"route":"k"}`)
		for _, route := range routes {
			request.Targets = append(request.Targets, sub.Target{Route: route})
		}
	}
	require.NoError(h.t, h.Subscribe(request))
}

func TestRowsOfAFailedRouteReachWhateverTargetComesNext(t *testing.T) {
	for name, tc := range map[string]struct {
		before []string
		fails  string
		after  []string
	}{
		"a plain target":             {[]string{"", "b"}, "b", nil},
		"the catch-all alone":        {[]string{"", "b"}, "b", []string{""}},
		"the same routes":            {[]string{"", "b"}, "b", []string{"", "b"}},
		"another route split off":    {[]string{"", "b"}, "b", []string{"", "a"}},
		"named routes for catch-all": {[]string{"a", ""}, "", []string{"c", "b", "a"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			s.Produce(s.topic, 0, `{"k":"a","n":0}`, `[{"k":"b","n":1},{"k":"a","n":2}]`, `{"k":"c","n":3}`, `{"k":"b","n":4}`)
			h := s.host()
			var got []int64
			h.subscribeRoutes(s.topic, tc.before, tc.fails, &got)
			h.awaitNotice(kafka.CodeTarget)
			require.NotEmpty(t, got)
			assert.Empty(t, s.committed())

			h.subscribeRoutes(s.topic, tc.after, "none", &got)
			h.awaitCaughtUp()
			assert.Subset(t, got, span(0, 5))
			if assert.ObjectsAreEqual(tc.before, tc.after) {
				assert.Len(t, got, 5, "a route that succeeded is not run again")
			}
		})
	}
}

func TestAMessageThatNewTypesRejectIsDeadLettered(t *testing.T) {
	s := newScene(t, 1)
	letters := s.Topic(1)
	s.Produce(s.topic, 0, `{"n":1.5}`, "{", `{"n":2}`)
	h := s.host()
	h.subscribe(s.topic, fmt.Sprintf(`{"dead_letter":%q,"types":{"n":"f"}}`, letters)).run = func(*sub.Batch) error { return errTarget }
	h.awaitNotice(kafka.CodeTarget)

	g := h.subscribe(s.topic, fmt.Sprintf(`{"dead_letter":%q,"types":{"n":"j"}}`, letters))
	assert.Equal(t, []int64{2}, g.awaitLast(2))
	assert.Equal(t, []string{"{", `{"n":1.5}`}, s.Values(letters))
}

func TestATargetThatSubscribesAgainAndFailsIsHeldOnce(t *testing.T) {
	for name, unsubscribes := range map[string]bool{"sub": false, "unsub and sub": true} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			other := s.Topic(1)
			s.fill(0, 0, 3)
			h := s.host()
			runs := 0
			var again func(*sub.Batch) error
			again = func(*sub.Batch) error {
				runs++
				if unsubscribes {
					h.Unsubscribe(s.topic)
				}
				h.subscribe(s.topic, `{"group":false}`).run = again
				return errTarget
			}
			h.subscribe(s.topic, `{"group":false}`).run = again
			h.awaitNotice(kafka.CodeTarget)

			// A round trip through another topic gives the batch time to come again.
			s.Produce(other, 0, numbered(0, 1)...)
			h.subscribe(other, `{"group":false}`).await(1)
			assert.Equal(t, 1, runs)
			assert.Len(t, h.noticesOf(kafka.CodeTarget), 1)
			assert.Equal(t, span(0, 3), h.subscribe(s.topic, `{"group":false}`).awaitLast(2))
		})
	}
}
