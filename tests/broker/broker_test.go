package broker_test

import (
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qkafka/qkafka/internal/devbroker"
	"github.com/qkafka/qkafka/tests/broker"
)

func record(topic, key, value string) *kgo.Record {
	return &kgo.Record{Topic: topic, Key: []byte(key), Value: []byte(value)}
}

func connect(t *testing.T, b *broker.Broker, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(strings.Split(b.Addr(), ",")...))...)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

func TestNamesAreNewAndValidInQ(t *testing.T) {
	b := broker.Start(t)
	assert.Regexp(t, `^[a-z][a-z0-9_]*$`, b.Topic(1))
	assert.Regexp(t, `^[a-z][a-z0-9_]*$`, b.Group())
	assert.NotEqual(t, b.Group(), b.Group())
}

func TestATopicExistsOnlyOnceCreated(t *testing.T) {
	b := broker.Start(t)
	topic := b.TopicName()
	assert.False(t, b.Exists(topic))
	b.CreateTopic(topic, 2)
	assert.True(t, b.Exists(topic))
	assert.Empty(t, b.Records(topic))
}

func TestRecordsComeByPartitionThenOffset(t *testing.T) {
	b := broker.Start(t)
	topic := b.Topic(2)
	b.Produce(topic, 1, "c", "d")
	b.Produce(topic, 0, "a", "b")
	b.AddPartitions(topic, 4)
	b.Produce(topic, 3, "e")
	assert.Equal(t, []string{"a", "b", "c", "d", "e"}, b.Values(topic))
}

func TestARecreatedTopicStartsEmpty(t *testing.T) {
	b := broker.Start(t)
	topic := b.Topic(2)
	b.Produce(topic, 0, "a", "b")
	b.Recreate(topic, 1)
	assert.Empty(t, b.Records(topic))
	b.Produce(topic, 0, "c")
	assert.Equal(t, []string{"c"}, b.Values(topic))
}

func TestStallHoldsARequestUntilReleased(t *testing.T) {
	b := broker.Start(t)
	topic := b.Topic(1)
	arrived, answered := make(chan struct{}), make(chan error, 1)
	release := b.StallIf(kmsg.Produce, func(kmsg.Request) bool { close(arrived); return true })
	connect(t, b).Produce(t.Context(), record(topic, "k", "late"), func(_ *kgo.Record, err error) { answered <- err })
	<-arrived
	assert.Empty(t, b.Values(topic))
	release()
	require.NoError(t, <-answered)
	assert.Equal(t, []string{"late"}, b.Values(topic))
}

func TestRecordsKeepNullsHeadersAndTimes(t *testing.T) {
	b := broker.Start(t)
	topic := b.Topic(1)
	at := time.Now().Add(-time.Hour).Truncate(time.Millisecond)
	headers := []kgo.RecordHeader{{Key: "h", Value: []byte("1")}}
	b.ProduceRecords(&kgo.Record{Topic: topic, Key: []byte("k"), Headers: headers, Timestamp: at})
	b.Produce(topic, 0, "")

	got := b.Records(topic)
	require.Len(t, got, 2)
	assert.Nil(t, got[0].Value)
	assert.Equal(t, headers, got[0].Headers)
	assert.WithinDuration(t, at, got[0].Timestamp, 0)
	assert.Nil(t, got[1].Key)
	assert.Equal(t, []byte{}, got[1].Value)
}

func TestRecordsLeaveOutAbortedTransactions(t *testing.T) {
	b := broker.Start(t)
	topic := b.Topic(1)
	b.Transact(true, record(topic, "k", "kept"))
	b.Transact(false, record(topic, "k", "aborted"))
	assert.Equal(t, []string{"kept"}, b.Values(topic))
}

func TestDeleteBeforeDropsTheOldest(t *testing.T) {
	b := broker.Start(t)
	topic := b.Topic(1)
	b.Produce(topic, 0, "a", "b", "c")
	b.DeleteBefore(topic, 0, 2)
	assert.Equal(t, []string{"c"}, b.Values(topic))
	b.DeleteBefore(topic, 0, 3)
	assert.Empty(t, b.Values(topic))
}

func TestCompactKeepsTheLastOfEachKey(t *testing.T) {
	b := broker.Start(t)
	topic := b.Topic(1, "cleanup.policy=compact")
	b.ProduceRecords(record(topic, "x", "old"), record(topic, "y", "only"))
	b.ProduceRecords(record(topic, "x", "new"))
	b.ProduceRecords(record(topic, "z", "last"))
	b.Compact(topic)
	assert.Equal(t, []string{"only", "new", "last"}, b.Values(topic))
}

func TestAnUnusedGroupIsEmpty(t *testing.T) {
	b := broker.Start(t)
	assert.Empty(t, b.Committed(b.Group(), b.Topic(1)))
	assert.Zero(t, b.Members(b.Group()))
}

func TestFailRefusesCommitsUntilStopped(t *testing.T) {
	b := broker.Start(t)
	topic, group := b.Topic(2), b.Group()
	admin := kadm.NewClient(connect(t, b))
	var offsets kadm.Offsets
	offsets.AddOffset(topic, 1, 7, -1)

	stop := b.Fail(kmsg.OffsetCommit, kerr.GroupAuthorizationFailed)
	require.ErrorIs(t, admin.CommitAllOffsets(t.Context(), group, offsets), kerr.GroupAuthorizationFailed)
	assert.Empty(t, b.Committed(group, topic))
	stop()
	require.NoError(t, admin.CommitAllOffsets(t.Context(), group, offsets))
	assert.Equal(t, map[int32]int64{1: 7}, b.Committed(group, topic))
}

func TestFailRefusesProducingUntilStopped(t *testing.T) {
	b := broker.Start(t)
	topic := b.Topic(1)
	client := connect(t, b)

	stop := b.Fail(kmsg.Produce, kerr.InvalidRecord)
	require.ErrorIs(t, client.ProduceSync(t.Context(), record(topic, "k", "refused")).FirstErr(), kerr.InvalidRecord)
	stop()
	b.Produce(topic, 0, "taken")
	assert.Equal(t, []string{"taken"}, b.Values(topic))
}

func TestStoppedAndUnreachableBrokersRefuseConnections(t *testing.T) {
	b := broker.Start(t)
	b.Stop()
	for _, addr := range []string{b.Addr(), broker.Unreachable(t)} {
		_, err := net.Dial("tcp", addr)
		assert.ErrorIs(t, err, syscall.ECONNREFUSED)
	}
}

func TestAnOutsideClusterIsUsedButNotControlled(t *testing.T) {
	outside, err := devbroker.Start(devbroker.Config{})
	require.NoError(t, err)
	defer outside.Close()
	t.Setenv("QKAFKA_TEST_BROKERS", outside.Addr())

	var topic string
	t.Run("stopping it skips", func(t *testing.T) {
		b := broker.Start(t)
		topic = b.Topic(1)
		assert.NotNil(t, outside.TopicInfo(topic))
		b.Stop()
		t.Error("Stop returned")
	})
	assert.Nil(t, outside.TopicInfo(topic), "the test's topic is deleted")
}
