package broker

import (
	"bytes"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

// ProduceUnreadable appends one record batch of count messages that claims a
// codec and holds rubbish. It skips the test on an outside cluster, since Kafka
// refuses such a batch.
func (b *Broker) ProduceUnreadable(topic string, partition int32, count int, codec kgo.CompressionCodecType) {
	b.t.Helper()
	b.controlled()
	client := b.newClient(kgo.WithCompressor(rubbish(codec)), kgo.ManualFlushing())
	defer client.Close()
	ctx, outcome := b.deadline(), kgo.AbortingFirstErrPromise(client)
	for range count {
		client.Produce(ctx, &kgo.Record{Topic: topic, Partition: partition, Value: []byte("unreadable")}, outcome.Promise())
	}
	require.NoError(b.t, client.Flush(ctx))
	require.NoError(b.t, outcome.Err())
}

type rubbish kgo.CompressionCodecType

func (r rubbish) Compress(*bytes.Buffer, []byte, ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	return []byte("rubbish"), kgo.CompressionCodecType(r)
}
