package c_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/tests/broker"
)

func TestTargetIsGivenSpansRejectsAndTombstones(t *testing.T) {
	s := newScene(t, `{"n":1}`, `bad`)
	s.ProduceRecords(&kgo.Record{Topic: s.topic, Key: []byte("gone")})
	s.play("subscribe", "rejects_and_tombstones")
	s.wantCommitted(3)
}

func TestMovedRawBatchOutlivesItsAlias(t *testing.T) {
	newScene(t, threeRows...).play("subscribe", "raw_batch_moved_out")
}

func TestFailedTargetHoldsItsTopicAloneUntilResumed(t *testing.T) {
	s := newScene(t, threeRows...)
	s.play("subscribe", "hold_and_resume")
	s.wantCommitted(3)
}

func TestSkipGivesTheBadMessageToRejectcb(t *testing.T) {
	s := newScene(t, oneBadRow...)
	s.play("subscribe", "skip")
	s.wantCommitted(3)
}

func TestFailedRejectcbHoldsTheBatch(t *testing.T) {
	s := newScene(t, oneBadRow...)
	s.play("subscribe", "rejectcb_holds_the_batch")
	s.wantCommitted(3)
}

func TestDefaultErrcbWritesOneLine(t *testing.T) {
	s := newScene(t, `bad`)
	require.Regexp(t, `^kafka decode: \S+ partition 0 offset 0: .*\n$`, s.play("subscribe", "default_errcb"))
	s.wantCommitted(0)
}

func TestHeldRoutedBatchComesAgainOnlyToTheRest(t *testing.T) {
	newScene(t, `{"ev":"T","n":1}`, `{"ev":"status"}`, `{"ev":"Q","n":2}`, `{"ev":"new"}`).play("subscribe", "routes")
}

func TestManualCommitStoresOnlyWhatIsHandedOver(t *testing.T) {
	for name, env := range map[string][]string{"rows": nil, "spans": {"BY_SPANS=1"}} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, threeRows...)
			s.env = env
			s.play("subscribe", "manual_commit")
			s.wantCommitted(2)
		})
	}
}

func TestAssignedPartitionShowsInOffsetsAndCheckpoint(t *testing.T) {
	newScene(t, threeRows...).play("subscribe", "assign_and_offsets")
}

func TestCaughtupAndReachedAreEachCalledOnce(t *testing.T) {
	newScene(t, threeRows...).play("subscribe", "milestones")
}

func TestStartTakesACheckpointAndRejectsGoToTheDeadLetterTopic(t *testing.T) {
	s := newScene(t, oneBadRow...)
	s.play("subscribe", "restart_with_dead_letters")
	require.Equal(t, []string{"bad"}, s.Values(s.other))
}

func TestTargetIsGivenTheDeletes(t *testing.T) { newScene(t).play("subscribe", "deletes") }

func TestStatcbIsGivenStatistics(t *testing.T) { newScene(t).play("subscribe", "statistics") }

func TestDescriptorWakesAnEventLoopForEachBatch(t *testing.T) {
	newScene(t, threeRows...).play("subscribe", "event_loop")
}

func TestSeekTakesAWordATimeOrACheckpoint(t *testing.T) {
	newScene(t, threeRows...).play("subscribe", "seek")
}

func TestBatchIsCommittedOnlyWithWhatItPublished(t *testing.T) {
	for _, by := range []string{"pub", "append", "rejectcb"} {
		t.Run(by+" fails", func(t *testing.T) {
			s := newScene(t, oneBadRow...)
			s.env = []string{"BY=" + by, "DEAD_BROKER=" + broker.Unreachable(t)}
			s.play("subscribe", "failed_output")
			s.wantCommitted(0)
		})
		t.Run(by+" succeeds on resuming", func(t *testing.T) {
			s := newScene(t, oneBadRow...)
			s.env = []string{"BY=" + by, "DEAD_BROKER=" + broker.Unreachable(t), "RESUME=1"}
			s.play("subscribe", "failed_output")
			s.wantCommitted(3)
			require.NotEmpty(t, s.Values(s.other))
		})
	}
}

func TestPublishOutsideATargetHoldsNothing(t *testing.T) {
	s := newScene(t, threeRows...)
	s.env = []string{"DEAD_BROKER=" + broker.Unreachable(t)}
	s.play("subscribe", "failed_publish_between_batches")
	s.wantCommitted(3)
}
