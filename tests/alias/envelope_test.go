package alias

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/pub"
	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/tests/broker"
)

func (h *host) publishWith(topic, options string, values ...string) error {
	list := table.NewList(table.Char)
	for _, value := range values {
		list.AppendText([]byte(value))
	}
	batch, err := pub.Bytes(topic, nil, list, option.From(parse(h.t, options)))
	if err != nil {
		return err
	}
	return h.Publish(h.t.Context(), batch, pub.Queued)
}

func (h *host) queued() int64 {
	rows := handle.NoConnections()
	h.Describe(rows)
	return longs(rows, "queued")[0]
}

func TestEachMessageMayHaveItsOwnPartitionTimeAndHeaders(t *testing.T) {
	s := newScene(t, 2, "retention.ms=-1")
	h := s.host()
	require.NoError(t, h.publishWith(s.topic, `{"partition":[1,0],"msgtime":["2024-01-02T03:04:05.678","2024-01-03"],"headers":[{"a":"1"},{"b":null}]}`, "x", "y"))
	require.NoError(t, h.Flush(t.Context(), patience))
	records := s.Records(s.topic)
	require.Equal(t, []string{"y", "x"}, s.Values(s.topic))
	require.Equal(t, []kgo.RecordHeader{{Key: "b"}}, records[0].Headers)
	require.Equal(t, []kgo.RecordHeader{{Key: "a", Value: []byte("1")}}, records[1].Headers)
	require.Equal(t, time.Date(2024, 1, 2, 3, 4, 5, 678e6, time.UTC), records[1].Timestamp.UTC())
}

func TestAppendTakesKeysAndTimesFromColumnsAndKeepsOrder(t *testing.T) {
	const count = 50_000
	s := newScene(t, 1, "retention.ms=-1")
	h := s.host()
	rows := table.New("jps", "n", "at", "sym")
	for n := range count {
		rows.AppendRow(n, int64(n)*1e6+999, []string{"a", ""}[n%2])
	}
	require.NoError(t, h.Append(t.Context(), s.topic, rows, parse(t, `{"keycol":"sym","timecol":"at"}`), nil))
	require.NoError(t, h.Flush(t.Context(), patience))
	records := s.Records(s.topic)
	require.Len(t, records, count)
	for n, record := range records {
		require.Equal(t, [][]byte{[]byte("a"), nil}[n%2], record.Key)
		require.EqualValues(t, table.EpochNanos/1e6+n, record.Timestamp.UnixMilli())
	}
	require.Equal(t, span(0, count), longs(h.read(s.topic, "{}"), "n"))
}

func TestABadCallQueuesNothing(t *testing.T) {
	s := newScene(t, 1)
	h := s.host(cfg{"message.max.bytes": "1000"})
	for options, want := range map[string]string{
		`{"partition":-2}`: "option partition", `{"partition":[0,0,0]}`: "3 items for 2 messages", `{"msgtime":"1969-12-31"}`: "option msgtime",
		`{"headers":{"a":1}}`: "option headers", `{"wait":-1}`: "option wait", `{"keycol":"a"}`: "option keycol",
	} {
		require.ErrorContains(t, h.publishWith(s.topic, options, "a", "b"), want)
	}
	require.ErrorContains(t, h.publishWith(s.topic, "{}", "fits", strings.Repeat("x", 1000)), "message 1 is too large")
	rows := table.New("C", "text")
	rows.AppendRow("fine")
	rows.AppendRow("\xff")
	require.ErrorContains(t, h.Append(t.Context(), s.topic, rows, nil, nil), "row 1 column text")
	require.ErrorContains(t, h.Append(t.Context(), s.topic, rows, parse(t, `{"timecol":"text"}`), nil), "option timecol")

	largest := strings.Repeat("x", 1000-36)
	require.NoError(t, h.publishWith(s.topic, "{}", largest))
	require.NoError(t, h.Flush(t.Context(), patience))
	require.Equal(t, []string{largest}, s.Values(s.topic))
}

func TestAFullQueueMakesTheCallWait(t *testing.T) {
	s := newScene(t, 1)
	h := s.host(cfg{"queue.buffering.max.messages": "100"})
	require.NoError(t, h.publishWith(s.topic, "{}", numbered(0, 5000)...))
	require.NoError(t, h.Flush(t.Context(), patience))
	require.Equal(t, numbered(0, 5000), s.Values(s.topic))
}

func TestWaitBoundsTheCallAndQueuesAllOrNothing(t *testing.T) {
	t.Parallel()
	h := open(t, cfg{"bootstrap.servers": broker.Unreachable(t), "queue.buffering.max.messages": "10", "queue.buffering.max.kbytes": "1"})
	require.NoError(t, h.publishWith("t", `{"wait":0}`, numbered(0, 6)...))
	for options, values := range map[string][]string{
		`{"wait":0}`: numbered(0, 5), `{"wait":50}`: numbered(0, 5), `{"wait": 0}`: {strings.Repeat("x", 1000)},
	} {
		start := time.Now()
		err := h.publishWith("t", options, values...)
		require.ErrorIs(t, err, kafka.ErrQueueFull)
		require.ErrorContains(t, err, "nothing was queued")
		require.Less(t, time.Since(start), slack)
		require.EqualValues(t, 6, h.queued())
	}
	require.NoError(t, h.publishWith("t", `{"wait":0}`, numbered(0, 4)...))
	h.SetTimeout(shortTimeout)
	require.ErrorContains(t, h.Close(), "10 messages not delivered")
}

func TestUndeliveredIsBoundedAndCountsTheRest(t *testing.T) {
	t.Parallel()
	h := open(t, cfg{"bootstrap.servers": broker.Unreachable(t), "message.timeout.ms": "100", "queue.buffering.max.messages": "0"})
	require.NoError(t, h.publishWith("t", `{"headers":{"a":"b"}}`, numbered(0, 100_005)...))
	require.ErrorContains(t, h.Flush(t.Context(), patience), "100005 messages not delivered")
	failed := h.Undelivered()
	require.Equal(t, numbered(0, 100_000), texts(failed.Column("data")))
	require.Equal(t, table.Headers(nil).Append("a", []byte("b")).Dict(), failed.Column("headers").At(0))
	require.Contains(t, texts(failed.Column("error"))[0], "timed out")
	rows := handle.NoConnections()
	h.Describe(rows)
	require.Equal(t, []int64{5}, longs(rows, "dropped"))
	require.Zero(t, h.Undelivered().Len())
}

func TestOneBadRowAtTheEndOfALargeTableQueuesNothing(t *testing.T) {
	s := newScene(t, 1)
	h := s.host(cfg{"message.max.bytes": "1000"})
	tableEnding := func(last ...string) *table.Table {
		rows := table.New("C", "text")
		for _, text := range append(slices.Repeat([]string{"fine"}, 20_000), last...) {
			rows.AppendRow(text)
		}
		return rows
	}
	require.ErrorContains(t, h.Append(t.Context(), s.topic, tableEnding("\xff"), nil, nil), "row 20000")
	require.ErrorContains(t, h.Append(t.Context(), s.topic, tableEnding("\xc3", "\xa9"), nil, nil), "row 20000")
	require.ErrorContains(t, h.Append(t.Context(), s.topic, tableEnding(strings.Repeat("\x01", 200)), nil, nil), "message 20000 is too large")
	require.Zero(t, h.queued())
	require.NoError(t, h.Append(t.Context(), s.topic, tableEnding(strings.Repeat("x", 900)), nil, nil))
	require.NoError(t, h.Flush(t.Context(), patience))
	require.Len(t, s.Values(s.topic), 20_001)
}

func TestATimeoutNamesTheTopicThatIsWaiting(t *testing.T) {
	s := newScene(t, 1)
	h, missing := s.host(), s.TopicName()
	h.SetTimeout(shortTimeout)
	require.NoError(t, h.publishWith(missing, "{}", "x"))
	require.ErrorContains(t, h.Flush(t.Context(), shortTimeout), missing)
	require.ErrorContains(t, h.Close(), missing)
}
