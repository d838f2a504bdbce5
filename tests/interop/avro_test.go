package interop

import (
	"encoding/hex"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/internal/registry/registrytest"
	"github.com/qkafka/qkafka/pub"
	"github.com/qkafka/qkafka/table"
)

func avroPeer(t *testing.T, server *registrytest.Server, mode string, input *table.Messages) []string {
	command := exec.CommandContext(t.Context(), python(t), "avro_peer.py", mode, server.URL)
	var lines strings.Builder
	for i := range input.List {
		lines.WriteString(hex.EncodeToString(input.Value(i)) + "\n")
	}
	command.Stdin, command.Stderr = strings.NewReader(lines.String()), os.Stderr
	output, err := command.Output()
	require.NoError(t, err)
	return strings.Split(strings.TrimSpace(string(output)), "\n")
}

func decodeAvro(t *testing.T, server *registrytest.Server, ms *table.Messages, types table.Value) *table.Table {
	o := decode.ParseOptions(option.From(table.NewDict([]string{"decode", "types"}, table.Sym("avro"), types)))
	o.Registry = server.Client(t)
	d, err := decode.New(o)
	require.NoError(t, err)
	result := d.Decode(ms)
	require.NoError(t, result.Err)
	for _, reject := range result.Rejects {
		require.NoError(t, reject.Err)
	}
	return result.Parts[0].Rows
}

func publishAvro(t *testing.T, server *registrytest.Server, rows *table.Table, register bool) *table.Messages {
	set := option.From(table.NewDict([]string{"encode", "register"}, table.Sym("avro"), table.BoolAtom(register)))
	batch, err := pub.Rows("t", rows, set, server.Client(t))
	require.NoError(t, err)
	return batch.Runs[0]
}

func TestAvroAgreesWithConfluentAcrossASchemaChange(t *testing.T) {
	server, ms := registrytest.Start(t), &table.Messages{Topic: "t"}
	for _, line := range avroPeer(t, server, "write", ms) {
		value, err := hex.DecodeString(line)
		require.NoError(t, err)
		ms.Append(table.Message{}, nil, value, nil)
	}
	rows := decodeAvro(t, server, ms, table.NewDict([]string{"exact"}, table.String("C")))

	var letters []byte
	for _, column := range rows.Columns {
		letters = append(letters, column.Letter())
	}
	assert.Equal(t, "bijefCXXsdtnppppfCgdCF   j", string(letters))
	for row, added := range []string{"null", "6"} {
		got, err := json.AppendValue(nil, rows.At(row))
		require.NoError(t, err)
		assert.Equal(t, `{"flag":true,"int":-7,"long":9007199254740993,"float":1.5,"double":0.1,"string":"é","bytes":[0,255],`+
			`"fixed":[97,98],"enum":"sell","date":"1969-12-31","timeMs":"01:02:03.004","timeUs":"0D01:02:03.000004000",`+
			`"ms":"2024-01-02T03:04:05.678000000","us":"2024-01-02T03:04:05.678000000","ns":"2024-01-02T03:04:05.678000009",`+
			`"local":"2024-01-02T03:04:05.678000000","decimal":-1.28,"exact":"-12345678901234567890.1230",`+
			`"uuid":"01234567-89ab-cdef-0123-456789abcdef","none":null,"union":"u","array":[1.5,2.5],"map":{"k":1},`+
			`"chain":{"n":1,"next":{"n":2,"next":null}},"place":{"city":"Oslo"},"added":`+added+`}`, string(got))
	}

	assert.Equal(t, []string{"6"}, avroPeer(t, server, "check", publishAvro(t, server, rows.Slice(1, 2), false)))
	last := len(rows.Names) - 1
	older := &table.Table{Names: rows.Names[:last], Columns: rows.Columns[:last]}
	assert.Equal(t, []string{"5", "5"}, avroPeer(t, server, "check", publishAvro(t, server, older, false)), "the default")
}

func TestConfluentReadsASchemaMadeFromMeta(t *testing.T) {
	server, rows := registrytest.Start(t), table.New("sjpmnuC", "s", "j", "p", "m", "n", "u", "text")
	one := func(typ table.Type) table.Value { return table.IntAtom(typ, 1) }
	rows.AppendRow("a", 1, one(table.Timestamp), one(table.Month), one(table.Timespan), one(table.Minute), "x")
	for _, column := range rows.Columns {
		column.AppendNull()
	}
	ms := publishAvro(t, server, rows, true)
	assert.Equal(t, []string{
		`{"s": "a", "j": 1, "p": 946684800000000001, "m": "2000-02-01", "n": 1, "u": "00:01:00", "text": "x"}`,
		`{"s": null, "j": null, "p": null, "m": null, "n": null, "u": null, "text": ""}`,
	}, avroPeer(t, server, "read", ms))
	back := decodeAvro(t, server, ms, table.NewDict([]string{"s", "m", "u"}, table.String("s"), table.String("m"), table.String("u")))
	for row := range rows.Len() {
		assert.Equal(t, rows.At(row), back.At(row))
	}
}
