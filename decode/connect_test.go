package decode_test

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math/big"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/goccy/go-json"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/format/avro"
	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/internal/registry/registrytest"
	"github.com/qkafka/qkafka/table"
)

// recordedRows decodes events that Debezium sent. Avro ones are base64, with their schemas beside them.
func recordedRows(t *testing.T, name string) *table.Table {
	t.Helper()
	o, unpack := options(t, dict{"cdc", "debezium"}), func(text string) string { return text }
	if strings.HasPrefix(name, "avro") {
		text, err := os.ReadFile("testdata/types/" + name + ".schemas.json")
		require.NoError(t, err)
		var schemas map[string]string
		require.NoError(t, json.Unmarshal(text, &schemas))
		server := registrytest.Start(t)
		o.Registry = server.Client(t)
		unpack = func(text string) string {
			data, err := base64.StdEncoding.DecodeString(text)
			require.NoError(t, err)
			id := strconv.Itoa(int(binary.BigEndian.Uint32(data[1:])))
			return string(registrytest.Frame(server.Add("s"+id, registry.Avro, schemas[id]), data[5:]))
		}
	}
	lines, err := os.ReadFile("testdata/types/" + name + ".jsonl")
	require.NoError(t, err)
	var pairs []pair
	for line := range bytes.Lines(lines) {
		var m struct{ Key, Value string }
		require.NoError(t, json.Unmarshal(line, &m))
		pairs = append(pairs, pair{unpack(m.Key), unpack(m.Value)})
	}
	r := decoderOf(t, o).Decode(keyedMessages(pairs...))
	require.NoError(t, r.Err)
	require.Empty(t, r.Rejects)
	return r.Parts[0].Rows
}

func TestRecordedEventsGetTheirTypes(t *testing.T) {
	const infinite = `id:i[1 2 3] v:p["2024-01-02T00:00:00.000000000" "Infinity" "-Infinity"]`
	require.Equal(t, infinite, show(t, recordedRows(t, "infinite-timestamp")))
	require.Equal(t, infinite, show(t, recordedRows(t, "avro-infinite-timestamp")))
	letters := func(name string) (all string) {
		for _, v := range recordedRows(t, name).Columns {
			all += string(v.Letter())
		}
		return all
	}
	require.Equal(t, "iCfC", letters("wide-numeric"))
	require.Equal(t, "iCCfjffehjdpppntnngC", letters("avro-uuid-interval")[:20])
}

func envelope(schema, payload string) string {
	return `{"schema":{"type":"struct","fields":[{` + schema + `,"field":"v"}]},"payload":{"v":` + payload + `}}`
}

func TestConnectJSONAndAvroAgree(t *testing.T) {
	type form struct{ json, avro string }
	named := func(jsonType, avroType, name string) form {
		return form{fmt.Sprintf(`"type":%q,"name":"io.debezium.%s"`, jsonType, name), fmt.Sprintf(`{"type":%q,"connect.name":"io.debezium.%s"}`, avroType, name)}
	}
	decimal := func(precision, scale int) form {
		const name = `"org.apache.kafka.connect.data.Decimal"`
		parameters := fmt.Sprintf(`{"scale":"%d","connect.decimal.precision":"%d"}`, scale, precision)
		return form{`"type":"bytes","name":` + name + `,"parameters":` + parameters, `{"type":"bytes","connect.name":` + name + `,"connect.parameters":` + parameters + `}`}
	}
	short, date, micros := form{`"type":"int16"`, `{"type":"int","connect.type":"int16"}`}, named("int32", "int", "time.Date"), named("int64", "long", "time.MicroTimestamp")
	padded, _ := new(big.Int).SetString("1200"+strings.Repeat("0", 2046), 10)
	for name, tc := range map[string]struct {
		form
		value any
		want  string
	}{
		"smallint":           {short, 7, `h[null 7]`},
		"least smallint":     {short, -32768, `i[null -32768]`},
		"largest int":        {form{`"type":"int32"`, `"int"`}, 2147483647, `j[null 2147483647]`},
		"infinite date":      {date, 2146033979, `d[null "Infinity"]`},
		"earliest date":      {date, -2147472691, `d[null "-Infinity"]`},
		"least timestamp":    {micros, -1 << 63, `p[null "-Infinity"]`},
		"year 9999":          {micros, 253402300799000000, `p[null "Infinity"]`},
		"year 1":             {micros, -62135596800000000, `p[null null]`},
		"interval":           {named("int64", "long", "time.MicroDuration"), 1000000, `n[null "0D00:00:01.000000000"]`},
		"timetz":             {named("string", "string", "time.ZonedTime"), "07:30:00Z", `n[null "0D07:30:00.000000000"]`},
		"isostring date":     {named("string", "string", "time.IsoDate"), "2024-03-01Z", `d[null "2024-03-01"]`},
		"isostring time":     {named("string", "string", "time.IsoTime"), "10:15:30.123Z", `n[null "0D10:15:30.123000000"]`},
		"whole decimal":      {decimal(18, 0), big.NewInt(9007199254740993).Bytes(), `j[null 9007199254740993]`},
		"wide decimal":       {decimal(38, 0), []byte{5}, `C["" "5"]`},
		"price":              {decimal(10, 2), []byte{4, 0xce}, `f[null 12.3]`},
		"scale of minus two": {decimal(5, 2046), append([]byte{0}, padded.Bytes()...), `f[null 1200.0]`},
	} {
		t.Run(name, func(t *testing.T) {
			text, err := json.Marshal(tc.value)
			require.NoError(t, err)
			require.Equal(t, "v:"+tc.want, landed(t, decoder(t, dict{"decode", "connect"}), envelope(tc.json, "null"), envelope(tc.json, string(text))))
			if data, ok := tc.value.([]byte); ok {
				tc.value = string(data)
			}
			d := decoder(t, dict{"decode", "avro", "schema", `{"type":"record","name":"R","fields":[{"name":"v","type":["null",` + tc.avro + `]}]}`})
			require.Equal(t, "v:"+tc.want, landed(t, d, string(avroFields(0)), string(avroFields(1, tc.value))))
		})
	}
}

func TestConnectReadsValuesAndKeys(t *testing.T) {
	connect := dict{"decode", "connect"}
	require.Equal(t, `v:e[0.5 null]`, landed(t, decoder(t, connect), envelope(`"type":"float"`, "0.5")+"\n"+envelope(`"type":"float"`, `"NaN"`)))
	require.Equal(t, `v:I[[]]`, landed(t, decoder(t, connect), envelope(`"type":"array","items":{"type":"int32"}`, "[]")))
	require.Equal(t, `data:h[7 null]`, landed(t, decoder(t, connect), `{"schema":{"type":"int8"},"payload":7}`, `{"schema":null,"payload":null}`))
	r := decoder(t, dict{"decode", "connect", "keydecode", "connect", "tombstones", "delete"}).Decode(keyedMessages(
		pair{envelope(`"type":"int32"`, "1"), `{"schema":null,"payload":{"w":2}}`}, pair{envelope(`"type":"int32"`, "3"), `{"schema":null,"payload":null}`}))
	require.Empty(t, r.Rejects)
	require.Equal(t, `delete v:i[3]; v:i[1] w:j[2]`, effect(t, r.Parts[0]))
}

func TestAvroWritesNoNullOrInfinityInPlaceOfADate(t *testing.T) {
	write := func(schema, letter, value string) error {
		rows := decoder(t, dict{"types", dict{"v", letter}}).Decode(messages(recordsOf(value)...)).Parts[0].Rows
		w, err := avro.NewWriter(&registry.Schema{Kind: registry.Avro, Text: `{"type":"record","name":"R","fields":[{"name":"v","type":` + schema + `}]}`}, rows)
		require.NoError(t, err)
		_, err = w.AppendRow(nil, 0)
		return err
	}
	const zoned = `{"type":"string","connect.name":"io.debezium.time.ZonedTime"}`
	require.Error(t, write(`{"type":"long","logicalType":"timestamp-nanos"}`, "d", `"0001-01-01"`))
	require.NoError(t, write(zoned, "C", `"07:30:00Z"`))
	require.Error(t, write(zoned, "C", `"noon"`))
}
