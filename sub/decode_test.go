package sub

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// pooledRun returns messages {"n":from} and on, whose memory is wiped when it is released.
// Now and then one has a new key.
func pooledRun(random *rand.Rand, topic string, from, count int64, unreleased *atomic.Int32) *kafka.Run {
	ms, padding := table.Messages{Topic: topic}, strings.Repeat("x", 1000)
	for n := from; n < from+count; n++ {
		key := "s"
		if random.IntN(2000) == 0 {
			key = fmt.Sprint("s", n)
		}
		ms.Append(table.Message{Offset: n}, nil, fmt.Appendf(nil, `{"n":%d,%q:%q}`, n, key, padding), nil)
	}
	unreleased.Add(1)
	run := kafka.PooledRun(ms, func() {
		clear(ms.Bytes)
		clear(ms.List)
		unreleased.Add(-1)
	})
	run.Partition = kafka.Partition{Topic: topic}
	return run
}

func TestBatchesThatAreDecodedTogetherComeOnceAndInOrder(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	withFake(t, func(f *fake) {
		random := rand.New(rand.NewPCG(1, 1))
		f.subscribe("t", `{"max_per_wake":500}`)
		f.grant("t", 0)
		var unreleased atomic.Int32
		var runs []*kafka.Run
		var total int64
		for range 80 {
			count := 1 + random.Int64N(700)
			runs, total = append(runs, pooledRun(random, "t", total, count, &unreleased)), total+count
		}
		f.locked(func() { f.feeds["t"].runs = runs[:len(runs)-1] })
		f.give("t", runs[len(runs)-1])

		for next, round := int64(0), 1; next < total; round++ {
			b := f.Next(round)
			if b == nil {
				synctest.Wait()
				b = f.Next(round)
			}
			require.NotNil(t, b, "the batch at %d", next)
			if random.IntN(10) == 0 {
				f.Retype(b, []Target{{}}) // which sends back the batches that workers have
				continue
			}
			require.Equal(t, []Span{{First: next, Last: next + int64(b.Len()) - 1}}, b.Spans())
			for i := range b.Len() {
				require.Equal(t, next, b.Parts[0].Rows.Column("n").Int(i))
				next++
			}
			f.Finish(b, 1, nil)
		}
		require.Empty(t, f.codes())
		require.Zero(t, unreleased.Load())
	})
}

func TestATinyBatchIsReadyWhenItsFeedHasWokenUs(t *testing.T) {
	withFake(t, func(f *fake) {
		f.subscribe("t", `{}`)
		f.grant("t", 0)
		var feed *fakeFeed
		f.locked(func() {
			feed = f.feeds["t"]
			feed.runs = append(feed.runs, pooledRun(rand.New(rand.NewPCG(1, 1)), "t", 0, 1, new(atomic.Int32)))
		})
		feed.wake()
		require.NotNil(t, f.Next(1))
	})
}
