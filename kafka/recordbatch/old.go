package recordbatch

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qkafka/qkafka/table"
)

// The layout of a message in the formats before Kafka 0.11. Format 0 has no time.
const (
	oldCRCAt        = 12
	oldAttributesAt = 17
	oldTimeAt       = 18
	minOldSize      = 26
)

// appendOld copies the wanted records of an old message, which holds many if it is compressed.
func (b *Batch) appendOld(ms *table.Messages, want span) error {
	if err := b.checkCRC(); err != nil {
		return err
	}
	options := kgo.ProcessFetchPartitionOpts{Offset: max(want.from, b.First)}
	fetched, next := kgo.ProcessFetchPartition(options, &kmsg.FetchResponseTopicPartition{RecordBatches: b.Bytes}, oldDecompressor{}, nil)
	if fetched.Err != nil {
		return fetched.Err
	}
	if next != max(b.Last+1, options.Offset) {
		return errors.New("its messages do not end at its offset")
	}
	for _, r := range fetched.Records {
		if r.Offset >= want.end {
			break
		}
		m := table.Message{Offset: r.Offset, Time: r.Timestamp.UnixMilli(), Partition: want.partition}
		switch {
		case r.Attrs.TimestampType() < 0:
			m.Time = table.NoTime
		case b.attributes&logAppendTimeBit != 0 && b.Bytes[magicAt] == 1:
			m.Time = int64At(b.Bytes, oldTimeAt) // the broker stamps only the outer message
		}
		ms.Append(m, r.Key, r.Value, nil)
	}
	return nil
}

// oldDecompressor holds kgo to MaxBatchBytes.
type oldDecompressor struct{}

func (oldDecompressor) Decompress(src []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	return decompress(nil, src, byte(codec))
}
