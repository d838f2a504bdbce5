package decode_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/table"
)

func routed(t *testing.T, given dict, routes ...decode.Route) *decode.Decoder {
	o := options(t, given)
	o.Routes = routes
	return decoderOf(t, o)
}

func TestRecordsGoToTheirRoutesAllOrNone(t *testing.T) {
	d := routed(t, dict{"route", "ev", "types", dict{"p", "f"}},
		decode.Route{Value: "T", Options: options(t, dict{"template", dict{"p", "j"}})},
		decode.Route{Value: "Q", Options: options(t, dict{"meta", "offset"})},
		decode.Route{Value: "status", Pass: true})
	r := d.Decode(messages(
		`[{"ev":"T","p":1},{"ev":"Q","p":2},{"ev":"status"}]`,
		`[{"ev":"T","p":3},{"ev":"Q","new":4},{"ev":"status"},{"ev":"X"}]`,
		`{"p":5}`))
	assert.Equal(t, `p:f[1.0]`, show(t, r.Parts[0].Rows))
	assert.Equal(t, `offset:j[100] ev:C["Q"] p:f[2.0]`, show(t, r.Parts[1].Rows))
	assert.Nil(t, r.Parts[2].Rows)
	assert.Equal(t, 1, r.Passed)
	assert.Empty(t, r.NewKeys, "the route's own key is not news")
	require.Len(t, r.Rejects, 2)
	assert.ErrorContains(t, r.Rejects[0].Err, `no entry for "X"`)
	assert.ErrorContains(t, r.Rejects[1].Err, "nothing at `route` ev")
}

func TestRouteMayLieOutsideTheRecord(t *testing.T) {
	d := routed(t, dict{"route", list{"arg", "channel"}, "path", "data"}, decode.Route{Value: "7"}, decode.Route{})
	r := d.Decode(messages(`{"arg":{"channel":7},"data":[{"a":1}]}`, `{"arg":{"channel":8},"data":{"b":2}}`, `{"data":{"b":3}}`))
	assert.Equal(t, `a:j[1]`, show(t, r.Parts[0].Rows))
	assert.Equal(t, `b:j[2 3]`, show(t, r.Parts[1].Rows))
}

func TestRouteHasItsOwnPath(t *testing.T) {
	trades := options(t, dict{"path", 1, "columns", dict{"px", 0}, "parent", dict{"pair", -1}})
	d := routed(t, dict{"route", -2}, decode.Route{Value: "trade", Options: trades})
	assert.Equal(t, `px:f[1.5 2.5] pair:C["XBT" "XBT"]`, landed(t, d, `[0,[[1.5],[2.5]],"trade","XBT"]`))
}

func TestHeaderRoutesWhatIsNotJSON(t *testing.T) {
	ms := &table.Messages{Topic: "feed"}
	for _, m := range []struct {
		kind  string
		value []byte
	}{{"row", []byte(`{"a":1}`)}, {"row", nil}, {"log", []byte("hello")}, {"noise", []byte("?")}, {"row", []byte("?")}} {
		ms.Append(table.Message{}, nil, m.value, table.Headers{}.Append("kind", []byte(m.kind)))
	}
	r := routed(t, dict{"route", "kind"}, decode.Route{Value: "row"},
		decode.Route{Value: "log", Options: decode.Options{Format: "string"}}, decode.Route{Value: "noise", Pass: true}).Decode(ms)
	assert.Equal(t, `a:j[1 null]`, show(t, r.Parts[0].Rows))
	assert.Equal(t, `data:C["hello"]`, show(t, r.Parts[1].Rows))
	assert.Equal(t, 1, r.Passed)
	assert.Len(t, r.Rejects, 1)
}

func TestRoutesNeedTheRouteOption(t *testing.T) {
	_, err := decode.New(decode.Options{Routes: []decode.Route{{}}})
	assert.ErrorContains(t, err, "option route")
}
