package alias

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/read"
	"github.com/qkafka/qkafka/sub"
)

func TestAPartitionThatReturnsFollowsALaterCommit(t *testing.T) {
	s, h := leftWithACommitRefused(t)

	s.fill(0, 3, 6)
	other := s.host()
	other.subscribe(s.topic, "").await(6)
	require.NoError(t, other.Close())
	again := h.subscribe(s.topic, "")
	h.awaitCaughtUp()
	require.NoError(t, h.Close())
	assert.Zero(t, again.count)
	assert.Equal(t, map[int32]int64{0: 6}, s.committed())
}

func TestCommitAndCloseWaitOutARebalance(t *testing.T) {
	s := newScene(t, 1)
	s.fill(0, 0, 3)
	h := s.host()
	rows := h.subscribe(s.topic, `{"meta":["topic","partition","offset"],"commit":"manual"}`).await(3)
	time.AfterFunc(shortTimeout, s.Fail(kmsg.OffsetCommit, kerr.RebalanceInProgress))
	require.NoError(t, h.Commit(t.Context(), rows))

	stop := s.Fail(kmsg.OffsetCommit, kerr.RebalanceInProgress)
	g := h.subscribe(s.topic, "")
	s.fill(0, 3, 5)
	g.await(2)
	time.AfterFunc(shortTimeout, stop)
	require.NoError(t, h.Close())
	assert.Equal(t, map[int32]int64{0: 5}, s.committed())
}

func TestACommitMadeDuringACooperativeJoinSucceeds(t *testing.T) {
	s := newScene(t, 1)
	cooperative := cfg{"partition.assignment.strategy": "cooperative-sticky"}
	h := s.host(cooperative, cfg{"heartbeat.interval.ms": "20"})
	g := h.subscribe(s.topic, `{"meta":["topic","partition","offset"],"commit":"manual"}`)
	s.fill(0, 0, 1)
	g.await(1)

	// A member that is slow to hear of a rebalance keeps h's join open.
	other := s.Topic(1)
	slow := s.host(cooperative, cfg{"heartbeat.interval.ms": "3000"})
	slow.subscribe(other, "")
	slow.awaitCaughtUp()
	s.host(cooperative).subscribe(other, "")
	h.await("the third member", func() bool { return s.Members(s.group) == 3 })
	for start := time.Now(); time.Since(start) < shortTimeout; {
		s.fill(0, int64(g.count), int64(g.count)+1)
		require.NoError(t, h.Commit(t.Context(), g.await(g.count+1)))
	}
	assert.Equal(t, map[int32]int64{0: int64(g.count)}, s.committed())
}

func TestATargetThatOutlivesItsPartitionsIsToldOf(t *testing.T) {
	s := newScene(t, 2)
	s.fill(0, 0, 3)
	s.fill(1, 3, 6)
	impatient := cfg{"heartbeat.interval.ms": "100", "session.timeout.ms": "6000", "max.poll.interval.ms": "6000"}
	h, other := s.host(impatient), s.host(impatient)
	slow := h.subscribe(s.topic, "")
	var taken *target
	slow.run = func(*sub.Batch) error {
		slow.run, taken = nil, other.subscribe(s.topic, "")
		taken.await(3)
		return nil
	}
	h.awaitNotice(kafka.CodeRebalance)
	h.awaitCaughtUp()
	s.awaitCommitted(map[int32]int64{0: 3, 1: 3})
	own := slices.Sorted(slices.Values(longs(slow.rows(), "n")))
	assert.Equal(t, slices.Compact(slices.Clone(own)), own, "nothing comes twice to one alias")
	assert.Subset(t, append(own, longs(taken.rows(), "n")...), span(0, 6))
}

func TestABrokerThatStopsCostsEachCallOneTimeout(t *testing.T) {
	s := newScene(t, 1)
	s.fill(0, 0, 3)
	h := s.host()
	read, err := h.Read(t.Context(), read.Request{Topic: s.topic})
	require.NoError(t, err)
	g := h.subscribe(s.topic, "")
	g.run = func(*sub.Batch) error { s.Stop(); return nil }
	g.await(3)
	h.SetTimeout(shortTimeout)

	start := time.Now()
	require.Error(t, failure(h.Offsets(t.Context())))
	require.Error(t, failure(h.tryRead(s.topic, "")))
	require.ErrorContains(t, h.Close(), "will come again")
	require.ErrorIs(t, failure(read.Next()), handle.ErrClosed)
	assert.Less(t, time.Since(start), 3*shortTimeout+slack)
}

func TestAReadWhoseBrokerStopsIsAnError(t *testing.T) {
	s := newScene(t, 1)
	s.fill(0, 0, 3)
	h := s.host()
	h.SetTimeout(slack)
	read, err := h.Read(t.Context(), read.Request{Topic: s.topic})
	require.NoError(t, err)
	s.Stop()
	require.ErrorContains(t, failure(read.All(t.Context())), "partition 0 sent nothing")
}
