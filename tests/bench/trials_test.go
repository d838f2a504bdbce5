package main

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/tests/broker"
)

func TestGateWithholdsAllButTheOpeners(t *testing.T) {
	const partitions, messages = 3, 100
	c, err := connect(t.Context(), options{
		brokers: broker.Start(t).Addr(), partitions: partitions, messages: messages, compression: "none",
	})
	require.NoError(t, err)
	defer c.close()
	gate, err := gated(times(1))(c)
	require.NoError(t, err)
	client, err := c.newClient(kgo.ConsumeTopics(gate.scratch), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	require.NoError(t, err)
	defer client.Close()
	take := func(want int, limit time.Duration) (got int) {
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		defer cancel()
		for got < want && ctx.Err() == nil {
			got += client.PollFetches(ctx).NumRecords()
		}
		return got
	}

	require.Equal(t, partitions, take(partitions, time.Minute))
	require.Zero(t, take(1, 200*time.Millisecond))
	require.NoError(t, gate.open())
	require.Equal(t, messages, take(messages, time.Minute))
}

func TestOnlyAnExactAccountPasses(t *testing.T) {
	want := trial{want: tally{rows: 2, checksum: 30, bytes: 240}}
	for name, tc := range map[string]struct {
		reported map[string]int64
		passes   bool
	}{
		"decoded":        {map[string]int64{"rows": 2, "checksum": 30}, true},
		"undecoded":      {map[string]int64{"rows": 2, "bytes": 240}, true},
		"a row too many": {map[string]int64{"rows": 3, "checksum": 30}, false},
		"a wrong value":  {map[string]int64{"rows": 2, "checksum": 31}, false},
		"a byte short":   {map[string]int64{"rows": 2, "bytes": 239}, false},
		"nothing":        {nil, false},
	} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, tc.passes, want.check(tc.reported) == nil)
		})
	}
}
