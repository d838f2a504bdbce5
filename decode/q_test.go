package decode_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/format/qipc"
	"github.com/qkafka/qkafka/internal/tabletest"
	"github.com/qkafka/qkafka/table"
)

func serialized(v any) string { return string(qipc.Append(nil, qipc.Async, value(v))) }

func qDecoder(t testing.TB, more ...any) *decode.Decoder {
	return decoder(t, append(dict{"decode", "q"}, more...))
}

func rowsOf(t testing.TB, d *decode.Decoder, payloads ...string) *table.Table {
	t.Helper()
	r := d.Decode(messages(payloads...))
	for _, reject := range r.Rejects {
		require.NoError(t, reject.Err)
	}
	return r.Parts[0].Rows
}

// requireSameQ compares cell by cell, as a general list of like atoms lands typed.
func requireSameQ(t testing.TB, want, got *table.Table, input any) {
	t.Helper()
	require.Equal(t, want.Names, got.Names, input)
	require.Equal(t, want.Len(), got.Len(), input)
	for i := range want.Len() {
		require.Equal(t, serialized(want.At(i)), serialized(got.At(i)), input)
	}
}

func requireAllOrNothing(t testing.TB, r *decode.Result) {
	t.Helper()
	part := r.Parts[0]
	require.True(t, len(r.Rejects) == 0 || len(part.Source) == 0)
	for _, column := range part.Rows.Columns {
		require.Equal(t, len(part.Source), column.Len())
	}
}

func TestQValuesLand(t *testing.T) {
	longs := tabletest.Ints(table.Long, 1, 2)
	keyed := &table.Dict{Keys: &table.Table{Names: []string{"k"}, Columns: []*table.Vector{table.Symbols("x", "y")}},
		Values: tabletest.Column(longs)}
	for name, tc := range map[string]struct {
		options       dict
		payload, want string
	}{
		"dict":          {nil, serialized(dict{"s", table.Sym("x"), "d", "2024-01-02"}), `s:s["x"] d:C["2024-01-02"]`},
		"keyed table":   {nil, serialized(keyed), `k:s["x" "y"] c:j[1 2]`},
		"list of dicts": {nil, serialized(list{dict{"a", 1}, dict{"b", true}}), `a:j[1 null] b:b[false true]`},
		"typed nulls":   {nil, serialized(dict{"a", table.Short.NullAtom(), "b", table.NewVector(table.Date)}), `a:h[null] b:D[[]]`},
		"no widening":   {nil, serialized(list{dict{"a", 1}, dict{"a", table.FloatAtom(table.Float, 2)}}), `a:*[1 2.0]`},
		"big-endian":    {nil, "\x00\x00\x00\x00\x00\x00\x00\x1b\x63\x0b\x00\x00\x00\x00\x01a\x00\x06\x00\x00\x00\x00\x01\x00\x00\x01\x02", `a:i[258]`},
		"types":         {dict{"types", dict{"k", "C", "c", "f"}}, serialized(keyed), `k:C["x" "y"] c:f[1.0 2.0]`},
		"path":          {dict{"path", "d", "parent", dict{"n", "n"}}, serialized(dict{"n", 7, "d", keyed}), `n:j[7 7] k:s["x" "y"] c:j[1 2]`},
		"columns":       {dict{"columns", dict{"x", list{"d", nil, "c"}}}, serialized(dict{"d", keyed}), `x:J[[1,2]]`},
	} {
		t.Run(name, func(t *testing.T) { require.Equal(t, tc.want, landed(t, qDecoder(t, tc.options...), tc.payload)) })
	}
}

func TestQFaultsRejectTheMessage(t *testing.T) {
	for want, payload := range map[string]string{
		"holds a function": serialized(dict{"a", 1, "dropped", &table.Dict{Keys: table.Of(table.Function{}), Values: table.Of(nil)}}),
		"comes twice":      serialized(dict{"a", 1, "a", 2}),
		"longer than":      serialized(dict{strings.Repeat("a", 2000), 1}),
		"want an object":   serialized(42),
		"is the error":     serialized(qipc.Error("type")),
		"the header says":  serialized(dict{"a", 1})[:12],
		"does not expand":  "\x01\x00\x01\x00\x0e\x00\x00\x00\xff\xff\xff\x7f\x00\x00",
		"want long":        serialized(dict{"a", table.FloatAtom(table.Float, 7.5)}),
	} {
		require.Contains(t, rejection(t, qDecoder(t, "types", dict{"a", "j", "dropped", " "}), payload), want)
	}
}

func TestQRoundTrip(t *testing.T) {
	compared := 0
	for seed := range uint64(1000) {
		want := tabletest.NewRandom(seed).Table(1+int(seed%4), 3)
		var rows []string
		for i := range want.Len() {
			rows = append(rows, serialized(want.Slice(i, i+1)))
		}
		for _, payloads := range [][]string{{serialized(want)}, rows} {
			r := qDecoder(t).Decode(messages(payloads...))
			for _, reject := range r.Rejects {
				require.ErrorContains(t, reject.Err, "comes twice", seed) // random keys may repeat
			}
			if len(r.Rejects) == 0 {
				requireSameQ(t, want, r.Parts[0].Rows, seed)
				compared++
			}
		}
	}
	require.Greater(t, compared, 1800)
}

func FuzzDecodeQ(f *testing.F) {
	for seed := range uint64(20) {
		f.Add([]byte(serialized(tabletest.NewRandom(seed).Table(2, 2))[qipc.HeaderSize:]), byte(1), byte(0))
	}
	f.Fuzz(func(t *testing.T, body []byte, order, compressed byte) {
		// A true length gets most inputs past the header.
		size := qipc.HeaderSize + len(body)
		header := []byte{1, 0, compressed & 1, 0, byte(size), byte(size >> 8), byte(size >> 16), 0}
		if order&1 == 0 {
			header = []byte{0, 0, compressed & 1, 0, 0, header[6], header[5], header[4]}
		}
		for _, given := range []dict{nil, {"types", dict{"c0", "C", "c1", "F", "c2", "p"}, "columns", dict{"x", list{"c3", nil}}}} {
			requireAllOrNothing(t, qDecoder(t, given...).Decode(messages(string(header)+string(body))))
		}
	})
}

func TestQRecordsAreRoutedBySymbol(t *testing.T) {
	o := options(t, dict{"decode", "q", "route", "ev"})
	o.Routes = []decode.Route{{Value: "T"}, {Value: "Q", Pass: true}}
	payload := serialized(list{dict{"ev", table.Sym("T"), "n", 1}, dict{"ev", table.Sym("Q"), "n", 2}})
	require.Equal(t, `ev:s["T"] n:j[1]`, landed(t, decoderOf(t, o), payload))
}
