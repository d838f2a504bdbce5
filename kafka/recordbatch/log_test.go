package recordbatch_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qkafka/qkafka/kafka/recordbatch"
	"github.com/qkafka/qkafka/table"
)

const (
	partition     = 3
	noEnd         = math.MaxInt64
	logAppendTime = 0x08
	transactional = 0x10
	control       = 0x20
)

type fetched = kmsg.FetchResponseTopicPartition

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A packing is one way in which producers write a codec.
type packing struct {
	name  string
	codec int16
	pack  func([]byte) []byte
}

func streamed(open func(io.Writer) io.WriteCloser) func([]byte) []byte {
	return func(plain []byte) []byte {
		var out bytes.Buffer
		w := open(&out)
		must(w.Write(plain))
		must(0, w.Close())
		return out.Bytes()
	}
}

func packLZ4(extras bool) func([]byte) []byte {
	return func(plain []byte) []byte {
		options := []lz4.Option{lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(extras), lz4.BlockChecksumOption(extras)}
		if extras {
			options = append(options, lz4.SizeOption(uint64(len(plain))))
		}
		return streamed(func(out io.Writer) io.WriteCloser {
			w := lz4.NewWriter(out)
			return must(w, w.Apply(options...))
		})(plain)
	}
}

var (
	zstdEncoder = must(zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest)))
	gzipWriter  = must(gzip.NewWriterLevel(nil, gzip.BestSpeed))
	none        = packing{"none", 0, slices.Clone[[]byte]}
	packings    = []packing{
		none,
		{"gzip", 1, streamed(func(out io.Writer) io.WriteCloser { gzipWriter.Reset(out); return gzipWriter })},
		{"snappy", 2, func(b []byte) []byte { return snappy.Encode(nil, b) }},
		{"framed snappy", 2, func(b []byte) []byte { return xerial.Encode(nil, b) }},
		{"lz4", 3, packLZ4(false)},
		{"lz4 with checksums", 3, packLZ4(true)},
		{"zstd", 4, func(b []byte) []byte { return zstdEncoder.EncodeAll(b, nil) }},
		{"streamed zstd", 4, streamed(func(out io.Writer) io.WriteCloser { zstdEncoder.Reset(out); return zstdEncoder })},
	}
)

func encodeRecords(records ...kmsg.Record) (all []byte) {
	for _, r := range records {
		body := r.AppendTo(nil)[1:] // without its length of 0
		all = append(binary.AppendVarint(all, int64(len(body))), body...)
	}
	return all
}

// seal sets the length and the CRC of one batch, or of one old message.
func seal(b []byte) []byte {
	binary.BigEndian.PutUint32(b[8:], uint32(len(b)-12))
	if b[16] < 2 {
		binary.BigEndian.PutUint32(b[12:], crc32.ChecksumIEEE(b[16:]))
	} else {
		binary.BigEndian.PutUint32(b[17:], crc32.Checksum(b[21:], crc32.MakeTable(crc32.Castagnoli)))
	}
	return b
}

func encodeBatch(header kmsg.RecordBatch, p packing, count int, records []byte) []byte {
	header.Magic, header.NumRecords, header.Records = 2, int32(count), p.pack(records)
	header.Attributes |= p.codec
	return seal(header.AppendTo(nil))
}

// batchOf returns a batch of keyless values at the offsets from first.
func batchOf(first int64, p packing, values ...string) []byte {
	var records []kmsg.Record
	for i, value := range values {
		records = append(records, kmsg.Record{OffsetDelta: int32(i), Value: []byte(value)})
	}
	header := kmsg.RecordBatch{FirstOffset: first, LastOffsetDelta: int32(len(values) - 1)}
	return encodeBatch(header, p, len(values), encodeRecords(records...))
}

func encodeOld(m kmsg.MessageV1) []byte {
	if m.Magic == 1 {
		return seal(m.AppendTo(nil))
	}
	return seal((&kmsg.MessageV0{Offset: m.Offset, Attributes: m.Attributes, Key: m.Key, Value: m.Value}).AppendTo(nil))
}

// randomLog writes a partition as producers, their transactions and the log cleaner would.
type randomLog struct {
	*rand.Rand
	bytes   []byte
	next    int64
	epoch   int32
	open    map[int64]int64 // each open transaction's first offset, by producer
	aborted []abortedRange
	large   bool // whether some fields and batches are long
}

type abortedRange struct{ producer, first, marker int64 }

func newRandomLog(seed uint64, large bool) *randomLog {
	l := &randomLog{Rand: rand.New(rand.NewPCG(seed, 1)), open: map[int64]int64{}, large: large}
	l.next = l.Int64N(3) << l.IntN(40)
	for range l.IntN(3) * l.IntN(3) {
		l.addOld()
	}
	for range l.IntN(12) {
		producer := l.Int64N(3)
		if _, open := l.open[producer]; open && l.oneIn(2) {
			l.addMarker(producer)
		} else {
			l.addBatch(producer)
		}
	}
	return l
}

func (l *randomLog) oneIn(n int) bool { return l.IntN(n) == 0 }

func (l *randomLog) field() []byte {
	switch {
	case l.oneIn(6):
		return nil
	case l.large && l.oneIn(2000):
		return bytes.Repeat([]byte{byte(l.Uint32())}, l.IntN(3<<20))
	case l.large && l.oneIn(50):
		return bytes.Repeat([]byte("long"), l.IntN(4000))
	}
	field := make([]byte, l.IntN(12)<<(l.IntN(2)*3))
	for i := range field {
		field[i] = byte(l.Uint32())
	}
	return field
}

func (l *randomLog) addBatch(producer int64) {
	l.epoch += int32(l.IntN(2))
	header := kmsg.RecordBatch{
		FirstOffset: l.next + int64(l.IntN(2)*l.IntN(5)), PartitionLeaderEpoch: l.epoch, ProducerID: producer,
		FirstTimestamp: 1.7e12 + l.Int64N(1000), MaxTimestamp: 1.8e12 + l.Int64N(1000),
		Attributes: int16(l.IntN(2)*logAppendTime | l.IntN(2)*transactional),
	}
	if _, open := l.open[producer]; !open && header.Attributes&transactional != 0 {
		l.open[producer] = header.FirstOffset
	}
	count, compacted, withHeaders := l.IntN(8), l.oneIn(3), l.oneIn(3)
	if l.large && l.oneIn(8) {
		count = l.IntN(300)
	}
	records, delta := make([]kmsg.Record, count), int32(-1)
	for i := range records {
		delta++
		if compacted {
			delta += l.Int32N(1 << l.IntN(22))
		}
		r := kmsg.Record{OffsetDelta: delta, TimestampDelta64: (l.Int64N(7) - 2) << l.IntN(32), Key: l.field(), Value: l.field()}
		for withHeaders && !l.oneIn(3) {
			r.Headers = append(r.Headers, kmsg.Header{Key: string(l.field()), Value: l.field()})
		}
		records[i] = r
	}
	header.LastOffsetDelta = max(delta, 0)
	if compacted {
		header.LastOffsetDelta += l.Int32N(3)
	}
	p := none
	if count > 0 && l.oneIn(2) {
		p = packings[l.IntN(len(packings))]
	}
	l.bytes = append(l.bytes, encodeBatch(header, p, count, encodeRecords(records...))...)
	l.next = header.FirstOffset + int64(header.LastOffsetDelta) + 1
}

func (l *randomLog) addMarker(producer int64) {
	committed := byte(l.IntN(2))
	if committed == 0 {
		l.aborted = append(l.aborted, abortedRange{producer, l.open[producer], l.next})
	}
	delete(l.open, producer)
	header := kmsg.RecordBatch{FirstOffset: l.next, PartitionLeaderEpoch: l.epoch, ProducerID: producer, Attributes: transactional | control}
	l.bytes = append(l.bytes, encodeBatch(header, none, 1, encodeRecords(kmsg.Record{Key: []byte{0, 0, 0, committed}, Value: make([]byte, 6)}))...)
	l.next++
}

func (l *randomLog) addOld() {
	magic, first := int8(l.IntN(2)), l.next
	p := packings[l.IntN(len(packings))]
	if strings.Contains(p.name, "zstd") { // it came with the new format
		p = none
	}
	var messages []byte
	for range 1 + l.IntN(4) {
		l.next += int64(l.IntN(2))
		m := kmsg.MessageV1{Offset: l.next, Magic: magic, Timestamp: l.Int64N(2e12), Key: l.field(), Value: l.field()}
		if magic == 1 && p.codec != 0 {
			m.Offset -= first
		}
		messages = append(messages, encodeOld(m)...)
		l.next++
	}
	if p.codec != 0 {
		messages = encodeOld(kmsg.MessageV1{Offset: l.next - 1, Magic: magic, Attributes: int8(p.codec), Value: p.pack(messages)})
	}
	l.bytes = append(l.bytes, messages...)
}

// fetch returns the whole log, with the aborted transactions that a broker would list for from.
func (l *randomLog) fetch(from int64) *fetched {
	p := &fetched{Partition: partition, RecordBatches: slices.Clone(l.bytes)}
	for _, a := range l.aborted {
		if a.marker >= from {
			p.AbortedTransactions = append(p.AbortedTransactions,
				kmsg.FetchResponseTopicPartitionAbortedTransaction{ProducerID: a.producer, FirstOffset: a.first})
		}
	}
	return p
}

// record is what the tests compare. Nil is null, and differs from empty.
type record struct {
	Partition    int32
	Offset, Time int64
	Key, Value   []byte
	Headers      []kgo.RecordHeader
}

// readAll reads a response as a fetcher does, up to the first error.
func readAll(p *fetched, from, end int64, readCommitted bool, limit int) (all []record, next int64, err error) {
	batches, next, _, scanErr := recordbatch.Scan(p, from, readCommitted)
	for len(batches) > 0 {
		ms, n, release, err := recordbatch.Unpack(batches, partition, from, end, limit)
		if err != nil {
			return all, next, err
		}
		for i, m := range ms.List {
			r := record{m.Partition, m.Offset, m.Time, bytes.Clone(ms.Key(i)), bytes.Clone(ms.Value(i)), nil}
			for name, value := range ms.Headers(i).All() {
				r.Headers = append(r.Headers, kgo.RecordHeader{Key: string(name), Value: bytes.Clone(value)})
			}
			all = append(all, r)
		}
		release()
		batches = batches[n:]
	}
	return all, next, scanErr
}

var kgoDecompressor = kgo.DefaultDecompressor()

func readWithKgo(p *fetched, from, end int64, readCommitted bool) (all []record, next int64, err error) {
	options := kgo.ProcessFetchPartitionOpts{Offset: from, IsolationLevel: kgo.ReadUncommitted()}
	if readCommitted {
		options.IsolationLevel = kgo.ReadCommitted()
	}
	got, next := kgo.ProcessFetchPartition(options, p, kgoDecompressor, nil)
	for _, r := range got.Records {
		time := r.Timestamp.UnixMilli()
		if r.Attrs.TimestampType() < 0 {
			time = table.NoTime
		}
		if r.Offset < end {
			all = append(all, record{r.Partition, r.Offset, time, r.Key, r.Value, r.Headers})
		}
	}
	return all, next, got.Err
}
