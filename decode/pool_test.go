package decode_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/format/qipc"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

func poolOptions(t *testing.T, text string) decode.Options {
	t.Helper()
	value, err := option.FromJSON([]byte(text))
	require.NoError(t, err)
	set := option.From(value)
	o := decode.ParseOptions(set)
	require.NoError(t, set.Err())
	return o
}

// outline is all that a caller can see of a result.
func outline(r *decode.Result) (lines []any) {
	for _, part := range r.Parts {
		if part.Rows != nil {
			lines = append(lines, string(qipc.Append(nil, qipc.Async, part.Rows)), fmt.Sprint(part.Source, part.Sniffed))
		}
		if c := part.Changes; c != nil {
			lines = append(lines, c.Keys, string(qipc.Append(nil, qipc.Async, c.Deletes)))
		}
	}
	for _, reject := range r.Rejects {
		lines = append(lines, reject.Index, reject.Err.Error())
	}
	return append(lines, r.Tombstones, r.NewKeys, r.Taken, r.Ignored, r.Passed, r.LeftOut, r.Err)
}

// changingFeed returns messages of which about one in every brings a new key, a new type or a fault.
func changingFeed(random *rand.Rand, count, every int) *table.Messages {
	odd := []string{`1.5`, `"x"`, `""`, `"2024-01-02"`, `"2024-01-02T03:04:05Z"`, `true`, `[1]`, `[1.5]`, `{"a":1}`, `null`, `9007199254740993`}
	ms := &table.Messages{Topic: "t"}
	for n := range count {
		route := "abc"[random.IntN(3)]
		key, value := fmt.Appendf(nil, `{"id":%d}`, random.IntN(9)), fmt.Appendf(nil, `{"r":"%c","n":%d}`, route, n)
		name := []string{"n", "N", "x", "y", "z", "late", "offset", "gone"}[random.IntN(8)]
		switch random.IntN(8 * every) {
		case 0:
			value = fmt.Appendf(nil, `{"r":"%c","fresh":1,"n":bad}`, route)
		case 1:
			value = nil
		case 2:
			key = fmt.Appendf(nil, `{"id":%s}`, odd[random.IntN(len(odd))])
		case 3:
			value = fmt.Appendf(nil, `[%s,%[1]s,%[1]s,%[1]s]`, value)
		case 4, 5, 6, 7:
			value = fmt.Appendf(nil, `{"r":"%c","%s":%s}`, route, name, odd[random.IntN(len(odd))])
		}
		ms.Append(table.Message{Offset: int64(n)}, key, value, nil)
	}
	return ms
}

// throughPool decodes messages in batches of up to most, whose jobs run and end in a random order.
// It returns how many jobs were dropped, and how many were added beside another.
func throughPool(random *rand.Rand, o decode.Options, ms *table.Messages, most int, finished func(*table.Messages, *decode.Result)) (dropped, overlapped int) {
	type cut struct {
		from, to int
		result   *decode.Result
	}
	pool := decode.NewPool[*cut](o)
	var running []*decode.Job[*cut]
	for next := 0; next < ms.Len() || len(running) > 0; {
		if next < ms.Len() && pool.HasRoom() && (len(running) == 0 || random.IntN(4) > 0) {
			if !pool.IsEmpty() {
				overlapped++
			}
			c := &cut{from: next, to: min(next+pool.Fit(1+random.IntN(most)), ms.Len())}
			running, next = append(running, pool.Add(c)), c.to
			continue
		}
		i := random.IntN(len(running))
		job := running[i]
		running = slices.Delete(running, i, i+1)
		job.Owner.result = job.Decode(ms.Slice(job.Owner.from, job.Owner.to))
		pool.Done(job)
		for job, void := pool.Next(); job != nil; job, void = pool.Next() {
			c := job.Owner
			finished(ms.Slice(c.from, c.to), c.result)
			dropped += len(void)
			if pool.IsEmpty() {
				next = c.from + c.result.Taken
			}
		}
	}
	return dropped, overlapped
}

func TestAPoolGivesTheResultsOfOneDecoder(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	routes := []decode.Route{{Value: "a"}, {Value: "b", Options: poolOptions(t, `{"template":{"n":"j"}}`)}, {Value: "c", Pass: true}}
	for name, tc := range map[string]struct {
		options string
		routes  []decode.Route
	}{
		"sniffed types":       {options: `{}`},
		"some declared types": {options: `{"types":{"late":"f","gone":" "},"meta":["offset"],"columns":{"other":"x"}}`},
		"a template":          {options: `{"template":{"n":"j","x":"*"}}`},
		"routes":              {options: `{"route":"r"}`, routes: routes},
		"deletes by key":      {options: `{"tombstones":"delete","keydecode":"json"}`},
	} {
		t.Run(name, func(t *testing.T) {
			var dropped, overlapped int
			for seed := range uint64(40) {
				random, o := rand.New(rand.NewPCG(seed, 1)), poolOptions(t, tc.options)
				o.Routes, o.Undelivered, o.MaxCells = tc.routes, seed%2 == 0, []int{0, 40, 1 << 20}[seed%3]
				alone, err := decode.New(o)
				require.NoError(t, err)
				ms, taken := changingFeed(random, 1000, 3+random.IntN(40)), 0
				d, n := throughPool(random, o, ms, 20, func(batch *table.Messages, r *decode.Result) {
					require.EqualValues(t, taken, batch.List[0].Offset, "seed %d", seed)
					require.Equal(t, outline(alone.Decode(batch)), outline(r), "seed %d offset %d", seed, taken)
					taken += r.Taken
				})
				require.Equal(t, ms.Len(), taken)
				dropped, overlapped = dropped+d, overlapped+n
			}
			require.Positive(t, dropped)
			require.Greater(t, overlapped, 2*dropped)
		})
	}
}

func TestAPoolWastesLittleWork(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	for name, tc := range map[string]struct {
		newKeyEvery, maxCells, mostDropped int
		options                            string
		overlaps                           bool
	}{
		"a new key in each message":   {newKeyEvery: 1, options: `{}`},
		"a new key every few batches": {newKeyEvery: 30, options: `{}`, mostDropped: 15, overlaps: true},
		"batches with too many cells": {newKeyEvery: 1000, options: `{}`, maxCells: 5, overlaps: true},
		"change events":               {newKeyEvery: 1000, options: `{"cdc":"debezium"}`},
	} {
		t.Run(name, func(t *testing.T) {
			ms, o := &table.Messages{Topic: "t"}, poolOptions(t, tc.options)
			o.MaxCells = tc.maxCells
			for n := range 1000 {
				ms.Append(table.Message{Offset: int64(n)}, nil, fmt.Appendf(nil, `{"k%d":1}`, n/tc.newKeyEvery), nil)
			}
			dropped, overlapped := throughPool(rand.New(rand.NewPCG(1, 1)), o, ms, 20, func(*table.Messages, *decode.Result) {})
			require.LessOrEqual(t, dropped, tc.mostDropped)
			require.Equal(t, tc.overlaps, overlapped > 0)
		})
	}
}
