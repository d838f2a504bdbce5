package decode_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/internal/registry/registrytest"
	"github.com/qkafka/qkafka/table"
	bench "github.com/qkafka/qkafka/tests/bench/trade"
	"github.com/qkafka/qkafka/tests/bench/trade/tradepb"
)

var tradeTypes = dict{"time", "p", "sym", "s", "px", "f", "size", "j", "bid", "f", "ask", "f", "id", "j"}

// tradeFormats returns, for each format, a function that writes a trade as a message.
func tradeFormats(server *registrytest.Server) map[string]func(bench.Trade) string {
	avroID, protobufID := server.Add("a", registry.Avro, bench.AvroSchema), server.Add("p", registry.Protobuf, tradepb.Schema)
	return map[string]func(bench.Trade) string{
		"json": func(row bench.Trade) string { return string(row.AppendJSON(nil)) },
		"avro": func(row bench.Trade) string {
			return behindID(avroID, string(row.AppendAvro(nil)[len(bench.AvroFrame):]))
		},
		"protobuf": func(row bench.Trade) string {
			return behindID(protobufID, "\x00"+string(row.AppendProtobuf(nil)[len(bench.ProtobufFrame):]))
		},
	}
}

// withByteChanged replaces, removes or inserts one byte, or cuts the text short.
func (g generator) withByteChanged(text string) string {
	i, other := g.IntN(len(text)), g.pick("0", "9", "6", ".", "-", "e", `"`, `\`, ",", "}", " ", "\x00", "\x01", "\x80", "\xff", string([]byte{byte(g.IntN(256))}))
	return text[:i] + g.pick(other+text[i+1:], other+text[i+1:], other+text[i:], text[i+1:], "")
}

func TestRunsOfTradesLandAsTheyDoFromTheTape(t *testing.T) {
	server := registrytest.Start(t)
	formats := tradeFormats(server)
	for format, write := range formats {
		for name, given := range map[string]dict{"declared": {"types", tradeTypes}, "sniffed": {}, "dropped": {"types", dict{"sym", " ", "px", " ", "id", " ", "time", " "}}} {
			t.Run(format+" "+name, func(t *testing.T) {
				g, given := newGenerator(), append(dict{"decode", format}, given...)
				direct, taped := decoderWithRegistry(t, server, given), decoderWithRegistry(t, server, given).ByTapeAlone()
				for batch := range 8 {
					payloads := repeat(2500, func(i int) string {
						row := bench.Nth(i)
						if g.IntN(8) == 0 {
							row.Size, row.Sym = int64(g.Uint64())>>(g.IntN(53)+max(11-2*batch, 0)), strings.Repeat("abcdefg", 20)[:g.IntN(1+20*batch)]
							row.Time = row.Time.Add(time.Duration(g.IntN(1e12))).Truncate(time.Duration(1 + 999_999*g.IntN(2)))
						}
						if batch > 1 && g.IntN(20) == 0 {
							return g.withByteChanged(write(row))
						}
						return write(row)
					})
					// A frame that names another schema would only test the registry.
					payloads = slices.DeleteFunc(payloads, func(p string) bool { return format != "json" && !strings.HasPrefix(p, payloads[0][:5]) })
					requireSameResult(t, taped.Decode(messages(payloads...)), direct.Decode(messages(payloads...)), nil)
				}
			})
		}
	}
}

func TestRunsOfJSONRecordsLandAsTheyDoFromTheTape(t *testing.T) {
	g := newGenerator()
	digits := func(most int) string { return fmt.Sprintf("%d%d", 1+g.Uint64()>>1, g.Uint64()|1<<63)[:1+g.IntN(most)] }
	record := func(int) string {
		long, float := g.pick("", "-")+digits(15), g.pick("", "-")+g.pick("0", digits(3), digits(9))+g.pick("", "."+digits(3), ".0"+digits(5))
		if g.IntN(40) == 0 {
			long, float = g.pick(digits(21), "9223372036854775807", "-9223372036854775808", "-0", "null", "1.0"), g.pick(g.number(), digits(18)+"."+digits(18), "null")
		}
		text := fmt.Sprintf(`{"e":%s,"data":{"a": %s, "a_key_that_takes_more_than_two_steps":%s,"b":%s,"n":null,"in":{"s":"%s","x":%s},"t":"1999-12-31T23:5%d:%02d%s%s"}}`,
			digits(5), long, float, g.pick("true", "false"), strings.Repeat("é", g.IntN(20)), digits(4), g.IntN(20)/19, g.IntN(60), g.pick("", "."+digits(9)), g.pick("", "Z"))
		if g.IntN(25) == 0 {
			return g.withByteChanged(text)
		}
		return text
	}
	columns := dict{"s", list{"in", "s"}}
	for name, given := range map[string]dict{
		"declared": {"path", "data", "columns", columns, "types", dict{"a", "j", "a_key_that_takes_more_than_two_steps", "f", "b", "b", "n", "f", "s", "s", "t", "p"}},
		"sniffed":  {"path", "data", "columns", columns, "types", dict{"a", "j", "n", "j", "t", "p", "b", "b"}},
	} {
		t.Run(name, func(t *testing.T) {
			o := options(t, given)
			o.MaxCells = 20_000
			direct, taped := decoderOf(t, o), decoderOf(t, o).ByTapeAlone()
			for range 8 {
				ms := messages(repeat(3000, record)...)
				want, got := taped.Decode(ms), direct.Decode(ms)
				require.Equal(t, want.Taken, got.Taken)
				requireSameResult(t, want, got, nil)
				got.Release()
			}
		})
	}
}

func TestRunsOfAvroRecordsLandAsTheyDoFromTheTape(t *testing.T) {
	const schema = `{"type":"record","name":"R","fields":[{"name":"b","type":["boolean","null"]},{"name":"i","type":"int"},
		{"name":"e","type":{"type":"enum","name":"E","symbols":["x","a_longer_symbol"]}},{"name":"r","type":"float"},
		{"name":"d","type":{"type":"int","logicalType":"date"}},{"name":"s","type":["null","string"]}]}`
	g := newGenerator()
	record := func(int) string {
		body := avroBody(0, []byte{byte(g.IntN(2))}, int(int32(g.Uint32())>>g.IntN(32)), g.IntN(2), []byte{1, byte(g.IntN(256)), 3, 4}, g.IntN(30000), 1, g.pick("", "abc", "eight by"))
		if g.IntN(25) == 0 {
			return body[:1] + g.withByteChanged(body[1:])
		}
		return body
	}
	for name, types := range map[string]dict{"natural": {"s", "s"}, "wider": {"i", "j"}, "dropped": {"b", " ", "i", " ", "e", " ", "r", " "}} {
		t.Run(name, func(t *testing.T) {
			given := dict{"decode", "avro", "schema", schema, "types", types}
			direct, taped := decoder(t, given), decoder(t, given).ByTapeAlone()
			for range 4 {
				ms := messages(repeat(2000, record)...)
				got := direct.Decode(ms)
				require.Less(t, len(got.Rejects), 200)
				requireSameResult(t, taped.Decode(ms), got, nil)
				got.Release()
			}
		})
	}
}

func TestHeaderChoosesTheSchemaInsideARun(t *testing.T) {
	server := registrytest.Start(t)
	write := tradeFormats(server)["avro"]
	other := server.Add("other", registry.Avro, avroRecordOf(`"long"`))
	ms := &table.Messages{Topic: "trades"}
	for i := range 100 {
		name := "trace"
		if i == 50 {
			name = "__value_schema_id"
		}
		ms.Append(table.Message{Offset: int64(i)}, nil, []byte(write(bench.Nth(i))), table.Headers{}.Append(name, registrytest.Frame(other, nil)))
	}
	r := decoderWithRegistry(t, server, dict{"decode", "avro"}).Decode(ms)
	require.Len(t, r.Rejects, 1)
	require.Equal(t, 50, r.Rejects[0].Index)
}

func TestOnlyAReleasedResultsMemoryIsUsedAgain(t *testing.T) {
	trades := func(first int) *table.Messages {
		return messages(repeat(100, func(i int) string { row := bench.Nth(first + i); return string(row.AppendJSON(nil)) })...)
	}
	d := decoder(t, dict{"types", tradeTypes})
	var kept []*decode.Result
	for batch := range 20 {
		released := d.Decode(trades(5000))
		released.Release()
		released.Release()
		kept = append(kept, d.Decode(trades(100*batch)), d.Decode(trades(100*batch+50)))
	}
	for i, r := range kept {
		requireSameResult(t, decoder(t, dict{"types", tradeTypes}).Decode(trades(50*i)), r, nil)
	}
}

// BenchmarkTrade decodes the messages of make bench.
func BenchmarkTrade(b *testing.B) {
	server := registrytest.Start(b)
	for format, write := range tradeFormats(server) {
		for name, types := range map[string]dict{"declared": {"types", tradeTypes}, "sniffed": {}} {
			b.Run(format+"/"+name, func(b *testing.B) {
				d := decoderWithRegistry(b, server, append(dict{"decode", format}, types...))
				ms := messages(repeat(8192, func(i int) string { return write(bench.Nth(i)) })...)
				require.Empty(b, d.Decode(ms).Rejects)
				timeBatch(b, ms, func() { d.Decode(ms).Release() })
			})
		}
	}
}
