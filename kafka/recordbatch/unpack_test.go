package recordbatch_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qkafka/qkafka/kafka/recordbatch"
)

func scan(t testing.TB, batches ...[]byte) []recordbatch.Batch {
	t.Helper()
	found, _, _, err := recordbatch.Scan(&fetched{RecordBatches: slices.Concat(batches...)}, 0, true)
	require.NoError(t, err)
	return found
}

func values(records []record) (all []string) {
	for _, r := range records {
		all = append(all, string(r.Value))
	}
	return all
}

func TestUnpackStopsWhereBatchesCannotShareABuffer(t *testing.T) {
	lz4, zstd := packings[4], packings[6]
	for name, tc := range map[string]struct {
		batches     []recordbatch.Batch
		limit, want int
	}{
		"plain batches":       {scan(t, batchOf(0, none, "a"), batchOf(1, none, "b")), 1000, 2},
		"two codecs":          {scan(t, batchOf(0, lz4, "a"), batchOf(1, zstd, "b")), 1000, 2},
		"plain to compressed": {scan(t, batchOf(0, none, "a"), batchOf(1, lz4, "b")), 1000, 2},
		"compressed to plain": {scan(t, batchOf(0, lz4, "a"), batchOf(1, none, "b")), 1000, 2},
		"the limit":           {scan(t, batchOf(0, none, "a"), batchOf(1, none, "b")), 1, 1},
		"two responses":       {slices.Concat(scan(t, batchOf(0, none, strings.Repeat("a", 999)), batchOf(1, none, strings.Repeat("b", 999)))[:1], scan(t, batchOf(1, none, "c"))), 9999, 1},
	} {
		t.Run(name, func(t *testing.T) {
			ms, n, release, err := recordbatch.Unpack(tc.batches, 0, 0, noEnd, tc.limit)
			require.NoError(t, err)
			defer release()
			require.Equal(t, tc.want, n)
			require.Equal(t, tc.want, ms.Len())
		})
	}
}

func TestPlainBatchesAreNotCopied(t *testing.T) {
	batches := scan(t, batchOf(0, none, "a"), batchOf(1, none, "b"))
	ms, _, release, err := recordbatch.Unpack(batches, 0, 0, noEnd, 1)
	require.NoError(t, err)
	defer release()
	require.Same(t, &batches[0].Bytes[0], &ms.Bytes[0])
	require.Equal(t, cap(batches[0].Bytes), cap(ms.Bytes))
}

func TestScanGivesTheEpochOfTheLastBatchPassed(t *testing.T) {
	empty := func(offset int64, epoch int32) []byte {
		return encodeBatch(kmsg.RecordBatch{FirstOffset: offset, LastOffsetDelta: 4, PartitionLeaderEpoch: epoch}, none, 0, nil)
	}
	p := &fetched{RecordBatches: slices.Concat(empty(0, 3), empty(5, 7), empty(10, 9)[:30])}
	for from, want := range map[int64]int32{0: 7, 9: 7, 10: -1} {
		batches, next, epoch, err := recordbatch.Scan(p, from, true)
		require.NoError(t, err)
		require.Empty(t, batches)
		require.EqualValues(t, 10, next)
		require.Equal(t, want, epoch)
	}
}

func TestACorruptBatchIsNamedAfterTheGoodOnes(t *testing.T) {
	changed := func(b []byte, at int, to byte) []byte { b[at] = to; return b }
	two := encodeRecords(kmsg.Record{Key: []byte("key"), Value: []byte("b")}, kmsg.Record{OffsetDelta: 1})
	header := kmsg.RecordBatch{FirstOffset: 1, LastOffsetDelta: 5}
	cases := map[string]struct {
		batch []byte
		want  string
	}{
		"a changed value":       {changed(batchOf(1, none, "b"), 67, 'c'), "CRC"},
		"changed into a marker": {changed(batchOf(1, none, "b"), 22, control), "CRC"},
		"changed to look empty": {changed(batchOf(1, none, "b"), 60, 0), "CRC"},
		"an unknown format":     {changed(batchOf(1, none, "b"), 16, 3), "unknown format 3"},
		"an unknown codec":      {seal(changed(batchOf(1, none, "b"), 22, 5)), "unknown compression codec 5"},
		"a negative length":     {changed(batchOf(1, none, "b"), 8, 0xff), "too short"},
		"too few records":       {encodeBatch(header, none, 3, slices.Concat(two, make([]byte, 7))), "record 3 of its 3"},
		"too many records":      {encodeBatch(header, none, 1, two), "after its 1 records"},
		"a repeated offset":     {encodeBatch(header, none, 4, slices.Concat(two, two)), "record 3 of its 4"},
		"an offset past it":     {encodeBatch(header, none, 1, encodeRecords(kmsg.Record{OffsetDelta: 6})), "holds offset 7"},
	}
	for _, p := range packings[1:] {
		whole := batchOf(1, p, "b", "c")
		tc := cases["a changed value"]
		tc.batch, tc.want = seal(whole[:len(whole)-1]), "it is not valid"
		cases["cut-off "+p.name] = tc
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			p := &fetched{RecordBatches: slices.Concat(batchOf(0, none, "a"), tc.batch, batchOf(9, none, "z"))}
			got, _, err := readAll(p, 0, noEnd, true, 1<<20)
			require.Equal(t, []string{"a"}, values(got))
			require.ErrorContains(t, err, "at offset 1")
			require.ErrorContains(t, err, tc.want)
		})
	}
}

// The lz4 library cannot write linked blocks, which the frame format allows.
func TestAnLZ4BlockMayReferToTheOneBefore(t *testing.T) {
	value := strings.Repeat("abcd", 6)
	linked := packing{codec: 3, pack: func(plain []byte) []byte {
		head, tail := plain[:len(plain)-21], plain[len(plain)-13:]
		frame := binary.LittleEndian.AppendUint32([]byte{4, 0x22, 0x4d, 0x18, 0x40, 0x40, 0xc0}, uint32(len(head))|1<<31)
		block := append([]byte{0x04, 4, 0, 0xd0}, tail...) // 8 bytes from 4 back, then 13 literals
		frame = binary.LittleEndian.AppendUint32(append(frame, head...), uint32(len(block)))
		return slices.Concat(frame, block, make([]byte, 4))
	}}
	got, _, err := readAll(&fetched{RecordBatches: batchOf(0, linked, value)}, 0, noEnd, true, 1)
	require.NoError(t, err)
	require.Equal(t, []string{value}, values(got))
}

func TestAnOldCompressedMessageTakesTheBrokersTime(t *testing.T) {
	inner := encodeOld(kmsg.MessageV1{Magic: 1, Timestamp: 5, Value: []byte("a")})
	outer := encodeOld(kmsg.MessageV1{Magic: 1, Timestamp: 77, Attributes: 1 | logAppendTime, Value: packings[1].pack(inner)})
	got, _, err := readAll(&fetched{RecordBatches: outer}, 0, noEnd, true, 1)
	require.NoError(t, err)
	require.Equal(t, []record{{Partition: partition, Time: 77, Value: []byte("a")}}, got)
}

func TestABatchPastTheLimitIsRefusedInLittleMemory(t *testing.T) {
	const piece = 4 << 20
	for _, p := range packings[1:] {
		t.Run(p.name, func(t *testing.T) {
			// Frames can be joined, but an unframed snappy block can only claim its size.
			bomb := bytes.Repeat(p.pack(make([]byte, piece)), recordbatch.MaxBatchBytes/piece+1)
			if p.name == "snappy" {
				bomb = binary.AppendUvarint(nil, recordbatch.MaxBatchBytes+1)
			}
			batches := scan(t, encodeBatch(kmsg.RecordBatch{Attributes: p.codec}, none, 1, bomb))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, _, _, err := recordbatch.Unpack(batches, 0, 0, noEnd, 1)
			runtime.ReadMemStats(&after)
			require.ErrorIs(t, err, recordbatch.ErrTooLarge)
			require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(recordbatch.MaxBatchBytes/4))
		})
	}
}

func BenchmarkUnpack(b *testing.B) {
	const count = 4000
	for _, p := range []packing{none, packings[4], packings[6]} {
		for _, key := range [][]byte{nil, []byte("AAPL")} {
			records := make([]kmsg.Record, count)
			for i := range records {
				value := fmt.Appendf(nil, `{"time":"2024-01-02T09:30:00.%09d","sym":"AAPL","px":%d.25,"size":%d,"side":"buy","venue":"XNAS","id":%d}`, i*7919, 100+i%97, i%900, i)
				records[i] = kmsg.Record{OffsetDelta: int32(i), TimestampDelta64: int64(i / 500), Key: key, Value: value}
			}
			original := encodeBatch(kmsg.RecordBatch{LastOffsetDelta: count - 1}, p, count, encodeRecords(records...))
			b.Run(fmt.Sprintf("%s/key=%s", p.name, key), func(b *testing.B) {
				batches := scan(b, original)
				for b.Loop() {
					b.StopTimer()
					copy(batches[0].Bytes, original) // Unpack moves the keys
					b.StartTimer()
					_, _, release, err := recordbatch.Unpack(batches, 0, 0, noEnd, 1)
					require.NoError(b, err)
					release()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*count), "ns/record")
			})
		}
	}
}
