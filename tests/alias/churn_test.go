package alias

import (
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/pub"
	"github.com/qkafka/qkafka/sub"
	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/tests/broker"
)

func TestEveryRowComesOnceAndInOrderUnderChurn(t *testing.T) {
	for name, options := range map[string]string{
		"in a group": `{"meta":"partition","max_per_wake":900}`,
		"with none":  `{"meta":"partition","max_per_wake":900,"group":false}`,
	} {
		t.Run(name, func(t *testing.T) {
			const partitions, each = 3, 9000
			s := newScene(t, partitions)
			for p := range int32(partitions) {
				s.fill(p, 0, each)
			}
			h := s.host(quickGroup)
			got := make([][]int64, partitions)
			batches, total := 0, 0
			take := func(b *sub.Batch) error {
				if batches++; batches%4 == 0 {
					return errTarget
				}
				rows := b.Parts[0].Rows
				for i, p := range longs(rows, "partition") {
					got[p] = append(got[p], rows.Column("n").Int(i))
				}
				total += rows.Len()
				return nil
			}
			subscribedAt := -1
			h.await("every row", func() bool {
				if batches != subscribedAt {
					if subscribedAt = batches; batches%7 == 0 {
						h.Unsubscribe(s.topic)
					}
					h.subscribe(s.topic, options).run = take
				}
				return total >= partitions*each
			})
			for p := range got {
				assert.True(t, slices.Equal(span(0, each), got[p]), "partition %d", p)
			}
			assert.Len(t, h.Notices, batches/4)
		})
	}
}

// This test is not parallel, since it counts for the whole process.
func TestClosedAliasesLeaveNoDescriptorOrGoroutine(t *testing.T) {
	b := broker.Start(t)
	topic := b.Topic(1)
	cycle := func() {
		h := open(t, cfg{"bootstrap.servers": b.Addr(), "group.id": b.Group()})
		require.NoError(t, h.publish(topic, nil, table.String(`{"n":1}`), pub.Delivered))
		h.read(topic, "")
		h.subscribe(topic, `{"group":false}`).await(1)
		require.NoError(t, h.Close())
	}
	held := func() int {
		descriptors, err := os.ReadDir("/proc/self/fd")
		require.NoError(t, err)
		return len(descriptors) + runtime.NumGoroutine()
	}
	const cycles = 20
	cycle()
	before := held()
	for range cycles {
		cycle()
	}
	await(t, "all to be freed", func() bool { return held() < before+cycles/2 })
}
