package decode_test

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/table/decode"
	"github.com/qkafka/qkafka/table/registry"
	"github.com/qkafka/qkafka/table/registry/registrytest"
)

func TestNumericKeysThatRoundAlikeStayApart(t *testing.T) {
	var schemas map[string]string
	data, err := os.ReadFile("testdata/avro-numeric-key.schemas.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &schemas))
	server := registrytest.Start(t)
	keyID, valueID := server.Add("trades-key", registry.Avro, schemas["40"]), server.Add("trades-value", registry.Avro, schemas["41"])
	o := options(t, debezium)
	o.Registry = server.Client(t)
	d := decoderOf(t, o)

	data, err = os.ReadFile("testdata/avro-numeric-key.jsonl")
	require.NoError(t, err)
	var parts []decode.Part
	for line := range bytes.Lines(data) {
		var m struct{ Key, Value []byte }
		require.NoError(t, json.Unmarshal(line, &m))
		if m.Value != nil {
			m.Value = registrytest.Frame(valueID, m.Value[5:])
		}
		ms := &table.Messages{Topic: "trades"}
		ms.Append(table.Message{Offset: int64(len(parts))}, registrytest.Frame(keyID, m.Key[5:]), m.Value, nil)
		r := d.Decode(ms)
		require.Empty(t, r.Rejects)
		parts = append(parts, r.Parts[0])
	}
	state, err := decode.State(parts)
	require.NoError(t, err)
	require.Equal(t, 3, state.Len())
	require.Contains(t, show(t, state), `"9007199254740992" "9007199254740993"`)
}
