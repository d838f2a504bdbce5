package alias

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/sub"
	"github.com/qkafka/qkafka/table"
)

func TestSeekRewindsARunningSubscription(t *testing.T) {
	base := time.Now().UTC().Add(-time.Hour).Truncate(time.Second)
	for name, tc := range map[string]struct {
		to    func(checkpoint *table.Table) table.Value
		first int64
	}{
		"to the beginning": {func(*table.Table) table.Value { return table.String("beginning") }, 0},
		"to a time":        {func(*table.Table) table.Value { return table.String(base.Add(time.Minute).Format(time.RFC3339)) }, 1},
		"to a checkpoint":  {func(checkpoint *table.Table) table.Value { return checkpoint }, 2},
	} {
		for mode, options := range map[string]string{"in a group": "", "with no group": `{"group":false}`} {
			t.Run(name+", "+mode, func(t *testing.T) {
				s := newScene(t, 1)
				h := s.host()
				g := h.subscribe(s.topic, options)
				var checkpoint *table.Table
				for n := range 4 {
					s.fillAt(int64(n), base.Add(time.Duration(n)*time.Minute))
					g.await(n + 1)
					if n == 1 {
						checkpoint = h.checkpoint()
					}
				}
				require.NoError(t, h.Seek(t.Context(), s.topic, tc.to(checkpoint)))
				assert.Equal(t, span(tc.first, 4), longs(g.await(8-int(tc.first)), "n")[4:])
				assert.Empty(t, h.Notices)
			})
		}
	}
}

func TestSeekToTheEndResumesAHeldTopicAndIsCommitted(t *testing.T) {
	s := newScene(t, 1)
	s.Produce(s.topic, 0, "{", "[")
	h := s.host()
	g := h.subscribe(s.topic, "")
	h.awaitNotice(kafka.CodeDecode)
	require.NoError(t, h.Seek(t.Context(), s.topic, table.String("end")))
	s.awaitCommitted(map[int32]int64{0: 2})
	s.fill(0, 2, 3)
	assert.Equal(t, []int64{2}, g.awaitLast(2))
}

func TestARewindOutlastsARestart(t *testing.T) {
	s := newScene(t, 1)
	s.fill(0, 0, 3)
	h := s.host()
	h.subscribe(s.topic, "").await(3)
	s.awaitCommitted(map[int32]int64{0: 3})
	require.NoError(t, h.Seek(t.Context(), s.topic, table.String("beginning")))
	require.NoError(t, h.Close())
	assert.Equal(t, span(0, 3), s.host().subscribe(s.topic, "").awaitLast(2))
}

func TestASeekInsideATargetOutranksItsBatch(t *testing.T) {
	s := newScene(t, 1)
	s.fill(0, 0, 3)
	h := s.host()
	g := h.subscribe(s.topic, "")
	g.run = func(*sub.Batch) error {
		g.run = nil
		return h.Seek(t.Context(), s.topic, table.String("beginning"))
	}
	assert.Equal(t, []int64{0, 1, 2, 0, 1, 2}, longs(g.await(6), "n"))
}

func TestARewindGivesRowsAgainToARouteThatHadThem(t *testing.T) {
	s := newScene(t, 1)
	s.Produce(s.topic, 0, `[{"k":"a","n":0},{"k":"b","n":1}]`)
	h := s.host()
	var got []int64
	h.subscribeRoutes(s.topic, []string{"a", "b"}, "b", &got)
	h.awaitNotice(kafka.CodeTarget)
	require.NoError(t, h.Seek(t.Context(), s.topic, table.String("beginning")))
	h.await("a second hold", func() bool { return len(h.noticesOf(kafka.CodeTarget)) == 2 })
	assert.Equal(t, []int64{0, 0}, got)
}

func TestABadSeekIsRefusedAndMovesNothing(t *testing.T) {
	s := newScene(t, 1)
	s.fill(0, 0, 3)
	h := s.host()
	g := h.subscribe(s.topic, "")
	g.await(3)
	assert.ErrorContains(t, h.Seek(t.Context(), "elsewhere", table.String("end")), "elsewhere")
	assert.ErrorContains(t, h.Seek(t.Context(), s.topic, table.String("middle")), "beginning")
	s.fill(0, 3, 4)
	assert.Equal(t, span(0, 4), g.awaitLast(3))
}
