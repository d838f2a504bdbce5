package table

import "slices"

// Table is named columns of one length.
type Table struct {
	Names   []string
	Columns []*Vector
}

// New returns an empty table with a column for each name, typed by the q type
// letter at the same index in letters.
func New(letters string, names ...string) *Table {
	t := &Table{Names: names}
	for _, letter := range []byte(letters) {
		column := NewVector(Mixed)
		if typ, ok := TypeOfLetter(letter); ok {
			column = NewVector(typ)
		} else if elem, ok := TypeOfLetter(letter - 'A' + 'a'); ok {
			column = NewList(elem)
		}
		t.Columns = append(t.Columns, column)
	}
	return t
}

// Unkeyed returns a table as it is, and a keyed table with its keys first.
func Unkeyed(v Value) (*Table, bool) {
	if d, ok := v.(*Dict); ok {
		keys, keyed := d.Keys.(*Table)
		values, valued := d.Values.(*Table)
		if !keyed || !valued {
			return nil, false
		}
		return &Table{slices.Concat(keys.Names, values.Names), slices.Concat(keys.Columns, values.Columns)}, true
	}
	t, ok := v.(*Table)
	return t, ok
}

// Len returns the number of rows.
func (t *Table) Len() int {
	if len(t.Columns) == 0 {
		return 0
	}
	return t.Columns[0].Len()
}

// Column returns the named column, or nil.
func (t *Table) Column(name string) *Vector {
	if i := slices.Index(t.Names, name); i >= 0 {
		return t.Columns[i]
	}
	return nil
}

// Add puts a column after the others.
func (t *Table) Add(name string, column *Vector) {
	t.Names, t.Columns = append(t.Names, name), append(t.Columns, column)
}

// At returns row i as a *Dict.
func (t *Table) At(i int) Value {
	cells := make([]Value, len(t.Columns))
	for c, column := range t.Columns {
		cells[c] = column.At(i)
	}
	return NewDict(t.Names, cells...)
}

// AppendRow adds one row, a cell for each column. Beside Values it takes Go's
// bool, int, int32, int64, string and []byte, as the column's type.
func (t *Table) AppendRow(cells ...any) {
	for c, column := range t.Columns {
		switch cell := cells[c].(type) {
		case bool:
			column.Append(BoolAtom(cell))
		case int:
			column.AppendInt(int64(cell))
		case int32:
			column.AppendInt(int64(cell))
		case int64:
			column.AppendInt(cell)
		case string:
			column.AppendText([]byte(cell))
		case []byte:
			if cell == nil {
				column.AppendAbsent()
			} else {
				column.AppendText(cell)
			}
		default:
			column.Append(cell)
		}
	}
}

// AppendRange adds rows [from, to) of src, which must have the same columns.
func (t *Table) AppendRange(src *Table, from, to int) {
	for c, column := range t.Columns {
		column.AppendRange(src.Columns[c], from, to)
	}
}

// Slice returns a copy of rows [from, to).
func (t *Table) Slice(from, to int) *Table {
	out := &Table{Names: slices.Clip(t.Names)}
	for _, column := range t.Columns {
		out.Columns = append(out.Columns, column.Slice(from, to))
	}
	return out
}
