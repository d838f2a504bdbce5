package kafka

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-json"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/tests/broker"
	"github.com/qkafka/qkafka/tests/cluster"
)

// The partition has replicas on nodes 0 and 1. Node 2 keeps the controllers' quorum.
// Each fetcher has one subscriber that reads from the leader and one in node 1's rack.
func TestEveryMessageArrivesOnceAsLeadersChange(t *testing.T) {
	needJava(t)
	t.Parallel()
	nodes, err := cluster.Start(cluster.Config{Brokers: 3, Properties: map[string]string{
		"replica.selector.class":       "org.apache.kafka.common.replica.RackAwareReplicaSelector",
		"auto.leader.rebalance.enable": "false",
	}})
	require.NoError(t, err)
	t.Cleanup(nodes.Close)
	p := newReplicatedPartition(t, nodes.Addr())
	var inRack []*host
	for _, fetcher := range []string{"direct", "librdkafka"} {
		c := cfg{"qkafka.fetcher": fetcher, "statistics.interval.ms": "200", "reconnect.backoff.max.ms": "500"}
		near := open(t, p.broker, c.With(cfg{"client.rack": cluster.Rack(1)})).subscribe(p.topic)
		inRack = append(inRack, near)
		p.hosts = append(p.hosts, near, open(t, p.broker, c).subscribe(p.topic))
	}

	p.write("first", 5)
	p.requireAllArrived()
	for _, h := range inRack {
		await(t, "a fetch from the follower", func() bool { return h.fetchesFrom(p.topic) == 1 }, p.hosts...)
	}
	p.write("from the follower", 5)
	p.requireAllArrived()

	for _, replicas := range [][]int32{{1, 0}, {0, 1}} {
		p.write("before a move", 5)
		p.moveLeader(replicas)
		p.write("after a move", 5)
	}
	p.requireAllArrived()
	for _, h := range p.hosts {
		require.Empty(t, h.gaps())
	}

	// A member with a rack rejoins its group when a replica returns. Only the direct
	// fetcher keeps a partition's leader epoch across that.
	require.NoError(t, inRack[1].Close())
	p.hosts = slices.DeleteFunc(p.hosts, func(h *host) bool { return h == inRack[1] })

	// Node 1 misses some messages and then leads, so their offsets are used again.
	nodes.Stop(1)
	shared := len(p.written)
	p.write("only on node 0", 5)
	p.requireAllArrived()
	nodes.Kill(0)
	require.NoError(t, nodes.Restart(1))
	p.awaitLeader(1)
	p.broker = broker.At(t, nodes.Addr()) // a producer that does not miss the lost messages
	p.write("after the unclean election", 10)
	p.requireAllArrived()
	for _, h := range p.hosts {
		require.Len(t, h.gaps(), 1)
		require.Contains(t, h.gaps()[0].Text, fmt.Sprint("starts again at ", shared))
	}
}

// A new log starts again at leader epoch 0, which a client can take for old news.
func TestARecreatedTopicIsFollowedToItsNewLeader(t *testing.T) {
	needJava(t)
	t.Parallel()
	nodes, err := cluster.Start(cluster.Config{Brokers: 3, Properties: map[string]string{"auto.leader.rebalance.enable": "false"}})
	require.NoError(t, err)
	t.Cleanup(nodes.Close)
	p := newReplicatedPartition(t, nodes.Addr())
	for _, fetcher := range []string{"direct", "librdkafka"} {
		c := cfg{"qkafka.fetcher": fetcher, "topic.metadata.refresh.interval.ms": "100"}
		p.hosts = append(p.hosts, open(t, p.broker, c).subscribe(p.topic))
	}
	for round := range 3 {
		p.write("in a new log", 5)
		p.requireAllArrived()
		p.moveLeader([]int32{1, 0})
		p.write("after a move", 5)
		p.requireAllArrived()
		for _, h := range p.hosts {
			require.Len(t, h.gaps(), round)
		}
		p.recreate()
		p.broker = broker.At(t, nodes.Addr())
	}
}

// replicatedPartition is a topic's one partition, and its subscribers.
type replicatedPartition struct {
	t       *testing.T
	broker  *broker.Broker
	client  *kgo.Client
	admin   *kadm.Client
	topic   string
	written []string
	hosts   []*host
}

func newReplicatedPartition(t *testing.T, addr string) *replicatedPartition {
	t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(strings.Split(addr, ",")...), kgo.MetadataMinAge(glance))
	require.NoError(t, err)
	t.Cleanup(client.Close)
	p := &replicatedPartition{t: t, broker: broker.At(t, addr), client: client, admin: kadm.NewClient(client), topic: "replicated"}
	p.create()
	return p
}

func (p *replicatedPartition) recreate() {
	p.t.Helper()
	_, err := p.admin.DeleteTopic(p.t.Context(), p.topic)
	require.NoError(p.t, err)
	await(p.t, "the topic to go", func() bool { return !p.broker.Exists(p.topic) }, p.hosts...)
	p.create()
}

func (p *replicatedPartition) create() {
	t := p.t
	t.Helper()
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{{
		Topic: p.topic, NumPartitions: -1, ReplicationFactor: -1,
		ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: []int32{0, 1}}},
		Configs: []kmsg.CreateTopicsRequestTopicConfig{
			{Name: "min.insync.replicas", Value: new("1")}, {Name: "unclean.leader.election.enable", Value: new("true")},
		},
	}}
	response, err := request.RequestWith(t.Context(), p.client)
	require.NoError(t, err)
	require.NoError(t, kerr.ErrorForCode(response.Topics[0].ErrorCode))
	p.awaitLeader(0)
}

func (p *replicatedPartition) write(what string, count int) {
	p.t.Helper()
	from := len(p.written)
	for n := range count {
		p.written = append(p.written, fmt.Sprint(from+n, " ", what))
	}
	p.broker.Produce(p.topic, 0, p.written[from:]...)
}

func (p *replicatedPartition) requireAllArrived() {
	p.t.Helper()
	last := p.written[len(p.written)-1]
	for i, h := range p.hosts {
		await(p.t, fmt.Sprintf("%q at subscriber %d", last, i), func() bool {
			return slices.ContainsFunc(h.received, func(m message) bool { return string(m.Value) == last })
		}, p.hosts...)
		var got []string
		for _, m := range h.received {
			got = append(got, string(m.Value))
		}
		require.Equal(p.t, p.written, got, "subscriber %d, with notices %#v", i, h.Notices)
	}
}

func (p *replicatedPartition) isLedBy(node int32) bool {
	topics, err := p.admin.ListTopics(p.t.Context(), p.topic)
	partition, found := topics[p.topic].Partitions[0]
	return err == nil && found && partition.Leader == node
}

func (p *replicatedPartition) awaitLeader(node int32) {
	p.t.Helper()
	await(p.t, fmt.Sprint("node ", node, " to lead"), func() bool { return p.isLedBy(node) }, p.hosts...)
}

// moveLeader has the first of the replicas lead.
func (p *replicatedPartition) moveLeader(replicas []int32) {
	p.t.Helper()
	altered, err := p.admin.AlterPartitionAssignments(p.t.Context(), kadm.AlterPartitionAssignmentsReq{p.topic: {0: replicas}})
	require.NoError(p.t, err)
	require.NoError(p.t, altered.Error())
	await(p.t, "an election", func() bool {
		// It is refused until the replica is in sync.
		_, err := p.admin.ElectLeaders(p.t.Context(), kadm.ElectPreferredReplica, kadm.TopicsSet{p.topic: {0: {}}})
		return err == nil && p.isLedBy(replicas[0])
	}, p.hosts...)
}

func (h *host) gaps() []kafka.Notice {
	return slices.DeleteFunc(slices.Clone(h.Notices), func(n kafka.Notice) bool { return n.Code != kafka.CodeGap })
}

// fetchesFrom returns the broker that the last statistics give for partition 0, or -1.
func (h *host) fetchesFrom(topic string) int {
	for _, text := range slices.Backward(h.Stats) {
		var stats struct {
			Topics map[string]struct {
				Partitions map[string]struct{ Broker int }
			}
		}
		require.NoError(h.t, json.Unmarshal([]byte(text), &stats))
		if partition, found := stats.Topics[topic].Partitions["0"]; found {
			return partition.Broker
		}
	}
	return -1
}
