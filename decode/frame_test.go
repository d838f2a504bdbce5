package decode_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/internal/registry/registrytest"
	"github.com/qkafka/qkafka/table"
)

func avroLongs(names ...string) string {
	return `{"type":"record","name":"R","fields":[{"name":"` + strings.Join(names, `","type":"long"},{"name":"`) + `","type":"long"}]}`
}

func TestAnIDMeansTheSchemaOfItsSubjectsContext(t *testing.T) {
	server := registrytest.Start(t)
	id := server.Add("orders-value", registry.Avro, avroLongs("qty", "px"))
	require.Equal(t, id, server.Add(":.eu:trades-value", registry.Avro, avroLongs("px", "qty")))
	require.Equal(t, id, server.Add(":.us:trades-key", registry.Avro, avroLongs("k")))
	value := behindID(id, avroBody(50, 3))

	d, orders := decoderWithRegistry(t, server, dict{"decode", "avro"}), messages(value)
	assert.Equal(t, "px:j[50] qty:j[3]", landed(t, d, value))
	orders.Topic = "orders"
	assert.Equal(t, "px:j[3] qty:j[50]", show(t, d.Decode(orders).Parts[0].Rows))

	keyed := messages()
	keyed.Append(table.Message{}, []byte(behindID(id, avroBody(7))), []byte(value), nil)
	d = decoderWithRegistry(t, server, dict{"decode", "avro", "keydecode", "avro"})
	assert.Equal(t, "k:j[7] px:j[50] qty:j[3]", show(t, d.Decode(keyed).Parts[0].Rows))
}

func TestAStrayByteOneIsRejectedWhereTheRegistryHasNoGUIDs(t *testing.T) {
	server := registrytest.Start(t)
	server.DropGUIDs()
	for _, format := range []string{"json", "avro", "protobuf"} {
		assert.Contains(t, rejection(t, decoderWithRegistry(t, server, dict{"decode", format}), "\x01 is how this stray message starts"), "no schema by GUID")
	}
}

const twoProtoMessages = `syntax = "proto3"; message A { int64 a = 1; } message B { int64 b = 1; }`

func TestALocalSchemaReadsFramedMessages(t *testing.T) {
	given := dict{"decode", "avro", "schema", avroLongs("a", "b")}
	framed, byGUID := behindID(7, avroBody(1, 2)), "\x01"+strings.Repeat("g", 16)+avroBody(5, 6)
	assert.Equal(t, "a:j[1 1 3 5] b:j[2 2 4 6]", landed(t, decoder(t, given), framed, framed, avroBody(3, 4), byGUID))
	assert.Equal(t, "a:j[3 1] b:j[4 2]", landed(t, decoder(t, given), avroBody(3, 4), framed))
	assert.Contains(t, rejection(t, decoder(t, given), framed+"x"), "framing: 1 bytes follow")
	rows, _, err := decode.Payloads(table.String(framed), options(t, given))
	require.NoError(t, err)
	assert.Equal(t, "a:j[1] b:j[2]", show(t, rows))

	assert.Equal(t, "b:j[5 5]", landed(t, protoDecoder(t, twoProtoMessages), behindID(7, "\x02\x02\x08\x05"), behindID(8, "\x02\x02\x08\x05")))
	assert.Contains(t, rejection(t, protoDecoder(t, twoProtoMessages, "message", "B"), behindID(7, "\x00\x08\x05")), "the message is A")
}

func TestABareMessageThatStartsAsAFrameDoesStaysBare(t *testing.T) {
	given := dict{"decode", "avro", "schema", strings.Replace(avroLongs("a", "b", "c", "d", "s"), `"long"}]`, `"string"}]`, 1),
		"types", dict{"a", " ", "b", " ", "c", " ", "d", " "}}
	either := avroBody(0, 0, 0, 0, "abcd\nhello")
	assert.Equal(t, `s:C["x" "abcd\nhello"]`, landed(t, decoder(t, given), avroBody(0, 0, 0, 0, "x"), either))
	assert.Equal(t, `s:C["x" "hello"]`, landed(t, decoder(t, given), behindID(7, avroBody(1, 2, 3, 4, "x")), either))
	assert.Contains(t, rejection(t, decoder(t, given), either), "both as a bare message and")
}

func TestOtherWrappingsAreNamed(t *testing.T) {
	server := registrytest.Start(t)
	schemas := map[string]string{"avro": avroLongs("a"), "protobuf": twoProtoMessages}
	for name, tc := range map[string]struct{ format, payload, want string }{
		"single object": {"avro", "\xc3\x0112345678\x02", "single-object"},
		"container":     {"avro", "Obj\x01\x04\x16avro.schema", "container file"},
		"Glue":          {"avro", "\x03\x000123456789abcdef\x02", "AWS Glue"},
		"Glue, zlib":    {"protobuf", "\x03\x050123456789abcdefx", "AWS Glue"},
		"Apicurio":      {"avro", "\x00\x00\x00\x00\x00\x00\x00\x00\x07\x02", "Apicurio"},
		"varint length": {"protobuf", "\x02\x08\x05\x02\x08\x06", "length-prefixed"},
		"4-byte length": {"protobuf", "\x00\x00\x00\x02\x08\x05", "length-prefixed"},
		"gRPC":          {"protobuf", "\x00\x00\x00\x00\x02\x08\x05", "length-prefixed"},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Contains(t, rejection(t, decoder(t, dict{"decode", tc.format, "schema", schemas[tc.format]}), tc.payload), tc.want)
			assert.Contains(t, rejection(t, decoderWithRegistry(t, server, dict{"decode", tc.format}), tc.payload), tc.want)
		})
	}
	ms := messages()
	ms.Append(table.Message{}, nil, []byte{2}, table.Headers(nil).Append("apicurio.value.globalId", make([]byte, 8)))
	assert.ErrorContains(t, decoderWithRegistry(t, server, dict{"decode", "avro"}).Decode(ms).Rejects[0].Err, "Apicurio")
}

func TestProtobufSchemasMayHoldConfluentsRules(t *testing.T) {
	const schema = `syntax = "proto3"; import "confluent/meta.proto";
		message M { int64 a = 1 [(confluent.field_meta) = {rules: [{name: "positive", doc: "d", expr: "this > 0", sql: "a > 0"}]}]; }`
	assert.Equal(t, "a:j[5]", landed(t, protoDecoder(t, schema), "\x08\x05"))
}
