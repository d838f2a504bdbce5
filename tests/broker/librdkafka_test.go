package broker_test

// These tests hold the cluster to what qkafka needs from it through librdkafka,
// so that a fault of the development broker is not mistaken for one of ours.

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/tests/broker"
)

const (
	patience   = 30 * time.Second
	patienceMs = int(patience / time.Millisecond)
)

func newConsumer(t *testing.T, b *broker.Broker, group string, extra kafka.ConfigMap) *kafka.Consumer {
	t.Helper()
	cfg := kafka.ConfigMap{
		"bootstrap.servers":  b.Addr(),
		"group.id":           group,
		"auto.offset.reset":  "earliest",
		"enable.auto.commit": false,
	}
	maps.Copy(cfg, extra)
	consumer, err := kafka.NewConsumer(&cfg)
	require.NoError(t, err)
	t.Cleanup(func() { _ = consumer.Close() }) // The test may have closed it.
	return consumer
}

// newReader is a consumer of partition 0 that joins no group and reports the end.
func newReader(t *testing.T, b *broker.Broker, topic string, fetchWaitMs int) *kafka.Consumer {
	t.Helper()
	reader := newConsumer(t, b, b.Group(), kafka.ConfigMap{"enable.partition.eof": true, "fetch.wait.max.ms": fetchWaitMs})
	require.NoError(t, reader.Assign([]kafka.TopicPartition{{Topic: &topic, Offset: kafka.OffsetBeginning}}))
	return reader
}

func readToEnd(t *testing.T, reader *kafka.Consumer) (values []string, end kafka.Offset) {
	t.Helper()
	for {
		event := reader.Poll(patienceMs)
		if eof, ok := event.(kafka.PartitionEOF); ok {
			return values, eof.Offset
		}
		require.IsType(t, &kafka.Message{}, event, "%v", event)
		values = append(values, string(event.(*kafka.Message).Value))
	}
}

func newProducer(t *testing.T, b *broker.Broker, cfg kafka.ConfigMap) *kafka.Producer {
	t.Helper()
	cfg["bootstrap.servers"] = b.Addr()
	producer, err := kafka.NewProducer(&cfg)
	require.NoError(t, err)
	t.Cleanup(producer.Close)
	return producer
}

func deliver(t *testing.T, producer *kafka.Producer, topic, value string) {
	t.Helper()
	report := make(chan kafka.Event, 1)
	message := &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &topic}, Value: []byte(value)}
	require.NoError(t, producer.Produce(message, report))
	require.NoError(t, (<-report).(*kafka.Message).TopicPartition.Error)
}

func awaitShares(t *testing.T, partitions int, members ...*kafka.Consumer) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		for _, member := range members {
			member.Poll(1)
			share, err := member.Assignment()
			assert.NoError(c, err)
			assert.Len(c, share, partitions)
		}
	}, patience, time.Millisecond)
}

func TestLibrdkafkaGroupsCommitAndRebalance(t *testing.T) {
	for name, cfg := range map[string]kafka.ConfigMap{
		"eager":       {"heartbeat.interval.ms": 100},
		"cooperative": {"heartbeat.interval.ms": 100, "partition.assignment.strategy": "cooperative-sticky"},
		"KIP-848":     {"group.protocol": "consumer"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := broker.Start(t)
			topic, group := b.Topic(2), b.Group()
			b.Produce(topic, 1, "a")

			first := newConsumer(t, b, group, cfg)
			require.NoError(t, first.Subscribe(topic, nil))
			message, err := first.ReadMessage(patience)
			require.NoError(t, err)
			_, err = first.CommitMessage(message)
			require.NoError(t, err)
			assert.Equal(t, map[int32]int64{1: 1}, b.Committed(group, topic))

			second := newConsumer(t, b, group, cfg)
			require.NoError(t, second.Subscribe(topic, nil))
			awaitShares(t, 1, first, second)
			assert.Equal(t, 2, b.Members(group))

			require.NoError(t, first.Close())
			awaitShares(t, 2, second)
			assert.Equal(t, 1, b.Members(group))
		})
	}
}

func TestLibrdkafkaCompressesWithEveryCodec(t *testing.T) {
	value := strings.Repeat("compressible ", 100)
	for attribute, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		t.Run(codec, func(t *testing.T) {
			t.Parallel()
			b := broker.Start(t)
			topic := b.Topic(1)
			deliver(t, newProducer(t, b, kafka.ConfigMap{"enable.idempotence": true, "compression.type": codec}), topic, value)

			stored := b.Records(topic)
			require.Len(t, stored, 1)
			assert.EqualValues(t, attribute, stored[0].Attrs.CompressionType())
			assert.GreaterOrEqual(t, stored[0].ProducerID, int64(0), "the producer is idempotent")
			values, _ := readToEnd(t, newReader(t, b, topic, 10))
			assert.Equal(t, []string{value}, values)
		})
	}
}

func TestLibrdkafkaReadsOnlyCommittedTransactions(t *testing.T) {
	b := broker.Start(t)
	topic := b.Topic(1)
	producer := newProducer(t, b, kafka.ConfigMap{"transactional.id": b.Group()})
	require.NoError(t, producer.InitTransactions(t.Context()))

	require.NoError(t, producer.BeginTransaction())
	deliver(t, producer, topic, "aborted")
	require.NoError(t, producer.AbortTransaction(t.Context()))
	require.NoError(t, producer.BeginTransaction())
	deliver(t, producer, topic, "kept")
	require.NoError(t, producer.CommitTransaction(t.Context()))
	require.NoError(t, producer.BeginTransaction())
	deliver(t, producer, topic, "open")

	values, end := readToEnd(t, newReader(t, b, topic, 10))
	assert.Equal(t, []string{"kept"}, values)
	assert.EqualValues(t, 4, end, "two messages and two markers")
}

func TestLibrdkafkaFindsOffsetsByTime(t *testing.T) {
	b := broker.Start(t)
	topic := b.Topic(1)
	now := time.Now().UnixMilli()
	b.ProduceRecords(
		&kgo.Record{Topic: topic, Timestamp: time.UnixMilli(now - 10)},
		&kgo.Record{Topic: topic, Timestamp: time.UnixMilli(now)},
	)
	consumer := newConsumer(t, b, b.Group(), nil)
	for at, want := range map[int64]kafka.Offset{now - 11: 0, now - 9: 1, now: 1, now + 1: kafka.OffsetEnd} {
		found, err := consumer.OffsetsForTimes([]kafka.TopicPartition{{Topic: &topic, Offset: kafka.Offset(at)}}, patienceMs)
		require.NoError(t, err)
		require.NoError(t, found[0].Error)
		assert.Equal(t, want, found[0].Offset, "%d ms from the last message", at-now)
	}
}

func TestLibrdkafkaSeesTheEndOfAnEmptyPartition(t *testing.T) {
	b := broker.Start(t)
	values, end := readToEnd(t, newReader(t, b, b.Topic(1), 10))
	assert.Empty(t, values)
	assert.Zero(t, end)
}

func TestAMessageEndsAWaitingFetch(t *testing.T) {
	const fetchWait = 20 * time.Second
	b := broker.Start(t)
	topic := b.Topic(1)
	reader := newReader(t, b, topic, int(fetchWait.Milliseconds()))
	// After the first round, the next fetch is on its way before the message is.
	for _, value := range []string{"a", "b", "c"} {
		b.Produce(topic, 0, value)
		message, err := reader.ReadMessage(fetchWait / 2)
		require.NoError(t, err)
		assert.Equal(t, value, string(message.Value))
	}
}
