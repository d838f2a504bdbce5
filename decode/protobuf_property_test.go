package decode_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/table"
	bench "github.com/qkafka/qkafka/tests/bench/trade"
	"github.com/qkafka/qkafka/tests/bench/trade/tradepb"
)

const (
	flatProtoFields = `int32 a=1; sint32 b=2; sfixed32 c=3; uint32 d=4; fixed32 e=5; int64 f=6; sint64 g=7; sfixed64 h=8;
		uint64 i=9; fixed64 j=10; float k=11; double l=12; bool m=13; string n=14; Side o=15; optional int64 p=16;
		oneof choice {int32 q=17; double r=300;}`
	deepProtoFields = flatProtoFields + `M s=20; repeated M t=21; repeated sint64 u=22; repeated float v=23 [packed=false];
		repeated string w=24; map<string,M> x=25; map<sint32,Side> y=26; oneof other {M z=27; int64 zz=28;}`
)

func randomProtoValue(r *rand.Rand, f protoreflect.FieldDescriptor, blank protoreflect.Value, depth int) protoreflect.Value {
	n := int64(r.Uint64()) >> (1 + r.IntN(63))
	if f.Message() != nil {
		fillProto(r, blank.Message(), depth+1)
		return blank
	}
	return protoreflect.ValueOf(map[string]any{"int32": int32(n) / 2, "uint32": uint32(n), "int64": n, "uint64": uint64(max(n, -n)),
		"float32": float32(n%1000) / 8, "float64": float64(n) / 3, "bool": n&1 == 0, "string": strings.Repeat("é", r.IntN(3)*r.IntN(50)),
		"protoreflect.EnumNumber": protoreflect.EnumNumber(n % 3)}[fmt.Sprintf("%T", blank.Interface())])
}

func fillProto(r *rand.Rand, m protoreflect.Message, depth int) {
	for i, fields := 0, m.Descriptor().Fields(); i < fields.Len(); i++ {
		switch f := fields.Get(i); {
		case r.IntN(2+4*depth) > 0 || depth > 2:
		case f.IsMap():
			entries, key := m.Mutable(f).Map(), randomProtoValue(r, f.MapKey(), f.MapKey().Default(), depth)
			entries.Set(key.MapKey(), randomProtoValue(r, f.MapValue(), entries.NewValue(), depth))
		case f.IsList():
			for items := m.Mutable(f).List(); r.IntN(3) > 0; {
				items.Append(randomProtoValue(r, f, items.NewElement(), depth))
			}
		default:
			m.Set(f, randomProtoValue(r, f, m.NewField(f), depth))
		}
	}
}

func requireSameMessage(t *testing.T, want protoreflect.Message, cellOf func(name string) table.Value) {
	for i, fields := 0, want.Descriptor().Fields(); i < fields.Len(); i++ {
		f := fields.Get(i)
		switch got, v := cellOf(string(f.Name())), want.Get(f); {
		case f.IsMap():
			require.Equal(t, v.Map().Len(), got.(*table.Dict).Keys.(*table.Vector).Len())
			for key, value := range v.Map().Range {
				requireSameProtoValue(t, f.MapValue(), value, memberOf(got)(key.String()))
			}
		case f.IsList():
			require.Equal(t, v.List().Len(), got.(*table.Vector).Len())
			for i := range v.List().Len() {
				requireSameProtoValue(t, f, v.List().Get(i), got.(*table.Vector).At(i))
			}
		case f.HasPresence() && !want.Has(f):
			require.Equal(t, "null", jsonOfCell(t, got), f.Name())
		default:
			requireSameProtoValue(t, f, v, got)
		}
	}
}

func memberOf(v table.Value) func(string) table.Value {
	return func(name string) table.Value {
		keys := v.(*table.Dict).Keys.(*table.Vector)
		for i := range keys.Len() {
			if string(keys.Bytes(i)) == name {
				return v.(*table.Dict).Values.(*table.Vector).At(i)
			}
		}
		return table.String("no such key")
	}
}

func jsonOfCell(t *testing.T, v table.Value) string {
	text, err := json.AppendValue(nil, v)
	require.NoError(t, err)
	return string(text)
}

func requireSameProtoValue(t *testing.T, f protoreflect.FieldDescriptor, want protoreflect.Value, got table.Value) {
	text := fmt.Sprintf("%v", want.Interface())
	switch v := want.Interface().(type) {
	case protoreflect.Message:
		requireSameMessage(t, v, memberOf(got))
		return
	case float32, float64:
		text = jsonOfCell(t, table.IntAtom(table.Float, int64(math.Float64bits(want.Float()))))
	case string:
		text = `"` + v + `"`
	case protoreflect.EnumNumber:
		if named := f.Enum().Values().ByNumber(v); named != nil {
			text = string(named.Name())
		}
		text = `"` + text + `"`
	}
	require.Equal(t, text, jsonOfCell(t, got), f.Name())
}

func TestProtobufAgreesWithGooglesLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, fields := range []string{flatProtoFields, deepProtoFields} {
		schema := protoSchema("proto3", fields)
		d, blank := protoDecoder(t, schema), newProtoMessage(t, schema)
		payloads := make([]string, 500)
		for i := range payloads {
			// Messages end to end are one message, merged.
			for range 1 + r.IntN(3) {
				m := blank.New()
				fillProto(r, m, 0)
				data, err := proto.MarshalOptions{Deterministic: true}.Marshal(m.Interface())
				require.NoError(t, err)
				payloads[i] += string(data)
			}
		}
		result := d.Decode(messages(payloads...))
		require.Empty(t, result.Rejects)
		cells := map[string]*table.Vector{}
		for c, name := range result.Parts[0].Rows.Names {
			cells[name] = result.Parts[0].Rows.Columns[c]
		}
		for i, payload := range payloads {
			want := blank.New()
			require.NoError(t, proto.Unmarshal([]byte(payload), want.Interface()))
			requireSameMessage(t, want, func(name string) table.Value { return cells[name].At(i) })
		}
	}
}

func FuzzProtobuf(f *testing.F) {
	const times = `protobuf.Timestamp t1=18; protobuf.Duration t2=19; protobuf.Int64Value t3=30;`
	flat := protoSchema("proto3", flatProtoFields+times)
	deep := protoSchema("proto3", deepProtoFields+times+`protobuf.Value k1=31; type.Date k2=32; confluent.type.Decimal k3=33;`)
	f.Add([]byte(protoWire(f, flat, `a:1 f:-1 l:2 n:"x" o:SELL q:1 t1{seconds:1 nanos:2} t2{nanos:-1} t3{value:1}`)))
	f.Add([]byte(protoWire(f, deep, `s{t{u:1}} x{key:"a"} k1{list_value{values{}}} k2{year:1 month:1 day:1} k3{value:"a" scale:1}`)))
	// An unknown group first is harmless, but sends the message by way of the tape.
	const detour = "\xfb\x7f\xfc\x7f"
	flatDecoder, deepDecoder := protoDecoder(f, flat, "types", dict{"n", " "}), protoDecoder(f, deep)
	f.Fuzz(func(t *testing.T, data []byte) {
		r := deepDecoder.Decode(messages(string(data)))
		require.Equal(t, 1, len(r.Rejects)+len(r.Parts[0].Source))
		r = flatDecoder.Decode(messages(string(data), detour+string(data)))
		require.NotEqual(t, 1, len(r.Rejects))
		if len(r.Rejects) == 0 {
			rows := encode(t, r.Parts[0].Rows)
			require.Equal(t, rows[1], rows[0])
		}
	})
}

func BenchmarkProtobufAgainstJSON(b *testing.B) {
	const count = 8192
	types := dict{"time", "p", "sym", "s", "px", "f", "size", "j", "bid", "f", "ask", "f", "id", "j"}
	var texts, bodies []string
	for i := range count {
		row := bench.Nth(i)
		texts, bodies = append(texts, string(row.AppendJSON(nil))), append(bodies, string(row.AppendProtobuf(nil)[len(bench.ProtobufFrame):]))
	}
	run := func(given dict, payloads []string) func(*testing.B) {
		return func(b *testing.B) {
			d, batch := decoder(b, append(given, "types", types)), messages(payloads...)
			for b.Loop() {
				require.Empty(b, d.Decode(batch).Rejects)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/message")
		}
	}
	b.Run("json", run(nil, texts))
	b.Run("protobuf", run(dict{"decode", "protobuf", "schema", tradepb.Schema}, bodies))
}
