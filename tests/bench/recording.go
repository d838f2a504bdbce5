package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"runtime"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qkafka/qkafka/tests/bench/trade"
)

// batchRows makes JSON record batches of about 300 KB.
const batchRows = 2500

// encoders append a trade as a message of each format.
var encoders = map[string]func(*trade.Trade, []byte) []byte{
	keyedJSON: (*trade.Trade).AppendJSON,
	"json":    (*trade.Trade).AppendJSON, "avro": (*trade.Trade).AppendAvro, "protobuf": (*trade.Trade).AppendProtobuf,
	timed: (*trade.Trade).AppendJSON,
}

type tradeRange struct {
	format       string
	first, count int
}

// A recording is some trades as record batches. Encoding them costs several times
// what producing them does, so a case does it once and replays them for each run.
type recording struct{ batches []recordedBatch }

type recordedBatch struct {
	partition int32
	bytes     []byte
	holds     tally
}

func (c *cluster) record(trades tradeRange) *recording {
	if r := c.recorded[trades]; r != nil {
		return r
	}
	width, end := c.opts.partitions, trades.first+trades.count
	var firsts []int
	for round := trades.first; round < end; round += batchRows * width {
		for first := round; first < min(round+width, end); first++ {
			firsts = append(firsts, first)
		}
	}
	r := &recording{batches: make([]recordedBatch, len(firsts))}
	var workers sync.WaitGroup
	for worker := range runtime.NumCPU() {
		workers.Go(func() {
			// This fails only for an unknown codec, and is nil for none.
			compressor, _ := kgo.DefaultCompressor(codecs[c.opts.compression])
			w := batchWriter{encode: encoders[trades.format], keyed: trades.format == keyedJSON, compressor: compressor, isTimed: trades.format == timed}
			for b := worker; b < len(firsts); b += runtime.NumCPU() {
				r.batches[b] = w.write(firsts[b], min(end, firsts[b]+batchRows*width), width)
			}
		})
	}
	workers.Wait()
	c.recorded[trades] = r
	return r
}

type batchWriter struct {
	encode                   func(*trade.Trade, []byte) []byte
	keyed                    bool
	compressor               kgo.Compressor
	isTimed                  bool
	row                      trade.Trade
	message, record, records []byte
	compressed               bytes.Buffer
}

// write makes a batch of the trades from first up to end that share first's partition.
func (w *batchWriter) write(first, end, partitions int) recordedBatch {
	const (
		lengthEnd, crcAt, crcEnd = 12, 17, 21
		nullKey, noProducer      = -1, -1
	)
	b := recordedBatch{partition: int32(first % partitions)}
	w.records = w.records[:0]
	firstTime, step, delta := time.Now().UnixMilli(), int64(0), int64(0)
	if w.isTimed {
		firstTime, step = timedStart+int64(first)*stepMillis, stepMillis
	}
	for i := first; i < end; i += partitions {
		w.row = trade.Nth(i)
		w.message = w.encode(&w.row, w.message[:0])
		// Attributes, time delta, offset delta, key, value, count of headers.
		delta = int64(i-first) * step
		w.record = binary.AppendVarint(binary.AppendVarint(append(w.record[:0], 0), delta), b.holds.rows)
		if w.keyed {
			w.record = append(binary.AppendVarint(w.record, int64(len(w.row.Sym))), w.row.Sym...)
		} else {
			w.record = binary.AppendVarint(w.record, nullKey)
		}
		w.record = append(append(binary.AppendVarint(w.record, int64(len(w.message))), w.message...), 0)
		w.records = append(binary.AppendVarint(w.records, int64(len(w.record))), w.record...)
		b.holds.add(w.row, w.message)
	}
	batch := kmsg.RecordBatch{
		PartitionLeaderEpoch: -1, Magic: 2, FirstTimestamp: firstTime, MaxTimestamp: firstTime + delta,
		ProducerID: noProducer, ProducerEpoch: noProducer, FirstSequence: noProducer,
		LastOffsetDelta: int32(b.holds.rows - 1), NumRecords: int32(b.holds.rows), Records: w.records,
	}
	if w.compressor != nil {
		w.compressed.Reset()
		compressed, codec := w.compressor.Compress(&w.compressed, w.records)
		batch.Records, batch.Attributes = compressed, int16(codec)
	}
	b.bytes = batch.AppendTo(nil)
	binary.BigEndian.PutUint32(b.bytes[lengthEnd-4:], uint32(len(b.bytes)-lengthEnd))
	binary.BigEndian.PutUint32(b.bytes[crcAt:], crcOf(b.bytes[crcEnd:]))
	return b
}

func crcOf(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

// replay appends a recording to a topic.
func (c *cluster) replay(s *stock, r *recording) error {
	topics, err := c.admin.ListTopics(c.ctx, s.topic)
	if err != nil {
		return err
	}
	topic := topics[s.topic]
	for _, b := range r.batches {
		request := kmsg.NewPtrProduceRequest()
		request.Acks, request.TimeoutMillis = -1, int32(patience.Milliseconds())
		request.Topics = []kmsg.ProduceRequestTopic{{
			Topic: s.topic, TopicID: topic.ID,
			Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: b.partition, Records: b.bytes}},
		}}
		response, err := request.RequestWith(c.ctx, c.client.Broker(int(topic.Partitions[b.partition].Leader)))
		if err == nil {
			err = kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
		}
		if err != nil {
			return fmt.Errorf("fill topic %s: %w", s.topic, err)
		}
		s.holds.merge(b.holds)
	}
	return nil
}
