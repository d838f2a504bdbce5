package hdb

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/qkafka/qkafka/table"
)

// Order returns the indexes that sort rows by each column in turn. Equal rows keep their order.
func Order(rows *table.Table) (*table.Vector, error) {
	order := make([]int, rows.Len())
	for i := range order {
		order[i] = i
	}
	groups := [][]int{order}
	var comparers []func(a, b int) int
	for c, column := range rows.Columns {
		if c == 0 && column.Type == table.Symbol {
			groups = groupBySymbol(column)
			continue
		}
		compare := comparerOf(column)
		if compare == nil && len(order) > 0 {
			return nil, fmt.Errorf("column %s has no one type, so it cannot be sorted", rows.Names[c])
		}
		comparers = append(comparers, compare)
	}
	sorted := table.NewVector(table.Long)
	for _, group := range groups {
		slices.SortFunc(group, func(a, b int) int {
			for _, compare := range comparers {
				if sign := compare(a, b); sign != 0 {
					return sign
				}
			}
			return a - b
		})
		for _, row := range group {
			sorted.AppendInt(int64(row))
		}
	}
	return sorted, nil
}

// groupBySymbol returns the rows of each symbol, in the symbols' order. Such a group
// is usually in time order already, which makes it quick to sort.
func groupBySymbol(column *table.Vector) (groups [][]int) {
	rowsOf := map[string]*[]int{}
	for row := range column.Len() {
		rows := rowsOf[string(column.Bytes(row))]
		if rows == nil {
			rows = new([]int)
			rowsOf[string(column.Bytes(row))] = rows
		}
		*rows = append(*rows, row)
	}
	for _, symbol := range slices.Sorted(maps.Keys(rowsOf)) {
		groups = append(groups, *rowsOf[symbol])
	}
	return groups
}

// comparerOf puts nulls first, as q does. It returns nil for a column that has no order.
func comparerOf(v *table.Vector) func(a, b int) int {
	switch {
	case v.Type == table.Symbol, v.Type.Width() == 1, v.Type == table.GUID, v.HoldsBytes():
		return func(a, b int) int { return bytes.Compare(v.Bytes(a), v.Bytes(b)) }
	case v.Type.IsFloat():
		return func(a, b int) int { return cmp.Compare(v.Float(a), v.Float(b)) }
	case v.Type.Width() > 0:
		return func(a, b int) int { return cmp.Compare(v.Int(a), v.Int(b)) }
	default:
		return nil
	}
}
