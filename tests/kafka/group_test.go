package kafka

import (
	"testing"

	"github.com/goccy/go-json"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/tests/broker"
)

var protocols = map[string]cfg{
	"eager":       {"heartbeat.interval.ms": "100"},
	"cooperative": {"heartbeat.interval.ms": "100", "partition.assignment.strategy": "cooperative-sticky"},
	"KIP-848":     {"group.protocol": "consumer"},
}

// team is a group on a topic of two partitions.
type team struct {
	*broker.Broker
	t     *testing.T
	topic string
	cfg   cfg
}

func eachProtocol(t *testing.T, test func(*testing.T, *team)) {
	t.Parallel()
	for name, protocol := range protocols {
		t.Run(name, func(t *testing.T) {
			b := connect(t)
			test(t, &team{b, t, b.Topic(2), protocol.With(cfg{"group.id": b.Group(), "statistics.interval.ms": "100"})})
		})
	}
}

func (m *team) join(more cfg) *host { return open(m.t, m.Broker, m.cfg.With(more)).subscribe(m.topic) }

func static(name string) cfg { return cfg{"group.instance.id": name} }

// write gives each partition one message.
func (m *team) write(value string) {
	m.Produce(m.topic, 0, value)
	m.Produce(m.topic, 1, value)
}

// awaitShares waits until each member has as many partitions as the others.
func (m *team) awaitShares(members ...*host) {
	m.t.Helper()
	for _, h := range members {
		await(m.t, "an even share", func() bool {
			rows, err := h.Offsets(m.t.Context())
			require.NoError(m.t, err)
			return rows.Len()*len(members) == 2
		}, members...)
	}
}

// rebalances is librdkafka's count of assigns and revokes, as of now.
func (h *host) rebalances() int {
	h.t.Helper()
	h.Dispatch()
	h.Stats = nil
	await(h.t, "fresh statistics", func() bool { return len(h.Stats) > 1 }, h)
	var stats struct {
		Group struct {
			Rebalances int `json:"rebalance_cnt"`
		} `json:"cgrp"`
	}
	require.NoError(h.t, json.Unmarshal([]byte(h.Stats[len(h.Stats)-1]), &stats))
	require.Positive(h.t, stats.Group.Rebalances)
	return stats.Group.Rebalances
}

func TestMembersShareAndHandOverWithoutRepeats(t *testing.T) {
	eachProtocol(t, func(t *testing.T, m *team) {
		first := m.join(nil)
		m.write("alone")
		first.awaitMessages(2)
		second := m.join(nil)
		m.awaitShares(first, second)
		m.write("shared")
		require.Equal(t, plain("alone", "alone", "shared"), first.awaitMessages(3))
		require.NoError(t, first.Close())
		m.write("left")
		require.ElementsMatch(t, plain("shared", "left", "left"), second.awaitMessages(3))
		require.NoError(t, second.Close())
		require.Equal(t, map[int32]int64{0: 3, 1: 3}, m.Committed(m.cfg["group.id"], m.topic))
		require.Empty(t, append(first.Notices, second.Notices...))
	})
}

func TestAStaticMemberRestartsWithoutARebalance(t *testing.T) {
	eachProtocol(t, func(t *testing.T, m *team) {
		stays := m.join(static("stays"))
		m.awaitShares(stays)
		restarts := m.join(static("restarts"))
		m.awaitShares(stays, restarts)
		m.write("before")
		restarts.awaitMessages(1)
		before := stays.rebalances()

		require.NoError(t, restarts.Close())
		m.write("meanwhile")
		stays.awaitMessages(2)
		require.Equal(t, plain("meanwhile"), m.join(static("restarts")).awaitMessages(1))
		require.Equal(t, before, stays.rebalances())
		require.Equal(t, plain("before", "meanwhile"), stays.received)
	})
}

func TestOfTwoStaticMembersWithOneNameTheLoserIsTold(t *testing.T) {
	eachProtocol(t, func(t *testing.T, m *team) {
		winner := m.join(static("twin"))
		m.awaitShares(winner)
		loser := m.join(static("twin"))
		// The classic protocol fences the older member, and KIP-848 refuses the newer.
		if m.cfg["group.protocol"] == "" {
			winner, loser = loser, winner
		}
		loser.awaitNotice("open the alias again.*(fenced|instance ID is still used)")
		m.write("after")
		require.Equal(t, plain("after", "after"), winner.awaitMessages(2))
		require.NoError(t, loser.Close())
		require.Empty(t, loser.received)
	})
}
