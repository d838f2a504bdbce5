package arrow

import (
	"slices"

	"github.com/qkafka/qkafka/table"
)

// areHeaders reports whether each item is a message's headers, or null.
func areHeaders(v *table.Vector) bool {
	return v.Type == table.Mixed && !slices.ContainsFunc(v.Items, func(item table.Value) bool {
		_, _, ok := splitHeaders(item)
		return !ok && item != nil
	})
}

func splitHeaders(item table.Value) (names, values *table.Vector, ok bool) {
	d, ok := item.(*table.Dict)
	if !ok {
		return nil, nil, false
	}
	names, hasNames := d.Keys.(*table.Vector)
	values, hasValues := d.Values.(*table.Vector)
	return names, values, hasNames && hasValues && names.Type == table.Symbol && values.Letter() == 'X'
}

// prepareHeaders prepares a list of struct(key, value). It is not a map, since a name can
// repeat and DuckDB refuses such a map.
func prepareHeaders(v *table.Vector) (*pendingArray, error) {
	entries := &table.Table{Names: []string{"key", "value"}, Columns: []*table.Vector{table.NewList(table.Char), table.NewList(table.Byte)}}
	valid, ends := validity{length: v.Len()}, make([]int, v.Len())
	for row, item := range v.Items {
		if names, values, ok := splitHeaders(item); ok {
			for i := range names.Len() {
				entries.AppendRow(string(names.Bytes(i)), values.NullableBytes(i))
			}
		} else {
			valid.setNull(row)
		}
		ends[row] = entries.Len()
	}
	items, err := prepareTable(entries)
	if err != nil {
		return nil, err
	}
	return prepareListOf(items, valid, ends), nil
}
