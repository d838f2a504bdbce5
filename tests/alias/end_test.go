package alias

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/sub"
	"github.com/qkafka/qkafka/table"
)

// eachWayToStartAtTheEnd runs a test on a topic that has 5 old messages in each
// partition. join opens a member and subscribes it.
func eachWayToStartAtTheEnd(t *testing.T, partitions int32, test func(t *testing.T, s *scene, join func() (*host, *target))) {
	for name, way := range map[string]struct {
		cfg     cfg
		options string
	}{
		"start end":                {nil, `{"start":"end"}`},
		"auto.offset.reset latest": {cfg{"auto.offset.reset": "latest"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, int(partitions))
			for p := range partitions {
				s.fill(p, -5, 0)
			}
			test(t, s, func() (*host, *target) {
				h := s.host(quickGroup, quickMetadata, way.cfg)
				return h, h.subscribeWith(s.topic, way.options, map[string]table.Value{"caughtup": table.Function{}})
			})
		})
	}
}

func TestTheEndIsStoredAtOnce(t *testing.T) {
	eachWayToStartAtTheEnd(t, 2, func(t *testing.T, s *scene, join func() (*host, *target)) {
		h, g := join()
		h.awaitMilestones("caughtup")
		s.awaitCommitted(map[int32]int64{0: 5, 1: 5})
		assert.Equal(t, []int64{5, 5}, longs(h.checkpoint(), "offset"))
		assert.Zero(t, g.count)
	})
}

func TestARestartFromTheEndMissesNothing(t *testing.T) {
	eachWayToStartAtTheEnd(t, 2, func(t *testing.T, s *scene, join func() (*host, *target)) {
		h, g := join()
		h.awaitMilestones("caughtup")
		s.fill(0, 0, 2)
		g.await(2)
		require.NoError(t, h.Close())

		s.fill(0, 2, 4)
		s.fill(1, 4, 6)
		s.AddPartitions(s.topic, 3)
		s.fill(2, 6, 8)
		h, g = join()
		h.awaitMilestones("caughtup")
		assert.ElementsMatch(t, span(2, 8), longs(g.rows(), "n"))
	})
}

func TestAMemberThatTakesOverFromTheEndMissesNothing(t *testing.T) {
	eachWayToStartAtTheEnd(t, 2, func(t *testing.T, s *scene, join func() (*host, *target)) {
		first, failing := join()
		first.awaitMilestones("caughtup")
		failing.run = func(*sub.Batch) error { return errTarget }
		s.fill(0, 0, 3)
		s.fill(1, 3, 6)
		second, g := join()
		await(t, "a share of the partitions", func() bool { return len(second.Milestones) > 0 }, second, first)
		require.Equal(t, 3, g.count)
		require.NoError(t, first.Close())
		assert.ElementsMatch(t, span(0, 6), longs(g.await(6), "n"))
	})
}

func TestAPartitionAddedLaterStartsAtItsBeginning(t *testing.T) {
	eachWayToStartAtTheEnd(t, 1, func(t *testing.T, s *scene, join func() (*host, *target)) {
		h, g := join()
		h.awaitMilestones("caughtup")
		s.AddPartitions(s.topic, 2)
		s.fill(1, 0, 3)
		h.await("the new partition", func() bool { return h.offsets().Len() == 2 })
		h.awaitCaughtUp()
		assert.Equal(t, span(0, 3), longs(g.rows(), "n"))
	})
}

func TestAPartitionAddedLaterStartsAtItsBeginningWithNoGroup(t *testing.T) {
	s := newScene(t, 1)
	s.fill(0, -5, 0)
	h := s.host(quickMetadata)
	g := h.subscribe(s.topic, `{"group":false,"start":"end"}`)
	h.awaitCaughtUp()
	s.AddPartitions(s.topic, 2)
	s.fill(1, 0, 3)
	assert.Equal(t, span(0, 3), g.awaitLast(2))
}

func TestAKeyedTableWithDeletesIsWholeAfterARestart(t *testing.T) {
	s := newScene(t, 1)
	s.ProduceRecords(s.records(0, 5, ownKey)...)
	keyed := sub.Target{Kind: sub.Stored, Name: "latest", Template: table.New("j", "n"), Keys: []string{"n"}}
	for range 2 {
		h := s.host()
		g := h.subscribeTarget(s.topic, keyed, `{"tombstones":"delete","keydecode":"json"}`)
		h.awaitCaughtUp()
		assert.Equal(t, span(0, 5), longs(g.rows(), "n"))
		require.NoError(t, h.Close())
	}
}
