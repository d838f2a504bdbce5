package json_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/table"
)

func TestRowBoundHoldsForEveryRowThatItVouchesFor(t *testing.T) {
	random, vouched := rand.New(rand.NewPCG(1, 1)), 0
	for typ := table.Bool; typ <= table.Time; typ++ {
		for trial := 0; trial < 300 && typ.Width() > 0; trial++ {
			column := &table.Vector{Type: typ, Data: make([]byte, typ.Width())}
			for i := range column.Data {
				column.Data[i] = byte(random.IntN(256))
			}
			e, err := json.NewEncoder(&table.Table{Names: []string{"a"}, Columns: []*table.Vector{column}})
			require.NoError(t, err)
			if bound, ok := e.RowBound(); ok {
				row, err := e.AppendRow(nil, 0)
				require.NoError(t, err)
				require.LessOrEqual(t, len(row), bound, "%s", row)
				vouched++
			}
		}
	}
	require.Greater(t, vouched, 4000)
}
