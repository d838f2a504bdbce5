package text

import (
	"fmt"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/table"
)

// field writes the cells of one column for a format that has no nesting. A null is written
// as an empty field, and a list or a dictionary as JSON.
type field struct {
	name   string
	values *table.Vector
	// appendText makes text safe for the format.
	appendText func(dst, text []byte) []byte
	format     cell.Formatter
	scratch    []byte
	view       table.Vector
}

func fieldsOf(t *table.Table, appendText func(dst, text []byte) []byte) []field {
	fields := make([]field, len(t.Columns))
	for c, column := range tableAsText(t).Columns {
		fields[c] = field{name: t.Names[c], values: column, appendText: appendText}
	}
	return fields
}

func (f *field) appendCell(dst []byte, row int) ([]byte, error) {
	dst, err := f.appendValue(dst, row)
	if err != nil {
		return dst, fmt.Errorf("row %d column %s: %w", row, f.name, err)
	}
	return dst, nil
}

func (f *field) appendValue(dst []byte, row int) ([]byte, error) {
	switch v := f.values; {
	case v.IsNull(row):
		return dst, nil
	case v.Type != table.Mixed && v.Type != table.List:
		return f.appendAtom(dst, v.Type, v.Bytes(row)), nil
	case v.AsSent:
		return f.appendSent(dst, v.Bytes(row)), nil
	case v.HoldsBytes():
		return f.appendText(dst, v.Bytes(row)), nil
	}
	item := f.item(row)
	if atom, ok := item.(table.Atom); ok && !atom.IsNull() {
		return f.appendAtom(dst, atom.Type, []byte(atom.Data)), nil
	} else if ok || item == nil {
		return dst, nil
	}
	if text, ok := item.(*table.Vector); ok && text.Type == table.Char {
		return f.appendText(dst, text.Data), nil
	}
	var err error
	f.scratch, err = json.AppendValue(f.scratch[:0], item)
	if err != nil {
		return dst, err
	}
	return f.appendText(dst, f.scratch), nil
}

func (f *field) appendSent(dst, sent []byte) []byte {
	switch sent[0] {
	case table.SentText:
		return f.appendText(dst, sent[1:])
	case '[', '{':
		return f.appendText(dst, sent)
	default:
		return append(dst, sent...)
	}
}

// item is At, but shares a list of fixed-width items where At would copy it.
func (f *field) item(row int) table.Value {
	v := f.values
	if v.Type != table.List || v.Elem.Type.Width() == 0 || v.Elem.Masked || len(v.Elem.Nulls) > 0 {
		return v.At(row)
	}
	width := v.Elem.Type.Width()
	f.view = table.Vector{Type: v.Elem.Type, Data: v.Elem.Data[v.Start(row)*width : v.Ends[row]*width]}
	return &f.view
}

func (f *field) appendAtom(dst []byte, t table.Type, data []byte) []byte {
	switch t {
	case table.Symbol, table.Char:
		return f.appendText(dst, data)
	case table.GUID:
		return cell.AppendGUID(dst, data)
	default:
		return f.format.Append(dst, t, cell.Bits(t, data))
	}
}
