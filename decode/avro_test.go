package decode_test

import (
	"encoding/binary"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/internal/registry/registrytest"
)

// avroBody writes ints as longs, floats as doubles, strings with their length and bytes as they are.
func avroBody(parts ...any) string {
	var b []byte
	for _, part := range parts {
		switch part := part.(type) {
		case int:
			b = binary.AppendVarint(b, int64(part))
		case float64:
			b = binary.LittleEndian.AppendUint64(b, math.Float64bits(part))
		case string:
			b = append(binary.AppendVarint(b, int64(len(part))), part...)
		case []byte:
			b = append(b, part...)
		}
	}
	return string(b)
}

func avroRecordOf(typ string) string {
	return `{"type":"record","name":"R","fields":[{"name":"a","type":` + typ + `}]}`
}

func TestAvroValuesLandExactlyOrAreRejected(t *testing.T) {
	const (
		decimal = `{"type":"bytes","logicalType":"decimal","precision":40,"scale":3}`
		millis  = `{"type":"long","logicalType":"timestamp-millis"}`
		longs   = `{"type":"array","items":"long"}`
	)
	for name, tc := range map[string]struct {
		typ, letter  string
		body         list
		want, reject string
	}{
		"null long":           {typ: `["null","long"]`, body: list{0}, want: "j[null null]"},
		"null second":         {typ: `["int","null"]`, body: list{0, 7}, want: "i[7 7]"},
		"null string":         {typ: `["null","string"]`, body: list{0}, want: `C["" ""]`},
		"null array":          {typ: `["null",` + longs + `]`, body: list{0}, want: "J[[] []]"},
		"empty array":         {typ: longs, body: list{0}, want: "J[[] []]"},
		"sized block":         {typ: longs, body: list{-2, 2, 1, 2, 1, 3, 0}, want: "J[[1,2,3] [1,2,3]]"},
		"wide union":          {typ: `["null","long","string"]`, body: list{1, 5}, want: "*[5 5]"},
		"date in a string":    {typ: `"string"`, body: list{"2024-01-02"}, want: `C["2024-01-02" "2024-01-02"]`},
		"decimal":             {typ: decimal, body: list{"\xfb"}, want: "f[-0.005 -0.005]"},
		"decimal as text":     {typ: decimal, letter: "C", body: list{"\x01\x00\x00\x00\x00\x00\x00\x00\x00"}, want: `C["18446744073709551.616" "18446744073709551.616"]`},
		"debezium date":       {typ: `{"type":"int","connect.name":"io.debezium.time.Date"}`, body: list{1}, want: `d["1970-01-02" "1970-01-02"]`},
		"least int as long":   {typ: `"int"`, letter: "j", body: list{math.MinInt32}, want: "j[-2147483648 -2147483648]"},
		"recursive":           {typ: `["null","R"]`, body: list{1, 0}, want: `*[{"a":null} {"a":null}]`},
		"least int":           {typ: `"int"`, letter: "i", body: list{math.MinInt32}, reject: "q's null or infinity"},
		"greatest long":       {typ: `"long"`, body: list{math.MaxInt64}, reject: "q's null or infinity"},
		"least long in a map": {typ: `{"type":"map","values":"long"}`, body: list{1, "k", math.MinInt64, 0}, reject: "q's null or infinity"},
		"year 9999":           {typ: millis, body: list{253402300799000}, want: `p["Infinity" "Infinity"]`},
		"year 9998":           {typ: millis, body: list{253370764799000}, reject: "9998-12-31"},
		"NUL in a symbol":     {typ: `"string"`, letter: "s", body: list{"a\x00"}, reject: "NUL"},
		"trailing bytes":      {typ: `"long"`, body: list{1, 2}, reject: "1 bytes follow"},
		"false length":        {typ: `"string"`, body: list{1 << 40}, reject: "false length"},
		"false count":         {typ: `{"type":"array","items":"null"}`, body: list{1 << 40, 0}, reject: "more values"},
		"false block size":    {typ: longs, body: list{-1, 9, 1, 0}, reject: "false length"},
		"no such branch":      {typ: `["null","long"]`, body: list{2, 1}, reject: "no index 2"},
		"repeated key":        {typ: `{"type":"map","values":"null"}`, body: list{2, "k", "k", 0}, reject: "twice"},
		"endless record":      {typ: `["null","R"]`, body: slices.Repeat(list{1}, 300), reject: "deeper"},
	} {
		t.Run(name, func(t *testing.T) {
			given := dict{"decode", "avro", "schema", avroRecordOf(tc.typ)}
			if tc.letter != "" {
				given = append(given, "types", dict{"a", tc.letter})
			}
			d, body := decoder(t, given), avroBody(tc.body...)
			if tc.reject != "" {
				assert.Contains(t, rejection(t, d, body), tc.reject)
			} else {
				// The first message goes by the tape, and the second directly.
				assert.Equal(t, "a:"+tc.want, landed(t, d, body, body))
			}
		})
	}
}

func decoderWithRegistry(t testing.TB, server *registrytest.Server, given dict) *decode.Decoder {
	o := options(t, given)
	o.Registry = server.Client(t)
	return decoderOf(t, o)
}

func behindID(id int32, body string) string { return string(registrytest.Frame(id, []byte(body))) }

func TestFramesChooseEachMessagesSchema(t *testing.T) {
	server := registrytest.Start(t)
	ints, longs := server.Add("s", registry.Avro, avroRecordOf(`"int"`)), server.Add("s", registry.Avro, avroRecordOf(`"long"`))
	text, raw := server.Add("j", registry.JSON, `{}`), server.Add("b", registry.Avro, `"bytes"`)
	d, guid := decoderWithRegistry(t, server, dict{"decode", "avro"}), registrytest.GUID(longs)

	server.SetDown(true)
	waiting := d.Decode(messages("junk", behindID(ints, avroBody(1))))
	assert.True(t, registry.IsUnavailable(waiting.Err))
	assert.Empty(t, waiting.Rejects)
	server.SetDown(false)

	assert.Equal(t, "a:j[1 2 3]", landed(t, d, behindID(ints, avroBody(1)), "\x01"+string(guid[:])+avroBody(2), behindID(ints, avroBody(3))))
	ms := messages()
	ms.Append(messages("").List[0], nil, []byte(avroBody(4)), messages("").Headers(0).Append("__value_schema_id", registrytest.Frame(ints, nil)))
	assert.Equal(t, "a:j[4]", show(t, d.Decode(ms).Parts[0].Rows))
	assert.Contains(t, rejection(t, d, behindID(99, "")), "schema 99: the schema registry does not have it")
	assert.Contains(t, rejection(t, d, "\x00\x00"), "does not start with")
	assert.Contains(t, rejection(t, d, behindID(text, "{}")), "decode `json`")
	assert.Equal(t, "data:X[[1,2]]", landed(t, decoderWithRegistry(t, server, dict{"decode", "avro"}), behindID(raw, "\x01\x02")))

	json := decoderWithRegistry(t, server, nil)
	assert.Equal(t, "a:j[1 2]", landed(t, json, behindID(text, `{"a":1}`), `{"a":2}`))
	assert.Contains(t, rejection(t, json, behindID(ints, `{"a":1}`)), "decode `avro`")
	assert.Contains(t, rejection(t, decoder(t, nil), behindID(text, `{"a":1}`)), registry.URLKey)
}

const avroTrade = `{"type":"record","name":"Trade","fields":[{"name":"sym","type":"string"},{"name":"px","type":"double"},
	{"name":"qty","type":"long"},{"name":"side","type":"string"},{"name":"venue","type":["null","string"]},{"name":"id","type":"long"},
	{"name":"time","type":{"type":"long","logicalType":"timestamp-nanos"}}]}`

func avroTradeBody(i int) string {
	return avroBody([]string{"AAPL", "IBM", "GOOGL"}[i%3], 100+float64(i)/100, i%1000, []string{"buy", "sell"}[i/7%2], 1, "XNAS", 1000000+i, 1700000000e9+i*1000003)
}

func BenchmarkAvroTrade(b *testing.B) {
	server := registrytest.Start(b)
	id := server.Add("s", registry.Avro, avroTrade)
	d := decoderWithRegistry(b, server, dict{"decode", "avro", "types", dict{"sym", "s", "side", "s", "venue", "s"}})
	ms := messages(repeat(5000, func(i int) string { return behindID(id, avroTradeBody(i)) })...)
	require.Empty(b, d.Decode(ms).Rejects)
	for b.Loop() {
		d.Decode(ms)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*ms.Len()), "ns/msg")
}

func FuzzAvroLandsAlikeByEitherPath(f *testing.F) {
	schemas := []string{avroTrade, `{"type":"record","name":"R","fields":[{"name":"b","type":["boolean","null"]},{"name":"i","type":"int"},
		{"name":"e","type":{"type":"enum","name":"E","symbols":["x","y"]}},{"name":"r","type":"float"},{"name":"u","type":["null","long","R",
		{"type":"map","values":"R"},{"type":"array","items":["null","E"]},{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}]}]}`}
	seeds := []string{avroTradeBody(1), avroBody(1, 2, 1, []byte{0, 0, 0, 0}, 4, 1, 1, 0, 0)}
	for i, seed := range seeds {
		f.Add(uint8(i), seed)
	}
	f.Fuzz(func(t *testing.T, which uint8, body string) {
		given := dict{"decode", "avro", "schema", schemas[which%2], "types", dict{"sym", "s"}}
		ms := messages(seeds[which%2], body, seeds[which%2])
		// `parent` turns the fast path off, and its column is not compared.
		direct, taped := decoder(t, given), decoder(t, append(given, "parent", dict{"none", "none"}))
		for range 2 {
			got, want := direct.Decode(ms), taped.Decode(ms)
			require.Equal(t, want.Rejects, got.Rejects)
			for i, name := range got.Parts[0].Rows.Names {
				for row := range got.Parts[0].Source {
					require.Equal(t, want.Parts[0].Rows.Column(name).At(row), got.Parts[0].Rows.Columns[i].At(row))
				}
			}
		}
	})
}
