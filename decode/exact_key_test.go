package decode_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/goccy/go-json"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/internal/registry/registrytest"
	"github.com/qkafka/qkafka/table"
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

func TestAKeyInTheValueIsNotRounded(t *testing.T) {
	keyedBy := func(letter string) *decode.Decoder {
		o := options(t, dict{"template", dict{"k", letter, "v", "f"}})
		o.Keys = []string{"k"}
		return decoderOf(t, o)
	}
	const wide = `{"k":0.10000000000000000001,"v":1}`
	require.Equal(t, `k:f[0.1] v:f[0.1]`, landed(t, keyedBy("f"), `{"k":0.10,"v":0.10000000000000000001}`))
	require.Contains(t, rejection(t, keyedBy("f"), wide), "type C")
	require.Contains(t, landed(t, keyedBy("C"), wide), `"0.10000000000000000001"`)
}

func TestAWholeReadKeepsRowsNewerThanALateTruncate(t *testing.T) {
	o := options(t, debezium)
	o.Undelivered = true
	d := decoderOf(t, o)
	var parts []decode.Part
	for partition, value := range []string{`"c","after":{"v":1},"source":{"lsn":30}`, `"c","after":{"v":2},"source":{"lsn":10}`, `"t","source":{"lsn":20}`} {
		ms := &table.Messages{Topic: "trades"}
		ms.Append(table.Message{Partition: int32(partition)}, []byte{'0' + byte(partition)}, []byte(`{"op":`+value+`}`), nil)
		r := d.Decode(ms)
		require.Empty(t, r.Rejects)
		parts = append(parts, r.Parts[0])
	}
	state, err := decode.State(parts)
	require.NoError(t, err)
	require.Equal(t, `msgkey:j[0] v:j[1]`, show(t, state))
}

func TestKeysThatSpellOneTimeOrUUIDStayApart(t *testing.T) {
	changes := func(keys ...string) *table.Messages {
		var pairs []pair
		for _, key := range keys {
			pairs = append(pairs, pair{`{"k":"` + key + `"}`, `{"op":"c","after":{"k":"` + key + `","v":1}}`})
		}
		return keyedMessages(pairs...)
	}
	for _, keys := range [][]string{
		{"2024-01-01T00:00:00Z", "2024-01-01T01:00:00+01:00", "2024-01-01"},
		{"b68a35a7-17ad-35b3-af2a-ae46edb45450", "B68A35A7-17AD-35B3-AF2A-AE46EDB45450"},
	} {
		r := decoderOf(t, options(t, dict{"cdc", "debezium"})).Decode(changes(keys...))
		require.Equal(t, len(keys), r.Parts[0].Rows.Len())
	}
	for letter, key := range map[string]string{"p": "9999-12-31T23:59:59Z", "z": "2024-01-01T00:00:00.000000001Z"} {
		r := decoderOf(t, options(t, dict{"cdc", "debezium", "types", dict{"k", letter}})).Decode(changes(key))
		require.Len(t, r.Rejects, 1)
		require.ErrorContains(t, r.Rejects[0].Err, "type C")
	}
}
