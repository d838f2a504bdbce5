package decode_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	gojson "github.com/goccy/go-json"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/format/qipc"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

type generator struct{ *rand.Rand }

func newGenerator() generator { return generator{rand.New(rand.NewPCG(1, 2))} }

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) number() string {
	text := g.pick("", "-") + strconv.FormatUint(g.Uint64()>>g.IntN(64), 10)
	if g.IntN(2) == 0 {
		text += "." + g.pick("", "0", "000000") + strconv.FormatUint(g.Uint64()>>g.IntN(64), 10)
	}
	if g.IntN(6) == 0 {
		text += g.pick("e", "E+", "e-") + strconv.Itoa(g.IntN(40))
	}
	return text
}

func (g generator) text() string {
	var b strings.Builder
	for range g.IntN(5) {
		b.WriteString(g.pick("a", "long enough", "é", `\n`, `\"`, `\\`, `\u20ac`, `\ud83d\ude00`, "!#[]", strings.Repeat("text ", g.IntN(150))))
	}
	return `"` + b.String() + `"`
}

func (g generator) value(depth int) string {
	switch n := g.IntN(8); {
	case n < 2:
		return g.number()
	case n < 4:
		return g.text()
	case n < 6 || depth == 0:
		return g.pick("true", "false", "null", "7", `""`, `"2024-01-02"`, `"2024-01-02T10:00:00Z"`)
	case n == 6:
		return g.object(depth - 1)
	}
	items := make([]string, g.IntN(4))
	for i := range items {
		items[i] = g.value(depth - 1)
	}
	return "[" + strings.Join(items, g.pick(",", " , ")) + "]"
}

func (g generator) object(depth int) string {
	keys := []string{"a", "b", "A", "a_key_of_more_than_a_word", "a_key_of_more_than_a_word2"}
	var members []string
	for _, k := range g.Perm(len(keys))[:1+g.IntN(len(keys))] {
		members = append(members, `"`+keys[k]+`"`+g.pick(":", ": ", " :")+g.value(depth))
	}
	return "{" + strings.Join(members, g.pick(",", ", ")) + "}"
}

// damaged returns the text with, half the time, one byte changed or taken out.
func (g generator) damaged(text string) string {
	if g.IntN(2) == 0 {
		return text
	}
	i := g.IntN(len(text))
	return text[:i] + g.pick("", "", `"`, ",", ":", "}", "]", "0", ".", "-", "e", `\`, " ", "\x01") + text[i+1:]
}

// plain returns a tape's value as goccy/go-json gives it.
func plain(tp *tape.Tape, at int) any {
	switch n := tp.Nodes[at]; n.Kind {
	case tape.Null:
		return nil
	case tape.Bool:
		return n.Bits == 1
	case tape.Number:
		return gojson.Number(tp.Text(at))
	case tape.Text:
		return string(tp.Text(at))
	}
	items, members := []any{}, map[string]any{}
	for i := at + 1; i < tp.Next(at); i = tp.Next(i) {
		items = append(items, plain(tp, i))
		members[string(tp.Key(i))] = items[len(items)-1]
	}
	if tp.Nodes[at].Kind == tape.Array {
		return items
	}
	return members
}

// What the scanner takes and the standard does not, and the other way about.
var (
	extension  = regexp.MustCompile(`(?i)nan|inf|\n|^\x{feff}`)
	strictness = regexp.MustCompile(`twice|surrogate|deep`)
)

func requireScannerAgrees(t *testing.T, payload []byte) {
	tp := tape.Tape{Source: payload}
	err := new(json.Scanner).Parse(&tp)
	switch valid := gojson.Valid(payload); {
	case !valid:
		require.True(t, err != nil || extension.Match(payload), "took %q", payload)
	case err != nil:
		require.Regexp(t, strictness, err.Error(), "refused %q", payload)
	case utf8.Valid(payload):
		var want any
		oracle := gojson.NewDecoder(bytes.NewReader(payload))
		oracle.UseNumber()
		require.NoError(t, oracle.Decode(&want))
		require.Equal(t, want, plain(&tp, 0), "%q", payload)
	}
}

// requirePathsAgree decodes with and without the fast path.
func requirePathsAgree(t *testing.T, given dict, payloads ...string) {
	ms := messages(payloads...)
	quick, plain := decoder(t, given), decoder(t, given).ByTapeAlone()
	// The second time, keys are known and columns have room.
	for range 2 {
		requireSameResult(t, plain.Decode(ms), quick.Decode(ms), payloads)
	}
}

func requireSameResult(t *testing.T, taped, direct *decode.Result, payloads []string) {
	require.Equal(t, taped.Rejects, direct.Rejects, "%q", payloads)
	require.Equal(t, taped.NewKeys, direct.NewKeys)
	require.Equal(t, taped.LeftOut, direct.LeftOut)
	require.Equal(t, taped.Ignored, direct.Ignored, "%q", payloads)
	require.Equal(t, taped.Passed, direct.Passed, "%q", payloads)
	for i, part := range taped.Parts {
		require.Equal(t, part.Source, direct.Parts[i].Source)
		if part.Rows != nil {
			requireSameTable(t, part.Rows, direct.Parts[i].Rows)
		}
	}
}

func requireSameTable(t *testing.T, want, got *table.Table) {
	require.Equal(t, want.Names, got.Names)
	require.Equal(t, want.Len(), got.Len())
	for c, v := range want.Columns {
		require.Equal(t, v.Slice(0, v.Len()), got.Columns[c].Slice(0, got.Columns[c].Len()), "column %s", want.Names[c])
	}
}

var variedOptions = []dict{
	nil,
	{"template", dict{"a", "f", "b", "C"}},
	{"path", "a"},
	{"ignore", dict{"b", list{7, "", true, "null"}}, "template", dict{"a", "C", "b", "C"}},
	{"ignore", dict{"A", nil}, "path", "a"},
	{"types", dict{"a", "s", "b", "p", "A", " "}},
	{"columns", dict{"x", list{"a", "b"}, "y", list{"b", nil, "a"}}, "types", dict{"x", "j"}},
}

func TestScannerAgreesWithGoccy(t *testing.T) {
	// JSON parsers often disagree about these, and the generator rarely makes them.
	for _, payload := range []string{`01`, `-`, `1.`, `-.5`, `1e999`, `[1,]`, `{"a":1,}`, `1 2`, `{}}`, `[]]`, `tru`, "1\x00", "\x00",
		"\"a\tb\"", "\"\x00\"", `"\x"`, `"\u12g4"`, `"\u0000"`, `{"\q":1}`, `,1`, `1,`, ``} {
		t.Run(payload, func(t *testing.T) { requireScannerAgrees(t, []byte(payload)) })
	}
	g := newGenerator()
	for range 20000 {
		requireScannerAgrees(t, []byte(g.damaged(g.value(3))))
	}
}

func TestDirectPathAgreesWithTape(t *testing.T) {
	g := newGenerator()
	for i := range 2000 {
		payloads := make([]string, 6)
		for i := range payloads {
			payloads[i] = g.damaged(g.pick(g.object(2), g.object(0), "["+g.object(0)+","+g.object(1)+"]"))
		}
		requirePathsAgree(t, variedOptions[i%len(variedOptions)], payloads...)
	}
}

func TestDirectRoutingAgreesWithTape(t *testing.T) {
	g := newGenerator()
	record := func() string {
		value := g.pick(`"T"`, `"T"`, `"\u0054"`, "7", `"pass"`, `""`, "null", `"other"`, "[7]")
		rest := g.object(1)
		return g.pick(rest, `{"ev":`+value+","+rest[1:], rest[:len(rest)-1]+`, "ev": `+value+"}")
	}
	for i := range 1500 {
		given := append(dict{"route", "ev"}, variedOptions[i%len(variedOptions)]...)
		routes := []decode.Route{{Value: "T"}, {Value: "7", Options: options(t, dict{"template", dict{"a", "C"}})}, {Value: "pass", Pass: true}, {}}[:3+i%2]
		ms := &table.Messages{}
		payloads := repeat(12, func(int) string {
			return g.pick(record(), record(), g.damaged(record()), "["+record()+","+record()+"]", `{"ev":"T","a":`+record()+"}")
		})
		for _, payload := range payloads {
			ms.Append(table.Message{}, nil, []byte(payload), table.Headers{}.Append(g.pick("ev", "other"), []byte(g.pick("T", "7", "pass"))))
		}
		quick, plain := routed(t, given, routes...), routed(t, given, routes...).ByTapeAlone()
		for range 2 {
			requireSameResult(t, plain.Decode(ms), quick.Decode(ms), payloads)
		}
	}
}

func TestShortValuesLandAsTheyDoFromTheTape(t *testing.T) {
	g := newGenerator()
	digits := func(most int) string { return fmt.Sprintf("%019d", g.Int64())[19-g.IntN(most+1):] }
	number := func() string {
		return g.pick("", "-") + g.pick("0", "1", "9") + digits(17) + g.pick("", "", "."+digits(10))
	}
	text := func() string { return `"` + digits(18) + `"` }
	moment := func() string {
		return fmt.Sprintf(`"%sT%02d:%02d:%02d%s%s"`, g.pick("2024-01-02", "2024-01-02", "2024-01-02", "2292-04-10"),
			g.IntN(25), g.IntN(61), g.IntN(61), g.pick("", "."+digits(10)), g.pick("", "Z", "+01"))
	}
	for letter, item := range map[string]func() string{"f": number, "j": number, "*": number, "s": text, "C": text, "p": moment} {
		for range 300 {
			payloads := repeat(20, func(int) string {
				key := g.pick("a", "a", "thirteen_long", "fourteen_long_", strings.Repeat("k", 29))
				return g.damaged(`{"` + key + g.pick(`":`, `": `) + item() + g.pick("}", `,"b":1}`, `, "b":1}`))
			})
			requirePathsAgree(t, dict{"types", dict{"a", letter, "thirteen_long", letter, "fourteen_long_", letter, strings.Repeat("k", 29), letter}}, payloads...)
		}
	}
}

func TestTimestampsAgreeWithStandardLibrary(t *testing.T) {
	g := newGenerator()
	var want []int64
	payloads := repeat(5000, func(i int) string {
		at := time.Unix(int64(i/10)*20e6-5e9+g.Int64N(3600), g.Int64N(1e9)).Truncate(time.Duration(math.Pow10(g.IntN(10))))
		want = append(want, at.UnixNano()-table.EpochNanos)
		return `{"t":"` + at.In(time.FixedZone("", g.IntN(2)*(g.IntN(48)-24)*1800)).Format(time.RFC3339Nano) + `"}`
	})
	require.Equal(t, want, table.View[int64](decoder(t, nil).Decode(messages(payloads...)).Parts[0].Rows.Column("t")))
}

func TestFloatsAreCorrectlyRounded(t *testing.T) {
	g, d := newGenerator(), decoder(t, dict{"types", dict{"f", "f", "e", "e"}})
	for range 20000 {
		number := g.number()
		wide, _ := strconv.ParseFloat(number, 64)
		narrow, overflow := strconv.ParseFloat(number, 32)
		r := d.Decode(messages(fmt.Sprintf(`{"f":%s,"e":"%[1]s"}`, number)))
		if require.Equal(t, overflow != nil, len(r.Rejects) == 1, number); overflow == nil {
			require.Equal(t, wide, r.Parts[0].Rows.Column("f").Float(0), number)
			require.Equal(t, narrow, r.Parts[0].Rows.Column("e").Float(0), number)
		}
	}
}

// As a whole read does it: batch by batch, and again if the types moved too far.
func decodeInBatches(t *testing.T, o decode.Options, ms *table.Messages, size int) *table.Table {
	d := decoderOf(t, o)
	var all *table.Table
	for range 2 {
		var batches []*table.Table
		for from := 0; from < ms.Len(); from += size {
			batches = append(batches, d.Decode(ms.Slice(from, min(from+size, ms.Len()))).Parts[0].Rows)
		}
		for i, rows := range batches {
			if !d.Conform(rows) {
				all = nil
				break
			} else if i == 0 {
				all = rows
			} else {
				all.AppendRange(rows, 0, rows.Len())
			}
		}
		if all != nil {
			break
		}
	}
	require.NotNil(t, all, "rows decoded again must conform")
	return all
}

func TestBatchBoundariesNeverChangeValues(t *testing.T) {
	g := newGenerator()
	for i := range 2000 {
		payloads := make([]string, 1+g.IntN(6))
		for i := range payloads {
			payloads[i] = g.damaged(g.object(1))
		}
		o, ms := options(t, variedOptions[i%2]), messages(payloads...)
		o.Undelivered = true
		requireSameTable(t, decodeInBatches(t, o, ms, ms.Len()), decodeInBatches(t, o, ms, 1+g.IntN(2)))
	}
}

func (g generator) appendItem(v *table.Vector) {
	switch t := v.Type; {
	case t == table.List:
		for range g.IntN(4) {
			g.appendItem(v.Elem)
		}
		v.EndItem()
	case g.IntN(8) == 0:
		v.AppendNull()
	case t == table.Symbol:
		v.AppendText([]byte(g.pick("a", "é\n\x01", `"\`, "null", "7")))
	case t == table.GUID:
		v.Data = fmt.Appendf(v.Data, "%016x", g.Uint64())
	case t == table.Bool:
		v.AppendInt(g.Int64N(2))
	case t == table.Char:
		v.AppendInt(g.Int64N(128))
	case t.IsFloat() && g.IntN(8) == 0:
		v.AppendFloat(math.Inf(g.IntN(2) - 1))
	case t == table.Datetime:
		v.AppendFloat(float64(g.Int64()>>(16+g.IntN(40))*int64(1-2*g.IntN(2))) / 86400e3)
	case t.IsFloat():
		v.AppendFloat([]float64{g.NormFloat64() * math.Pow(10, float64(g.IntN(70)-35)), float64(g.IntN(1e9)) / 100}[g.IntN(2)])
	case g.IntN(8) == 0:
		v.AppendInt((t.Infinity() - g.Int64N(2)) * int64(1-2*g.IntN(2)))
	default:
		v.AppendInt(int64(g.Uint64()) >> g.IntN(64))
	}
}

func TestPublishedTableReadsBackUnderItsMeta(t *testing.T) {
	const letters = "bgxhijefcspmdznuvtBGXHIJEFCSPMDZNUVT"
	g, rows := newGenerator(), table.New(letters, strings.Split(letters, "")...)
	for range 2000 {
		for _, v := range rows.Columns {
			g.appendItem(v)
		}
	}
	lines := encode(t, rows)
	for _, line := range lines {
		require.True(t, gojson.Valid([]byte(line)), line)
	}
	r := decoderOf(t, decode.Options{Template: rows}).Decode(messages(lines...))
	for _, reject := range r.Rejects {
		require.NoError(t, reject.Err)
	}
	require.Equal(t, qipc.Append(nil, qipc.Async, rows), qipc.Append(nil, qipc.Async, r.Parts[0].Rows))
}

func FuzzDecode(f *testing.F) {
	g := newGenerator()
	for range 20 {
		f.Add(g.object(2), g.object(2), byte(g.IntN(256)))
	}
	f.Add(`{"a":"2024-01-02T11:00:00.5+01:00[Europe/Paris]"}`, `{"a":"-1D10:57:42.123"}`+"\n"+`[{"a":1.7e9}]`, byte(10))
	f.Fuzz(func(t *testing.T, first, second string, choice byte) {
		const letters = "bgxhijefcspmdznuvtCFPS*"
		requireScannerAgrees(t, []byte(first))
		requirePathsAgree(t, variedOptions[int(choice)%len(variedOptions)], first, second, first)
		requirePathsAgree(t, dict{"types", dict{"a", string(letters[int(choice)%len(letters)])}}, first, second, first)
	})
}
