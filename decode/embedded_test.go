package decode_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/decode"
)

func TestAPathEntersJSONInAStringAndRejectsWhatItCannotEnter(t *testing.T) {
	column := func(steps ...any) dict { return dict{"columns", dict{"x", list(steps)}} }
	parent := dict{"path", "r", "parent", dict{"x", list{"d", "p"}}}
	for name, tc := range map[string]struct {
		given                 dict
		payload, want, reject string
	}{
		"object":           {given: column("d", "p"), payload: `{"d":"{\"p\":\"a\\nb\"}"}`, want: `x:C["a\nb" "a\nb"]`},
		"string in string": {given: column("d", "e", "p"), payload: `{"d":"{\"e\":\"{\\\"p\\\":1}\"}"}`, want: "x:j[1 1]"},
		"array":            {given: column("d", 1), payload: `{"d":"[1,2]"}`, want: "x:j[2 2]"},
		"every item":       {given: column("d", nil, "p"), payload: `{"d":["{\"q\":0,\"p\":1}",{"p":2},"{}"]}`, want: "x:J[[1,2,null] [1,2,null]]"},
		"null":             {given: column("d", "p"), payload: `{"n":1,"d":null}`, want: "x:*[null null] n:j[1 1]"},
		"absent":           {given: column("d", "p"), payload: `{"n":1,"d":"{}"}`, want: "x:*[null null] n:j[1 1]"},
		"parent":           {given: parent, payload: `{"r":{"n":1},"d":"{\"p\":2}"}`, want: "x:j[2 2] n:j[1 1]"},
		"records":          {given: dict{"path", "after"}, payload: `{"after":"[{\"n\":1},{\"n\":2}]"}`, want: "n:j[1 2 1 2]"},
		"Avro string": {given: append(column("a", "p"), "decode", "avro", "schema", avroRecordOf(`"string"`)),
			payload: avroBody(`{"p":1.5}`), want: "x:f[1.5 1.5]"},
		"number":          {given: column("d", "p"), payload: `{"n":1,"d":5}`, reject: "column x: the path wants an object, got 5"},
		"boolean":         {given: column("d", "p"), payload: `{"n":1,"d":true}`, reject: "wants an object"},
		"plain text":      {given: column("d", "p"), payload: `{"n":1,"d":"n/a"}`, reject: "wants an object"},
		"array for a key": {given: column("d", "p"), payload: `{"n":1,"d":[{"p":1}]}`, reject: "wants an object"},
		"object at index": {given: column("d", 0), payload: `{"n":1,"d":{"p":1}}`, reject: "wants an array"},
		"one bad item":    {given: column("d", nil, "p"), payload: `{"d":[{"p":1},2]}`, reject: "wants an object"},
		"broken JSON":     {given: column("d", "p"), payload: `{"n":1,"d":"{\"p\":"}`, reject: "cut off"},
		"two values":      {given: column("d", "p"), payload: `{"n":1,"d":"{}\n{}"}`, reject: "more than one"},
		"array record":    {given: dict{"columns", dict{"n", 0, "x", "p"}}, payload: `[1]`, reject: "column x: the path wants an object"},
		"bad parent":      {given: parent, payload: `{"r":{"n":1},"d":5}`, reject: "column x: the path wants an object"},
	} {
		t.Run(name, func(t *testing.T) {
			d := decoder(t, tc.given)
			if tc.reject == "" {
				// The first message goes by the tape, and the second directly.
				assert.Equal(t, tc.want, landed(t, d, tc.payload, tc.payload))
				return
			}
			assert.Contains(t, rejection(t, d, tc.payload), tc.reject)
			d.Decode(messages(`{"n":1,"d":null}`)) // known keys open the fast path
			assert.Contains(t, rejection(t, d, tc.payload), tc.reject)
		})
	}
}

func TestARouteEntersJSONInAStringAndRejectsWhatItCannotEnter(t *testing.T) {
	o := options(t, dict{"route", list{"d", "kind"}})
	o.Routes = []decode.Route{{Value: "trade"}, {Pass: true}}
	r := decoderOf(t, o).Decode(messages(`{"d":"{\"kind\":\"trade\"}"}`, `{"d":null}`, `{"d":5}`))
	assert.Equal(t, []int32{0}, r.Parts[0].Source)
	assert.Equal(t, 1, r.Passed)
	require.Len(t, r.Rejects, 1)
	assert.ErrorContains(t, r.Rejects[0].Err, "`route` d.kind: the path wants an object")
}

func TestAnUnchangedValueLeavesItsPartsUnchanged(t *testing.T) {
	changeCase{
		options: dict{"cdc", "debezium", "columns", dict{"x", list{"v", "p"}, "y", list{"w", 0}}},
		pairs:   []pair{event("c", 1, `"v":"{\"p\":5}","w":"[6]"`), event("u", 1, `"v":`+unavailable+`,"w":`+unavailable)},
		want:    "x:j[5] y:j[6] id:j[1]",
	}.run(t)
}
