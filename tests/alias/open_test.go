package alias

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/pub"
	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/tests/broker"
)

func TestCfgIsJudgedAtTheOpen(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		cfg     cfg
		refusal string
	}{
		"unknown key":         {cfg{"no.such.key": "1"}, "no.such.key"},
		"bad value":           {cfg{"linger.ms": "soon"}, "linger.ms"},
		"key of the Go layer": {cfg{"go.events.channel.size": "1"}, "go.events.channel.size"},
		"auto commit":         {cfg{"enable.auto.commit": "true"}, "option commit"},
		"auto store":          {cfg{"enable.auto.offset.store": "1"}, "option commit"},
		"aliases that differ": {cfg{"bootstrap.servers": "127.0.0.1:1", "metadata.broker.list": "127.0.0.1:2"}, "twice"},
		"prefix that differs": {cfg{"acks": "1", "topic.acks": "0"}, "twice"},
		"keys that conflict":  {cfg{"enable.idempotence": "true", "acks": "1"}, "acks"},
		"secret":              {cfg{"sasl.password": "hunter2\x00"}, "sasl.password"},
		"misspelt secret":     {cfg{"sasl.pasword": "hunter2"}, "sasl.pasword"},
		"secret that is bad":  {cfg{"security.protocol": "ssl", "ssl.key.pem": "hunter2"}, "ssl.key.pem"},
		"aliases that agree":  {cfg{"acks": "1", "request.required.acks": "1"}, ""},
		"auto commit off":     {cfg{"enable.auto.commit": "false"}, ""},
		"no retries":          {cfg{"retries": "0"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			a, err := handle.Open("test", tc.cfg.Dict(), func() {})
			if tc.refusal == "" {
				require.NoError(t, err)
				require.NoError(t, a.Close())
				return
			}
			require.ErrorContains(t, err, tc.refusal)
			assert.NotContains(t, err.Error(), "hunter2")
		})
	}
}

func TestClientsAreMadeOnFirstUseFromOneCfg(t *testing.T) {
	s := newScene(t, 1)
	h := s.host(cfg{"linger.ms": "0", "fetch.min.bytes": "1"})
	made := func() []int64 {
		rows := handle.NoConnections()
		h.Describe(rows)
		return append(longs(rows, "consumer"), longs(rows, "producer")...)
	}
	require.NoError(t, h.Flush(t.Context(), 0))
	assert.Equal(t, []int64{0, 0}, made())
	require.NoError(t, h.publish(s.topic, nil, table.String(`{"n":7}`), pub.Delivered))
	assert.Equal(t, []int64{0, 1}, made())
	assert.Equal(t, []int64{7}, longs(h.subscribe(s.topic, "").await(1), "n"))
	assert.Equal(t, []int64{1, 1}, made())
	assert.Empty(t, h.Notices)
}

// calls are those that need the broker.
var calls = map[string]func(*host) error{
	"publish":  func(h *host) error { return h.publish("t", nil, table.String("x"), pub.Delivered) },
	"read":     func(h *host) error { return failure(h.tryRead("t", "")) },
	"metadata": func(h *host) error { return failure(h.Metadata(h.t.Context())) },
	"assign":   func(h *host) error { return h.Assign(h.t.Context(), parse(h.t, `{"t":[0]}`)) },
	"commit": func(h *host) error {
		return h.Commit(h.t.Context(), parse(h.t, `[{"topic":"t","partition":0,"offset":0}]`))
	},
	"flush": func(h *host) error {
		_ = h.publish("t", nil, table.String("x"), pub.Queued)
		return h.Flush(h.t.Context(), shortTimeout)
	},
}

func failure(_ any, err error) error { return err }

func TestAnUnreachableBrokerCostsOneTimeout(t *testing.T) {
	t.Parallel()
	for name, call := range calls {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := open(t, cfg{"bootstrap.servers": broker.Unreachable(t), "group.id": "g"})
			h.SetTimeout(shortTimeout)
			start := time.Now()
			require.ErrorContains(t, call(h), "refused")
			assert.Less(t, time.Since(start), shortTimeout+slack)

			start = time.Now()
			if err := h.Close(); name == "publish" || name == "flush" {
				require.ErrorContains(t, err, "1 message not delivered")
			}
			assert.Less(t, time.Since(start), shortTimeout+slack)
		})
	}
}

func TestAClosedAliasRefusesCalls(t *testing.T) {
	t.Parallel()
	h := open(t, cfg{"bootstrap.servers": broker.Unreachable(t), "group.id": "g"})
	require.NoError(t, h.Close())
	for name, call := range calls {
		assert.ErrorIs(t, call(h), handle.ErrClosed, name)
	}
}

func TestMetadataListsPartitionsWithTheirWatermarks(t *testing.T) {
	s := newScene(t, 2)
	s.fill(1, 0, 5)
	s.DeleteBefore(s.topic, 1, 2)
	rows, err := s.host().Metadata(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "topic:s partition:i leader:i replicas:I low:j high:j", shape(rows))
	first := slices.Index(texts(rows.Column("topic")), s.topic)
	rows = rows.Slice(first, first+2)
	assert.Equal(t, []int64{0, 2}, longs(rows, "low"))
	assert.Equal(t, []int64{0, 5}, longs(rows, "high"))
}

func TestStatisticsComeFromEachClient(t *testing.T) {
	s := newScene(t, 1)
	h := s.host(cfg{"statistics.interval.ms": "50"})
	h.subscribe(s.topic, "")
	require.NoError(t, h.publish(s.topic, nil, table.String(`{"n":1}`), pub.Queued))
	for _, role := range []string{`"type": "consumer"`, `"type": "producer"`} {
		h.await(role, func() bool { return strings.Contains(strings.Join(h.Stats, ""), role) })
	}
}
