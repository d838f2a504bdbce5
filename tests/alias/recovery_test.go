package alias

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/sub"
	"github.com/qkafka/qkafka/table"
)

// subscribeWith is subscribe, for options that JSON cannot give.
func (h *host) subscribeWith(topic, options string, more map[string]table.Value) *target {
	h.t.Helper()
	set := option.From(parse(h.t, options))
	for name, value := range more {
		set.Put(name, value)
	}
	g := &target{host: h}
	require.NoError(h.t, h.Subscribe(sub.Request{Topic: topic, Targets: []sub.Target{{}}, Options: set.Dict(), Host: g}))
	return g
}

func (h *host) awaitMilestones(names ...string) {
	h.t.Helper()
	h.await(fmt.Sprint(names), func() bool { return slices.Equal(names, h.Milestones) })
}

func TestACheckpointResumesExactly(t *testing.T) {
	s := newScene(t, 3)
	s.fill(0, 0, 50)
	s.fill(1, 50, 100)
	h := open(t, cfg{"bootstrap.servers": s.Addr()})
	before := h.subscribe(s.topic, `{"group":false,"max_per_wake":7}`).await(30)
	checkpoint, err := h.Checkpoint(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []int64{0, 1, 2}, longs(checkpoint, "partition"))

	h = open(t, cfg{"bootstrap.servers": s.Addr()})
	after := h.subscribeWith(s.topic, `{"group":false}`, map[string]table.Value{"start": checkpoint, "caughtup": table.Function{}})
	h.awaitMilestones("caughtup")
	assert.ElementsMatch(t, span(0, 100), append(longs(before, "n"), longs(after.rows(), "n")...))
}

func TestStartAndUntilCutADayOutOfTheTopic(t *testing.T) {
	s := newScene(t, 2)
	base := time.Now().UTC().Add(-time.Hour).Truncate(time.Second)
	at := func(minute int) time.Time { return base.Add(time.Duration(minute) * time.Minute) }
	for i, record := range s.records(0, 6, ownKey) {
		record.Timestamp = at(i)
		s.ProduceRecords(record)
	}
	h := s.host()
	day := func(until int) *target {
		options := fmt.Sprintf(`{"start":%q,"until":%q}`, at(1).Format(time.RFC3339), at(until).Format(time.RFC3339))
		return h.subscribeWith(s.topic, options, map[string]table.Value{"reached": table.Function{}})
	}
	first := day(3)
	h.awaitMilestones("reached")
	assert.Equal(t, span(1, 4), longs(first.rows(), "n"))
	s.awaitCommitted(map[int32]int64{0: 4})

	second := day(9)
	h.awaitMilestones("reached", "reached")
	assert.Equal(t, span(4, 6), longs(second.rows(), "n"))
}

func TestSkipRejectsOnlyTheMessageThatHolds(t *testing.T) {
	s := newScene(t, 1)
	s.Produce(s.topic, 0, `{"n":0}`, "{", `{"n":2}`, "[", `{"n":4}`)
	h := s.host()
	g := h.subscribe(s.topic, "")
	var stored []string
	g.run = func(b *sub.Batch) error {
		if b.StoreIn != "" {
			stored = append(stored, texts(b.Rejects().Column("bytes"))...)
		}
		return nil
	}
	for told := range 2 {
		h.await("a hold", func() bool { return len(h.Notices) > told })
		require.NoError(t, h.Skip(s.topic))
	}
	assert.Equal(t, []int64{0, 2, 4}, longs(g.await(3), "n"))
	assert.Equal(t, []string{"{", "["}, stored)
}

func TestADeadLetterIsDeliveredOnceAndBeforeTheCommit(t *testing.T) {
	s := newScene(t, 1)
	letters := s.Topic(1)
	s.Produce(s.topic, 0, "{", `{"n":1}`)
	h := s.host()
	g := h.subscribe(s.topic, fmt.Sprintf(`{"dead_letter":%q}`, letters))
	g.run = func(*sub.Batch) error { return errTarget }
	h.awaitNotice(kafka.CodeTarget)
	assert.Equal(t, []string{"{"}, s.Values(letters))
	assert.Empty(t, s.committed())

	g.run = nil
	require.NoError(t, h.Resume(s.topic))
	g.await(1)
	assert.Equal(t, []string{"{"}, s.Values(letters))
}

func TestAPatternPicksUpLaterTopicsFromTheirStart(t *testing.T) {
	s := newScene(t, 1)
	h := s.host(quickGroup, cfg{"topic.metadata.refresh.interval.ms": "100", "auto.offset.reset": "latest"})
	g := h.subscribe("^"+s.topic, "")
	h.awaitCaughtUp()
	s.CreateTopic(s.topic+"_later", 1)
	s.Produce(s.topic+"_later", 0, numbered(0, 3)...)
	assert.Equal(t, span(0, 3), longs(g.await(3), "n"))
}
