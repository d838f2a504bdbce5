package arrow

import (
	"math"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/internal/tabletest"
	"github.com/qkafka/qkafka/table"
)

// built returns what a Builder makes of the pieces, or nil if it refuses one.
func built(t *testing.T, pieces ...*table.Table) *table.Table {
	var b Builder
	for _, piece := range pieces {
		if !b.Add(piece) {
			assert.Zero(t, b.Len())
			return nil
		}
	}
	p := newPair(t)
	require.NoError(t, b.Export(unsafe.Pointer(&p.schema), unsafe.Pointer(&p.array)))
	got, err := p.read()
	require.NoError(t, err)
	return got
}

func TestABuilderGivesWhatExportGives(t *testing.T) {
	accepted := 0
	for seed := range uint64(1000) {
		count := 3 + int(seed%40)
		rows, p := tabletest.NewRandom(seed).Table(count, 2), newPair(t)
		got := built(t, rows.Slice(0, count/3), rows.Slice(count/3, count/2), rows.Slice(count/2, count))
		if got == nil {
			continue // only some pieces of a column are UTF-8
		}
		accepted++
		require.NoError(t, p.fill(rows))
		want, err := p.read()
		require.NoError(t, err)
		require.Equal(t, want, got, "seed %d", seed)
	}
	assert.Greater(t, accepted, 500)
}

func TestABuilderKeepsItsRowsAsItGrows(t *testing.T) {
	rows := tabletest.Trades(10_001)
	rows.Columns[3].Truncate(10_000)
	rows.Columns[3].AppendNull()
	pieces := make([]*table.Table, 9)
	for i := range pieces {
		pieces[i] = rows
	}
	sameInQ(t, table.Concat(pieces), built(t, pieces...))
}

func TestABuilderRefusesAPieceThatDoesNotFit(t *testing.T) {
	defer func(limit int) { maxSmallOffset = limit }(maxSmallOffset)
	maxSmallOffset = 3
	first, stamp := tabletest.Column(table.Symbols("ab")), tabletest.Column(tabletest.Ints(table.Timestamp, 0))
	for name, pieces := range map[string][]*table.Table{
		"another type":  {first, stamp},
		"another name":  {first, {Names: []string{"other"}, Columns: []*table.Vector{table.Symbols("c")}}},
		"not UTF-8":     {first, tabletest.Column(table.Symbols("\xe9"))},
		"too much text": {first, first},
		"out of range":  {stamp, tabletest.Column(tabletest.Ints(table.Timestamp, math.MaxInt64-1))},
	} {
		assert.Nil(t, built(t, pieces...), name)
	}
}

func TestSymbolsOfEveryLengthAreCopiedWhole(t *testing.T) {
	v := table.Symbols()
	for i := range 200 {
		v.AppendText([]byte(strings.Repeat(string(rune('a'+i%26)), i*7%20)))
		roundTrip(t, tabletest.Column(v))
	}
}

func TestANullIsFoundInAnyRow(t *testing.T) {
	const count = 21
	for _, typ := range []table.Type{table.Long, table.Float, table.Real, table.Timestamp, table.Byte} {
		for row := range count {
			v, p := table.NewVector(typ), newPair(t)
			for i := range count {
				if i == row {
					v.AppendNull()
				} else {
					v.AppendInt(1)
				}
			}
			require.NoError(t, p.fill(tabletest.Column(v)))
			for i := range count {
				assert.Equal(t, i == row, p.firstColumn(t).isNull(i), "%s, row %d", typ, i)
			}
		}
	}
}
