package alias

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/sub"
	"github.com/qkafka/qkafka/table"
)

var errTarget = errors.New("the target failed")

func TestOffsetsAreCommittedOnlyAfterTheTarget(t *testing.T) {
	s := newScene(t, 1)
	s.fill(0, 0, 6)
	h := s.host()
	g := h.subscribe(s.topic, `{"max_per_wake":2}`)
	g.run = func(b *sub.Batch) error {
		// Offsets first commits all that is due.
		assert.Equal(t, []int64{b.Spans()[0].First}, longs(h.offsets(), "position"))
		assert.Equal(t, b.Spans()[0].First, s.committed()[0])
		return nil
	}
	g.await(6)
	s.awaitCommitted(map[int32]int64{0: 6})
	rows := h.offsets()
	assert.Equal(t, "topic:s partition:i committed:j position:j low:j high:j lag:j", shape(rows))
	assert.Equal(t, []int64{6, 0}, append(longs(rows, "committed"), longs(rows, "lag")...))
}

func TestAFailedBatchHoldsItsTopicAlone(t *testing.T) {
	for code, cause := range map[string]struct {
		options string
		run     func(*sub.Batch) error
	}{
		kafka.CodeDecode: {`{"types":{"n":"h"}}`, nil},
		kafka.CodeTarget: {"", func(*sub.Batch) error { return errTarget }},
	} {
		t.Run(code, func(t *testing.T) {
			s := newScene(t, 1)
			other := s.Topic(1)
			s.fill(0, 70000, 70003)
			h := s.host(quickGroup)
			held, flowing := h.subscribe(s.topic, cause.options), h.subscribe(other, "")
			held.run = cause.run
			notice := h.awaitNotice(code)
			assert.Equal(t, kafka.Position{Partition: kafka.Partition{Topic: s.topic}}, notice.Position)

			s.fill(0, 70003, 70005)
			s.Produce(other, 0, numbered(0, 3)...)
			flowing.await(3)
			assert.Equal(t, []int64{1, 0}, longs(h.Subscriptions(), "paused"))
			assert.Empty(t, s.committed())
			assert.Zero(t, held.count)

			assert.Equal(t, span(70000, 70005), longs(h.subscribe(s.topic, "").await(5), "n"))
			assert.Equal(t, []int64{0, 0}, longs(h.Subscriptions(), "paused"))
			assert.Len(t, h.Notices, 1)
		})
	}
}

func TestUnsubLeavesAHeldTopicFetchable(t *testing.T) {
	s := newScene(t, 1)
	s.Produce(s.topic, 0, "not json")
	h := s.host(quickGroup)
	h.subscribe(s.topic, "")
	h.awaitNotice(kafka.CodeDecode)
	h.Unsubscribe(s.topic)
	h.await("leaving the group", func() bool { return s.Members(s.group) == 0 })
	assert.Equal(t, []string{"not json"}, texts(h.subscribe(s.topic, `{"decode":"string"}`).await(1).Column("data")))
}

func TestCloseAndReopenRepeatsNothing(t *testing.T) {
	s := newScene(t, 2)
	s.fill(0, 0, 500)
	s.fill(1, 500, 1000)
	var all []int64
	for len(all) < 1000 {
		h := s.host()
		all = append(all, longs(h.subscribe(s.topic, `{"max_per_wake":100}`).await(min(300, 1000-len(all))), "n")...)
		require.NoError(t, h.Close())
	}
	assert.Equal(t, span(0, 1000), slices.Sorted(slices.Values(all)))
	assert.Equal(t, map[int32]int64{0: 500, 1: 500}, s.committed())
}

func TestCloseInsideATargetDoesNotCommitItsBatch(t *testing.T) {
	s := newScene(t, 1)
	s.fill(0, 0, 2)
	h := s.host()
	g := h.subscribe(s.topic, `{"max_per_wake":1}`)
	g.run = func(*sub.Batch) error {
		if g.count == 1 {
			require.NoError(t, h.Close())
		}
		return nil
	}
	g.await(2)
	assert.Equal(t, map[int32]int64{0: 1}, s.committed())
}

func TestManualCommitStoresOnlyWhatItIsHanded(t *testing.T) {
	s := newScene(t, 2)
	s.fill(0, 0, 5)
	h := s.host()
	rows := h.subscribe(s.topic, `{"commit":"manual","meta":["topic","partition","offset"]}`).await(5)
	assert.Equal(t, []int64{table.Long.Null(), table.Long.Null()}, longs(h.offsets(), "committed"))
	require.NoError(t, h.Commit(t.Context(), rows.Slice(0, 2)))
	assert.Equal(t, map[int32]int64{0: 2}, s.committed())

	misc := func(partitions string) table.Value {
		return parse(t, fmt.Sprintf(`{"topic":%q,"partitions":%s,"offsets":[2,3]}`, s.topic, partitions))
	}
	require.NoError(t, h.Commit(t.Context(), misc("[0]")))
	require.ErrorAs(t, h.Commit(t.Context(), misc("[0,1]")), new(table.TypeError))
	require.ErrorAs(t, h.Commit(t.Context(), table.Sym("rows")), new(table.TypeError))
	require.NoError(t, h.Close())
	assert.Equal(t, map[int32]int64{0: 4}, s.committed())
}

func TestARefusedCommitIsToldAndTriedAgain(t *testing.T) {
	s := newScene(t, 1)
	s.fill(0, 0, 3)
	stop := s.Fail(kmsg.OffsetCommit, kerr.GroupAuthorizationFailed)
	h := s.host()
	g := h.subscribe(s.topic, `{"meta":["topic","partition","offset"]}`)
	assert.Contains(t, h.awaitNotice(kafka.CodeCommit).Text, s.topic+" partition 0")
	require.ErrorContains(t, h.Commit(t.Context(), g.await(3)), s.topic+" partition 0")
	stop()
	s.awaitCommitted(map[int32]int64{0: 3})

	s.Fail(kmsg.OffsetCommit, kerr.GroupAuthorizationFailed)
	s.fill(0, 3, 4)
	g.await(4)
	require.ErrorContains(t, h.Close(), "will come again")
}

// leftWithACommitRefused gives a host that took three messages, could not commit
// them, and left its group. The broker accepts commits again.
func leftWithACommitRefused(t *testing.T) (*scene, *host) {
	t.Helper()
	s := newScene(t, 1)
	s.fill(0, 0, 3)
	stop := s.Fail(kmsg.OffsetCommit, kerr.GroupAuthorizationFailed)
	h := s.host(quickGroup)
	h.subscribe(s.topic, "").await(3)
	h.Unsubscribe(s.topic)
	h.await("leaving the group", func() bool { return s.Members(s.group) == 0 })
	stop()
	return s, h
}

func TestACommitRefusedAtARevokeIsMadeWhenThePartitionReturns(t *testing.T) {
	s, h := leftWithACommitRefused(t)
	again := h.subscribe(s.topic, "")
	s.awaitCommitted(map[int32]int64{0: 3})
	h.awaitCaughtUp()
	assert.Zero(t, again.count)
}

func TestWhereAGroupWithNoCommitStarts(t *testing.T) {
	for name, tc := range map[string]struct {
		cfg   cfg
		first int64
	}{
		"by default":    {nil, 0},
		"latest":        {cfg{"auto.offset.reset": "latest"}, 3},
		"with a prefix": {cfg{"topic.auto.offset.reset": "end"}, 3},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			s.fill(0, 0, 3)
			h := s.host(tc.cfg)
			g := h.subscribe(s.topic, "")
			h.awaitCaughtUp()
			s.fill(0, 3, 4)
			assert.Equal(t, span(tc.first, 4), longs(g.await(int(4-tc.first)), "n"))
		})
	}
}

func TestRemovedMessagesAreToldAsAGap(t *testing.T) {
	s := newScene(t, 1)
	s.fill(0, 0, 6)
	h := s.host()
	require.NoError(t, h.Commit(t.Context(), parse(t, fmt.Sprintf(`[{"topic":%q,"partition":0,"offset":0}]`, s.topic))))
	s.DeleteBefore(s.topic, 0, 4)
	assert.Equal(t, span(4, 6), longs(h.subscribe(s.topic, "").await(2), "n"))
	assert.Contains(t, h.awaitNotice(kafka.CodeGap).Text, "offsets 1 to 3")
}

// To a client, this is a topic that was made anew and has already outgrown the old one.
func TestALogThatStartsAgainIsDeliveredAgain(t *testing.T) {
	s := newScene(t, 1)
	s.fill(0, 0, 3)
	h := s.host()
	g := h.subscribe(s.topic, "")
	g.await(3)
	s.FailOnce(kmsg.Fetch, kerr.OffsetOutOfRange)
	assert.Equal(t, []int64{0, 1, 2, 0, 1, 2}, longs(g.await(6), "n"))
	assert.Contains(t, h.awaitNotice(kafka.CodeGap).Text, "cut back or made anew before offset 3")

	h.Unsubscribe(s.topic)
	h.await("the partition to go", func() bool { partitions, _ := h.Assignment(); return len(partitions) == 0 })
	// The subscription's last fetch may still be open, and take the first fault.
	var err error
	for try := 0; try < 3 && err == nil; try++ {
		s.FailOnce(kmsg.Fetch, kerr.OffsetOutOfRange)
		_, err = h.tryRead(s.topic, `{"offset":[1,2]}`)
	}
	assert.ErrorContains(t, err, "cut back or made anew before offset 1")
}
