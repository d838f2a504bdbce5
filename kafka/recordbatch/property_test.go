package recordbatch_test

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestRandomLogsReadAsKgoReadsThem(t *testing.T) {
	records := 0
	for seed := range uint64(1500) {
		l := newRandomLog(seed, seed%4 == 0)
		everything, _, err := readWithKgo(l.fetch(0), 0, noEnd, false)
		require.NoError(t, err, "seed %d", seed)
		from, end := int64(0), int64(noEnd)
		if len(everything) > 0 && l.oneIn(2) {
			from = everything[l.IntN(len(everything))].Offset + l.Int64N(2)
		}
		if len(everything) > 0 && l.oneIn(3) {
			end = everything[l.IntN(len(everything))].Offset + l.Int64N(2)
		}
		if l.oneIn(3) {
			l.bytes = l.bytes[:l.IntN(len(l.bytes)+1)]
		}
		readCommitted := !l.oneIn(3)

		want, wantNext, err := readWithKgo(l.fetch(from), from, end, readCommitted)
		require.NoError(t, err, "seed %d", seed)
		got, next, err := readAll(l.fetch(from), from, end, readCommitted, 1<<l.IntN(22))
		require.NoError(t, err, "seed %d", seed)
		require.Equal(t, want, got, "seed %d", seed)
		require.Equal(t, wantNext, next, "seed %d", seed)
		records += len(got)
	}
	require.Greater(t, records, 10_000)
}

// FuzzRead makes each batch's CRC valid, so that its records are reached. Whatever is
// read must be in order, and be what kgo reads from the same bytes.
func FuzzRead(f *testing.F) {
	for seed := range uint64(60) {
		if l := newRandomLog(seed, false); len(l.bytes) < 2000 {
			f.Add(l.bytes, uint16(seed%3))
		}
	}
	for _, p := range packings {
		f.Add(batchOf(0, p, "one", "two", "a value long enough for the fast path"), uint16(0))
	}
	f.Fuzz(func(t *testing.T, data []byte, skip uint16) {
		data, from := slices.Clone(data), int64(skip)
		onlyPlain, hasControl := true, false
		for rest := data; len(rest) >= 26; {
			size := min(max(12+int(binary.BigEndian.Uint32(rest[8:])), 26), len(rest))
			onlyPlain = onlyPlain && rest[16] == 2 && rest[22]&7 == 0
			hasControl = hasControl || rest[22]&control != 0
			seal(rest[:size])
			rest = rest[size:]
		}
		response := func() *fetched {
			p := &fetched{Partition: partition, RecordBatches: slices.Clone(data)}
			p.AbortedTransactions = make([]kmsg.FetchResponseTopicPartitionAbortedTransaction, 1) // producer 0, from offset 0
			return p
		}
		_, _, _ = readAll(response(), from, from+5, true, 1) // must not panic
		if !onlyPlain {
			from = 0 // kgo opens an old message before from, and believes the offsets inside it
		}
		got, next, err := readAll(response(), from, noEnd, false, 1<<10)
		previous := from - 1
		for _, r := range got {
			require.Greater(t, r.Offset, previous)
			previous = r.Offset
		}
		require.Greater(t, next, previous)
		// kgo would unpack up to 2 GB, and believes a control record whose offset lies past its batch.
		if len(got) == 0 || err != nil && !onlyPlain || hasControl {
			return
		}
		want, _, kgoErr := readWithKgo(response(), from, noEnd, false)
		if !onlyPlain && (kgoErr != nil || len(want) < len(got)) { // kgo also checks a codec's own checksums
			got = got[:min(len(got), len(want))]
		}
		require.GreaterOrEqual(t, len(want), len(got))
		for i := range got {
			// kgo wraps times after the year 2262, takes an unused attribute to mean no time,
			// and ignores the broker's time on an old compressed message.
			if !onlyPlain || want[i].Time == -1 || got[i].Time < 0 || got[i].Time > 9e12 {
				want[i].Time = got[i].Time
			}
			require.Equal(t, want[i], got[i])
		}
	})
}
