package decode_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/table"
)

func TestNullsStayApartFromEmptyValuesThroughRejectsAndJoins(t *testing.T) {
	const (
		empty = `{"b":false,"x":0,"s":"","t":"","g":"00000000-0000-0000-0000-000000000000","l":[],"f":[false,null]}`
		null  = `{"b":null,"x":null,"s":null,"t":null,"g":null,"l":null,"f":null}`
		bad   = `{"b":true,"x":1,"s":"a","t":"a","f":[null,null],"l":"no"}`
	)
	d := decoder(t, dict{"types", dict{"b", "b", "x", "x", "s", "s", "t", "C", "g", "g", "l", "J", "f", "B"}})
	rows := d.Decode(messages(empty, null, bad, empty, null)).Parts[0].Rows
	require.Equal(t, []string{empty, null, empty, null}, encode(t, rows))
	require.Equal(t, []string{empty, null, empty}, encode(t, table.Concat([]*table.Table{rows.Slice(0, 1), rows.Slice(1, 3)})))
}

func TestConformKeepsNullsApartFromEmptyLists(t *testing.T) {
	d := decoder(t, dict{})
	early := d.Decode(messages(`{"a":[],"b":[1]}`, `{"a":null,"b":null}`)).Parts[0].Rows
	d.Decode(messages(`{"a":[1],"b":[1.5],"c":true}`))
	require.True(t, d.Conform(early))
	require.Equal(t, []string{`{"a":[],"b":[1.0],"c":null}`, `{"a":null,"b":null,"c":null}`}, encode(t, early))
}

func TestAsSentKeepsEachSpelling(t *testing.T) {
	o := options(t, dict{})
	o.AsSent = true
	sent := []string{`{"v":1.50}`, `{"v":1}`, `{"v":null}`, `{"v":1e999}`, `{"v":""}`, `{"v":"\"a"}`, `{"v":false}`,
		`{"v":"2024-03-01T09:30:00+01:00"}`, `{"v":[1,2.0,null,{"a":{}}]}`, `{"v":0.12345678901234567890123}`}
	require.Equal(t, sent, encode(t, decoderOf(t, o).Decode(messages(sent...)).Parts[0].Rows))
}

func TestAsSentRejectsABrokenValueAndKeepsItsNeighbours(t *testing.T) {
	o := options(t, dict{})
	o.AsSent = true
	long := `{"a":"` + strings.Repeat("x", 200) + `","b":1.0}`
	good := slices.Repeat([]string{`{"a":1.50,"b":"x"}`, `{"a":null,"b":true}`, long}, 5)
	for _, bad := range []string{`{"a":1,"b":"x`, `{"a":01,"b":1}`, `{"a":1.,"b":1}`, `{"a":1x}`, `{"a":"\q"}`, `{"a":1`, `{"a":`, `{"a":truer}`} {
		r := decoderOf(t, o).Decode(messages(slices.Concat(good, []string{bad}, good)...))
		require.Len(t, r.Rejects, 1, bad)
		require.Equal(t, slices.Concat(good, good), encode(t, r.Parts[0].Rows), bad)
	}
}
