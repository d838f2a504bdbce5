package alias

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/sub"
	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/tests/broker"
)

func TestABadSubscriptionIsRefusedAtTheCall(t *testing.T) {
	t.Parallel()
	h := open(t, cfg{"bootstrap.servers": broker.Unreachable(t)})
	for options, refusal := range map[string]string{
		`{}`: "group.id", `{"nonsense":1}`: "option nonsense", `{"types":{"n":"?"}}`: "option types",
		`{"meta":"size"}`: "option meta", `{"decode":"xml"}`: "option decode", `{"ignore_errors":"yes"}`: "option ignore_errors",
		`{"max_per_wake":0}`: "option max_per_wake", `{"tombstones":"keep"}`: "option tombstones", `{"commit":"never"}`: "option commit",
	} {
		assert.ErrorContains(t, h.Subscribe(sub.Request{Topic: "t", Targets: []sub.Target{{}}, Options: parse(t, options)}), refusal)
	}
	assert.Zero(t, h.Subscriptions().Len())
}

func TestOptionsShapeTheRows(t *testing.T) {
	s := newScene(t, 1)
	s.Produce(s.topic, 0, `{"n":1,"in":{"px":1.5}}`)
	stored := sub.Target{Kind: sub.Stored, Name: "trade", Template: table.New("i", "n")}
	for name, tc := range map[string]struct {
		target                 sub.Target
		options, shape, decode string
	}{
		"sniff":                 {sub.Target{}, `{"types":{"in":" "}}`, "n:j", "json"},
		"meta over the sniff":   {stored, "", "n:i", "json"},
		"types over the meta":   {stored, `{"types":{"n":"h"}}`, "n:h", "json"},
		"path":                  {sub.Target{}, `{"path":"in"}`, "px:f", "json"},
		"bytes":                 {sub.Target{}, `{"decode":"bytes"}`, "data:X", "bytes"},
		"string beside columns": {sub.Target{}, `{"decode":"string","meta":["offset","msgtime"]}`, "offset:j msgtime:p data:C", "string"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := open(t, cfg{"bootstrap.servers": s.Addr(), "group.id": s.Group()})
			assert.Equal(t, tc.shape, shape(h.subscribeTarget(s.topic, tc.target, tc.options).await(1)))
			assert.Equal(t, []string{tc.decode}, texts(h.Subscriptions().Column("decode")))
		})
	}
}

func TestWhatBecomesOfTombstonesAndRejects(t *testing.T) {
	tombstone, broken := []byte(nil), []byte("{")
	for name, tc := range map[string]struct {
		middle  []byte
		kind    sub.Kind
		options string
		held    bool
		// counts is rows, rejected and tombstones.
		counts  [3]int64
		storeIn string
	}{
		"a function gets a tombstone's row": {middle: tombstone, counts: [3]int64{3, 0, 0}},
		"a table is held by a tombstone":    {middle: tombstone, kind: sub.Stored, held: true},
		"a table can take the row":          {middle: tombstone, kind: sub.Stored, options: `{"tombstones":"row"}`, counts: [3]int64{3, 0, 0}},
		"skipped tombstones are counted":    {middle: tombstone, options: `{"tombstones":"skip"}`, counts: [3]int64{2, 0, 1}},
		"a raw target can skip them":        {middle: tombstone, kind: sub.Raw, options: `{"tombstones":"skip"}`, counts: [3]int64{2, 0, 1}},
		"a raw target can reject them":      {middle: tombstone, kind: sub.Raw, options: `{"tombstones":"reject"}`, held: true},
		"a reject holds":                    {middle: broken, held: true},
		"ignore_errors":                     {middle: broken, options: `{"ignore_errors":true}`, counts: [3]int64{2, 1, 0}},
		"store_rejects":                     {middle: broken, options: `{"store_rejects":true}`, counts: [3]int64{2, 1, 0}, storeIn: "reject_errors"},
		"rejects_table implies it":          {middle: broken, options: `{"rejects_table":"bad"}`, counts: [3]int64{2, 1, 0}, storeIn: "bad"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			s.fill(0, 0, 1)
			s.ProduceRecords(&kgo.Record{Topic: s.topic, Value: tc.middle})
			s.fill(0, 2, 3)
			h := s.host()
			g := h.subscribeTarget(s.topic, sub.Target{Kind: tc.kind}, tc.options)
			if tc.held {
				assert.EqualValues(t, 1, h.awaitNotice(kafka.CodeDecode).Offset)
				return
			}
			var storeIn string
			g.run = func(b *sub.Batch) error {
				if rejects := b.Rejects(); rejects.Len() > 0 {
					storeIn = b.StoreIn
					assert.Equal(t, []string{"{"}, texts(rejects.Column("bytes")))
				}
				return nil
			}
			h.awaitCaughtUp()
			list := h.Subscriptions()
			assert.Equal(t, tc.counts, [3]int64{int64(g.count), longs(list, "rejected")[0], longs(list, "tombstones")[0]})
			assert.Equal(t, []int64{2}, longs(list, "lastoffset"))
			assert.Equal(t, tc.storeIn, storeIn)
		})
	}
}

func TestOneWakeDeliversAtMostMaxPerWake(t *testing.T) {
	s := newScene(t, 1)
	s.fill(0, 0, 100)
	h := s.host()
	g := h.subscribe(s.topic, `{"max_per_wake":7}`)
	before := 0
	h.await("every row", func() bool {
		require.LessOrEqual(t, g.count-before, 7)
		before = g.count
		return g.count == 100
	})
	assert.Equal(t, span(0, 100), longs(g.rows(), "n"))
}

func TestABacklogArrivesWholeAndItsRowsOutliveTheirBatch(t *testing.T) {
	const count = 5 * kafka.RunMessages
	s := newScene(t, 1)
	s.fill(0, 0, count)
	raw := s.host().subscribeTarget(s.topic, sub.Target{Kind: sub.Raw}, "")
	assert.True(t, slices.Equal(numbered(0, count), texts(raw.await(count).Column("data"))))
}

func TestARetypedBatchComesAgainInTheNewTypes(t *testing.T) {
	s := newScene(t, 1)
	s.fill(0, 0, 10)
	h := s.host()
	g := h.subscribeTarget(s.topic, sub.Target{Kind: sub.Stored, Template: table.New("j", "n")}, `{"max_per_wake":3}`)
	g.run = func(b *sub.Batch) error {
		if shape(b.Parts[0].Rows) == "n:i" {
			return nil
		}
		h.Retype(b, []sub.Target{{Kind: sub.Stored, Template: table.New("i", "n")}})
		return errTarget // the batch has ended, so this only keeps its rows out
	}
	assert.Equal(t, span(0, 10), longs(g.await(10), "n"))
	assert.Empty(t, h.Notices)
}

func TestChangesInsideATargetWaitForItsBatch(t *testing.T) {
	s := newScene(t, 1)
	s.fill(0, 0, 10)
	h := s.host()
	var second *target
	first := h.subscribe(s.topic, `{"max_per_wake":1}`)
	first.run = func(*sub.Batch) error {
		second = h.subscribe(s.topic, `{"max_per_wake":1}`)
		second.run = func(*sub.Batch) error {
			h.Unsubscribe(s.topic)
			assert.Equal(t, 1, h.Subscriptions().Len())
			return nil
		}
		return nil
	}
	h.await("the unsub", func() bool { return h.Subscriptions().Len() == 0 })
	s.awaitCommitted(map[int32]int64{0: 2})
	assert.Equal(t, []int64{0}, longs(first.rows(), "n"))
	assert.Equal(t, []int64{1}, longs(second.rows(), "n"))
	assert.Equal(t, span(2, 10), longs(h.subscribe(s.topic, "").await(8), "n"))
}

func TestAWaitingBatchFillsAcrossFetches(t *testing.T) {
	s := newScene(t, 1)
	s.fill(0, 0, 3)
	h := s.host(cfg{"max.partition.fetch.bytes": "1"}) // so each fetch brings one record batch
	g := h.subscribe(s.topic, `{"max_per_wake":5,"batch_wait":600000}`)
	s.fill(0, 3, 7)
	assert.Equal(t, span(0, 5), longs(g.await(5), "n"))
	assert.Len(t, g.batches, 1)

	rest := h.subscribe(s.topic, `{"max_per_wake":5,"batch_wait":20}`)
	assert.Equal(t, span(5, 7), longs(rest.await(2), "n"))
}
