package decode_test

import (
	"encoding/hex"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/format/protobuf"
	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/internal/registry/registrytest"
)

// protoSchema returns a schema whose first message, M, has these fields.
func protoSchema(syntax, fields string) string {
	return `syntax = "` + syntax + `"; package google;
		import "google/protobuf/timestamp.proto"; import "google/protobuf/duration.proto";
		import "google/protobuf/wrappers.proto"; import "google/protobuf/struct.proto";
		import "google/type/date.proto"; import "google/type/timeofday.proto"; import "confluent/type/decimal.proto";
		message M {` + fields + `} enum Side { BUY = 0; SELL = 1; }`
}

func protoDecoder(t testing.TB, schema string, more ...any) *decode.Decoder {
	return decoder(t, append(dict{"decode", "protobuf", "schema", schema}, more...))
}

func newProtoMessage(t testing.TB, schema string) *dynamicpb.Message {
	file, err := protobuf.Compile(schema, nil)
	require.NoError(t, err)
	return dynamicpb.NewMessage(file.Messages().Get(0))
}

// protoWire encodes each text, or hex after 0x, and joins them as one message.
func protoWire(t testing.TB, schema string, texts ...string) (wire string) {
	for _, text := range texts {
		data, err := hex.DecodeString(strings.TrimPrefix(text, "0x"))
		if !strings.HasPrefix(text, "0x") {
			m := newProtoMessage(t, schema)
			require.NoError(t, prototext.Unmarshal([]byte(text), m))
			data, err = proto.MarshalOptions{Deterministic: true}.Marshal(m)
		}
		require.NoError(t, err)
		wire += string(data)
	}
	return wire
}

func TestProtobufValuesLandWithTheirSchemasTypes(t *testing.T) {
	for name, tc := range map[string]struct{ fields, sent, want string }{
		"absent is zero": {`int32 a=1; string b=2; Side c=3; bool d=4; float e=5; repeated int64 f=6;`, ``,
			`a:i[0] b:C[""] c:s["BUY"] d:b[false] e:e[0.0] f:J[[]]`},
		"absent with presence is null": {`optional int32 a=1; protobuf.Timestamp b=2; protobuf.DoubleValue c=3; M d=4;`, ``,
			`a:i[null] b:p[null] c:f[null] d:*[null]`},
		"unknown enum number": {`Side a=1;`, `a:-7`, `a:s["-7"]`},
		"last value wins":     {`int64 a=1;`, `a:1|a:2`, `a:j[2]`},
		"last of a oneof":     {`oneof o {int64 a=1; double b=2;}`, `b:1|a:2|b:3`, `a:j[null] b:f[3.0]`},
		"oneof in order":      {`oneof o {int64 a=1; double b=2;}`, `a:2|b:3`, `a:j[null] b:f[3.0]`},
		"messages merge":      {`message N {int64 x=1; int64 y=2;} N a=1;`, `a{x:1}|a{y:2}`, `a:*[{"x":1,"y":2}]`},
		"times merge":         {`protobuf.Duration a=1;`, `a{seconds:1}|a{nanos:2}`, `a:n["0D00:00:01.000000002"]`},
		"packed and not":      {`repeated sint32 a=1;`, `a:[-1,2]|0x0805`, `a:I[[-1,2,-3]]`},
		"unknown fields":      {`int64 a=1;`, `0x10051a01781b08011c|a:1`, `a:j[1]`},
		"map key again":       {`map<int32,int64> a=1;`, `a{key:-1 value:1}|a{key:2}|a{key:-1 value:3}`, `a:*[{"-1":3,"2":0}]`},
		"map spelled out": {`repeated AEntry a=1; message AEntry {option map_entry = true; string key=1; int64 value=2;}`,
			`a{key:"k" value:1}`, `a:*[{"k":1}]`},
		"before 1970":  {`protobuf.Timestamp a=1;`, `a{seconds:-1 nanos:5}`, `a:p["1969-12-31T23:59:59.000000005"]`},
		"wrapped zero": {`protobuf.Int32Value a=1;`, `a{}`, `a:i[0]`},
		"date and time": {`type.Date a=1; type.TimeOfDay b=2;`, `a{year:1999 month:2 day:3} b{hours:4 nanos:1}`,
			`a:d["1999-02-03"] b:n["0D04:00:00.000000001"]`},
		"decimal": {`confluent.type.Decimal a=1;`, `a{value:"\xfb" scale:2}`, `a:f[-0.05]`},
		"struct": {`protobuf.Struct a=1; protobuf.Value b=2;`,
			`a{fields{key:"k" value{list_value{values{string_value:"x"} values{null_value:0}}}}} b{number_value:1}`,
			`a:*[{"k":["x",null]}] b:*[1.0]`},
	} {
		t.Run(name, func(t *testing.T) {
			schema := protoSchema("proto3", tc.fields)
			d, wire := protoDecoder(t, schema), protoWire(t, schema, strings.Split(tc.sent, "|")...)
			assert.Equal(t, tc.want, landed(t, d, wire))
			assert.Equal(t, tc.want, landed(t, d, wire), "once the columns are known")
		})
	}
}

func TestProto2HasDefaultsAndGroups(t *testing.T) {
	schema := protoSchema("proto2", `optional sint32 a=1 [default=-4]; optional Side b=2 [default=SELL];
		optional string c=3 [default="x"]; optional int64 d=4; optional group G=5 {optional int64 x=1;}`)
	assert.Equal(t, `a:i[-4] b:s["SELL"] c:C["x"] d:j[null] g:*[{"x":1}]`, landed(t, protoDecoder(t, schema), protoWire(t, schema, `G{x:1}`)))
}

func TestProtobufValuesThatQCannotHoldNeedADeclaredType(t *testing.T) {
	for name, tc := range map[string]struct{ field, sent, text string }{
		"beyond a long": {"uint64", `a:18446744073709551615`, "18446744073709551615"},
		"long infinity": {"fixed64", `a:9223372036854775807`, "9223372036854775807"},
		"long null":     {"int64", `a:-9223372036854775808`, "-9223372036854775808"},
		"int infinity":  {"sint32", `a:-2147483647`, "-2147483647"},
		"the year 2":    {"protobuf.Timestamp", `a{seconds:-62104060800}`, "0002-01-01T00:00:00.000000000"},
		"long duration": {"protobuf.Duration", `a{seconds:9223372036 nanos:999999999}`, "9223372036.999999999s"},
		"partial date":  {"type.Date", `a{year:2024}`, "2024-00-00"},
	} {
		t.Run(name, func(t *testing.T) {
			schema := protoSchema("proto3", tc.field+" a=1;")
			d, wire := protoDecoder(t, schema), protoWire(t, schema, tc.sent)
			landed(t, d, "")
			assert.Contains(t, rejection(t, d, wire), "column a")
			assert.Equal(t, `a:C["`+tc.text+`"]`, landed(t, protoDecoder(t, schema, "types", dict{"a", "C"}), wire))
		})
	}
}

func TestBrokenProtobufIsRejectedCheaply(t *testing.T) {
	schema := protoSchema("proto3", `int32 a=1; string b=2; M c=3; repeated double d=4; protobuf.Timestamp e=5;`)
	var deep []byte
	for range 300 {
		deep = protowire.AppendBytes([]byte{0x1a}, deep)
	}
	for sent, want := range map[string]string{
		"0x08": "cut short", "0x12ffffffff07": "cut short", "0x22030000f0": "cut short", "0x0001": "malformed",
		"0x08ffffffffffffffffff7f": "malformed", "0x0a0178": "wire type 2", "0x088080808010": "too large for int32",
		"e{nanos:-1}": "not a Timestamp", "0x" + hex.EncodeToString(deep): "nest more than 200",
	} {
		d, wire := protoDecoder(t, schema), protoWire(t, schema, sent)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		assert.Contains(t, rejection(t, d, wire), want)
		runtime.ReadMemStats(&after)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20))
	}
}

const nestedProtos = `syntax="proto3"; package p; message A {int64 a=1;} message B {message C {int64 c=1;} int64 b=1;}`

func TestOptionMessageChoosesAmongASchemasMessages(t *testing.T) {
	for name, want := range map[string]string{"B": "b:j[7]", "p.B.C": "c:j[7]"} {
		assert.Equal(t, want, landed(t, protoDecoder(t, nestedProtos, "message", name), "\x08\x07"))
	}
	_, err := decode.New(options(t, dict{"decode", "protobuf", "schema", nestedProtos, "message", "Z"}))
	assert.ErrorContains(t, err, `option message: the schema has no message "Z"`)
}

func TestIndexesPastAMapAreReadAsGoOrJavaCountsThem(t *testing.T) {
	const schema = `syntax="proto3"; package p; message Outer {map<string,string> tags=1;
		message Buy {int64 bought=1;} message Sell {int64 sold=1; map<int32,int32> m=2; message Leg {int64 leg=1;}}}`
	const ambiguous = "indexes [0 1] mean p.Outer.Buy from Confluent's Go serializer and p.Outer.Sell from Java's: give the option serializer"
	server := registrytest.Start(t)
	id := server.Add("orders", registry.Protobuf, schema)
	for name, tc := range map[string]struct{ indexes, serializer, want, rejected string }{
		"Java's Buy":                {indexes: "\x04\x00\x00", want: "bought:j[7]"},
		"Go's Sell":                 {indexes: "\x04\x00\x04", want: "sold:j[7]"},
		"Java's Leg":                {indexes: "\x06\x00\x02\x00", want: "leg:j[7]"},
		"Go's Leg":                  {indexes: "\x06\x00\x04\x02", want: "leg:j[7]"},
		"either":                    {indexes: "\x04\x00\x02", rejected: ambiguous},
		"either, said to be Go's":   {indexes: "\x04\x00\x02", serializer: "go", want: "bought:j[7]"},
		"either, said to be Java's": {indexes: "\x04\x00\x02", serializer: "java", want: "sold:j[7]"},
		"the option overrules none": {indexes: "\x04\x00\x04", serializer: "java", want: "sold:j[7]"},
		"neither":                   {indexes: "\x04\x00\x06", rejected: "no message at indexes [0 3]"},
	} {
		t.Run(name, func(t *testing.T) {
			given := dict{"decode", "protobuf"}
			if tc.serializer != "" {
				given = append(given, "serializer", tc.serializer)
			}
			o := options(t, given)
			o.Registry = server.Client(t)
			d, frame := decoderOf(t, o), string(registrytest.Frame(id, []byte(tc.indexes+"\x08\x07")))
			if tc.rejected != "" {
				assert.Contains(t, rejection(t, d, frame), tc.rejected)
			} else {
				assert.Contains(t, landed(t, d, frame), tc.want)
			}
		})
	}
	assert.Contains(t, landed(t, protoDecoder(t, schema, "message", "Outer.Sell"), "\x08\x07"), "sold:j[7]", "with no frame")
}

func TestProtobufFramesChooseSchemaAndMessage(t *testing.T) {
	server := registrytest.Start(t)
	nested := server.Add("nested", registry.Protobuf, nestedProtos)
	importing := server.Add("importing", registry.Protobuf, `syntax="proto3"; import "n.proto"; message D {p.A d=1;}`,
		registrytest.Reference{Name: "n.proto", Subject: "nested", Version: 1})
	o := options(t, dict{"decode", "protobuf", "columns", dict{"x", list{"d", "a"}}})
	o.Registry = server.Client(t)
	frame := func(id int32, rest string) string { return string(registrytest.Frame(id, []byte(rest))) }
	d := decoderOf(t, o)
	assert.Equal(t, "x:j[null null null 4] a:j[1 null null null] b:j[null 2 null null] c:j[null null 3 null]", landed(t, d,
		frame(nested, "\x00\x08\x01"), frame(nested, "\x02\x02\x08\x02"), frame(nested, "\x04\x02\x00\x08\x03"), frame(importing, "\x00\x0a\x02\x08\x04")))
	assert.Contains(t, rejection(t, d, frame(nested, "\x02\x08")), "no message at indexes [4]")
	assert.Contains(t, rejection(t, d, frame(nested, "\x7e")), "message indexes")
}

func TestWellKnownImportsNeedNoReference(t *testing.T) {
	for file, name := range map[string]string{
		"calendar_period": "CalendarPeriod", "color": "Color", "date": "Date", "datetime": "DateTime", "dayofweek": "DayOfWeek",
		"decimal": "Decimal", "expr": "Expr", "fraction": "Fraction", "interval": "Interval", "latlng": "LatLng", "money": "Money",
		"month": "Month", "phone_number": "PhoneNumber", "postal_address": "PostalAddress", "quaternion": "Quaternion", "timeofday": "TimeOfDay",
	} {
		schema := `syntax="proto3"; import "google/type/` + file + `.proto"; message M {int64 a=1; google.type.` + name + ` b=2;}`
		assert.Contains(t, landed(t, protoDecoder(t, schema), "\x08\x07"), "a:j[7] b:", file)
	}

	server := registrytest.Start(t)
	const schema = `syntax="proto3"; import "google/protobuf/timestamp.proto"; import "google/type/interval.proto";
		import "google/type/month.proto"; import "confluent/type/variant.proto";
		message M {google.type.Interval a=1; google.type.Month b=2; confluent.type.Variant c=3;}`
	o := options(t, dict{"decode", "protobuf", "columns", dict{"a", list{"a", "start_time"}}})
	o.Registry = server.Client(t)
	wire := protoWire(t, schema, `a{start_time{seconds:1}} b:MAY c{metadata:"m" value:"v"}`)
	frame := registrytest.Frame(server.Add("known", registry.Protobuf, schema), []byte("\x00"+wire))
	assert.Equal(t, `a:p["1970-01-01T00:00:01.000000000"] b:s["MAY"] c:*[{"metadata":[109],"value":[118]}]`, landed(t, decoderOf(t, o), string(frame)))
}

func TestProtobufDecimalsKeepTheirExactText(t *testing.T) {
	schema := protoSchema("proto3", `confluent.type.Decimal a=1;`)
	for sent, want := range map[string]string{
		``: "0", `scale:2`: "0.00", `scale:-2`: "0e2", `value:"\xfb" scale:2`: "-0.05", `value:"\x7b" scale:-3`: "123e3",
		`value:"\x01" scale:101`:               "0." + strings.Repeat("0", 100) + "1",
		`value:"\xff\0\0\0\0\0\0\0\0" scale:1`: "-1844674407370955161.6",
	} {
		d := protoDecoder(t, schema, "types", dict{"a", "C"})
		assert.Equal(t, `a:C["`+want+`"]`, landed(t, d, protoWire(t, schema, "a{"+sent+"}")))
	}
}
