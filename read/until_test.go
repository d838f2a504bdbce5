package read

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// No broker that a test can start has a wrong clock, so this drives the check over a model log.
func TestAClockCheckStopsOnlyIfNoLaterLeaderStampedAnEarlierTime(t *testing.T) {
	const spacing = 1000 // between offsets, so that every probe is worth its price
	random, stops := rand.New(rand.NewPCG(3, 4)), 0
	for range 500 {
		var log []*kafka.Run
		var epoch int32
		clock := int64(1000)
		for i := range int64(400) {
			if random.IntN(100) == 0 {
				epoch, clock = epoch+1, clock+random.Int64N(200)-150
			}
			clock += random.Int64N(3)
			if i == 399 || random.IntN(5) > 0 {
				run := &kafka.Run{IsBrokerTime: true, LeaderEpoch: epoch}
				run.List = []table.Message{{Offset: i * spacing, Time: clock}}
				log = append(log, run)
			}
		}
		until := log[random.IntN(100)].List[0].Time
		first := slices.IndexFunc(log, func(r *kafka.Run) bool { return r.List[0].Time > until })
		if first < 0 {
			continue
		}
		p, stop := &partitionRange{offsetRange: offsetRange{0, 399*spacing + 3}}, log[first].List[0].Offset
		c := newClockCheck(p, stop, until)
		for !c.isOver {
			var found *kafka.Run
			if i := slices.IndexFunc(log, func(r *kafka.Run) bool { return r.List[0].Offset >= c.asked.from }); i >= 0 && log[i].List[0].Offset < c.asked.to {
				found = log[i]
			}
			c.answer(found)
		}
		isSafe := !slices.ContainsFunc(log[first:], func(r *kafka.Run) bool { return r.List[0].Time <= until })
		if p.to == stop {
			stops++
			require.True(t, isSafe, "a message at or before until was left out")
		} else {
			require.True(t, !isSafe || c.probes < 2, "it could have stopped")
		}
	}
	require.Greater(t, stops, 50)
}
