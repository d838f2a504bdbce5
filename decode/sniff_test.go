package decode_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/table"
)

// under makes each value a message with the one key v.
func under(values ...string) []string {
	payloads := make([]string, len(values))
	for i, v := range values {
		payloads[i] = `{"v":` + v + `}`
	}
	return payloads
}

func TestSniffChoosesTheNarrowestExactType(t *testing.T) {
	const id = `"0a1b2c3d-0000-4000-8000-00000000abcd"`
	for want, values := range map[string][]string{
		`j[43 null 9007199254740993]`:           {`43`, `null`, `9007199254740993`},
		`f[43.0 43.5 null]`:                     {`43`, `43.5`, `NaN`},
		`f[2.0]`:                                {`2.0`},
		`b[false true]`:                         {`null`, `true`},
		`C["7" "20240102"]`:                     {`"7"`, `"20240102"`},
		`C[""]`:                                 {`""`},
		`d[null "2024-01-02"]`:                  {`""`, `"2024-01-02"`},
		`C["2024.01.02" "soon"]`:                {`"2024.01.02"`, `"soon"`},
		`C["2024-02-30"]`:                       {`"2024-02-30"`},
		`C["9998-12-31" "2024-01-02T10:00"]`:    {`"9998-12-31"`, `"2024-01-02T10:00"`},
		`g[` + id + `]`:                         {id},
		`F[[1.0] [] [2.5,null]]`:                {`[1]`, `[]`, `[2.5,null]`},
		`D[["2024-01-02"]]`:                     {`["2024-01-02"]`},
		`*[["a","b"] [1,"c"] [[1]]]`:            {`["a","b"]`, `[1,"c"]`, `[[1]]`},
		`*[{"a":1,"b":[2.5]} null]`:             {`{"a":1,"b":[2.5]}`, `null`},
		`*[1 "2024-01-02" true]`:                {`1`, `"2024-01-02"`, `true`},
		`*[null]`:                               {`null`},
		`*[1 "18446744073709551616"]`:           {`1`, `18446744073709551616`},
		`*["-9223372036854775808"]`:             {`-9223372036854775808`},
		`*[1.5 "9007199254740993"]`:             {`1.5`, `9007199254740993`},
		`*[1 "9007199254740993" 1.5]`:           {`1`, `9007199254740993`, `1.5`},
		`*[[1.5,"9007199254740993"]]`:           {`[1.5,9007199254740993]`},
		`C["0a1b2c3d00004000800000000000abcd"]`: {`"0a1b2c3d00004000800000000000abcd"`},
		`p["2024-01-02T00:00:00.000000000" "2024-01-02T10:00:00.000000000"]`: {`"2024-01-02"`, `"2024-01-02T10:00:00Z"`},
	} {
		assert.Equal(t, "v:"+want, landed(t, decoder(t, nil), under(values...)...))
	}
}

func TestDictionaryOfLikeAtomsIsTyped(t *testing.T) {
	rows := decoder(t, nil).Decode(messages(under(`{"a":1,"b":2}`, `{"a":1,"b":2.5}`, `{"a":true,"b":null}`)...)).Parts[0].Rows
	for i, want := range []table.Type{table.Long, table.Mixed, table.Mixed} {
		assert.Equal(t, want, rows.Column("v").At(i).(*table.Dict).Values.(*table.Vector).Type)
	}
}

func TestLaterBatchesWidenSniffedTypes(t *testing.T) {
	for name, tc := range map[string]struct{ first, second, later, conformed string }{
		"long to float":     {`{"v":43}`, `{"v":43.5}`, `v:f[43.5]`, `v:f[43.0]`},
		"first real type":   {`{"v":null}`, `{"v":"x"}`, `v:C["x"]`, `v:C[""]`},
		"new key":           {`{"v":1}`, `{"w":true}`, `v:j[null] w:b[true]`, `v:j[1] w:b[false]`},
		"lists":             {`{"v":[1]}`, `{"v":[1.5]}`, `v:F[[1.5]]`, `v:F[[1.0]]`},
		"empty list":        {`{"v":[]}`, `{"v":[1]}`, `v:J[[1]]`, `v:J[[]]`},
		"long to mixed":     {`{"v":1}`, `{"v":"x"}`, `v:*["x"]`, `v:*[1]`},
		"text stays text":   {`{"v":""}`, `{"v":"2024-01-02"}`, `v:C["2024-01-02"]`, `v:C[""]`},
		"date to timestamp": {`{"v":"2024-01-02"}`, `{"v":"2024-01-02T10:00"}`, `v:p["2024-01-02T10:00:00.000000000"]`, `v:p["2024-01-02T00:00:00.000000000"]`},
	} {
		t.Run(name, func(t *testing.T) {
			d := decoder(t, nil)
			earlier := d.Decode(messages(tc.first)).Parts[0].Rows
			assert.Equal(t, tc.later, landed(t, d, tc.second))
			require.True(t, d.Conform(earlier))
			assert.Equal(t, tc.conformed, show(t, earlier))
		})
	}
}

func TestDeliveredDatesNeverGoBackToText(t *testing.T) {
	d := decoder(t, nil)
	landed(t, d, `{"v":"2024-01-02"}`)
	assert.Contains(t, rejection(t, d, `{"v":"soon"}`), "`types`")
	assert.Contains(t, rejection(t, d, `{"v":7}`), "`types`")
	assert.Equal(t, `v:d["2024-01-03"]`, landed(t, d, `{"v":"2024-01-03"}`))
}

func TestUndeliveredDatesAreDecodedAgainAsText(t *testing.T) {
	d, first := decoderOf(t, decode.Options{Undelivered: true}), messages(`{"v":"2024.01.02"}`)
	rows := d.Decode(first).Parts[0].Rows
	assert.Equal(t, `v:C["soon"]`, landed(t, d, `{"v":"soon"}`))
	assert.False(t, d.Conform(rows))

	rows = d.Decode(first).Parts[0].Rows
	assert.True(t, d.Conform(rows))
	assert.Equal(t, `v:C["2024.01.02"]`, show(t, rows))
}

func TestOnlySniffedColumnsMayWiden(t *testing.T) {
	d := decoder(t, dict{"types", dict{"a", "j"}, "meta", "headers"})
	assert.Equal(t, []string{"b"}, d.Decode(messages(`{"a":1,"b":1}`)).Parts[0].Sniffed)
	assert.Contains(t, rejection(t, d, `{"a":1.5}`), "column a")
}

func TestNewDecoderInheritsSniffedTypes(t *testing.T) {
	old := decoder(t, nil)
	landed(t, old, `{"a":1.5,"b":"2024-01-02","c":1}`)
	d := decoder(t, dict{"types", dict{"c", "s"}})
	d.Inherit(old)
	assert.Equal(t, `a:f[2.0] b:d[null] c:s["3"]`, landed(t, d, `{"c":3,"a":2}`))
	assert.Contains(t, rejection(t, d, `{"b":"soon"}`), "`types`")
}
