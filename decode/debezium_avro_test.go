package decode_test

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/internal/registry/registrytest"
	"github.com/qkafka/qkafka/table"
)

const (
	eventKeySchema = `{"type":"record","name":"Key","fields":[{"name":"id","type":"long"}]}`
	eventSchema    = `{"type":"record","name":"Envelope","fields":[
		{"name":"before","type":["null",{"type":"record","name":"Value","fields":[{"name":"id","type":"long"},
			{"name":"day","type":{"type":"int","connect.name":"io.debezium.time.Date"}},{"name":"blob","type":"bytes"}]}]},
		{"name":"after","type":["null","Value"]},{"name":"op","type":"string"}]}`
)

// avroFields writes whole numbers and texts as Avro does.
func avroFields(fields ...any) (body []byte) {
	for _, field := range fields {
		if text, ok := field.(string); ok {
			body = append(binary.AppendVarint(body, int64(len(text))), text...)
		} else {
			body = binary.AppendVarint(body, int64(field.(int)))
		}
	}
	return body
}

func TestAvroEventsApply(t *testing.T) {
	server := registrytest.Start(t)
	keyID, valueID := server.Add("trades-key", registry.Avro, eventKeySchema), server.Add("trades-value", registry.Avro, eventSchema)
	key := func(id int) string { return string(registrytest.Frame(keyID, avroFields(id))) }
	framed := func(fields ...any) string { return string(registrytest.Frame(valueID, avroFields(fields...))) }
	ms := keyedMessages(
		pair{key(1), framed(0, 1, 1, 0, "a", "c")},
		pair{key(1), framed(0, 1, 1, 19724, "__debezium_unavailable_value", "u")},
		pair{key(2), framed(1, 2, 0, "", 0, "d")},
		pair{key(2), tombstone})
	ms.Append(table.Message{Offset: 4}, avroFields(3), nil, table.Headers{}.Append("__key_schema_id", registrytest.Frame(keyID, nil)))
	for _, format := range []string{"json", "avro"} {
		o := options(t, dict{"cdc", "debezium", "decode", format})
		o.Registry = server.Client(t)
		d := decoderOf(t, o)
		server.SetDown(true)
		require.True(t, registry.IsUnavailable(d.Decode(ms.Slice(3, 4)).Err), "a key waits for the registry")
		server.SetDown(false)
		r := d.Decode(ms)
		require.NoError(t, r.Err)
		require.Empty(t, r.Rejects)
		require.Equal(t, `delete id:j[2 3]; id:j[1] day:d["2024-01-02"] blob:X[[97]]`, effect(t, r.Parts[0]))
	}
}
