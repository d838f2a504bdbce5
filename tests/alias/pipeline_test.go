package alias

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/pub"
	"github.com/qkafka/qkafka/sub"
)

// forwardTo returns a target that appends its rows to a topic, without waiting.
func (h *host) forwardTo(topic string) func(*sub.Batch) error {
	return func(b *sub.Batch) error {
		batch, err := pub.Rows(topic, b.Parts[0].Rows, option.From(nil), nil)
		if err != nil {
			return err
		}
		batch.Outputs = b.Outputs
		return h.Publish(h.t.Context(), batch, pub.Queued)
	}
}

func TestABatchIsCommittedOnlyOnceItsOutputsAreDelivered(t *testing.T) {
	for name, sameAlias := range map[string]bool{"on its own alias": true, "on another alias": false} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			out, other := s.Topic(1), s.Topic(1)
			s.fill(0, 0, 3)
			s.Produce(other, 0, numbered(0, 1)...)
			h, publisher := s.host(quickGroup), s.host()
			if sameAlias {
				publisher = h
			}
			// Both are assigned first, since a rebalance would wait for the outputs.
			g, later := h.subscribe(s.topic, ""), h.subscribe(other, "")
			await(t, "both topics", func() bool { partitions, _ := h.Assignment(); return len(partitions) == 2 })
			release := s.Stall(kmsg.Produce)
			g.run, later.run = publisher.forwardTo(out), func(*sub.Batch) error { return errTarget }
			g.await(3)
			h.awaitNotice(kafka.CodeTarget)

			// A later commit of another topic shows that this one was left out.
			later.run = nil
			require.NoError(t, h.Resume(other))
			h.await("the other topic's commit", func() bool { return s.Committed(s.group, other)[0] == 1 })
			assert.Zero(t, s.committed()[0])

			release()
			h.await("the commit", func() bool { return s.committed()[0] == 3 })
			assert.Equal(t, numbered(0, 3), s.Values(out))
		})
	}
}

func TestStoredPositionsNeverPassOutputsThatAreOnTheirWay(t *testing.T) {
	for name, stored := range map[string]func(*scene, *host, *target) int64{
		"close": func(s *scene, h *host, _ *target) int64 {
			assert.Error(s.t, h.Close())
			return s.committed()[0]
		},
		"a manual commit": func(s *scene, h *host, g *target) int64 {
			assert.Error(s.t, h.Commit(t.Context(), g.rows()))
			return s.committed()[0]
		},
		"a checkpoint": func(_ *scene, h *host, _ *target) int64 {
			rows, err := h.Checkpoint(t.Context())
			if err != nil {
				return 0
			}
			return longs(rows, "offset")[0]
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			out := s.Topic(1)
			s.fill(0, 0, 3)
			h := s.host()
			s.Stall(kmsg.Produce)
			g := h.subscribe(s.topic, `{"meta":["topic","partition","offset"]}`)
			g.run = h.forwardTo(out)
			g.await(3)
			h.SetTimeout(shortTimeout)
			assert.Zero(t, stored(s, h, g))
		})
	}
}

func TestCloseCommitsABatchWhoseOutputsLinger(t *testing.T) {
	s := newScene(t, 1)
	out := s.Topic(1)
	s.fill(0, 0, 3)
	h := s.host(cfg{"linger.ms": "1000"})
	g := h.subscribe(s.topic, "")
	g.run = h.forwardTo(out)
	g.await(3)
	require.NoError(t, h.Close())
	assert.Equal(t, map[int32]int64{0: 3}, s.committed())
	assert.Equal(t, numbered(0, 3), s.Values(out))
}

func TestAnOutputThatFailsHoldsAndRewindsItsTopic(t *testing.T) {
	s := newScene(t, 1)
	out := s.Topic(1)
	s.fill(0, 0, 3)
	h := s.host()
	stop := s.Fail(kmsg.Produce, kerr.InvalidRecord)
	g := h.subscribe(s.topic, `{"max_per_wake":1}`)
	g.run = s.host().forwardTo(out)
	assert.Equal(t, s.topic, h.awaitNotice(kafka.CodeDelivery).Topic)
	assert.NotEmpty(t, texts(h.Subscriptions().Column("reason"))[0])
	assert.Zero(t, s.committed()[0])

	stop()
	g.run = s.host().forwardTo(out)
	require.NoError(t, h.Resume(s.topic))
	h.await("the commit", func() bool { return s.committed()[0] == 3 })
	assert.Subset(t, s.Values(out), numbered(0, 3))
	assert.Len(t, h.noticesOf(kafka.CodeDelivery), 1)
}
