package decode_test

import (
	stdcsv "encoding/csv"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

func csvOptions(more ...any) dict {
	return append(dict{"decode", "csv", "names", list{"a", "b"}}, more...)
}

func csvTypes(a, b string) dict { return csvOptions("types", dict{"a", a, "b", b}) }

func TestCSVLinesLand(t *testing.T) {
	for name, tc := range map[string]struct {
		options       dict
		payload, want string
	}{
		"sniffed":       {csvOptions(), "1,true\n-2.5,false", `a:f[1.0 -2.5] b:b[true false]`},
		"header":        {csvOptions(), "\ufeffa,\"b\"\r\n\r\n1,x\r\n", `a:j[1] b:C["x"]`},
		"never bent":    {csvOptions(), "007,+44123\n1_000,nan\n\"5\",TRUE", `a:C["007" "1_000" "5"] b:C["+44123" "nan" "TRUE"]`},
		"wide longs":    {csvOptions(), "9007199254740993,99999999999999999999", `a:j[9007199254740993] b:*["99999999999999999999"]`},
		"empty is null": {csvOptions(), "1,\n,2024-01-02", `a:j[1 null] b:d[null "2024-01-02"]`},
		"as written":    {csvTypes("s", "C"), "1.50, 1e3\ntrue,\"x\r\n\"\"\"", `a:s["1.50" "true"] b:C[" 1e3" "x\r\n\""]`},
		"declared":      {csvTypes("j", "p"), "007,1700000000", `a:j[7] b:p["2023-11-14T22:13:20.000000000"]`},
		"digits as text": {csvTypes("c", "g"), "7,12345678123412341234123456789012",
			`a:c["7"] b:g["12345678-1234-1234-1234-123456789012"]`},
		"delimiter":      {csvOptions("delimiter", "\t"), "1,5\t2", `a:C["1,5"] b:j[2]`},
		"dropped fields": {dict{"decode", "csv", "names", list{"", "a", nil}}, "x,a,y\n1,2,3", `a:j[2]`},
		"columns":        {csvOptions("columns", dict{"px", "b"}), "1,2", `px:j[2] a:j[1]`},
	} {
		t.Run(name, func(t *testing.T) { require.Equal(t, tc.want, landed(t, decoder(t, tc.options), tc.payload)) })
	}
}

func TestCSVFaultsRejectTheMessage(t *testing.T) {
	for payload, want := range map[string]string{
		"":               "empty",
		"1,2\n\n1,2,3":   "line 3: want 2 fields as in `names`, got 3",
		"1;2":            "`delimiter` \";\" would fit",
		`"1"|"2"`:        "`delimiter` \"|\" would fit",
		"1,\"\n\"\n1,\"": "line 3: a quote is never closed",
		`1,5"`:           "inside an unquoted field",
		"1,x\n7.5,x":     "column a: want long, got 7.5",
	} {
		require.Contains(t, rejection(t, decoder(t, csvTypes("j", "C")), payload), want)
	}
}

func TestCSVOptionsAreChecked(t *testing.T) {
	for want, given := range map[string]dict{
		"needs a name":  {"decode", "csv"},
		"given twice":   {"decode", "csv", "names", list{"a", "a"}},
		"each field":    {"decode", "csv", "names", list{"a", 1}},
		"one character": csvOptions("delimiter", ",,"),
		"not a quote":   csvOptions("delimiter", `"`),
	} {
		set := option.From(value(given))
		decode.ParseOptions(set)
		require.ErrorContains(t, set.Err(), want)
	}
}

func TestCSVRoundTrip(t *testing.T) {
	pieces := []string{",", `"`, "\r\n", "\n", "\r", " ", "0", "7", ".", "true", "é", "\xff"}
	for seed := range uint64(300) {
		random, want := rand.New(rand.NewPCG(seed, seed)), table.New("Cj", "a", "b")
		var payload strings.Builder
		writer := stdcsv.NewWriter(&payload)
		for range 1 + random.IntN(5) {
			text, number := "", random.Int64()-1<<62
			for range random.IntN(5) {
				text += pieces[random.IntN(len(pieces))]
			}
			want.AppendRow(text, number)
			require.NoError(t, writer.Write([]string{text, strconv.FormatInt(number, 10)}))
		}
		writer.Flush()
		requireSameQ(t, want, rowsOf(t, decoder(t, csvTypes("C", "j")), payload.String()), seed)
	}
}

func FuzzDecodeCSV(f *testing.F) {
	for _, seed := range []string{"a,b\n1,2.5", "\"x\"\"\n\",\n\n007,true", "1;2", "2024-01-02,1e5\r\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, payload string) {
		requireAllOrNothing(t, decoder(t, csvOptions()).Decode(messages(payload)))
		// The standard reader rewrites CRLF inside quotes, and keeps a byte-order mark.
		if payload == "" || payload == tombstone || strings.ContainsAny(payload, "\r\ufeff") {
			return
		}
		reader := stdcsv.NewReader(strings.NewReader(payload))
		reader.FieldsPerRecord = 2
		lines, err := reader.ReadAll()
		r := decoder(t, csvTypes("C", "C")).Decode(messages(payload))
		require.Equal(t, err != nil, len(r.Rejects) > 0)
		want := table.New("CC", "a", "b")
		for _, line := range lines {
			if line[0] != "a" || line[1] != "b" {
				want.AppendRow(line[0], line[1])
			}
		}
		requireSameQ(t, want, r.Parts[0].Rows, payload)
	})
}
