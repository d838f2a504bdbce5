package alias

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/sub"
)

// quickGroup has a member hear of a rebalance soon.
var quickGroup = cfg{"heartbeat.interval.ms": "100"}

var protocols = map[string]cfg{
	"eager":       quickGroup,
	"cooperative": {"heartbeat.interval.ms": "100", "partition.assignment.strategy": "cooperative-sticky"},
	"KIP-848":     {"group.protocol": "consumer"},
}

func TestRebalancesLoseAndRepeatNothing(t *testing.T) {
	for name, protocol := range protocols {
		t.Run(name, func(t *testing.T) {
			const partitions, step = 4, 20
			s := newScene(t, partitions)
			var written int64
			got := make([][]int64, partitions)
			join := func() (*host, *target) {
				h := s.host(protocol)
				g := h.subscribe(s.topic, `{"meta":"partition","max_per_wake":50}`)
				g.run = func(b *sub.Batch) error {
					rows := b.Parts[0].Rows
					for i, p := range longs(rows, "partition") {
						got[p] = append(got[p], rows.Column("n").Int(i))
					}
					return nil
				}
				return h, g
			}
			flowUntil := func(g *target, more int, hosts ...*host) {
				want := g.count + more
				await(t, "more rows", func() bool {
					for p := range int32(partitions) {
						s.fill(p, written, written+step)
					}
					written += step
					return g.count >= want
				}, hosts...)
			}
			first, firstRows := join()
			flowUntil(firstRows, 200, first)
			second, secondRows := join()
			flowUntil(secondRows, 200, first, second)
			require.NoError(t, first.Close())
			flowUntil(secondRows, 200, second)
			second.await("every row", func() bool { return firstRows.count+secondRows.count >= int(written)*partitions })
			require.NoError(t, second.Close())

			for p := range got {
				assert.Equal(t, span(0, written), got[p], "partition %d", p)
			}
			first.Dispatch()
			assert.Empty(t, append(first.Notices, second.Notices...))
		})
	}
}

func TestAHoldSurvivesRebalances(t *testing.T) {
	for name, protocol := range protocols {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 2)
			s.fill(0, 0, 3)
			s.fill(1, 3, 6)
			h := s.host(protocol)
			tries := 0
			h.subscribe(s.topic, "").run = func(*sub.Batch) error { tries++; return errTarget }
			h.awaitNotice(kafka.CodeTarget)

			visitor := s.host(protocol)
			taken := visitor.subscribe(s.topic, "")
			await(t, "the visitor's share", func() bool { return taken.count == 3 }, h, visitor)
			require.NoError(t, visitor.Close())
			h.await("both partitions", func() bool { return h.offsets().Len() == 2 })
			assert.Equal(t, 1, tries)
			assert.Len(t, h.Notices, 1)

			rest := h.subscribe(s.topic, "")
			h.awaitCaughtUp()
			assert.ElementsMatch(t, span(0, 6), append(longs(taken.rows(), "n"), longs(rest.rows(), "n")...))
		})
	}
}

func TestAssignedPartitionsWaitForATargetAndNeverJoin(t *testing.T) {
	s := newScene(t, 3)
	for p := range int64(3) {
		s.fill(int32(p), 10*p, 10*p+3)
	}
	h := s.host()
	require.ErrorContains(t, h.Assign(t.Context(), parse(t, fmt.Sprintf(`{%q:[3]}`, s.topic))), "partition 3 does not exist")
	require.NoError(t, h.Assign(t.Context(), parse(t, fmt.Sprintf(`[{"topic":%q,"partition":0},{"topic":%[1]q,"partition":2,"offset":1}]`, s.topic))))
	assert.Equal(t, []int64{3, 2}, longs(h.offsets(), "lag"))

	assert.ElementsMatch(t, []int64{0, 1, 2, 21, 22}, longs(h.subscribe(s.topic, "").await(5), "n"))
	s.awaitCommitted(map[int32]int64{0: 3, 2: 3})
	require.NoError(t, h.Assign(t.Context(), nil))
	h.await("no partitions", func() bool { return h.offsets().Len() == 0 })
	assert.Zero(t, s.Members(s.group))
}

func TestAPartitionNewerThanTheClientsMetadataStartsWithNoNotice(t *testing.T) {
	s := newScene(t, 1)
	s.fill(0, 0, 1)
	h := s.host()
	require.NoError(t, h.Assign(t.Context(), parse(t, fmt.Sprintf(`{%q:[0]}`, s.topic))))
	rows := h.subscribe(s.topic, `{"start":"beginning"}`)
	rows.await(1)

	s.AddPartitions(s.topic, 2)
	s.fill(1, 1, 2)
	require.NoError(t, h.Assign(t.Context(), parse(t, fmt.Sprintf(`{%q:[0,1]}`, s.topic))))
	assert.Equal(t, []int64{0, 1}, longs(rows.await(2), "n"))
	assert.Empty(t, h.Notices)
}

// Until its session ended, a member that had not left would hold up every rebalance.
func TestAMemberWithNoPartitionsLeavesAtClose(t *testing.T) {
	for name, protocol := range protocols {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			longSession, isClassic := cfg{"session.timeout.ms": "300000"}, protocol["group.protocol"] == ""
			if !isClassic {
				longSession = nil
			}
			owner, spare := s.host(protocol, longSession), s.host(protocol, longSession)
			owner.subscribe(s.topic, "")
			owner.awaitCaughtUp()
			spare.subscribe(s.topic, "")
			await(t, "the second member to join", func() bool {
				_, rebalances := spare.Assignment() // KIP-848 does not announce an empty assignment
				return s.Members(s.group) == 2 && (rebalances > 0 || !isClassic)
			}, owner, spare)
			require.NoError(t, spare.Close())
			owner.await("the second member to leave", func() bool { return s.Members(s.group) == 1 })
		})
	}
}

func TestPartitionsThatTheGroupLeftOutAreAssignedAgain(t *testing.T) {
	t.Parallel()
	for name, extra := range map[string]cfg{
		"eager": protocols["eager"], "cooperative": protocols["cooperative"], "static": {"group.instance.id": "one"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			s.fill(0, 0, 2)
			s.AssignNothingOnce()
			assert.Equal(t, []int64{0, 1}, longs(s.host(extra).subscribe(s.topic, "").await(2), "n"))
		})
	}
}
