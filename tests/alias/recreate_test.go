package alias

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/sub"
	"github.com/qkafka/qkafka/table"
)

// quickMetadata has an alias hear of new topics and partitions soon.
var quickMetadata = cfg{"topic.metadata.refresh.interval.ms": "100"}

// The old log holds 0 to oldLength-1, and the new one counts from newFirst.
const oldLength, newFirst = 10, 100

var newLengths = map[string]int64{"shorter": 4, "as long": oldLength, "longer": 15}

func (s *scene) recreateWith(length int64) []int64 {
	s.Recreate(s.topic, 1)
	s.fill(0, newFirst, newFirst+length)
	return span(newFirst, newFirst+length)
}

// awaitLast returns column n of all the rows so far, once the last of them is n.
func (g *target) awaitLast(n int64) []int64 {
	g.host.t.Helper()
	g.host.await(fmt.Sprint("row ", n), func() bool { return g.count > 0 && longs(g.rows(), "n")[g.count-1] == n })
	return longs(g.rows(), "n")
}

func (h *host) checkpoint() *table.Table {
	h.t.Helper()
	rows, err := h.Checkpoint(h.t.Context())
	require.NoError(h.t, err)
	return rows
}

func (h *host) gapPartitions() (partitions []int32) {
	for _, notice := range h.noticesOf(kafka.CodeGap) {
		partitions = append(partitions, notice.ID)
	}
	return partitions
}

func (s *scene) admin() *kadm.Client {
	client, err := kgo.NewClient(kgo.SeedBrokers(strings.Split(s.Addr(), ",")...))
	require.NoError(s.t, err)
	s.t.Cleanup(client.Close)
	return kadm.NewClient(client)
}

func TestATopicRecreatedWhileRunningIsDeliveredFromItsStart(t *testing.T) {
	for mode, options := range map[string]string{"in a group": "", "with no group": `{"group":false}`, "from the end": `{"start":"end"}`} {
		for name, length := range newLengths {
			t.Run(mode+", "+name, func(t *testing.T) {
				s := newScene(t, 1)
				h := s.host(quickGroup, quickMetadata)
				g := h.subscribe(s.topic, options)
				h.awaitCaughtUp()
				s.fill(0, 0, oldLength)
				g.await(oldLength)
				want := s.recreateWith(length)
				assert.Equal(t, want, g.awaitLast(want[length-1])[oldLength:])
				assert.Equal(t, []int32{0}, h.gapPartitions())
				if options == "" {
					s.awaitCommitted(map[int32]int64{0: length})
				}
			})
		}
	}
}

// By default the client asks for metadata only every five minutes.
func TestARecreatedTopicIsNoticedUnderDefaultSettings(t *testing.T) {
	s := newScene(t, 1)
	s.fill(0, 0, oldLength)
	h := s.host()
	g := h.subscribe(s.topic, "")
	g.await(oldLength)
	want := s.recreateWith(15)
	assert.Equal(t, want, g.awaitLast(want[14])[oldLength:])
	assert.Equal(t, []int32{0}, h.gapPartitions())
}

func TestATopicRecreatedWhileHeldIsDeliveredFromItsStart(t *testing.T) {
	for name, length := range newLengths {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			s.fill(0, 0, oldLength)
			h := s.host(quickGroup)
			g := h.subscribe(s.topic, "")
			g.await(oldLength)
			g.run = func(*sub.Batch) error { return errTarget }
			s.fill(0, oldLength, oldLength+1)
			h.awaitNotice(kafka.CodeTarget)

			want := s.recreateWith(length)
			g.run = nil
			require.NoError(t, h.Resume(s.topic))
			assert.Equal(t, want, g.awaitLast(want[length-1])[oldLength:])
			assert.Equal(t, []int32{0}, h.gapPartitions())
		})
	}
}

func TestASkipInTheOldLogRejectsNothingInTheNewOne(t *testing.T) {
	s := newScene(t, 1)
	s.Produce(s.topic, 0, "{")
	h := s.host(quickGroup)
	g := h.subscribe(s.topic, "")
	h.awaitNotice(kafka.CodeDecode)
	want := s.recreateWith(3)
	_ = h.Skip(s.topic) // refused if the new log has already ended the hold
	assert.Equal(t, want, g.awaitLast(want[2]))
}

func TestACheckpointOfAnOldLogStartsTheNewOneAtItsBeginning(t *testing.T) {
	for name, length := range newLengths {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			s.fill(0, 0, oldLength)
			h := s.host()
			h.subscribe(s.topic, `{"group":false}`).await(oldLength)
			checkpoint := h.checkpoint()
			require.NoError(t, h.Close())

			want := s.recreateWith(length)
			h = s.host()
			g := h.subscribeWith(s.topic, `{"group":false}`, map[string]table.Value{"start": checkpoint, "caughtup": table.Function{}})
			h.awaitMilestones("caughtup")
			assert.Equal(t, want, longs(g.rows(), "n"))
			assert.Equal(t, []int32{0}, h.gapPartitions())
			assert.NotEqual(t, checkpoint.Column("topicid"), h.checkpoint().Column("topicid"))
		})
	}
}

// Kafka deletes a topic's commits with it, but takes one that arrives afterwards.
func TestACommitOfAnOldLogStartsTheNewOneAtItsBeginning(t *testing.T) {
	for name, length := range newLengths {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			s.fill(0, 0, oldLength)
			h := s.host()
			h.subscribe(s.topic, "").await(oldLength)
			require.NoError(t, h.Close())
			commits, err := s.admin().FetchOffsets(t.Context(), s.group)
			require.NoError(t, err)

			want := s.recreateWith(length)
			require.NoError(t, s.admin().CommitAllOffsets(t.Context(), s.group, commits.Offsets()))
			h = s.host()
			g := h.subscribeWith(s.topic, "", map[string]table.Value{"caughtup": table.Function{}})
			h.awaitMilestones("caughtup")
			assert.Equal(t, want, longs(g.rows(), "n"))
			assert.Equal(t, []int32{0}, h.gapPartitions())
			s.awaitCommitted(map[int32]int64{0: length})
		})
	}
}

func TestPositionsStoredWithoutATopicIDStillResume(t *testing.T) {
	for name, store := range map[string]func(*scene) (options string){
		"a checkpoint": func(s *scene) string {
			return fmt.Sprintf(`{"group":false,"start":[{"topic":%q,"partition":0,"offset":4}]}`, s.topic)
		},
		"another client's commit": func(s *scene) string {
			var offsets kadm.Offsets
			offsets.Add(kadm.Offset{Topic: s.topic, At: 4, LeaderEpoch: -1, Metadata: "its own note"})
			require.NoError(s.t, s.admin().CommitAllOffsets(s.t.Context(), s.group, offsets))
			return ""
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			s.fill(0, 0, 6)
			h := s.host()
			assert.Equal(t, span(4, 6), h.subscribe(s.topic, store(s)).awaitLast(5))
			assert.Empty(t, h.Notices)
		})
	}
}

func TestATopicMayComeBackWithOtherPartitions(t *testing.T) {
	for name, partitions := range map[string]int32{"fewer": 1, "more": 3} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 2)
			s.fill(0, 0, 2)
			s.fill(1, 2, 4)
			h := s.host(quickMetadata)
			g := h.subscribe(s.topic, `{"group":false}`)
			g.await(4)
			s.Recreate(s.topic, int(partitions))
			for p := range partitions {
				s.fill(p, int64(4+3*p), int64(7+3*p))
			}
			total := 4 + 3*partitions
			assert.ElementsMatch(t, span(0, int64(total)), longs(g.await(int(total)), "n"))
			assert.ElementsMatch(t, []int32{0, 1}, h.gapPartitions())
		})
	}
}
