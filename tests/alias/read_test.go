package alias

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/pub"
	"github.com/qkafka/qkafka/read"
	"github.com/qkafka/qkafka/sub"
	"github.com/qkafka/qkafka/table"
)

func (s *scene) records(from, to int64, key func(n int64) string) (records []*kgo.Record) {
	for i, value := range numbered(from, to) {
		records = append(records, &kgo.Record{Topic: s.topic, Key: []byte(key(from + int64(i))), Value: []byte(value)})
	}
	return records
}

func ownKey(n int64) string { return fmt.Sprint(n) }

func TestLogsWithHolesAreReadToTheirEnd(t *testing.T) {
	for name, tc := range map[string]struct {
		write func(*scene)
		want  []int64
	}{
		"empty":                {func(*scene) {}, nil},
		"emptied by retention": {func(s *scene) { s.ProduceRecords(s.records(0, 3, ownKey)...); s.DeleteBefore(s.topic, 0, 3) }, nil},
		"ending in a marker":   {func(s *scene) { s.Transact(true, s.records(0, 3, ownKey)...) }, span(0, 3)},
		"ending in aborted records": {func(s *scene) {
			s.Transact(true, s.records(0, 3, ownKey)...)
			s.Transact(false, s.records(3, 40, ownKey)...)
		}, span(0, 3)},
		"compacted": {func(s *scene) {
			s.ProduceRecords(s.records(0, 30, func(n int64) string { return ownKey(min(n, 2)) })...)
			s.ProduceRecords(s.records(30, 31, ownKey)...)
			s.Compact(s.topic)
		}, []int64{0, 1, 29, 30}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1, "cleanup.policy=compact,delete")
			tc.write(s)
			h := s.host()
			assert.Equal(t, tc.want, longs(h.read(s.topic, ""), "n"))
			assert.Equal(t, tc.want[max(len(tc.want)-3, 0):], longs(h.read(s.topic, `{"tail":3}`), "n"))
			assert.Empty(t, s.committed())

			g := h.subscribe(s.topic, "")
			h.awaitCaughtUp()
			assert.Equal(t, tc.want, longs(g.rows(), "n"))
			assert.Empty(t, h.Notices)
		})
	}
}

func TestAReadEndsWhereTheTopicDidAtTheCall(t *testing.T) {
	s := newScene(t, 2)
	s.fill(0, 0, 3)
	read, err := s.host().Read(t.Context(), read.Request{Topic: s.topic})
	require.NoError(t, err)
	s.fill(0, 3, 6)
	s.fill(1, 6, 9)
	all, err := read.All(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "topic:s partition:i offset:j msgtime:p msgkey:X n:j", shape(all.Rows()))
	assert.Equal(t, span(0, 3), longs(all.Rows(), "n"))
}

func TestAMissingTopicIsAnErrorAndIsNotCreated(t *testing.T) {
	s := newScene(t, 1)
	missing := s.TopicName()
	require.ErrorIs(t, failure(s.host(cfg{"allow.auto.create.topics": "true"}).tryRead(missing, "")), kafka.ErrNoTopic)
	assert.False(t, s.Exists(missing))
}

func TestPartitionsLargeAndSmallComeInOrder(t *testing.T) {
	sizes := []int64{3, 0, 20_000, 1, 0, 101_000, 7, 2, 9000, 1, 1, 0}
	s := newScene(t, len(sizes))
	var total int64
	for p, size := range sizes {
		s.fill(int32(p), total, total+size)
		total += size
	}
	h := s.host()
	assert.True(t, slices.Equal(span(0, total), longs(h.read(s.topic, ""), "n")), "whole")

	read, err := h.Read(t.Context(), read.Request{Topic: s.topic, Chunked: true})
	require.NoError(t, err)
	defer read.Close()
	var got []int64
	for chunk, err := read.Next(); !errors.Is(err, io.EOF); chunk, err = read.Next() {
		if require.NoError(t, err); chunk != nil {
			require.LessOrEqual(t, chunk.Rows.Len(), kafka.RunMessages)
			got = append(got, longs(chunk.Rows, "n")...)
		}
	}
	assert.True(t, slices.Equal(span(0, total), got), "in chunks")
}

func TestAChunkIsBoundedHoweverLargeItsRecordBatch(t *testing.T) {
	s := newScene(t, 1)
	const total = kafka.RunMessages + 5000
	producer, err := kgo.NewClient(kgo.SeedBrokers(strings.Split(s.Addr(), ",")...), kgo.DefaultProduceTopic(s.topic),
		kgo.ManualFlushing(), kgo.MaxBufferedRecords(total), kgo.ProducerBatchMaxBytes(4<<20))
	require.NoError(t, err)
	defer producer.Close()
	for _, value := range numbered(0, total) {
		producer.Produce(t.Context(), kgo.StringRecord(value), nil)
	}
	require.NoError(t, producer.Flush(t.Context()))
	read, err := s.host().Read(t.Context(), read.Request{Topic: s.topic, Chunked: true})
	require.NoError(t, err)
	defer read.Close()
	rows := 0
	for chunk, err := read.Next(); !errors.Is(err, io.EOF); chunk, err = read.Next() {
		if require.NoError(t, err); chunk != nil {
			require.LessOrEqual(t, chunk.Rows.Len(), kafka.RunMessages)
			rows += chunk.Rows.Len()
		}
	}
	assert.Equal(t, total, rows)
}

func TestBoundsChooseTheMessages(t *testing.T) {
	s := newScene(t, 2)
	base := time.Now().UTC().Truncate(time.Hour)
	at := func(second int) string { return base.Add(time.Duration(second) * time.Second).Format(time.RFC3339) }
	for i, record := range s.records(0, 10, ownKey) {
		record.Partition, record.Timestamp = int32(i/5), base.Add([]time.Duration{1, 4, 2, 5, 3}[i%5]*time.Second)
		s.ProduceRecords(record)
	}
	h := s.host()
	for options, want := range map[string][]int64{
		`{"partition":1}`:                     span(5, 10),
		`{"partition":[1,0,1]}`:               span(0, 10),
		`{"offset":[1,2]}`:                    {1, 2, 6, 7},
		`{"offset":[null,0]}`:                 {0, 5},
		`{"offset":[4,null]}`:                 {4, 9},
		`{"offset":[50,60]}`:                  nil,
		`{"offset":{"1":[3,99]}}`:             {8, 9},
		`{"msgtime":"` + at(3) + `"}`:         {1, 3, 4, 6, 8, 9},
		`{"msgtime":"` + at(6) + `"}`:         nil,
		`{"until":"` + at(3) + `"}`:           {0, 2, 4, 5, 7, 9},
		`{"limit":7}`:                         span(0, 7),
		`{"limit":0}`:                         nil,
		`{"tail":2}`:                          {3, 4, 8, 9},
		`{"tail":0}`:                          nil,
		`{"tail":1,"until":"` + at(2) + `"}`:  {2, 7},
		`{"tail":2,"limit":3,"offset":[0,2]}`: {1, 2, 6},
	} {
		assert.Equal(t, want, longs(h.read(s.topic, options), "n"), options)
	}
	for options, name := range map[string]string{
		`{"partition":2}`: "partition", `{"offset":[1]}`: "offset", `{"msgtime":true}`: "msgtime", `{"limit":-1}`: "limit", `{"commit":"auto"}`: "commit",
	} {
		assert.ErrorContains(t, failure(h.tryRead(s.topic, options)), "option "+name)
	}
}

func TestAReadIsStrictUnlessTold(t *testing.T) {
	s := newScene(t, 1)
	s.Produce(s.topic, 0, `{"n":0}`, "{", `{"n":2}`)
	h := s.host()
	read, err := h.Read(t.Context(), read.Request{Topic: s.topic})
	require.NoError(t, err)
	for err == nil {
		_, err = read.Next()
	}
	require.ErrorContains(t, err, s.topic+" partition 0 offset 1")
	require.Equal(t, err, failure(read.All(t.Context())), "a failed read does not go on")

	assert.Equal(t, []int64{0, 2}, longs(h.read(s.topic, `{"ignore_errors":true}`), "n"))
	all, err := h.tryRead(s.topic, `{"store_rejects":true}`)
	require.NoError(t, err)
	assert.Equal(t, "reject_errors", all.StoreIn)
	assert.Equal(t, []int64{1}, longs(table.Concat(all.Rejects), "offset"))
}

func TestAReadDecodesAsTheSubscriptionUnlessTold(t *testing.T) {
	s := newScene(t, 1)
	s.Produce(s.topic, 0, `{"in":{"n":1,"m":2}}`, "{")
	h := s.host()
	h.subscribeTarget(s.topic, sub.Target{Kind: sub.Stored, Template: table.New("jh", "n", "m")}, `{"path":"in","types":{"n":"i"},"ignore_errors":true}`)
	for options, want := range map[string]string{"": "n:i m:h", `{"types":{"n":"f"}}`: "n:f m:h", `{"decode":"string"}`: "data:C"} {
		assert.Equal(t, "topic:s partition:i offset:j msgtime:p msgkey:X "+want, shape(h.read(s.topic, options)))
	}
	require.ErrorContains(t, failure(h.tryRead(s.topic, `{"ignore_errors":false}`)), "offset 1")
}

func TestSniffedTypesWidenAcrossTheBatchesOfARead(t *testing.T) {
	const count = 2 * kafka.RunMessages
	s := newScene(t, 1)
	s.fill(0, 0, count)
	s.Produce(s.topic, 0, `{"n":0.5,"late":true}`)
	rows := s.host().read(s.topic, "")
	require.Equal(t, table.Float, rows.Column("n").Type)
	assert.Equal(t, []float64{count - 1, 0.5}, table.View[float64](rows.Column("n"))[count-1:])
	assert.Equal(t, count+1, rows.Column("late").Len())
}

func TestAMessageLargerThanARunKeepsItsPlace(t *testing.T) {
	s := newScene(t, 1, "max.message.bytes=8000000")
	h := s.host(cfg{"message.max.bytes": "8000000"})
	want := []string{"before", strings.Repeat("x", kafka.RunBytes+1), "after"}
	for _, value := range want {
		require.NoError(t, h.publish(s.topic, nil, table.String(value), pub.Queued))
	}
	const options = `{"decode":"bytes"}`
	assert.True(t, slices.Equal(want, texts(h.read(s.topic, options).Column("data"))), "read, with no flush")
	assert.True(t, slices.Equal(want, texts(h.subscribe(s.topic, options).await(3).Column("data"))), "subscribed")
}
