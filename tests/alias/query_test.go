package alias

import (
	"errors"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/read"
	"github.com/qkafka/qkafka/sub"
	"github.com/qkafka/qkafka/table"
)

// keyedMessage is a message whose key or value may be null.
type keyedMessage struct {
	partition  int32
	second     int
	key, value string
}

var queryDay = time.Now().Truncate(time.Hour).UTC()

func (s *scene) writeKeyed(messages ...keyedMessage) {
	bytesOf := func(text string) []byte {
		if text == null {
			return nil
		}
		return []byte(text)
	}
	var records []*kgo.Record
	for _, m := range messages {
		records = append(records, &kgo.Record{Topic: s.topic, Partition: m.partition, Key: bytesOf(m.key), Value: bytesOf(m.value),
			Timestamp: queryDay.Add(time.Duration(m.second) * time.Second)})
	}
	s.ProduceRecords(records...)
}

func (s *scene) writeQuotes() {
	s.writeKeyed(
		keyedMessage{0, 0, "A", `{"n":0,"sym":"A","px":1,"at":"2026-01-05T09:30:00Z","ok":true}`},
		keyedMessage{0, 9, "B", `{"n":1,"sym":"B","px":2.5,"at":"2026-01-05T09:31:00Z","ok":false}`},
		keyedMessage{0, 2, "A", `[{"n":2,"sym":"A","px":-0.0},{"n":3,"sym":"B","px":1}]`},
		keyedMessage{0, 3, null, `{"n":4,"px":7,"any":"x"}`},
		keyedMessage{0, 4, "7", `{"n":5,"sym":"7","any":7}`},
		keyedMessage{1, 5, "B", `{"n":6,"sym":"B","px":3}`},
		keyedMessage{1, 6, "", `{"n":7,"sym":"A","px":3}`},
		keyedMessage{1, 7, "7", null},
	)
}

func (h *host) readChunked(request read.Request) (numbers []int64) {
	request.Chunked = true
	r, err := h.Read(h.t.Context(), request)
	require.NoError(h.t, err)
	defer r.Close()
	for chunk, err := r.Next(); !errors.Is(err, io.EOF); chunk, err = r.Next() {
		require.NoError(h.t, err)
		if chunk != nil {
			numbers = append(numbers, longs(chunk.Rows, "n")...)
		}
	}
	return numbers
}

func TestKeyFilterAndLastChooseRows(t *testing.T) {
	s := newScene(t, 2)
	s.writeQuotes()
	h := s.host()
	for options, want := range map[string][]int64{
		`"key":"B"`:                                   {1, 6},
		`"key":["A",null]`:                            {0, 2, 3, 4},
		`"key":""`:                                    {7},
		`"key":7`:                                     {5},
		`"key":[]`:                                    nil,
		`"key":"B","limit":2`:                         {1, 6},
		`"key":"B","tail":1`:                          {1, 6},
		`"filter":{"sym":"A"}`:                        {0, 2, 7},
		`"filter":{"sym":["A","B"],"px":1}`:           {0, 3},
		`"filter":{"sym":7}`:                          {5},
		`"filter":{"sym":null}`:                       {4},
		`"filter":{"px":["2.5",0]}`:                   {1, 2},
		`"filter":{"px":null}`:                        {5},
		`"filter":{"n":[6.0,2.5]}`:                    {6},
		`"filter":{"at":"2026-01-05T10:31:00+01:00"}`: {1},
		`"filter":{"ok":"true"}`:                      {0},
		`"filter":{"any":["x",7]}`:                    {4, 5},
		`"filter":{"partition":1,"msgkey":"B"}`:       {6},
		`"filter":{"sym":"A"},"types":{"sym":"s"}`:    {0, 2, 7},
		`"filter":{"rare":1},"types":{"rare":"j"}`:    nil,
		`"filter":{"sym":"B"},"limit":2`:              {1, 3},
		`"filter":{"sym":"A"},"tail":1`:               {2, 7},
		`"last":true`:                                 {1, 2, 3, 4, 7},
		`"last":true,"limit":1`:                       {1},
		`"last":true,"key":["B","7"]`:                 {1},
		`"last":true,"filter":{"px":3}`:               {7},
		`"last":true,"until":"` + queryDay.Add(5*time.Second).Format(time.RFC3339) + `"`: {2, 3, 4, 5, 6},
	} {
		options = `{"tombstones":"skip",` + options + "}"
		assert.Equal(t, want, longs(h.read(s.topic, options), "n"), options)
		assert.Equal(t, want, h.readChunked(read.Request{Topic: s.topic, Options: parse(t, options)}), "in chunks: %s", options)
	}
	for options, want := range map[string]string{
		`{"filter":{"smy":"A"}}`:                      "no message has had a column smy",
		`{"filter":{"smy":"A"},"limit":1}`:            "no message has had a column smy",
		`{"filter":{"smy":"A"},"template":{"n":"j"}}`: "the target has no column smy",
		`{"filter":{"px":"abc"}}`:                     `column px is of type float, and cannot be "abc"`,
		`{"filter":{"sym":{"a":1}}}`:                  "column sym: want a value or a list of values",
		`{"filter":"A"}`:                              "want a dictionary",
		`{"key":{"a":1}}`:                             "option key: want",
		`{"key":"A","cdc":"debezium"}`:                "option key: cannot go with `cdc`",
		`{"last":true,"tail":1}`:                      "option last: cannot go with tail",
	} {
		assert.ErrorContains(t, failure(h.tryRead(s.topic, options)), want, options)
	}
}

func TestLastKeepsEachTopicsKeysApart(t *testing.T) {
	s := newScene(t, 1)
	other := &scene{s.Broker, t, s.Topic(1), s.group}
	s.writeKeyed(keyedMessage{0, 0, "A", `{"n":0}`}, keyedMessage{0, 1, "A", `{"n":1}`}, keyedMessage{0, 3, "B", `{"n":3}`})
	other.writeKeyed(keyedMessage{0, 2, "A", `{"n":2}`}, keyedMessage{0, 4, "B", null})
	rows := s.host().read(s.topic+","+other.topic, `{"last":true,"order":"msgtime"}`)
	assert.Equal(t, []int64{1, 2, 3}, longs(rows, "n"))
	assert.Equal(t, []string{s.topic, other.topic, s.topic}, texts(rows.Column("topic")))
}

func TestUnderCDCASubscriptionFiltersKeysAndAReadAnyColumn(t *testing.T) {
	s := newScene(t, 1)
	s.writeKeyed(
		keyedMessage{0, 0, `{"n":1}`, `{"op":"c","after":{"n":1,"open":true}}`},
		keyedMessage{0, 0, `{"n":2}`, `{"op":"c","after":{"n":2,"open":true}}`},
		keyedMessage{0, 0, `{"n":1}`, `{"op":"u","after":{"n":1,"open":false}}`},
	)
	h := s.host()
	assert.Equal(t, []int64{2}, longs(h.read(s.topic, `{"cdc":"debezium","filter":{"open":true}}`), "n"))
	keyed := sub.Target{Kind: sub.Stored, Template: table.New("jb", "n", "open"), Keys: []string{"n"}}
	g := h.subscribeTarget(s.topic, keyed, `{"cdc":"debezium","filter":{"n":2}}`)
	h.awaitCaughtUp()
	assert.Equal(t, []int64{2}, longs(g.rows(), "n"))
	assert.Equal(t, []int64{2}, longs(h.Subscriptions(), "passed"))
}

func TestKeyAndLastDecodeNoOtherMessage(t *testing.T) {
	s := newScene(t, 1)
	s.writeKeyed(keyedMessage{0, 0, "B", "{bad"}, keyedMessage{0, 0, "A", `{"n":1}`}, keyedMessage{0, 0, "B", `{"n":2}`})
	h := s.host()
	assert.Equal(t, []int64{1}, longs(h.read(s.topic, `{"key":"A"}`), "n"))
	assert.Equal(t, []int64{1, 2}, longs(h.read(s.topic, `{"last":true}`), "n"))
	require.ErrorContains(t, failure(h.tryRead(s.topic, `{"filter":{"n":1}}`)), "offset 0")

	g := h.subscribe(s.topic, `{"key":"A"}`)
	s.awaitCommittedWith(h, 3)
	assert.Equal(t, []int64{1}, longs(g.rows(), "n"))
}

func (s *scene) awaitCommittedWith(h *host, offset int64) {
	h.await("the commit", func() bool { return s.committed()[0] == offset })
}

func TestNarrowDropsOnlyWhatQWouldAndKeepsTheColumns(t *testing.T) {
	s := newScene(t, 2)
	s.writeQuotes()
	h := s.host()
	options := parse(t, `{"tombstones":"skip"}`)
	whole := shape(h.read(s.topic, `{"tombstones":"skip"}`))
	for narrow, want := range map[string][]int64{
		`{"filter":{"sym":"B"}}`:              {1, 3, 6},
		`{"key":"B"}`:                         {1, 6},
		`{"filter":{"sym":"none"}}`:           nil,
		`{"filter":{"px":2.5000000000001}}`:   {1},
		`{"filter":{"px":"3","n":[0,1,6]}}`:   {0, 1, 6},
		`{"filter":{"smy":1,"any":5,"at":3}}`: span(0, 8),
		`{"filter":5,"key":{"a":1}}`:          span(0, 8),
	} {
		all, err := h.ReadAll(read.Request{Topic: s.topic, Options: options, Narrow: parse(t, narrow)})
		require.NoError(t, err, narrow)
		assert.Equal(t, want, longs(all.Rows(), "n"), narrow)
		assert.Equal(t, whole, shape(all.Rows()), narrow)
	}
}

func TestAFilterHoldsAcrossBatchesAndWidening(t *testing.T) {
	s := newScene(t, 1)
	const count = 2*kafka.RunMessages + 100
	values := make([]string, count)
	var want []int64
	for n := range values {
		values[n] = fmt.Sprintf(`{"n":%d,"sym":"S%d","px":%d}`, n, n%100, n%7)
		if n%100 == 3 && n%7 == 2 {
			want = append(want, int64(n))
		}
	}
	s.Produce(s.topic, 0, append(values, `{"n":-1,"sym":"Z","px":0.5,"late":true}`)...)
	h := s.host()
	rows := h.read(s.topic, `{"filter":{"sym":"S3","px":2}}`)
	assert.Equal(t, want, longs(rows, "n"))
	assert.Equal(t, want, longs(rows, "offset"))
	assert.Equal(t, "topic:s partition:i offset:j msgtime:p msgkey:X n:j sym:C px:f late:b", shape(rows))
	assert.Equal(t, []int64{-1}, longs(h.read(s.topic, `{"filter":{"late":true}}`), "n"))

	only, err := h.ReadAll(read.Request{Topic: s.topic, Options: parse(t, `{"filter":{"sym":"S3","px":2}}`), Only: []string{"n"}})
	require.NoError(t, err)
	assert.Equal(t, "offset:j n:j", shape(only.Rows()))
	assert.Equal(t, want, longs(only.Rows(), "n"))
}

func TestASubscriptionCountsAndCommitsWhatItsFilterPasses(t *testing.T) {
	s := newScene(t, 1)
	s.fill(0, 0, 10)
	h := s.host()
	g := h.subscribe(s.topic, `{"filter":{"n":[2,3]}}`)
	s.awaitCommittedWith(h, 10)
	assert.Equal(t, []int64{2, 3}, longs(g.rows(), "n"))
	assert.Equal(t, []int64{8}, longs(h.Subscriptions(), "passed"))
	assert.Empty(t, h.Notices)
}

func TestEachRouteHasTheFilterUnlessItHasItsOwn(t *testing.T) {
	s := newScene(t, 1)
	s.Produce(s.topic, 0, `{"k":"a","n":1}`, `{"k":"a","n":2}`, `{"k":"b","n":3}`, `{"k":"c","n":4}`, `{"k":"c","n":5}`)
	h := s.host()
	g := &target{host: h}
	require.NoError(t, h.Subscribe(sub.Request{Topic: s.topic, Routed: true, Host: g, Options: parse(t, `{"route":"k","filter":{"n":2}}`), Targets: []sub.Target{
		{Route: "a"}, {Route: "b", Options: parse(t, `{"filter":{}}`)}, {Route: "c", Options: parse(t, `{"filter":{"n":5}}`)},
	}}))
	s.awaitCommittedWith(h, 5)
	assert.Equal(t, []int64{2, 3, 5}, longs(g.rows(), "n"))
}

func TestARowThatIsUpdatedOutOfTheFilterDoesNotStay(t *testing.T) {
	s := newScene(t, 1)
	s.writeKeyed(keyedMessage{0, 0, `{"n":1}`, `{"open":true}`}, keyedMessage{0, 0, `{"n":2}`, `{"open":true}`}, keyedMessage{0, 0, `{"n":1}`, `{"open":false}`})
	h := s.host()
	const options = `{"filter":{"open":true},"keydecode":"json","tombstones":"delete"}`
	assert.Equal(t, []int64{2}, longs(h.read(s.topic, options), "n"))

	keyed := sub.Target{Kind: sub.Stored, Template: table.New("jb", "n", "open"), Keys: []string{"n"}}
	g := h.subscribeTarget(s.topic, keyed, options)
	var deleted []int64
	g.run = func(b *sub.Batch) error {
		for _, part := range b.Parts {
			deleted = append(deleted, longs(part.Changes.Deletes, "n")...)
		}
		return nil
	}
	h.await("the delete", func() bool { return len(deleted) > 0 })
	assert.Equal(t, []int64{1}, deleted)
	assert.Equal(t, []int64{2}, longs(g.rows(), "n"))

	for options, want := range map[string]string{
		`{"filter":{"open":true}}`:                  "open is not a key column of the target",
		`{"filter":{"open":true},"cdc":"debezium"}`: "can test only a keyed target's key columns",
	} {
		assert.ErrorContains(t, h.Subscribe(sub.Request{Topic: s.topic, Targets: []sub.Target{keyed}, Options: parse(t, options)}), want)
	}
	assert.ErrorContains(t, h.Subscribe(sub.Request{Topic: s.topic, Targets: []sub.Target{{Kind: sub.Raw}}, Options: parse(t, `{"filter":{"n":1}}`)}), "undecoded")
}
