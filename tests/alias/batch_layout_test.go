package alias

import (
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qkafka/qkafka/tests/broker"
)

// A producer sends a batch uncompressed if compression would not shrink it, so the two kinds can alternate.
func TestPlainAndCompressedBatchesAreDecodedTogether(t *testing.T) {
	const count, size = 1000, 260
	s := newScene(t, 1)
	kinds := []string{noise(size), strings.Repeat("x", size)}
	var values []string
	var records []*kgo.Record
	for n := range count {
		values = append(values, fmt.Sprint(n, kinds[n%2]))
		records = append(records, &kgo.Record{Topic: s.topic, Value: []byte(values[n])})
	}
	s.ProduceWith(records, kgo.ProducerBatchMaxBytes(512)) // one message in each

	whole, err := s.host().tryRead(s.topic, `{"decode":"bytes"}`)
	require.NoError(t, err)
	require.Equal(t, values, texts(whole.Rows().Column("data")))
	require.Less(t, len(whole.Pieces), count/4)
}

// It measures the heap, so it is not parallel.
func TestWaitingMessagesKeepNoAbortedOnesInMemory(t *testing.T) {
	const count, abortedBytes = 40, 900_000
	b := broker.Start(t)
	s := &scene{b, t, b.Topic(1), b.Group()}
	var fetchedTo atomic.Int64
	s.StallIf(kmsg.Fetch, func(request kmsg.Request) bool {
		for _, topic := range request.(*kmsg.FetchRequest).Topics {
			fetchedTo.Store(topic.Partitions[0].FetchOffset)
		}
		return false
	})
	aborted := []byte(noise(abortedBytes))
	for n := range int64(count) {
		s.Transact(false, &kgo.Record{Topic: s.topic, Value: aborted})
		s.fill(0, n, n+1)
	}

	before := liveBytes()
	g := s.host().subscribe(s.topic, "")
	// The host takes nothing meanwhile. Each round has three offsets, with the transaction's marker.
	await(t, "the last fetch", func() bool { return fetchedTo.Load() == 3*count })
	require.Less(t, liveBytes()-before, int64(count*abortedBytes/2))
	require.Equal(t, span(0, count), longs(g.await(count), "n"))
}

func liveBytes() int64 {
	runtime.GC()
	runtime.GC() // the second empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
