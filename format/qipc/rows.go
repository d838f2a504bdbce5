package qipc

import (
	"github.com/qkafka/qkafka/table"
)

// Rows returns rows in a form that q receives unchanged, which is usually the table
// itself. But q turns a column of dictionaries with the same keys into a table, which
// cannot be joined to a batch with other keys. To prevent that, such columns get a
// trailing (::) for q to drop, and the result is (names;columns;indexes of those columns).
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

// withPlainEmpties replaces each empty dictionary with ()!(). With symbol keys, q would
// turn a list of them into a table with no columns, and so no rows.
func withPlainEmpties(items []table.Value) []table.Value {
	items = append(make([]table.Value, 0, len(items)+1), items...)
	for i, item := range items {
		if table.IsEmptyDict(item) {
			items[i] = table.PlainEmptyDict
		}
	}
	return items
}
