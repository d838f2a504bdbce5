package alias

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/read"
	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/tests/broker"
)

// opening is the midnight of two days ago.
var opening = time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, -2)

func afterOpening(millis int64) time.Time {
	return opening.Add(time.Duration(millis) * time.Millisecond)
}

// putAt appends {"n":n} to a partition for each n of millis, so long after opening.
func (s *scene) putAt(topic string, partition int32, millis ...int64) {
	var records []*kgo.Record
	for _, n := range millis {
		records = append(records, &kgo.Record{Topic: topic, Partition: partition, Value: fmt.Appendf(nil, `{"n":%d}`, n), Timestamp: afterOpening(n)})
	}
	s.ProduceRecords(records...)
}

func (h *host) readNarrowed(topic, options, narrow string) []int64 {
	h.t.Helper()
	r, err := h.Read(h.t.Context(), read.Request{Topic: topic, Options: parse(h.t, options), Narrow: parse(h.t, narrow)})
	require.NoError(h.t, err)
	all, err := r.All(h.t.Context())
	require.NoError(h.t, err)
	return longs(all.Rows(), "n")
}

func TestOrderIsAStableSortByEachPartitionsLatestTime(t *testing.T) {
	for name, tc := range map[string]struct{ topics, partitions, messages, padding int }{
		"a feed each":          {1, 4, 80_000, 0},
		"several topics":       {3, 2, 5000, 0},
		"many windows":         {2, 150, 3000, 0},
		"larger than a window": {1, 300, 2000, 60_000},
	} {
		t.Run(name, func(t *testing.T) {
			s, random := newScene(t, tc.partitions), rand.New(rand.NewPCG(1, 2))
			topics := []string{s.topic}
			for len(topics) < tc.topics {
				topics = append(topics, s.Topic(tc.partitions))
			}
			type message struct{ n, latest, input int64 }
			var messages []message
			var records []*kgo.Record
			latest := map[int64]int64{}
			for n := range int64(tc.messages) {
				input, at, padding := random.Int64N(int64(tc.topics*tc.partitions)), n/20+random.Int64N(5), 0
				if n%10 == 0 {
					input, padding = n/10%2, random.IntN(tc.padding+1)
				}
				latest[input] = max(latest[input], at)
				messages = append(messages, message{n, latest[input], input})
				records = append(records, &kgo.Record{Topic: topics[int(input)/tc.partitions], Partition: int32(int(input) % tc.partitions),
					Value: fmt.Appendf(nil, `{"n":%d%s}`, n, strings.Repeat(" ", padding)), Timestamp: afterOpening(at)})
			}
			s.ProduceRecords(records...)
			slices.SortStableFunc(messages, func(a, b message) int { return cmp.Or(cmp.Compare(a.latest, b.latest), cmp.Compare(a.input, b.input)) })
			var want []int64
			var wantTopics []string
			for _, m := range messages {
				want, wantTopics = append(want, m.n), append(wantTopics, records[m.n].Topic)
			}
			h := s.host()
			rows := h.read(strings.Join(topics, ","), `{"order":"msgtime"}`)
			assert.True(t, slices.Equal(want, longs(rows, "n")))
			assert.True(t, slices.Equal(wantTopics, texts(rows.Columns[0])))
			assert.Equal(t, want[:50], longs(h.read(strings.Join(topics, ","), `{"order":"msgtime","limit":50}`), "n"))
		})
	}
}

func TestOrderWithOtherBounds(t *testing.T) {
	s := newScene(t, 2)
	s.putAt(s.topic, 0, 1, 9, 2, 10)
	s.putAt(s.topic, 1, 3, 4, 11)
	h := s.host()
	assert.Equal(t, []int64{2, 4, 10, 11}, longs(h.read(s.topic, `{"order":"msgtime","tail":2}`), "n"))
	// 9 holds back 2, whether or not the select keeps it.
	narrow := fmt.Sprintf(`{"offset":[2,9],"until":%q}`, afterOpening(5).Format(time.RFC3339Nano))
	assert.Equal(t, []int64{1, 3, 4, 9, 2, 10, 11}, h.readNarrowed(s.topic, `{"order":"msgtime"}`, narrow))

	r, err := h.Read(t.Context(), read.Request{Topic: s.topic, Options: parse(t, `{"order":"msgtime"}`), PerPartition: 2})
	require.NoError(t, err)
	all, err := r.All(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []int64{1, 3, 4, 9}, longs(all.Rows(), "n"))
}

func TestSeveralTopicsGiveOneTable(t *testing.T) {
	s := newScene(t, 1)
	other := s.Topic(2)
	s.putAt(s.topic, 0, 1, 3)
	s.ProduceRecords(
		&kgo.Record{Topic: other, Partition: 1, Value: []byte(`{"px":1.5}`), Timestamp: afterOpening(2)},
		&kgo.Record{Topic: other, Partition: 1, Value: []byte(`{`), Timestamp: afterOpening(2)})
	h, both := s.host(), s.topic+","+other
	all, err := h.tryRead(both, `{"order":"msgtime","store_rejects":true}`)
	require.NoError(t, err)
	assert.Equal(t, []int64{1, table.Long.Null(), 3}, longs(all.Rows(), "n"))
	assert.Equal(t, []string{other}, texts(table.Concat(all.Rejects).Columns[0]))
	require.ErrorContains(t, failure(h.tryRead(both, `{"order":"msgtime"}`)), other+" partition 1 offset 1")
	require.ErrorContains(t, failure(h.tryRead(both, `{"cdc":"debezium"}`)), "one at a time")

	h.subscribe(s.topic, `{"types":{"n":"f"},"ignore_errors":true}`)
	require.ErrorContains(t, failure(h.tryRead(both, "")), "option ignore_errors: the subscriptions of")
	assert.Equal(t, "topic:s partition:i offset:j msgtime:p msgkey:X n:f px:f", shape(h.read(both, `{"ignore_errors":true}`)))
}

func TestAnOrderedReadOfSeveralTopicsGoesOnToFollowThem(t *testing.T) {
	s := newScene(t, 1)
	other := s.Topic(1)
	s.putAt(s.topic, 0, 1, 3)
	s.putAt(other, 0, 2)
	r, err := s.host().Read(t.Context(), read.Request{Topic: s.topic + "," + other, Options: parse(t, `{"order":"msgtime","limit":5}`), Chunked: true, Follow: true})
	require.NoError(t, err)
	s.putAt(other, 0, 4)
	s.putAt(s.topic, 0, 5)
	var got []int64
	for deadline := time.Now().Add(time.Minute); len(got) < 5 && time.Now().Before(deadline); {
		chunk, err := r.Next()
		require.NoError(t, err)
		if chunk != nil {
			got = append(got, longs(chunk.Rows, "n")...)
		}
	}
	r.Close()
	assert.Equal(t, []int64{1, 2, 3}, got[:3])
	assert.ElementsMatch(t, []int64{4, 5}, got[3:])
}

func TestUntilIsExactUnlessLatenessIsGiven(t *testing.T) {
	s := newScene(t, 1)
	s.putAt(s.topic, 0, slices.Concat([]int64{1, 15, 5, 16, 6}, span(2000, 12_000), []int64{7})...)
	h, until := s.host(), fmt.Sprintf(`"until":%q`, afterOpening(10).Format(time.RFC3339Nano))
	for lateness, want := range map[string][]int64{
		``: {1, 5, 6, 7}, `,"lateness":0`: {1}, `,"lateness":5`: {1, 5}, `,"lateness":"1s"`: {1, 5, 6}, `,"lateness":"1d"`: {1, 5, 6, 7},
	} {
		assert.Equal(t, want, longs(h.read(s.topic, "{"+until+lateness+"}"), "n"), lateness)
		assert.Equal(t, want, h.readNarrowed(s.topic, "{"+strings.TrimPrefix(lateness, ",")+"}", "{"+until+"}"), lateness)
	}
	require.ErrorContains(t, failure(h.tryRead(s.topic, `{"lateness":-1}`)), "option lateness")
}

func TestADateAsUntilIsTheEndOfThatDay(t *testing.T) {
	const day = 24 * 3600 * 1000
	s := newScene(t, 1)
	s.putAt(s.topic, 0, 0, day-1, day)
	h, date := s.host(), opening.Format(time.DateOnly)
	assert.Equal(t, []int64{0, day - 1}, longs(h.read(s.topic, fmt.Sprintf(`{"msgtime":%q,"until":%[1]q}`, date)), "n"))
	assert.Equal(t, []int64{0}, longs(h.read(s.topic, fmt.Sprintf(`{"until":"%sT00:00:00Z"}`, date)), "n"))
	g := h.subscribe(s.topic, fmt.Sprintf(`{"until":%q}`, date))
	assert.Equal(t, []int64{0, day - 1}, longs(g.await(2), "n"))
}

func TestAReversedRangeIsAnErrorExceptInAWhereClause(t *testing.T) {
	s := newScene(t, 1)
	s.putAt(s.topic, 0, 1, 2, 3)
	h := s.host()
	for options, want := range map[string]string{
		`{"offset":[2,1]}`:       "the range from 2 to 1 is reversed",
		`{"offset":{"0":[2,0]}}`: "the range from 2 to 0 is reversed",
		`{"msgtime":"2026-01-06","until":"2026-01-05T10:00:00Z"}`: "2026-01-05T10:00:00Z is before msgtime, 2026-01-06T00:00:00Z",
	} {
		require.ErrorContains(t, failure(h.tryRead(s.topic, options)), want)
		assert.Empty(t, h.readNarrowed(s.topic, "", options))
	}
}

func TestUntilStopsOnlyWhereTheBrokerStampedTheRestLater(t *testing.T) {
	const count, minute = 100, 60_000
	for name, tc := range map[string]struct {
		change  func(i int, b *broker.Stamped)
		batches int
		stops   bool
	}{
		"one leader":                    {func(int, *broker.Stamped) {}, 3, true},
		"once the producers'":           {func(i int, b *broker.Stamped) { b.ByBroker = i > 1 }, 3, true},
		"now the producers'":            {func(i int, b *broker.Stamped) { b.ByBroker = i < 90 }, 3, false},
		"a leader whose clock is right": {func(i int, b *broker.Stamped) { b.LeaderEpoch = int32(i / 60) }, 3, true},
		"a leader whose clock is behind": {func(i int, b *broker.Stamped) {
			if i >= 60 {
				b.LeaderEpoch, b.Time = 1, b.Time.Add(-58*time.Minute)
			}
		}, 4, false},
	} {
		t.Run(name, func(t *testing.T) {
			s, batches := newScene(t, 1), make([]broker.Stamped, count)
			for i := range batches {
				batches[i] = broker.Stamped{Time: afterOpening(int64(i) * minute), ByBroker: true}
				tc.change(i, &batches[i])
			}
			served := s.ServeStamped(s.topic, batches)
			r, err := s.host(cfg{"qkafka.fetcher": "direct"}).Read(t.Context(), read.Request{Topic: s.topic, Options: option.Of(option.Until.Is(afterOpening(2 * minute))).Dict()})
			require.NoError(t, err)
			served.Store(0) // probes have no fixed number
			all, err := r.All(t.Context())
			require.NoError(t, err)
			assert.Equal(t, tc.batches*broker.StampedRows, all.Rows().Len())
			assert.Equal(t, tc.stops, served.Load() < count/2)
		})
	}
}

func TestLastKeepsTheKeysOfMergedTopicsApart(t *testing.T) {
	s := newScene(t, 1)
	topics := []string{s.topic, s.Topic(1)}
	for n := range int64(4) {
		s.ProduceRecords(&kgo.Record{Topic: topics[n%2], Key: []byte("k"), Value: fmt.Appendf(nil, `{"n":%d}`, n), Timestamp: afterOpening(n)})
	}
	rows := s.host().read(strings.Join(topics, ","), `{"order":"msgtime","last":true,"key":"k"}`)
	assert.Equal(t, []int64{2, 3}, longs(rows, "n"))
	assert.Equal(t, topics, texts(rows.Columns[0]))
}
