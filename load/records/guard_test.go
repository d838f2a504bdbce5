package records_test

import (
	"strings"
	"testing"

	"github.com/goccy/go-json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/format/text"
	"github.com/qkafka/qkafka/load/records"
	"github.com/qkafka/qkafka/table"
)

func TestCSVGuardsAllButNumbersAndCanBeUndone(t *testing.T) {
	for value, field := range map[string]string{
		"-1.50": "-1.50", "+1e-3": "+1e-3", "-.5": "-.5", "a-b": "a-b", "": `""`,
		"-": "'-", "--1": "'--1", "-1+2": "'-1+2", "-Infinity": "'-Infinity", "-e1": "'-e1", "=1": "'=1", "@a": "'@a", "\tx": "'\tx",
		"'": "''", "'=1": "''=1", "'tis": "''tis",
	} {
		rows := table.New("Cj", "=a", "n")
		rows.AppendRow(value, 1)
		var out strings.Builder
		writer, err := text.NewWriter("csv", &out)
		require.NoError(t, err)
		require.NoError(t, writer.Write(rows))
		require.NoError(t, writer.Flush())
		got := out.String()
		assert.Equal(t, "'=a,n\n"+field+",1\n", got)

		batch, err := records.NewReader(strings.NewReader(got), records.Options{Unguard: true, Types: map[string]table.Type{"=a": table.List}}).Next()
		require.NoError(t, err)
		var back map[string]any
		require.NoError(t, json.Unmarshal(batch.Records.Bytes(0), &back))
		assert.Equal(t, value, back["=a"])
	}
}
