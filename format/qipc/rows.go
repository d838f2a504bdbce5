package qipc

import (
	"github.com/qkafka/qkafka/table"
)

// Rows returns rows in a form that q receives unchanged. Usually that is
// the table. But q may fold a column of like dictionaries into a table, which
// then cannot be joined to a batch with other keys; so such columns go with
// (::) at the end for q to drop, as (names;columns;which have it).
func Rows(rows *table.Table) table.Value {
	if len(rows.Columns) == 0 {
		return table.Of() // kdb+ has no table without columns
	}
	padded := table.NewVector(table.Long)
	columns := make([]table.Value, len(rows.Columns))
	for c, column := range rows.Columns {
		columns[c] = column
		if len(column.Items) > 0 && isDict(column.Items[0]) {
			columns[c] = table.Of(append(withPlainEmpties(column.Items), nil)...)
			padded.AppendInt(int64(c))
		}
	}
	if padded.Len() == 0 {
		return rows
	}
	return table.Of(table.Symbols(rows.Names...), table.Of(columns...), padded)
}

// Column is Rows for a table of one column.
func Column(name string, column table.Pieces) table.Value {
	if column[0].Type == table.Mixed {
		return Rows(&table.Table{Names: []string{name}, Columns: []*table.Vector{column.Joined()}})
	}
	return table.Of(table.Symbols(name), table.Of(column), table.NewVector(table.Long))
}

func isDict(v table.Value) bool {
	_, ok := v.(*table.Dict)
	return ok
}

// withPlainEmpties gives each empty dictionary as ()!(). With symbol keys, a
// list of them would fold into a table with no columns, and so no rows.
func withPlainEmpties(items []table.Value) []table.Value {
	items = append(make([]table.Value, 0, len(items)+1), items...)
	for i, item := range items {
		if table.IsEmptyDict(item) {
			items[i] = table.PlainEmptyDict
		}
	}
	return items
}
