package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Produce appends values, without keys, to one partition.
func (b *Broker) Produce(topic string, partition int32, values ...string) {
	b.t.Helper()
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = &kgo.Record{Topic: topic, Partition: partition, Value: []byte(value)}
	}
	b.ProduceRecords(records...)
}

// ProduceRecords appends each record to the topic and partition that it names,
// and fills in its offset. A nil key or value is sent as null.
func (b *Broker) ProduceRecords(records ...*kgo.Record) {
	b.t.Helper()
	require.NoError(b.t, b.producer.ProduceSync(b.deadline(), records...).FirstErr(), "produce")
}

// ProduceWith is ProduceRecords through a producer with options, such as another codec than snappy.
func (b *Broker) ProduceWith(records []*kgo.Record, options ...kgo.Opt) {
	b.t.Helper()
	client := b.newClient(options...)
	defer client.Close()
	require.NoError(b.t, client.ProduceSync(b.deadline(), records...).FirstErr(), "produce")
}

// Transact produces records in one transaction, then commits or aborts it. Either
// way a marker takes one more offset in each partition written to.
func (b *Broker) Transact(commit bool, records ...*kgo.Record) {
	b.t.Helper()
	client := b.newClient(kgo.TransactionalID(uniqueName("transaction")))
	defer client.Close()
	ctx := b.deadline()
	require.NoError(b.t, client.BeginTransaction())
	require.NoError(b.t, client.ProduceSync(ctx, records...).FirstErr(), "produce in a transaction")
	require.NoError(b.t, client.EndTransaction(ctx, kgo.TransactionEndTry(commit)))
	// Kafka answers before it writes the markers.
	b.retry("wait for the transaction's markers", func(ctx context.Context) error {
		stable, err := b.admin.ListCommittedOffsets(ctx, topicsOf(records)...)
		for _, r := range records {
			if err == nil && stable[r.Topic][r.Partition].Offset <= r.Offset {
				err = fmt.Errorf("%s partition %d is not yet stable", r.Topic, r.Partition)
			}
		}
		return err
	})
}

func topicsOf(records []*kgo.Record) (topics []string) {
	for _, r := range records {
		if !slices.Contains(topics, r.Topic) {
			topics = append(topics, r.Topic)
		}
	}
	return topics
}

// Records returns what a read_committed consumer finds in the topic now, by
// partition and then offset.
func (b *Broker) Records(topic string) []*kgo.Record {
	b.t.Helper()
	ends := b.endsOfFilledPartitions(topic)
	client := b.newClient(
		kgo.ConsumeTopics(topic),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		// A partition's last offset may be a transaction marker.
		kgo.KeepControlRecords(),
	)
	defer client.Close()

	var records []*kgo.Record
	for ctx := b.deadline(); len(ends) > 0; {
		fetches := client.PollFetches(ctx)
		require.NoError(b.t, fetches.Err(), "read topic %s", topic)
		for record := range fetches.RecordsAll() {
			end := ends[record.Partition]
			if record.Offset < end && !record.Attrs.IsControl() {
				records = append(records, record)
			}
			if record.Offset >= end-1 {
				delete(ends, record.Partition)
			}
		}
	}
	slices.SortStableFunc(records, func(x, y *kgo.Record) int { return cmp.Compare(x.Partition, y.Partition) })
	return records
}

// Values returns the values of Records, as strings.
func (b *Broker) Values(topic string) []string {
	b.t.Helper()
	var values []string
	for _, record := range b.Records(topic) {
		values = append(values, string(record.Value))
	}
	return values
}

func (b *Broker) endsOfFilledPartitions(topic string) map[int32]int64 {
	b.t.Helper()
	starts, startErr := b.admin.ListStartOffsets(b.deadline(), topic)
	stable, endErr := b.admin.ListCommittedOffsets(b.deadline(), topic)
	require.NoError(b.t, errors.Join(startErr, endErr, starts.Error(), stable.Error()), "list offsets of %s", topic)
	ends := make(map[int32]int64)
	stable.Each(func(end kadm.ListedOffset) {
		if end.Offset > starts[topic][end.Partition].Offset {
			ends[end.Partition] = end.Offset
		}
	})
	return ends
}
