package alias

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// stallCoordinator cuts the members off from their group, and waits until it has dropped them.
func (s *scene) stallCoordinator() (release func()) {
	var releases []func()
	for _, key := range []kmsg.Key{kmsg.DescribeGroups, kmsg.ConsumerGroupDescribe, kmsg.JoinGroup, kmsg.Heartbeat} {
		releases = append(releases, s.Stall(key))
	}
	admin := s.admin()
	await(s.t, "the session to end", func() bool {
		groups, err := admin.ListGroups(s.t.Context(), "Stable")
		require.NoError(s.t, err)
		return len(groups) == 0
	})
	return func() {
		for _, release := range releases {
			release()
		}
	}
}

// stallLookups keeps an alias busy with a question about another topic, so that,
// like a process that was stopped, it is slow to hear that its session has ended.
func (s *scene) stallLookups(h *host) (release func()) {
	topic := s.Topic(1)
	var asked atomic.Bool
	release = s.StallIf(kmsg.ListOffsets, func(request kmsg.Request) bool {
		matches := request.(*kmsg.ListOffsetsRequest).Topics[0].Topic == topic
		asked.CompareAndSwap(false, matches)
		return matches
	})
	h.subscribe(topic, `{"group":false}`)
	await(s.t, "the question", asked.Load)
	return release
}

var shortSession = cfg{"heartbeat.interval.ms": "100", "session.timeout.ms": "1000"}

func TestAMemberPastItsSessionDeliversNothingThatAnotherHasTaken(t *testing.T) {
	s := newScene(t, 1)
	s.fill(0, 0, 1)
	stalled := s.host(shortSession)
	old := stalled.subscribe(s.topic, "")
	old.await(1)
	s.awaitCommitted(map[int32]int64{0: 1})

	// The host is woken for a batch, and does not look until another member is past it.
	await(t, "no wake to be left", func() bool { return len(stalled.Woken) == 0 }, stalled)
	s.fill(0, 1, 3)
	await(t, "a batch to be ready", func() bool { return len(stalled.Woken) > 0 })
	wake := s.stallLookups(stalled)
	release := s.stallCoordinator()
	s.fill(0, 3, 6)
	var others kadm.Offsets
	others.AddOffset(s.topic, 0, 6, -1)
	require.NoError(t, s.admin().CommitAllOffsets(t.Context(), s.group, others))
	stalled.Dispatch()
	assert.Equal(t, 1, old.count)

	release()
	wake()
	s.fill(0, 6, 7)
	assert.Equal(t, []int64{0, 6}, old.awaitLast(6))
}

func TestAMemberThatWasCutOffAloneGoesOnWhereItWas(t *testing.T) {
	s := newScene(t, 1)
	s.fill(0, 0, 1)
	h := s.host(shortSession)
	g := h.subscribe(s.topic, "")
	g.await(1)
	release := s.stallCoordinator()
	s.fill(0, 1, 3)
	release()
	assert.Equal(t, span(0, 3), g.awaitLast(2))
}
