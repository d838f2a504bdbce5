package cdc

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/qkafka/qkafka/table"
)

// Both sides' cells are turned into text and compared as that. The text is
// exact but for two things: a number does not show its width, and all of q's
// nulls (0b and empty lists among them) are the empty text.

// sqlType is a type of PostgreSQL's, with what the test needs to fill and check it.
type sqlType struct {
	name string
	// random gives a value, as PostgreSQL reads it from text.
	random func(*rand.Rand) string
	// text takes a value of to_jsonb that is not null.
	text func(any) string
	// selected, if not empty, is what to select in place of the column %s.
	selected string
	// letter and epoch declare the column where messages have no schema.
	letter, epoch string
	// decimal types have a scale too, which is nil where each value carries its own.
	decimal bool
	scale   any
	// binary types stay base64 text where messages have no schema.
	binary bool
	// alwaysDeclared is for a type whose schema alone does not give an exact column.
	alwaysDeclared bool
}

var (
	smallint = sqlType{name: "smallint", random: whole(math.MaxInt16), text: plain, letter: "h"}
	integer  = sqlType{name: "int", random: whole(math.MaxInt32), text: plain, letter: "i"}
	bigint   = sqlType{name: "bigint", random: whole(math.MaxInt64), text: plain}
	float4   = sqlType{name: "float4", random: floats(30), text: nearest(32), letter: "e"}
	float8   = sqlType{name: "float8", random: floats(300), text: nearest(64), letter: "f"}
	boolean  = sqlType{name: "boolean", random: oneOf("t", "f"), text: func(v any) string { return truth(v.(bool)) }}
	money    = sqlType{name: "money", random: digits(6, 2), text: nearest(64), selected: "%s::numeric", letter: "f", decimal: true, scale: 2}
	free     = sqlType{name: "numeric", random: either(digits(3, 6), digits(12, 0), oneOf("NaN", "0.000123")), text: nearest(64), letter: "f", decimal: true}
	hundreds = sqlType{name: "numeric(5,-2)", random: digits(6, 0), text: nearest(64), letter: "f", decimal: true}
	text     = textual("text", either(words, oneOf("", "Apple é", `a "b" \ 'c'`, "two\nlines", "null", "007", "2024-01-02", "日本")))
	jsonb    = textual("jsonb", oneOf(`{"a":1,"b":[1,2]}`, `[]`, `{}`, `"text"`, `1.50`))
	side     = textual("side", oneOf("buy", "sell"))
	uuid     = sqlType{name: "uuid", random: hexDigits("", 16), letter: "g",
		text: func(v any) string { return "guid " + strings.ReplaceAll(v.(string), "-", "") }}
	bytea = sqlType{name: "bytea", random: either(hexDigits(`\x`, 5), oneOf(`\x`, `\x00`)), letter: "C", binary: true,
		text: func(v any) string { return bytesText(strings.TrimPrefix(v.(string), `\x`)) }}
	bit1 = sqlType{name: "bit(1)", random: oneOf("0", "1"), text: func(v any) string { return truth(v == "1") }}
	bit8 = sqlType{name: "bit(8)", random: oneOf("00000101", "10000000", "11111111"), text: bytea.text, letter: "C", binary: true,
		selected: "substr(int4send(%s::int), 4)"}
	point = sqlType{name: "point", random: oneOf("(1.5,2.5)", "(-3,0.1)"), text: plain}
	// Debezium sends an hstore as JSON text with no spaces.
	hstore = sqlType{name: "hstore", random: func(r *rand.Rand) string { return "k=>" + words(r) }, text: quoted, letter: "C",
		selected: `replace(hstore_to_json(%s)::text, '": "', '":"')`}

	date        = sqlType{name: "date", random: instants(time.DateOnly), text: dateText, letter: "d"}
	timestamp   = instant("timestamp", "us")
	timestamptz = instant("timestamptz", "")
	timeOfDay   = span("time", "us", "%s")
	timetz      = span("timetz", "", "(%s at time zone 'UTC')::time").from(instants("15:04:05.999999+02"))
	// Months are left out: they have no fixed length.
	interval = span("interval", "us", "%s").from(func(r *rand.Rand) string {
		return fmt.Sprintf("%d days %d microseconds", r.IntN(800)-400, r.Int64N(86400e6))
	})
)

func numeric(precision, scale int) sqlType {
	name := fmt.Sprintf("numeric(%d,%d)", precision, scale)
	if precision > 18 {
		return sqlType{name: name, random: digits(precision-scale, scale), text: quoted, selected: "%s::text", letter: "C", alwaysDeclared: true, scale: scale}
	}
	return sqlType{name: name, random: digits(precision-scale, scale), text: nearest(64), letter: "f", decimal: true, scale: scale}
}

func textual(name string, random func(*rand.Rand) string) sqlType {
	return sqlType{name: name, random: random, text: quoted, selected: "%s::text", letter: "C"}
}

func instant(name, epoch string) sqlType {
	return sqlType{name: name, random: instants("2006-01-02 15:04:05.999999+02"), text: timestampText, letter: "p", epoch: epoch}
}

func span(name, epoch, selected string) sqlType {
	return sqlType{
		name: name, random: instants("15:04:05.999999"), letter: "n", epoch: epoch,
		selected: "(extract(epoch from " + selected + ") * 1e9)::bigint",
		text:     func(v any) string { return fmt.Sprint("span ", v) },
	}
}

func (t sqlType) named(name string) sqlType {
	t.name = name
	return t
}

func (t sqlType) from(random func(*rand.Rand) string) sqlType {
	t.random = random
	return t
}

// or makes some of the values one of those given.
func (t sqlType) or(values ...string) sqlType { return t.from(either(t.random, oneOf(values...))) }

// array has from least to least+3 items.
func (t sqlType) array(least int) sqlType {
	return sqlType{
		name: t.name + "[]", letter: arrayLetter(t.letter), epoch: t.epoch, decimal: t.decimal, scale: t.scale,
		random: func(r *rand.Rand) string {
			items := make([]string, least+r.IntN(4))
			for i := range items {
				items[i] = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(t.random(r)) + `"`
				if r.IntN(8) == 0 {
					items[i] = "NULL"
				}
			}
			return "{" + strings.Join(items, ",") + "}"
		},
		text: func(v any) string {
			var items []string
			for _, item := range v.([]any) {
				items = append(items, t.theirs(item))
			}
			return listText(items)
		},
	}
}

// arrayLetter is empty for lists of lists, which have no letter.
func arrayLetter(item string) string {
	if upper := strings.ToUpper(item); upper != item {
		return upper
	}
	return ""
}

func oneOf(values ...string) func(*rand.Rand) string {
	return func(r *rand.Rand) string { return values[r.IntN(len(values))] }
}

func either(sources ...func(*rand.Rand) string) func(*rand.Rand) string {
	return func(r *rand.Rand) string { return sources[r.IntN(len(sources))](r) }
}

// whole stays short of ±limit, which q takes for its infinities.
func whole(limit int64) func(*rand.Rand) string {
	return func(r *rand.Rand) string {
		return fmt.Sprint(oneOf("", "-")(r), r.Int64N(limit)>>(r.IntN(2)*r.IntN(32)))
	}
}

func floats(exponent int) func(*rand.Rand) string {
	return either(digits(3, 2), digits(3, 0), func(r *rand.Rand) string {
		return fmt.Sprintf("%.17fe%d", r.Float64()*2-1, r.IntN(2*exponent)-exponent)
	})
}

func digits(before, after int) func(*rand.Rand) string {
	return func(r *rand.Rand) string {
		number := []byte("0")
		for range 1 + r.IntN(before) {
			number = append(number, byte('0'+r.IntN(10)))
		}
		number = append(number, '.')
		for range after {
			number = append(number, byte('0'+r.IntN(10)))
		}
		return oneOf("", "-")(r) + string(number)
	}
}

func words(r *rand.Rand) string {
	return strings.ToUpper(strconv.FormatUint(r.Uint64()>>(8+r.IntN(50)), 36))
}

func hexDigits(prefix string, size int) func(*rand.Rand) string {
	return func(r *rand.Rand) string {
		raw := make([]byte, size)
		for i := range raw {
			raw[i] = byte(r.Uint32())
		}
		return prefix + hex.EncodeToString(raw)
	}
}

// instants are from 1940 to 2040, and some are close to 1970, where a number does not show its unit.
func instants(layout string) func(*rand.Rand) string {
	const year = 365 * 86400e6
	layout, zoned := strings.CutSuffix(layout, "+02")
	return func(r *rand.Rand) string {
		at := time.UnixMicro((r.Int64N(100*year) - 30*year) >> (r.IntN(2) * r.IntN(30))).UTC().Format(layout)
		if zoned {
			at += oneOf("+00", "+02", "-05:30")(r)
		}
		return at
	}
}

// theirs gives the text of one of PostgreSQL's cells.
func (t sqlType) theirs(cell any) string {
	if cell == nil {
		return ""
	}
	return t.text(cell)
}

func base64Text(v any) string {
	return quoted(base64.StdEncoding.EncodeToString(must(hex.DecodeString(strings.TrimPrefix(v.(string), `\x`)))))
}

func plain(v any) string { return fmt.Sprint(v) }

func quoted(v any) string {
	if v == "" {
		return ""
	}
	return strconv.Quote(v.(string))
}

func truth(b bool) string {
	if b {
		return "true"
	}
	return ""
}

func bytesText(digits string) string {
	if digits == "" {
		return ""
	}
	return "0x" + digits
}

func listText(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return "[" + strings.Join(items, ",") + "]"
}

func floatText(f float64, bits int) string {
	if math.IsNaN(f) {
		return ""
	}
	return strconv.FormatFloat(f, 'f', -1, bits)
}

func nearest(bits int) func(any) string {
	return func(v any) string { return floatText(must(strconv.ParseFloat(plain(v), bits)), bits) }
}

var qEpoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func dateText(v any) string {
	if strings.HasSuffix(plain(v), "infinity") {
		return plain(v)
	}
	return fmt.Sprint("date ", (must(time.Parse(time.DateOnly, plain(v))).Unix()-qEpoch.Unix())/86400)
}

// timestampText follows docs/decoding.md for the two days that stand for "none" and "never".
func timestampText(v any) string {
	switch at := strings.TrimSuffix(plain(v), "+00:00"); {
	case strings.HasSuffix(at, "infinity"):
		return at
	case strings.HasPrefix(at, "9999-12-31"):
		return "infinity"
	case at == "0001-01-01T00:00:00":
		return ""
	default:
		return fmt.Sprint("timestamp ", must(time.Parse("2006-01-02T15:04:05", at)).Sub(qEpoch).Nanoseconds())
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// ours gives the text of one of our cells.
func ours(cell table.Value) string {
	switch v := cell.(type) {
	case nil:
		return ""
	case table.Atom:
		return atomText(v)
	case *table.Vector:
		switch v.Type {
		case table.Char:
			return quoted(string(v.Data))
		case table.Byte:
			return bytesText(hex.EncodeToString(v.Data))
		}
		var items []string
		for i := range v.Len() {
			items = append(items, ours(v.At(i)))
		}
		return listText(items)
	case *table.Dict: // a point, whose first two fields are x and y
		fields := v.Values.(*table.Vector)
		return fmt.Sprintf("(%s,%s)", ours(fields.At(0)), ours(fields.At(1)))
	}
	return table.Describe(cell)
}

func atomText(a table.Atom) string {
	switch {
	case a.Type == table.Bool:
		return truth(a.Data != "\x00")
	case a.IsNull():
		return ""
	}
	switch a.Type {
	case table.Short, table.Int, table.Long:
		return plain(a.Int())
	case table.Real, table.Float:
		return floatText(a.Float(), 8*a.Type.Width())
	case table.GUID:
		return "guid " + hex.EncodeToString([]byte(a.Data))
	case table.Time:
		return fmt.Sprint("span ", a.Int()*1e6)
	case table.Timespan:
		return fmt.Sprint("span ", a.Int())
	case table.Date, table.Timestamp:
		switch a.Int() {
		case a.Type.Infinity():
			return "infinity"
		case -a.Type.Infinity():
			return "-infinity"
		}
		return fmt.Sprint(a.Type, " ", a.Int())
	}
	return fmt.Sprintf("%v %q", a.Type, a.Data)
}
