package alias

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// fillAt writes {"n":n}, stamped with a time.
func (s *scene) fillAt(n int64, at time.Time) {
	records := s.records(n, n+1, ownKey)
	records[0].Timestamp = at
	s.ProduceRecords(records...)
}

func (h *host) subscribeUntil(topic string, until time.Time, more string) *target {
	options := fmt.Sprintf(`{"group":false,"until":%q%s}`, until.UTC().Format(time.RFC3339Nano), more)
	return h.subscribeWith(topic, options, map[string]table.Value{"reached": table.Function{}})
}

func TestAMessageStampedFarAheadStopsNothing(t *testing.T) {
	// Kafka 4 refuses a stamp more than an hour ahead, unless told otherwise.
	s := newScene(t, 1)
	now := time.Now()
	s.fillAt(0, now)
	s.fillAt(1, now.Add(50*time.Minute))
	s.fillAt(2, now)
	h := s.host()
	g := h.subscribeUntil(s.topic, now.Add(10*time.Minute), "")
	h.await("every row, or the end", func() bool { return g.count == 3 || len(h.Milestones) > 0 })
	assert.Equal(t, span(0, 3), longs(g.rows(), "n"))
	assert.Empty(t, h.Milestones)
	assert.EqualValues(t, 1, h.awaitNotice(kafka.CodeClock).Offset)
}

func TestReachedWaitsForTheClockToPassUntilAndGrace(t *testing.T) {
	for name, tc := range map[string]struct {
		option string
		grace  time.Duration
	}{
		"by default": {"", 5 * time.Second},
		"as told":    {`,"grace":6000`, 6 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			until := time.Now().Add(time.Second - tc.grace).Truncate(time.Millisecond)
			s.fillAt(0, until)
			s.fillAt(1, until.Add(time.Millisecond))
			h := s.host()
			g := h.subscribeUntil(s.topic, until, tc.option)
			h.awaitMilestones("reached")
			assert.GreaterOrEqual(t, time.Since(until), tc.grace)
			assert.Equal(t, []int64{0}, longs(g.rows(), "n"))
			assert.Empty(t, h.Notices)
		})
	}
}

func TestALateMessageWithinGraceComesBeforeReached(t *testing.T) {
	s := newScene(t, 1)
	until := time.Now().Add(-time.Second)
	s.fillAt(0, until.Add(-time.Second))
	h := s.host()
	g := h.subscribeUntil(s.topic, until, "")
	g.await(1)
	h.awaitCaughtUp()
	s.fillAt(1, until.Add(-time.Second))
	h.awaitMilestones("reached")
	assert.Equal(t, span(0, 2), longs(g.rows(), "n"))
}
