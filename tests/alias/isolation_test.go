package alias

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/internal/registry/registrytest"
	"github.com/qkafka/qkafka/tests/broker"
	"github.com/qkafka/qkafka/tests/hosttest"
)

// Trouble in one topic delays no other.

const groupless = `{"group":false,"start":"beginning"}`

// requirePromptRows writes rows to the scene's topic one at a time, and checks how
// long each takes to reach g. A subscriber that waits on another topic stalls for 3 s
// or more, so the bound on the slowest row can leave room for a busy machine.
func (s *scene) requirePromptRows(g *target) {
	s.t.Helper()
	var latencies []time.Duration
	// Keep writing for a second, so that the other topic is retried meanwhile.
	for began := time.Now(); len(latencies) < 9 || time.Since(began) < time.Second; {
		n, written := g.count, time.Now()
		s.fill(0, int64(n), int64(n+1))
		g.host.await("the next row", func() bool { return g.count > n })
		latencies = append(latencies, time.Since(written))
	}
	slices.Sort(latencies)
	median, worst := latencies[len(latencies)/2], latencies[len(latencies)-1]
	s.t.Logf("%d rows: median %v, worst %v", len(latencies), median, worst)
	require.Less(s.t, median, 500*time.Millisecond)
	require.Less(s.t, worst, 500*time.Millisecond+slack)
	require.Equal(s.t, span(0, int64(g.count)), longs(g.rows(), "n"))
}

func TestALeaderlessTopicDelaysNoOther(t *testing.T) {
	t.Parallel()
	for kind, options := range map[string]string{"in a group": `{"start":"beginning"}`, "groupless": groupless} {
		for when, leaderlessAtStart := range map[string]bool{"from the start": true, "midway": false} {
			t.Run(kind+" "+when, func(t *testing.T) {
				s := newScene(t, 1)
				troubled := s.Topic(1)
				s.Produce(troubled, 0, numbered(0, 1)...)
				s.fill(0, 0, 1)
				var restore func()
				if leaderlessAtStart {
					restore = s.RemoveLeader(troubled)
				}
				h := s.host(cfg{"heartbeat.interval.ms": "100"})
				stuck, healthy := h.subscribe(troubled, options), h.subscribe(s.topic, options)
				healthy.await(1)
				if !leaderlessAtStart {
					stuck.await(1)
					restore = s.RemoveLeader(troubled)
				}

				s.requirePromptRows(healthy)
				if leaderlessAtStart {
					require.Zero(t, stuck.count)
				}

				restore()
				s.Produce(troubled, 0, numbered(1, 2)...)
				require.Equal(t, span(0, 2), longs(stuck.await(2), "n"))
			})
		}
	}
}

func TestAHungRegistryDelaysNoOtherTopic(t *testing.T) {
	s, schemas := newScene(t, 1), registrytest.Start(t)
	hang, release := context.WithCancel(t.Context())
	defer release()
	var asked atomic.Bool
	hung := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Store(true)
		<-hang.Done()
		schemas.Handler().ServeHTTP(w, r)
	}))
	t.Cleanup(hung.Close)
	id := schemas.Add("numbers", registry.Avro, `{"type":"record","name":"r","fields":[{"name":"n","type":"long"}]}`)

	// More topics wait on the registry than a small machine has cores to decode on.
	h := s.host(cfg{registry.URLKey: hung.URL})
	var stuck []*target
	for range 8 {
		topic := s.Topic(1)
		s.Produce(topic, 0, string(registrytest.Frame(id, []byte{0})))
		stuck = append(stuck, h.subscribe(topic, `{"group":false,"start":"beginning","decode":"avro"}`))
	}
	h.await("a request to the registry", asked.Load)

	s.requirePromptRows(h.subscribe(s.topic, groupless))
	for _, g := range stuck {
		require.Zero(t, g.count)
	}

	release()
	for _, g := range stuck {
		require.Equal(t, span(0, 1), longs(g.await(1), "n"))
	}
}

func TestAGrouplessTopicDoesNotWaitBehindAGroupsBacklog(t *testing.T) {
	const backlog, batch = 50_000, 100
	s := newScene(t, 1)
	s.fill(0, 0, backlog)
	quiet := s.Topic(1)
	s.Produce(quiet, 0, numbered(0, 1)...)
	h := s.host()
	busy := h.subscribe(s.topic, `{"start":"beginning","max_per_wake":100}`)
	busy.await(1)

	// A slow target makes the backlog last ten seconds, whatever the machine's speed.
	busy.run = func(b *handle.Batch) error {
		time.Sleep(time.Duration(b.Len()) * 20 * time.Millisecond / batch)
		return nil
	}
	before, began := busy.count, time.Now()
	h.subscribe(quiet, groupless).await(1)
	t.Logf("the row came after %v and %d rows of the backlog", time.Since(began), busy.count-before)
	require.Less(t, busy.count, backlog/2)

	busy.run = nil
	require.Equal(t, span(0, backlog), longs(busy.await(backlog), "n"))
}

// This test is not parallel, so that the package's other tests do not slow it.
func TestTwentyGrouplessSubscriptionsEachGiveARowInHalfASecond(t *testing.T) {
	const limit = 500 * time.Millisecond
	b := broker.Start(t)
	topics := make([]string, 20)
	for i := range topics {
		topics[i] = b.Topic(1)
		b.Produce(topics[i], 0, numbered(0, 1)...)
	}
	timeToFirstRows := func() time.Duration {
		h := open(t, cfg{"bootstrap.servers": b.Addr()})
		defer func() { require.NoError(t, h.Close()) }()
		began := time.Now()
		var targets []*target
		for _, topic := range topics {
			targets = append(targets, h.subscribe(topic, groupless))
		}
		for _, g := range targets {
			g.await(1)
		}
		return time.Since(began)
	}
	// A busy machine can only add time, so the best try counts.
	times := []time.Duration{timeToFirstRows()}
	for deadline := time.Now().Add(hosttest.Patience); slices.Min(times) >= limit && time.Now().Before(deadline); {
		times = append(times, timeToFirstRows())
	}
	t.Log("times:", times)
	require.Less(t, slices.Min(times), limit)
}
