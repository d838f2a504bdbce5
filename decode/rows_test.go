package decode_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

func TestMessagesBecomeRows(t *testing.T) {
	trade := dict{"sym", "s", "px", "f"}
	for name, tc := range map[string]struct {
		options       dict
		payload, want string
	}{
		"array of objects":   {nil, `[{"a":1}, {"a":2}]`, `a:j[1 2]`},
		"JSON lines":         {nil, "{\"a\":1}\r\n\n[{\"a\":2}]\n", `a:j[1 2]`},
		"empty array":        {dict{"types", dict{"a", "j"}}, `[]`, `a:j[]`},
		"byte-order mark":    {nil, "\xef\xbb\xbf \t{ \"a\" : 1 }\n", `a:j[1]`},
		"missing and null":   {dict{"template", dict{"a", "j", "b", "b", "c", "C", "d", "s"}}, `{"a":null}`, `a:j[null] b:b[false] c:C[""] d:s[null]`},
		"keys by exact case": {nil, `{"e":"trade","E":1}`, `e:C["trade"] E:j[1]`},
		"escaped key":        {dict{"template", trade}, `{"p\u0078":1}`, `sym:s[null] px:f[1.0]`},
		"long keys":          {nil, `[{"a_very_long_key_one":1,"a_very_long_key_two":2},{"a_very_long_key_two":3}]`, `a_very_long_key_one:j[1 null] a_very_long_key_two:j[2 3]`},
		"dropped key":        {dict{"types", dict{"b", " "}}, `{"a":1,"b":2}`, `a:j[1]`},
		"unseen declared":    {dict{"types", dict{"z", "f", "b", "s"}}, `{"a":1,"b":2}`, `a:j[1] b:s["2"] z:f[null]`},
		"types outrank the template": {dict{"template", table.New("j j", "a", "b", "c"), "types", dict{"a", "f", "c", "*"}},
			`{"c":"x","b":true,"a":1}`, `a:f[1.0] b:b[true] c:C["x"]`},
		"collapsed q options": {dict{"types", &table.Dict{Keys: table.Symbols("px", "qty"), Values: table.String("fj")}, "path", table.Sym("d")},
			`{"d":{"px":1,"qty":"2"}}`, `px:f[1.0] qty:j[2]`},
		"keyed template":    {dict{"template", &table.Dict{Keys: table.New("s", "sym"), Values: table.New("f", "px")}}, `{"px":1,"sym":"A"}`, `sym:s["A"] px:f[1.0]`},
		"path":              {dict{"path", list{"data", 1}}, `{"data":[0,[{"a":1},{"a":2}]]}`, `a:j[1 2]`},
		"path through each": {dict{"path", list{"data", nil, "t"}}, `{"data":[{"t":[{"a":1}]},{"t":{"a":2}}]}`, `a:j[1 2]`},
		"columns": {dict{"columns", dict{"sym", "s", "px", list{"data", "p"}}, "types", trade},
			`{"s":"A","data":{"p":"1.5","x":0},"q":2,"sym":3}`, `sym:s["A"] px:f[1.5] q:j[2] sym1:j[3]`},
		"mapped key kept too": {dict{"columns", dict{"px", list{"d", "p"}}, "types", dict{"d", "C"}}, `{"d":{"p":1}}`, `px:j[1] d:C["{\"p\":1}"]`},
		"order book": {dict{"columns", dict{"bid", list{"b", nil, 0}, "size", list{"b", nil, 1}, "best", list{"b", 0, 0}, "raw", list{"b", nil, 0}}, "types", dict{"bid", "F", "size", "J", "best", "f", "raw", "C"}},
			`{"b":[["1.5","10"],["1.4"]]}`, `bid:F[[1.5,1.4]] size:J[[10,null]] best:f[1.5] raw:C["[\"1.5\",\"1.4\"]"]`},
		"positional record": {dict{"columns", dict{"a", 0, "b", list{1, 0}}}, `[1,[2]]`, `a:j[1] b:j[2]`},
		"positional records with parents": {dict{"path", 1, "columns", dict{"px", 0}, "parent", dict{"sym", -1}, "types", trade},
			`[0,[["5.5","x"],["5.6","y"]],"trade","XBT"]`, `px:f[5.5 5.6] sym:s["XBT" "XBT"]`},
		"parent of each line": {dict{"path", "data", "parent", dict{"ch", list{"arg", "ch"}}},
			"{\"arg\":{\"ch\":1},\"data\":[{\"a\":1},{\"a\":2}]}\n{\"data\":[{\"a\":3}]}", `ch:j[1 1 null] a:j[1 2 3]`},
		"message columns": {dict{"meta", list{"headers", "msgkey", "offset", "msgtime", "topic", "partition"}}, `{"offset":7}`,
			`topic:s["trades"] partition:i[2] offset:j[100] msgtime:p["2023-11-14T22:13:20.000000000"] msgkey:X[[107]] headers:*[{}] offset1:j[7]`},
		"message columns of the target's types": {dict{"meta", list{"msgkey", "offset"}, "template", table.New("jsi", "offset1", "msgkey", "offset")},
			`{"offset":7}`, `offset1:j[7] msgkey:s["k"] offset:i[100]`},
		"unit implies a time": {dict{"epoch", dict{"t", "s"}}, `{"t":1}`, `t:p["1970-01-01T00:00:01.000000000"]`},
		"bytes":               {dict{"decode", "bytes"}, "\x00{", `data:X[[0,123]]`},
		"string":              {dict{"decode", "string", "meta", "offset"}, "", `offset:j[100] data:C[""]`},
		"string as a symbol":  {dict{"decode", "string", "template", table.New("s", "data")}, "hi", `data:s["hi"]`},
	} {
		t.Run(name, func(t *testing.T) {
			d := decoder(t, tc.options)
			assert.Equal(t, tc.want, landed(t, d, tc.payload))
			assert.Equal(t, tc.want, landed(t, d, tc.payload), "with the keys known")
		})
	}
}

func TestBadMessagesLeaveNothing(t *testing.T) {
	fixed := dict{"template", dict{"a", "j", "px", "f"}}
	var manyKeys []string
	for i := range 2001 {
		manyKeys = append(manyKeys, fmt.Sprintf(`"k%d":1`, i))
	}
	for name, tc := range map[string]struct {
		options       dict
		payload, want string
	}{
		"cut off":              {nil, `{"a":1,"b":"x`, "cut off"},
		"trailing comma":       {nil, `{"a":1,}`, "bad JSON at byte 7"},
		"trailing garbage":     {nil, `{"a":1} x`, "bad JSON"},
		"two on a line":        {nil, `{"a":1}{"a":2}`, "end of the line"},
		"leading zero":         {nil, `{"a":01}`, "bad JSON"},
		"raw control":          {nil, "{\"a\":\"\n\"}", "control"},
		"half a surrogate":     {nil, `{"a":"\ud800"}`, "surrogate"},
		"empty":                {nil, ``, "empty"},
		"bare scalar":          {nil, `42`, "want an object, got 42"},
		"bare null":            {nil, `null`, "got null"},
		"key twice":            {nil, `{"a":1,"a":2}`, `"a" comes twice`},
		"key twice, escaped":   {nil, `{"a":1,"\u0061":2}`, "twice"},
		"key twice, nested":    {fixed, `{"a":1,"b":{"c":1,"c":1}}`, "twice"},
		"NUL in a key":         {nil, `{"\u0000":1}`, "NUL"},
		"one bad row of many":  {fixed, `[{"a":5,"px":5},{"a":5.5}]`, "column a"},
		"widens, then fails":   {nil, `[{"a":1.5,"new":1},{"a":"x"},7]`, "got 7"},
		"overflow":             {nil, `{"a":1e999}`, "range"},
		"empty object":         {nil, `{}`, "fills no column"},
		"no known key":         {fixed, `{"b":1}`, "fills no column"},
		"differs only by case": {fixed, `{"a":1,"PX":2}`, `column px: key "px" is missing, and key "PX"`},
		"too deep":             {nil, `{"a":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + `}`, "200 levels"},
		"too many columns":     {nil, "{" + strings.Join(manyKeys, ",") + "}", "2000 sniffed columns"},
		"tombstone":            {dict{"tombstones", "reject"}, tombstone, "`tombstones`"},
	} {
		t.Run(name, func(t *testing.T) {
			const good = `{"a":1,"px":2.5}`
			r := decoder(t, tc.options).Decode(messages(good, tc.payload, good, tc.payload))
			require.Len(t, r.Rejects, 2)
			assert.Equal(t, 1, r.Rejects[0].Index)
			assert.ErrorContains(t, r.Rejects[0].Err, tc.want)
			assert.Equal(t, `a:j[1 1] px:f[2.5 2.5]`, show(t, r.Parts[0].Rows))
			assert.Equal(t, []int32{0, 2}, r.Parts[0].Source)
			assert.Empty(t, r.NewKeys)
			assert.Zero(t, r.LeftOut)
		})
	}
}

func TestNestingMayReachTheLimit(t *testing.T) {
	nested := strings.Repeat("[", 199) + strings.Repeat("]", 199)
	assert.Equal(t, "a:*["+nested+"]", landed(t, decoder(t, nil), `{"a":`+nested+`}`))
}

func TestMissingPathIsRejected(t *testing.T) {
	assert.Contains(t, rejection(t, decoder(t, dict{"path", list{"data", 0}}), `{"data":[]}`), "`path` data.0")
}

func TestKeysTheTargetLacksAreCountedAndReportedOnce(t *testing.T) {
	d := decoder(t, dict{"template", dict{"px", "f"}, "types", dict{"quiet", " "}})
	r := d.Decode(messages(`{"px":1}`, `{"px":1,"PX":2,"quiet":3}`, `{"px":1,"PX":2,"quiet":3}`))
	assert.Equal(t, `px:f[1.0 1.0 1.0]`, show(t, r.Parts[0].Rows))
	assert.Equal(t, []decode.NewKey{{Index: 1, Key: "PX"}}, r.NewKeys)
	assert.Equal(t, 2, r.LeftOut)

	var payloads []string
	for i := range 5000 {
		payloads = append(payloads, fmt.Sprintf(`{"px":1,"PX":2,"k%d":1}`, i))
	}
	r = d.Decode(messages(payloads...))
	assert.Len(t, r.NewKeys, 99)
	assert.Equal(t, 10000, r.LeftOut)
}

func TestIgnorePassesKnownMessagesBy(t *testing.T) {
	d := decoder(t, dict{"path", "d", "ignore", list{"pong", dict{"event", nil, "type", list{"heartbeat", 7}}}})
	r := d.Decode(messages("pong\n", `"pong"`, `{"event":1}`, `{"type":"heartbeat"}`, `{"type":7}`, `{"type":"x","d":{"a":1}}`, "ping"))
	assert.Equal(t, `a:j[1]`, show(t, r.Parts[0].Rows))
	assert.Equal(t, 5, r.Ignored)
	assert.Len(t, r.Rejects, 1)

	assert.Equal(t, `a:j[1]`, landed(t, decoder(t, dict{"ignore", dict{"ev", "status"}}), `[{"ev":"status"},{"a":1}]`))
}

func TestTombstonesBecomeRowsOrAreSkipped(t *testing.T) {
	for rule, want := range map[string]string{"row": `offset:j[100 101] a:j[null 1]`, "skip": `offset:j[101] a:j[1]`} {
		r := decoder(t, dict{"tombstones", rule, "meta", "offset"}).Decode(messages(tombstone, `{"a":1}`))
		assert.Equal(t, want, show(t, r.Parts[0].Rows))
		assert.Equal(t, []int{0}, r.Tombstones)
	}
	part := decoder(t, nil).Decode(messages(tombstone)).Parts[0]
	assert.Empty(t, part.Rows.Names)
	assert.Equal(t, []int32{0}, part.Source)
}

func TestOnlyReturnsFewerColumnsButChecksAll(t *testing.T) {
	o := options(t, dict{"meta", list{"topic", "offset"}, "types", dict{"b", "j"}})
	o.Only = []string{"a"}
	r := decoderOf(t, o).Decode(messages(`{"a":1,"b":2}`, `{"a":1,"b":"x"}`))
	assert.Equal(t, `offset:j[100] a:j[1]`, show(t, r.Parts[0].Rows))
	assert.Len(t, r.Rejects, 1)
}

func TestMaxCellsEndsABatchEarly(t *testing.T) {
	r := decoderOf(t, decode.Options{MaxCells: 4}).Decode(messages(`{"a":1}`, `{"a":1.5,"b":2}`, `{"c":3}`))
	assert.Equal(t, 2, r.Taken)
	assert.Equal(t, `a:f[1.0 1.5] b:j[null 2]`, show(t, r.Parts[0].Rows))
}

func TestResultOutlivesItsMessagesAndLaterBatches(t *testing.T) {
	d, ms := decoder(t, dict{"meta", "msgkey"}), messages(`{"a":"x","b":{"c":"y"}}`)
	rows := d.Decode(ms).Parts[0].Rows
	clear(ms.Bytes)
	d.Decode(messages(`{"a":"z","b":{"d":"z"}}`))
	assert.Equal(t, `msgkey:X[[107]] a:C["x"] b:*[{"c":"y"}]`, show(t, rows))
}

func TestMessageTablesKeepNullApartFromEmpty(t *testing.T) {
	ms := &table.Messages{Topic: "t"}
	ms.Append(table.Message{Offset: 1, Time: table.NoTime}, nil, []byte{}, table.Headers{}.Append("h", []byte{1}))
	ms.Append(table.Message{Offset: 2, Time: table.NoTime}, []byte{}, nil, nil)
	assert.Equal(t, `topic:s["t" "t"] partition:i[0 0] offset:j[1 2] msgtime:p[null null] msgkey:X[null []] headers:*[{"h":[1]} {}] data:X[[] null]`, show(t, decode.Raw(ms)))
	assert.Equal(t, `topic:s["t"] partition:i[0] offset:j[2] msgtime:p[null] msgkey:X[[]]`, show(t, decode.MessageTable(ms, []int{1})))
	assert.Equal(t, `topic:s[] partition:i[] offset:j[] msgtime:p[] msgkey:X[] error:C[] bytes:X[]`, show(t, decode.RejectsTable(ms, nil)))

	ms = messages(`{"a":1}`, "x")
	rejects := decode.RejectsTable(ms, decoder(t, nil).Decode(ms).Rejects)
	assert.Contains(t, string(rejects.Column("error").Bytes(0)), "offset 101: bad JSON")
	assert.Equal(t, "x", string(rejects.Column("bytes").Bytes(0)))
}

func TestBadOptionsAreNamed(t *testing.T) {
	for want, given := range map[string]dict{
		"option types: column a":                    {"types", dict{"a", "q"}},
		"option types: want a dictionary":           {"types", 1},
		"option decode":                             {"decode", "xml"},
		"option meta: want some of":                 {"meta", "time"},
		"option template":                           {"template", 1},
		"option path":                               {"path", true},
		"option columns: column a":                  {"columns", dict{"a", true}},
		"option ignore":                             {"ignore", 1},
		"option epoch":                              {"epoch", dict{"a", "weeks"}},
		"option dateformat":                         {"dateformat", "dd/MM/yyyy"},
		"option timestampformat":                    {"timestampformat", "%Q"},
		"option route":                              {"route", "ev"},
		"option meta: the target has no column":     {"meta", "offset", "template", dict{"a", "j"}},
		"option columns: the target has no column":  {"columns", dict{"b", "x"}, "template", dict{"a", "j"}},
		"option parent: another option fills colum": {"columns", dict{"a", "x"}, "parent", dict{"a", "y"}},
	} {
		set := option.From(value(given))
		o := decode.ParseOptions(set)
		err := set.Err()
		if err == nil {
			_, err = decode.New(o)
		}
		assert.ErrorContains(t, err, want)
	}
}

func TestRejectsTableImpliesStoring(t *testing.T) {
	assert.True(t, options(t, dict{"rejects_table", "bad"}).StoreRejects)
	assert.Equal(t, decode.Options{Format: "json", RejectsTable: "reject_errors"}, options(t, nil))
}
