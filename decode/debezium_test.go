package decode_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

var debezium = dict{"cdc", "debezium"}

func TestDebeziumEventsApplyInOrder(t *testing.T) {
	id := []string{"id"}
	for name, tc := range map[string]changeCase{
		"the last state":             {pairs: []pair{event("r", 1, `"v":1`), event("c", 2, `"v":2`), event("u", 1, `"v":3`)}, want: `id:j[1 2] v:j[3 2]`},
		"a delete and its tombstone": {pairs: []pair{event("c", 1, `"v":1`), event("d", 1, ""), {`{"id":1}`, tombstone}}, want: `delete id:j[1]`},
		"a truncate":                 {pairs: []pair{event("c", 1, `"v":1`), event("d", 3, ""), truncation, event("c", 2, `"v":2`)}, want: `truncate; id:j[2] v:j[2]`},
		"a placeholder is filled":    {pairs: []pair{event("c", 1, `"v":"x"`), event("u", 1, `"v":`+unavailable)}, want: `id:j[1] v:C["x"]`},
		"a placeholder is reported": {pairs: []pair{event("c", 1, `"v":1`), event("u", 2, `"v":"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="`), event("u", 3, `"v":[`+unavailable+`]`)},
			want: `id:j[1 2 3] v:j[1 null null]; keep map[v:[1 2]]`},
		"keys from before and after": {keys: id, pairs: []pair{{tombstone, event("c", 1, `"v":1`)[1]}, {tombstone, event("d", 2, "")[1]}, {tombstone, tombstone}},
			want: `delete id:j[2]; id:j[1] v:j[1]`},
		"an update that moves a row": {keys: id, pairs: []pair{{tombstone, `{"op":"u","before":{"id":1},"after":{"id":2}}`}}, want: `delete id:j[1]; id:j[2]`},
		"an update that does not":    {keys: id, pairs: []pair{{tombstone, `{"op":"u","before":{"id":1},"after":{"id":1}}`}}, want: `id:j[1]`},
		"no key anywhere":            {keys: id, pairs: []pair{{tombstone, `{"op":"d","before":{"id":null}}`}}, rejects: "lacks this key column"},
		"no key columns":             {pairs: []pair{{tombstone, event("c", 1, `"v":1`)[1]}}, rejects: "key is null"},
		"no event":                   {pairs: []pair{{`1`, `{"v":1}`}}, rejects: "want a Debezium event"},
		"no after":                   {pairs: []pair{{`1`, `{"op":"c","after":null}`}}, rejects: "after"},
	} {
		tc.options = debezium
		t.Run(name, tc.run)
	}
}

func TestHeartbeatsAndMessagesAreCounted(t *testing.T) {
	r := decoder(t, debezium).Decode(keyedMessages(pair{`{"serverName":"db"}`, `{"ts_ms":1}`}, pair{`{"prefix":"p"}`, `{"op":"m","message":{}}`}))
	require.Empty(t, r.Rejects)
	require.Equal(t, 2, r.Passed)
	require.Empty(t, effect(t, r.Parts[0]))
}

func TestTheSchemaHalfGivesTypes(t *testing.T) {
	const decimal = `"type":"bytes","name":"org.apache.kafka.connect.data.Decimal"`
	named := func(name string) string { return `"type":"int64","name":"io.debezium.` + name + `"` }
	for _, tc := range []struct{ schema, value, letter, want, rejects string }{
		{schema: named("time.Date"), value: `19724`, want: `d["2024-01-02"]`},
		{schema: named("time.Time"), value: `1500`, want: `t["00:00:01.500"]`},
		{schema: named("time.MicroTime"), value: `1500`, want: `n["0D00:00:00.001500000"]`},
		{schema: named("time.Timestamp"), value: `-1`, want: `p["1969-12-31T23:59:59.999000000"]`},
		{schema: named("time.MicroTimestamp"), value: `9223372036825200000`, want: `p["Infinity"]`},
		{schema: named("time.MicroTimestamp"), value: `253402214400000000`, letter: "d", want: `d["9999-12-31"]`},
		{schema: named("time.MicroTimestamp"), value: `253302214400000000`, rejects: "out of range"},
		{schema: named("time.ZonedTimestamp"), value: `"2024-01-02T01:00:00+01:00"`, want: `p["2024-01-02T00:00:00.000000000"]`},
		{schema: named("data.Uuid"), value: `"0a369037-75d3-b24d-6721-5a1d44d4bed5"`, want: `g["0a369037-75d3-b24d-6721-5a1d44d4bed5"]`},
		{schema: named("data.VariableScaleDecimal"), value: `{"scale":3,"value":"/w=="}`, want: `f[-0.001]`},
		{schema: decimal + `,"parameters":{"scale":"2"}`, value: `"BM4="`, want: `f[12.3]`},
		{schema: decimal + `,"parameters":{"scale":"2"}`, value: `"BM4="`, letter: "C", want: `C["12.30"]`},
		{schema: decimal, value: `"BM4="`, rejects: "`scale`"},
		{schema: `"type":"bytes"`, value: `"AQI="`, want: `X[[1,2]]`},
		{schema: `"type":"string"`, value: `"2024-01-02"`, want: `C["2024-01-02"]`},
		{schema: `"type":"string"`, value: `"1234"`, letter: "j", want: `j[1234]`},
		{schema: `"type":"array","items":{` + named("time.Date") + `}`, value: `[0]`, want: `D[["1970-01-01"]]`},
	} {
		c := changeCase{options: debezium, rejects: tc.rejects, pairs: []pair{{
			`{"schema":{"type":"struct","fields":[{` + named("time.Date") + `,"field":"id"}]},"payload":{"id":1}}`,
			fmt.Sprintf(`{"schema":{"type":"struct","fields":[{"type":"struct","fields":[{%s,"field":"v"}],"field":"after"}]},`+
				`"payload":{"op":"c","after":{"v":%s,"w":1}}}`, tc.schema, tc.value)}}}
		if tc.letter != "" {
			c.options = append(dict{"types", dict{"v", tc.letter}}, debezium...)
		}
		if tc.want != "" {
			c.want = `id:d["1970-01-02"] v:` + tc.want + ` w:j[1]`
		}
		t.Run(tc.value+tc.letter, c.run)
	}
}

func TestWithoutASchemaTheColumnDecides(t *testing.T) {
	for _, tc := range []struct {
		value, letter string
		scale         any
		want, rejects string
	}{
		{value: `19724`, letter: "d", want: `d["2024-01-02"]`},
		{value: `"20240102"`, letter: "d", want: `d["2024-01-02"]`},
		{value: `1704153600000000`, letter: "p", want: `p["2024-01-02T00:00:00.000000000"]`},
		{value: `1500`, letter: "n", rejects: "`epoch`"},
		{value: `"12.30"`, letter: "f", want: `f[12.3]`},
		{value: `"BM4="`, letter: "f", scale: 2, want: `f[12.3]`},
		{value: `"BM4="`, letter: "C", scale: 2, want: `C["BM4="]`},
		{value: `"BM4="`, letter: "C", scale: dict{"v", 2}, want: `C["12.30"]`},
		{value: `["BM4="]`, letter: "F", scale: 1, want: `F[[123.0]]`},
		{value: `{"scale":1,"value":"BM4="}`, letter: "f", want: `f[123.0]`},
		{value: `"BM4="`, letter: "f", rejects: "`scale`"},
		{value: `"1234"`, letter: "j", rejects: "`scale`"},
		{value: `"1234"`, letter: "f", rejects: "text if decimal.handling.mode is string"},
		{value: `"1234"`, letter: "f", rejects: "decimal places if the mode is precise"},
		{value: `"1234"`, letter: "j", scale: "text", want: `j[1234]`},
		{value: `"1234"`, letter: "f", scale: dict{"v", "text", "w", 2}, want: `f[1234.0]`},
		{value: `"1234"`, letter: "C", scale: dict{"v", "text"}, want: `C["1234"]`},
		{value: `"1234"`, letter: "f", scale: dict{"w", "text"}, rejects: "`scale`"},
		{value: `["1234","1.5"]`, letter: "F", scale: "text", want: `F[[1234.0,1.5]]`},
		{value: `"Infinity"`, letter: "f", scale: "text", want: `f["Infinity"]`},
		{value: `"BM4="`, letter: "f", scale: "text", rejects: "BM4="},
		{value: `"Infinity"`, letter: "f", want: `f["Infinity"]`},
		{value: `"Infinity"`, letter: "f", scale: 2, rejects: "`scale`"},
	} {
		c := changeCase{options: append(dict{"types", dict{"v", tc.letter}}, debezium...), rejects: tc.rejects, pairs: []pair{event("c", 1, `"v":`+tc.value)}}
		if tc.scale != nil {
			c.options = append(c.options, "scale", tc.scale)
		}
		if tc.want != "" {
			c.want = `id:j[1] v:` + tc.want
		}
		t.Run(tc.value+tc.letter, c.run)
	}
}
