package interop

import (
	"bytes"
	"os/exec"
	"testing"

	"github.com/goccy/go-json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/qkafka/qkafka/decode"
	tablejson "github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/format/protobuf"
	"github.com/qkafka/qkafka/internal/registry/registrytest"
	"github.com/qkafka/qkafka/table"
)

type protoVersion struct {
	Descriptors []byte
	Message     string
	Values      []string
}

func newProtoVersion(t *testing.T, schema, message string, values ...string) protoVersion {
	root, err := protobuf.Compile(schema, map[string]string{"venue.proto": `syntax = "proto3"; message Venue { string mic = 1; }`})
	require.NoError(t, err)
	var set descriptorpb.FileDescriptorSet
	var add func(protoreflect.FileDescriptor)
	add = func(file protoreflect.FileDescriptor) {
		for i := range file.Imports().Len() {
			add(file.Imports().Get(i).FileDescriptor)
		}
		set.File = append(set.File, protodesc.ToFileDescriptorProto(file))
	}
	add(root)
	descriptors, err := proto.Marshal(&set)
	require.NoError(t, err)
	return protoVersion{descriptors, message, values}
}

// throughConfluentProtobuf returns the type letters of what lands, and each row as JSON.
func throughConfluentProtobuf(t *testing.T, versions ...protoVersion) (letters string, rows []string) {
	command, server := exec.CommandContext(t.Context(), python(t), "protobuf_peer.py"), registrytest.Start(t)
	input, err := json.Marshal(map[string]any{"URL": server.URL, "Versions": versions})
	require.NoError(t, err)
	command.Stdin, command.Stderr = bytes.NewReader(input), t.Output()
	output, err := command.Output()
	require.NoError(t, err)
	var payloads [][]byte
	require.NoError(t, json.Unmarshal(output, &payloads))

	batch := &table.Messages{Topic: "trades"}
	for _, payload := range payloads {
		batch.Append(table.Message{}, nil, payload, nil)
	}
	d, err := decode.New(decode.Options{Format: "protobuf", Registry: server.Client(t)})
	require.NoError(t, err)
	result := d.Decode(batch)
	require.NoError(t, result.Err)
	for _, reject := range result.Rejects {
		require.NoError(t, reject.Err)
	}
	landed := result.Parts[0].Rows
	for _, column := range landed.Columns {
		letters += string(column.Letter())
	}
	encoder, err := tablejson.NewEncoder(landed)
	require.NoError(t, err)
	for i := range landed.Len() {
		row, err := encoder.AppendRow(nil, i)
		require.NoError(t, err)
		rows = append(rows, string(row))
	}
	return letters, rows
}

func TestEveryProtobufTypeFromConfluentLands(t *testing.T) {
	const schema = `syntax = "proto3"; import "venue.proto";
		import "google/protobuf/timestamp.proto"; import "google/protobuf/duration.proto";
		import "google/protobuf/wrappers.proto"; import "google/protobuf/struct.proto";
		import "google/type/date.proto"; import "google/type/timeofday.proto"; import "confluent/type/decimal.proto";
		enum Side { BUY = 0; SELL = 1; }
		message All {
			int32 a = 1; sint32 b = 2; sfixed32 c = 3; uint32 d = 4; fixed32 e = 5; int64 f = 6; sint64 g = 7;
			sfixed64 h = 8; uint64 i = 9; fixed64 j = 10; float k = 11; double l = 12; bool m = 13; string n = 14;
			bytes o = 15; Side p = 16; optional int64 q = 17; oneof choice { int32 r = 18; string s = 19; }
			repeated double t = 20; map<string, int64> u = 21; Venue v = 22; google.protobuf.Timestamp w = 23;
			google.protobuf.Duration x = 24; google.protobuf.Int64Value y = 25; google.protobuf.Struct z = 26;
			google.type.Date day = 27; google.type.TimeOfDay clock = 28; confluent.type.Decimal px = 29;
		}`
	letters, rows := throughConfluentProtobuf(t, newProtoVersion(t, schema, "All",
		`a:-1 b:-2 c:-3 d:4294967295 e:5 f:-9007199254740993 g:-7 h:-8 i:9223372036854775806 j:10 k:1.5 l:0.1 m:true n:"é"
		o:"\000\377" p:SELL q:0 s:"x" t:[1,2.5] u{key:"k" value:1} v{mic:"XLON"} w{seconds:1700000000 nanos:1}
		x{seconds:-1 nanos:-5} y{} z{fields{key:"k" value{bool_value:true}}} day{year:2024 month:2 day:29}
		clock{hours:9 minutes:30} px{value:"\060\071" scale:2}`, ``))
	assert.Equal(t, "iiijjjjjjjefbCXsjiCF  pnj dnf", letters)
	assert.Equal(t, []string{
		`{"a":-1,"b":-2,"c":-3,"d":4294967295,"e":5,"f":-9007199254740993,"g":-7,"h":-8,"i":9223372036854775806,"j":10,` +
			`"k":1.5,"l":0.1,"m":true,"n":"é","o":[0,255],"p":"SELL","q":0,"r":null,"s":"x","t":[1.0,2.5],"u":{"k":1},` +
			`"v":{"mic":"XLON"},"w":"2023-11-14T22:13:20.000000001","x":"-0D00:00:01.000000005","y":0,"z":{"k":true},` +
			`"day":"2024-02-29","clock":"0D09:30:00.000000000","px":123.45}`,
		`{"a":0,"b":0,"c":0,"d":0,"e":0,"f":0,"g":0,"h":0,"i":0,"j":0,"k":0.0,"l":0.0,"m":false,"n":"","o":[],"p":"BUY",` +
			`"q":null,"r":null,"s":null,"t":[],"u":{},"v":null,"w":null,"x":null,"y":null,"z":null,"day":null,"clock":null,"px":null}`,
	}, rows)
}

func TestProtobufVersionsFromConfluentMixInABatch(t *testing.T) {
	const (
		before = `syntax = "proto3"; message Trade { int32 qty = 1; string note = 2; }`
		after  = `syntax = "proto3"; message Other {}
			message Outer { map<string, int32> m = 1; message Trade { int64 qty = 1; double px = 3; } }`
	)
	letters, rows := throughConfluentProtobuf(t, newProtoVersion(t, before, "Trade", `qty:1 note:"a"`),
		newProtoVersion(t, after, "Outer.Trade", `qty:5000000000 px:2.5`), newProtoVersion(t, before, "Trade", `qty:3`))
	assert.Equal(t, "jCf", letters)
	assert.Equal(t, []string{`{"qty":1,"note":"a","px":null}`, `{"qty":5000000000,"note":null,"px":2.5}`, `{"qty":3,"note":"","px":null}`}, rows)
}
