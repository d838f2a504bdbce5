package interop

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/format/parquet"
	"github.com/qkafka/qkafka/internal/tabletest"
	"github.com/qkafka/qkafka/table"
)

// everyType has the columns that parquet_peer.py expects, each filled to five rows with nulls.
func everyType() *table.Table {
	rows := &table.Table{}
	add := func(name string, column *table.Vector) *table.Vector {
		for column.Len() < 5 {
			column.AppendNull()
		}
		rows.Add(name, column)
		return column
	}
	for _, t := range tabletest.Types() {
		column := tabletest.Edges(t)
		if t == table.Char {
			column.Truncate(3) // the last is not UTF-8
		}
		add(t.String(), column)
		if t != table.Char && t != table.Byte {
			add(t.String()+"s", tabletest.List(t, column, column.Empty(), nil))
		}
	}
	add("string", tabletest.List(table.Char, table.String("é"), table.String(""), nil))
	add("bytes", tabletest.List(table.Byte, tabletest.Edges(table.Byte), table.NewVector(table.Byte), nil))
	inner := tabletest.List(table.Long, tabletest.Ints(table.Long, 1, table.Long.Null()), table.NewVector(table.Long), nil)
	add("nested", &table.Vector{Type: table.List, Elem: inner, Ends: []int{3, 3}})
	add("mixed", table.Of(table.IntAtom(table.Long, 1<<53+1), table.String("a"), nil,
		table.NewDict([]string{"k"}, table.Of(table.FloatAtom(table.Float, 0.1), table.IntAtom(table.Long, 2)))))
	return rows
}

func TestPyarrowAndDuckDBReadEveryTypeFromParquet(t *testing.T) {
	t.Parallel()
	interpreter, rows := python(t), everyType()
	require.Empty(t, parquet.Check(rows))
	file, err := os.Create(filepath.Join(t.TempDir(), "types.parquet"))
	require.NoError(t, err)
	defer file.Close()
	w := parquet.NewWriter(file, rows)
	require.NoError(t, w.Write(rows, 0, 2))
	require.NoError(t, w.Write(rows, 2, rows.Len()))
	require.NoError(t, w.Close())
	output, err := exec.Command(interpreter, "parquet_peer.py", "types", file.Name()).CombinedOutput()
	require.NoError(t, err, "%s", output)
}
