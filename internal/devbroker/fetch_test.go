package devbroker

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestAFetchOfManyPartitionsFillsMuchOfItsLimit(t *testing.T) {
	const partitions, limit = 64, 64_000
	for name, tc := range map[string]struct{ batchBytes, wantServed int }{
		"batches larger than an even share": {3000, 8},
		"small batches":                     {300, partitions},
	} {
		t.Run(name, func(t *testing.T) {
			b, err := Start(Config{Topics: []Topic{{Name: "wide", Partitions: partitions}}})
			require.NoError(t, err)
			defer b.Close()
			client, err := kgo.NewClient(kgo.SeedBrokers(b.Addr()), kgo.RecordPartitioner(kgo.ManualPartitioner()),
				kgo.ProducerBatchCompression(kgo.NoCompression()))
			require.NoError(t, err)
			defer client.Close()

			var records []*kgo.Record
			topic := kmsg.FetchRequestTopic{Topic: "wide", TopicID: b.TopicInfo("wide").TopicID}
			for id := range int32(partitions) {
				records = append(records, &kgo.Record{Topic: "wide", Partition: id, Value: bytes.Repeat([]byte("x"), tc.batchBytes)})
				p := kmsg.NewFetchRequestTopicPartition()
				p.Partition, p.PartitionMaxBytes = id, 4000
				topic.Partitions = append(topic.Partitions, p)
			}
			require.NoError(t, client.ProduceSync(t.Context(), records...).FirstErr())
			request := kmsg.NewPtrFetchRequest()
			request.MaxBytes, request.Topics = limit, []kmsg.FetchRequestTopic{topic}
			response, err := request.RequestWith(t.Context(), client.SeedBrokers()[0])
			require.NoError(t, err)

			served, size := 0, 0
			for _, p := range response.Topics[0].Partitions {
				served, size = served+min(len(p.RecordBatches), 1), size+len(p.RecordBatches)
			}
			require.GreaterOrEqual(t, served, tc.wantServed)
			require.LessOrEqual(t, size, limit)
		})
	}
}
