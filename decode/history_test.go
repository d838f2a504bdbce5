package decode_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/table"
)

// logged is an event with its place in Kafka and in PostgreSQL's log.
type logged struct {
	partition, lsn, id  int
	op, members, header string
}

// replay decodes each batch twice, as after a hold, and shows the table or the first reject.
func replay(t *testing.T, batches ...[]logged) string {
	t.Helper()
	d, offset := decoder(t, dict{"cdc", "debezium", "types", dict{"v", "C"}}), int64(0)
	var parts []decode.Part
	for _, batch := range batches {
		ms := &table.Messages{Topic: "trades"}
		for _, e := range batch {
			var headers table.Headers
			if e.header != "" {
				headers = headers.Append(e.header, []byte("{}"))
			}
			offset++
			ms.Append(table.Message{Partition: int32(e.partition), Offset: offset}, fmt.Appendf(nil, `{"id":%d}`, e.id),
				fmt.Appendf(nil, `{"op":%q,"after":{"id":%d%s},"source":{"connector":"postgresql","lsn":%d}}`, e.op, e.id, e.members, e.lsn), headers)
		}
		first := d.Decode(ms)
		if len(first.Rejects) > 0 {
			return first.Rejects[0].Err.Error()
		}
		shown := effect(t, first.Parts[0])
		again := d.Decode(ms)
		require.Empty(t, again.Rejects)
		require.Equal(t, shown, effect(t, again.Parts[0]))
		parts = append(parts, again.Parts[0])
	}
	state, err := decode.State(parts)
	require.NoError(t, err)
	return show(t, state)
}

func TestTruncateIsOrderedByPosition(t *testing.T) {
	old, cut, fresh := logged{1, 10, 1, "c", `,"v":"a"`, ""}, logged{0, 20, 0, "t", "", ""}, logged{2, 30, 2, "c", `,"v":"b"`, ""}
	const want = `id:j[2] v:C["b"]`
	require.Equal(t, want, replay(t, []logged{fresh, cut, old}))
	require.Equal(t, want, replay(t, []logged{old}, []logged{cut}, []logged{fresh}))
	require.Equal(t, want, replay(t, []logged{fresh, cut}, []logged{old}))
	require.Contains(t, replay(t, []logged{fresh}, []logged{cut}), "one partition")
}

func TestDroppedColumnIsNullWhateverTheOrder(t *testing.T) {
	old, fresh := logged{1, 10, 1, "c", `,"v":"a"`, ""}, logged{2, 30, 2, "c", "", ""}
	require.Equal(t, `id:j[1 2] v:C["" ""]`, strings.ReplaceAll(replay(t, []logged{old}, []logged{fresh}), "null", `""`))
	require.NotContains(t, replay(t, []logged{old, fresh}), `"a"`)
	require.NotContains(t, replay(t, []logged{fresh}, []logged{old}), `"a"`)
	old.lsn = 40
	require.Contains(t, replay(t, []logged{old}, []logged{fresh}), `"a"`, "a late row does not drop a column that was added")
}

func TestLargeCellFollowsItsRowToANewKey(t *testing.T) {
	large := `"` + strings.Repeat("x", 3000) + `"`
	insert, update := logged{0, 10, 1, "c", `,"v":` + large, ""}, logged{0, 15, 1, "u", `,"v":` + unavailable, ""}
	remove, create := logged{0, 20, 1, "d", "", "__debezium.newkey"}, logged{1, 20, 2, "c", `,"v":` + unavailable, "__debezium.oldkey"}
	want := `id:j[2] v:C[` + large + `]`
	require.Equal(t, want, replay(t, []logged{insert, update}, []logged{remove}, []logged{create}))
	require.Equal(t, want, replay(t, []logged{create, insert, remove}))
	require.Contains(t, replay(t, []logged{remove, create}), "REPLICA IDENTITY FULL")
}

func TestKeysAndFlatEventsChangeNoValue(t *testing.T) {
	flat, text := dict{"cdc", "flat"}, dict{"keydecode", "string"}
	typed := func(more ...any) dict { return append(dict{"cdc", "debezium"}, more...) }
	wide, early := pair{`{"id":9007199254740993.5}`, `{"op":"c","after":{"v":1}}`}, event("c", 1, `"v":2678400000`)
	for name, tc := range map[string]changeCase{
		"a rounded key":             {options: typed("types", dict{"id", "f"}), pairs: []pair{wide}, rejects: "type C"},
		"that key as text":          {options: typed("types", dict{"id", "C"}), pairs: []pair{wide}, want: `id:C["9007199254740993.5"] v:j[1]`},
		"seconds":                   {options: typed("types", dict{"v", "p"}), pairs: []pair{early}, rejects: "`epoch`"},
		"the unit given":            {options: typed("types", dict{"v", "p"}, "epoch", "ms"), pairs: []pair{early}, want: `id:j[1] v:p["1970-02-01T00:00:00.000000000"]`},
		"a rendered key":            {options: text, keys: []string{"sym"}, pairs: []pair{{`Struct{sym=IBM}`, `{"sym":"IBM"}`}}, rejects: "Struct{sym=IBM}"},
		"the same key":              {options: text, keys: []string{"sym"}, pairs: []pair{{`IBM`, `{"sym":"IBM"}`}}, want: `sym:C["IBM"]`},
		"a Java long":               {options: dict{"keydecode", "long"}, pairs: []pair{{"\x00\x00\x00\x00\x00\x00\x01\x00", `{"v":1}`}}, want: `msgkey:j[256] v:j[1]`},
		"a Java int":                {options: dict{"keydecode", "int", "types", dict{"msgkey", "j"}}, pairs: []pair{{"\xff\xff\xff\xfe", `{"v":1}`}}, want: `msgkey:j[-2] v:j[1]`},
		"a Java int as JSON":        {options: dict{"keydecode", "json"}, pairs: []pair{{"\x00\x00\x01\x00", `{"v":1}`}}, rejects: "`keydecode` int"},
		"a flagged row":             {options: dict{"keydecode", "json", "tombstones", "delete"}, pairs: []pair{{`{"id":1}`, `{"id":1,"__deleted":"true"}`}}, want: `delete id:j[1]`},
		"a flat row, unnamed":       {options: debezium, pairs: []pair{{`{"id":1}`, `{"id":1}`}}, rejects: "`cdc` flat"},
		"a MongoDB document":        {options: debezium, pairs: []pair{{`{"id":"7"}`, `{"op":"c","after":"{\"_id\":7,\"v\":\"a\"}"}`}}, want: `id:C["7"] _id:j[7] v:C["a"]`},
		"hstore's placeholders":     {options: debezium, pairs: []pair{event("c", 1, `"v":"x"`), event("u", 1, fmt.Sprintf(`"v":%q`, "{"+unavailable+":"+unavailable+"}"))}, want: `id:j[1] v:C["x"]`},
		"a flat row lacks a column": {options: flat, pairs: []pair{{`1`, `{"a":1,"b":2}`}, {`2`, `{"a":3}`}}, want: `msgkey:j[1 2] a:j[1 3] b:j[null null]`},
		"each flat delete": {options: flat, want: `delete id:j[2 3 4 5]; id:j[1] v:j[1]`, pairs: []pair{{`{"id":1}`, `{"id":1,"__deleted":"false","v":1}`},
			{`{"id":2}`, `null`}, {`{"id":3}`, `{"schema":null,"payload":null}`}, {`{"id":4}`, `{"id":4,"__deleted":true}`}, {`{"id":5}`, tombstone}}},
	} {
		t.Run(name, tc.run)
	}
}
