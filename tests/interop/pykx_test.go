// Package interop checks our formats against implementations that we did not
// write. QKAFKA_TEST_PYTHON names a Python that has requirements.txt installed.
package interop

import (
	"bytes"
	"encoding/hex"
	"os"
	"os/exec"
	"testing"

	"github.com/goccy/go-json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/format/qipc"
	"github.com/qkafka/qkafka/internal/tabletest"
	"github.com/qkafka/qkafka/table"
)

func python(t *testing.T) string {
	interpreter := os.Getenv("QKAFKA_TEST_PYTHON")
	if interpreter == "" {
		t.Skip("SKIPPED, NOT CHECKED AGAINST PYTHON'S LIBRARIES: set QKAFKA_TEST_PYTHON to a Python with requirements.txt")
	}
	return interpreter
}

func toHex(v table.Value) string { return hex.EncodeToString(qipc.Append(nil, qipc.Async, v)) }

func builtByKX() map[string]table.Value {
	longs := tabletest.Column(tabletest.Ints(table.Long, 1, 2))
	values := map[string]table.Value{
		"guid":        tabletest.Edges(table.GUID).At(0),
		"char":        table.Atom{Type: table.Char, Data: "a"},
		"string":      table.String("ab"),
		"timestamp":   table.IntAtom(table.Timestamp, 86400e9),
		"month":       table.IntAtom(table.Month, 13),
		"date":        table.IntAtom(table.Date, -table.EpochDays),
		"strings":     tabletest.List(table.Char, table.String("ab"), nil, table.String("cd")),
		"dict":        &table.Dict{Keys: table.Symbols("a", "b"), Values: tabletest.List(table.Char, table.String("xy"), nil)},
		"table":       longs,
		"keyed table": &table.Dict{Keys: tabletest.Column(table.Symbols("a", "b")), Values: longs},
	}
	for _, t := range []table.Type{table.Bool, table.Byte, table.Short, table.Int, table.Long, table.Real, table.Float, table.Symbol} {
		values[t.String()] = tabletest.Edges(t)
	}
	for _, t := range []table.Type{table.Timespan, table.Minute, table.Second, table.Time} {
		values[t.String()] = table.IntAtom(t, 1)
	}
	return values
}

func TestQIPCAgreesWithPyKX(t *testing.T) {
	command := exec.CommandContext(t.Context(), python(t), "pykx_peer.py")
	sent := map[string]string{}
	for name, v := range tabletest.Samples() {
		sent[name] = toHex(v)
	}
	input, err := json.Marshal(sent)
	require.NoError(t, err)
	command.Stdin, command.Stderr = bytes.NewReader(input), t.Output()
	output, err := command.Output()
	require.NoError(t, err)
	var reply struct{ Echoed, Built map[string]string }
	require.NoError(t, json.Unmarshal(output, &reply))

	t.Run("KX rewrites our bytes unchanged", func(t *testing.T) {
		for name, want := range sent {
			assert.Equal(t, want, reply.Echoed[name], name)
		}
	})
	t.Run("we read and write what KX builds", func(t *testing.T) {
		for name, want := range builtByKX() {
			message, err := hex.DecodeString(reply.Built[name])
			require.NoError(t, err, name)
			got, err := qipc.Decode(message)
			require.NoError(t, err, name)
			assert.Equal(t, want, got, name)
			assert.Equal(t, reply.Built[name], toHex(want), name)
		}
	})
}
