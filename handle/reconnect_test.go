package handle_test

import (
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/pub"
	"github.com/qkafka/qkafka/sub"
	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/tests/broker"
	"github.com/qkafka/qkafka/tests/hosttest"
)

func TestReconnectUnderFlowKeepsEachMessageOnceAndInOrder(t *testing.T) {
	t.Parallel()
	b := broker.Start(t)
	topic := b.Topic(1)
	var got []string
	h := hosttest.Open(t, hosttest.Cfg{"bootstrap.servers": b.Addr(), "group.id": b.Group()}, func(batch *sub.Batch) error {
		rows := batch.Parts[0].Rows
		for i := range rows.Len() {
			got = append(got, string(rows.Column("data").Bytes(i)))
		}
		return nil
	})
	require.NoError(t, h.Subscribe(sub.Request{Topic: topic, Targets: []sub.Target{{Kind: sub.Raw}}}))
	var reconnected, published atomic.Bool
	var want []string
	go func() {
		defer reconnected.Store(true)
		for i := range 3 {
			assert.NoError(t, h.Reconnect(map[string]string{"client.id": fmt.Sprint("c", i)}))
		}
	}()
	go func() {
		defer published.Store(true)
		for last := false; !last; {
			last = reconnected.Load()
			value, run := strconv.Itoa(len(want)), &table.Messages{Topic: topic}
			run.Append(table.Message{Partition: -1, Time: table.NoTime}, nil, []byte(value), nil)
			want = append(want, value)
			assert.NoError(t, h.Publish(t.Context(), pub.BatchOf(run), pub.Delivered))
		}
	}()
	hosttest.Await(t, "every message", func() bool { return published.Load() && len(got) >= len(want) }, h)
	assert.Equal(t, want, got)
}
