package broker

import (
	"encoding/binary"
	"hash/crc32"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// StampedRows is the number of messages in a Stamped.
const StampedRows = 1000

const stampedValue = `{"n":1}`

// Stamped is a record batch whose messages are all the same JSON, with one time.
type Stamped struct {
	Time        time.Time
	ByBroker    bool
	LeaderEpoch int32
}

// ServeStamped fills partition 0 of an empty topic, and from then on answers every fetch with
// one of the batches, as a broker with any clock could. It counts those that it has served.
// It skips the test on an outside cluster.
func (b *Broker) ServeStamped(topic string, batches []Stamped) (served *atomic.Int64) {
	b.t.Helper()
	dev, served := b.controlled(), new(atomic.Int64)
	var records []*kgo.Record
	for i := range StampedRows * len(batches) {
		records = append(records, &kgo.Record{Topic: topic, Value: []byte(stampedValue), Timestamp: batches[i/StampedRows].Time})
	}
	b.ProduceRecords(records...)
	dev.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		dev.KeepControl()
		served.Add(1)
		asked, response := request.(*kmsg.FetchRequest).Topics[0], request.ResponseKind().(*kmsg.FetchResponse)
		p, i := kmsg.NewFetchResponseTopicPartition(), asked.Partitions[0].FetchOffset/StampedRows
		p.HighWatermark, p.LastStableOffset, p.RecordBatches = int64(len(records)), int64(len(records)), batches[i].encode(i*StampedRows)
		response.Topics = []kmsg.FetchResponseTopic{{Topic: asked.Topic, TopicID: asked.TopicID, Partitions: []kmsg.FetchResponseTopicPartition{p}}}
		return response, nil, true
	})
	return served
}

func (s Stamped) encode(offset int64) []byte {
	const lengthEnd, crcAt, crcEnd, logAppendTime = 12, 17, 21, 0x08
	batch := kmsg.RecordBatch{
		FirstOffset: offset, PartitionLeaderEpoch: s.LeaderEpoch, Magic: 2, ProducerID: -1,
		FirstTimestamp: s.Time.UnixMilli(), MaxTimestamp: s.Time.UnixMilli(), LastOffsetDelta: StampedRows - 1, NumRecords: StampedRows,
	}
	if s.ByBroker {
		batch.Attributes = logAppendTime
	}
	for i := range int32(StampedRows) {
		record := kmsg.Record{OffsetDelta: i, Value: []byte(stampedValue)}
		record.Length = int32(len(record.AppendTo(nil)) - 1)
		batch.Records = record.AppendTo(batch.Records)
	}
	data := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(data[lengthEnd-4:], uint32(len(data)-lengthEnd))
	binary.BigEndian.PutUint32(data[crcAt:], crc32.Checksum(data[crcEnd:], crc32.MakeTable(crc32.Castagnoli)))
	return data
}
