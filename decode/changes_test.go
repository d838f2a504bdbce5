package decode_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

const unavailable = `"__debezium_unavailable_value"`

// pair is a message's key and value. tombstone stands for a null in either.
type pair [2]string

func keyedMessages(pairs ...pair) *table.Messages {
	ms := &table.Messages{Topic: "trades"}
	for i, p := range pairs {
		var data [2][]byte
		for side, text := range p {
			if text != tombstone {
				data[side] = []byte(text)
			}
		}
		ms.Append(table.Message{Offset: int64(i), Time: table.NoTime}, data[0], data[1], nil)
	}
	return ms
}

// event returns a change to the row whose id is given, with more members of after.
func event(op string, id int, members string) pair {
	key := fmt.Sprintf(`{"id":%d}`, id)
	if op == "d" {
		return pair{key, `{"op":"d","before":` + key + `,"after":null}`}
	}
	return pair{key, fmt.Sprintf(`{"op":%q,"before":null,"after":{"id":%d,%s}}`, op, id, members)}
}

var truncation = pair{tombstone, `{"op":"t"}`}

// effect shows a part's changes in the order that a host applies them.
func effect(t *testing.T, part decode.Part) string {
	t.Helper()
	require.Len(t, part.Source, part.Rows.Len())
	var steps []string
	c := part.Changes
	if c != nil && c.Truncate {
		steps = append(steps, "truncate")
	}
	if c != nil && c.Deletes.Len() > 0 {
		steps = append(steps, "delete "+show(t, c.Deletes))
	}
	if part.Rows.Len() > 0 {
		steps = append(steps, show(t, part.Rows))
	}
	if c != nil && len(c.Unchanged) > 0 {
		steps = append(steps, fmt.Sprint("keep ", c.Unchanged))
	}
	return strings.Join(steps, "; ")
}

type changeCase struct {
	options dict
	keys    []string
	pairs   []pair
	want    string
	rejects string // part of the one error
}

func (tc changeCase) run(t *testing.T) {
	o := options(t, tc.options)
	o.Keys = tc.keys
	r := decoderOf(t, o).Decode(keyedMessages(tc.pairs...))
	if tc.rejects == "" {
		require.Empty(t, r.Rejects)
	} else {
		require.Len(t, r.Rejects, 1)
		require.ErrorContains(t, r.Rejects[0].Err, tc.rejects)
	}
	require.Equal(t, tc.want, effect(t, r.Parts[0]))
}

func TestMessageKeysBecomeColumns(t *testing.T) {
	asJSON, deleting := dict{"keydecode", "json"}, dict{"keydecode", "json", "tombstones", "delete"}
	for name, tc := range map[string]changeCase{
		"fields by name, and the key wins": {options: asJSON, pairs: []pair{{`{"a":1,"b":null}`, `{"b":5,"v":2,"a":"x"}`}}, want: `a:j[1] b:*[null] v:j[2]`},
		"no folding without deletes":       {options: asJSON, pairs: []pair{{`1`, `{"v":2}`}, {`1`, tombstone}}, want: `msgkey:j[1 1] v:j[2 null]`},
		"a string to the one key column": {options: dict{"keydecode", "string", "template", dict{"sym", "s", "v", "j"}}, keys: []string{"sym"},
			pairs: []pair{{`A`, `{"v":2}`}}, want: `sym:s["A"] v:j[2]`},
		"a scalar replaces the raw key": {options: dict{"keydecode", "json", "meta", list{"offset", "msgkey"}, "types", dict{"msgkey", "s"}},
			pairs: []pair{{`"A"`, `{"v":2}`}}, want: `offset:j[0] msgkey:s["A"] v:j[2]`},
		"an object leaves the raw key": {options: dict{"keydecode", "json", "meta", "msgkey", "types", dict{"msgkey", "C"}},
			pairs: []pair{{`{"a":1}`, `{"v":2}`}}, want: `msgkey:C["{\"a\":1}"] a:j[1] v:j[2]`},
		"columns renames a field": {options: append(dict{"columns", dict{"sym", "s"}}, deleting...),
			pairs: []pair{{`{"s":"A"}`, `{"v":2}`}, {`{"s":"B"}`, tombstone}}, want: `delete sym:C["B"]; sym:C["A"] v:j[2]`},
		"an ignored record takes no key": {options: append(dict{"ignore", dict{"ping", nil}}, asJSON...),
			pairs: []pair{{`1`, `[{"ping":1}]`}, {`2`, `{"v":2}`}}, want: `msgkey:j[2] v:j[2]`},
		"delete then insert": {options: deleting, pairs: []pair{{`1`, tombstone}, {`1`, `{"v":2}`}}, want: `delete msgkey:j[1]; msgkey:j[1] v:j[2]`},
		"insert then delete": {options: deleting, pairs: []pair{{`1`, `{"v":2}`}, {`1`, tombstone}}, want: `delete msgkey:j[1]`},
		"a key widens":       {options: deleting, pairs: []pair{{`1`, tombstone}, {`1.5`, `{"v":2}`}}, want: `delete msgkey:f[1.0]; msgkey:f[1.5] v:j[2]`},
		"a broken key":       {options: asJSON, pairs: []pair{{`{`, `{"v":2}`}}, rejects: "the message key"},
		"a null key":         {options: deleting, pairs: []pair{{tombstone, tombstone}}, rejects: "key is null"},
		"half a key":         {options: deleting, keys: []string{"a", "b"}, pairs: []pair{{`{"a":1}`, tombstone}}, rejects: "column b: the message key lacks"},
		"a rejected message names no key columns": {options: append(dict{"types", dict{"v", "j"}}, deleting...),
			pairs: []pair{{`{"x":1}`, `[{"v":1},{"v":"no"}]`}, {`{"a":1}`, `{"v":2}`}}, rejects: "column v", want: `a:j[1] v:j[2]`},
	} {
		t.Run(name, tc.run)
	}
}

func TestChangeOptionsThatContradictAreRefused(t *testing.T) {
	for want, given := range map[string]dict{
		"delete needs `keydecode`": {"tombstones", "delete"},
		"option route":             {"cdc", "debezium", "route", "kind"},
		"option path":              {"cdc", "debezium", "path", "after"},
	} {
		_, err := decode.New(options(t, given))
		require.ErrorContains(t, err, want)
	}
	set := option.From(value(dict{"scale", "two"}))
	decode.ParseOptions(set)
	require.ErrorContains(t, set.Err(), "scale")
}

func TestStateMatchesDeletesOfANarrowerType(t *testing.T) {
	o := options(t, dict{"keydecode", "json", "tombstones", "delete"})
	pairs := []pair{{`"2024-01-02"`, tombstone}, {`"x"`, `{"v":1}`}}
	require.Equal(t, `msgkey:C["x"] v:j[1]`, show(t, readState(t, o, [][]pair{pairs[:1], pairs[1:]})))
	batches := [][]pair{{{`1`, `{"v":1}`}}, {{`1`, tombstone}}, {{`1.5`, `{"v":2}`}}}
	require.Equal(t, `msgkey:f[1.5] v:j[2]`, show(t, readState(t, o, batches)))
}

// readState decodes batches as a whole read does, again if its types ask for that.
func readState(t *testing.T, o decode.Options, batches [][]pair) *table.Table {
	t.Helper()
	o.Undelivered = true
	d := decoderOf(t, o)
	for {
		var parts []decode.Part
		for _, batch := range batches {
			r := d.Decode(keyedMessages(batch...))
			require.Empty(t, r.Rejects)
			parts = append(parts, r.Parts[0])
		}
		if !slices.ContainsFunc(parts, func(p decode.Part) bool { return !d.Conform(p.Rows) }) {
			state, err := decode.State(parts)
			require.NoError(t, err)
			return state
		}
	}
}

// plainTable is a keyed table as a map from id to the cells a and b.
type plainTable map[int64][2]string

func (m plainTable) apply(t *testing.T, rows *table.Table, c *decode.Changes) {
	if c.Truncate {
		clear(m)
	}
	for row := range c.Deletes.Len() {
		delete(m, c.Deletes.Column("id").Int(row))
	}
	seen := map[int64]bool{}
	for row := range rows.Len() {
		id := rows.Column("id").Int(row)
		require.False(t, seen[id], "id %d comes twice", id)
		cells := m[id]
		for i, name := range []string{"a", "b"} {
			if !slices.Contains(c.Unchanged[name], int64(row)) {
				cells[i] = string(rows.Column(name).Bytes(row))
			}
		}
		seen[id], m[id] = true, cells
	}
}

// change makes a random change to the table, and returns its message.
func (m plainTable) change(random *rand.Rand) pair {
	id := random.IntN(8)
	switch n := random.IntN(40); {
	case n == 0:
		clear(m)
		return truncation
	case n < 3:
		return pair{`{"serverName":"db"}`, `{"ts_ms":1}`}
	case n < 8:
		delete(m, int64(id))
		return event("d", id, "")
	case n < 12:
		delete(m, int64(id))
		return pair{event("d", id, "")[0], tombstone}
	}
	cells, sent := m[int64(id)], [2]string{unavailable, unavailable}
	for i := range cells {
		if random.IntN(3) > 0 {
			cells[i] = fmt.Sprint("v", random.IntN(1000))
			sent[i] = `"` + cells[i] + `"`
		}
	}
	m[int64(id)] = cells
	return event(string("cru"[random.IntN(3)]), id, `"a":`+sent[0]+`,"b":`+sent[1])
}

func TestRandomChangesMatchAPlainMap(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		o := options(t, dict{"cdc", "debezium", "types", dict{"a", "C", "b", "s"}})
		if seed%2 == 0 {
			o.Keys, o.Template = []string{"id"}, table.New("jCs", "id", "a", "b")
		}
		d, want, host := decoderOf(t, o), plainTable{}, plainTable{}
		batches := make([][]pair, 1+random.IntN(12))
		for i := range batches {
			for range random.IntN(1 << random.IntN(7)) {
				batches[i] = append(batches[i], want.change(random))
			}
			r := d.Decode(keyedMessages(batches[i]...))
			require.Empty(t, r.Rejects)
			host.apply(t, r.Parts[0].Rows, r.Parts[0].Changes)
			require.Equal(t, want, host, "seed %d, batch %d", seed, i)
		}
		read := plainTable{}
		read.apply(t, readState(t, o, batches), &decode.Changes{Deletes: &table.Table{}})
		require.True(t, maps.Equal(want, read), "seed %d: want %v, got %v", seed, want, read)
	}
}
