package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// Writer encodes the rows of a table under a schema. It is not safe for concurrent use.
type Writer struct {
	fields   []Field
	columns  []*table.Vector // one per field; nil where the field's default is written
	defaults [][]byte

	convert   cell.Converter
	format    cell.Formatter
	tape      tape.Tape
	converted table.Vector
}

// NewWriter matches columns to fields by name. Each column needs a field, and
// each field a column or a default.
func NewWriter(schema *registry.Schema, rows *table.Table) (*Writer, error) {
	root, _, err := compile(schema)
	if err != nil {
		return nil, err
	}
	if root.Kind != Record {
		return nil, fmt.Errorf("a table needs a record, and the schema is %s", root.name)
	}
	if err := root.checkNames(rows.Names); err != nil {
		return nil, fmt.Errorf("column %w", err)
	}
	w := &Writer{fields: root.Fields, defaults: make([][]byte, len(root.Fields))}
	for i, f := range root.Fields {
		w.columns = append(w.columns, rows.Column(f.Name))
		if w.columns[i] == nil {
			w.defaults[i], err = f.appendDefault(nil)
			if err != nil {
				return nil, fmt.Errorf("column %s: %w", f.Name, err)
			}
		}
	}
	return w, nil
}

func (t *Type) checkNames(names []string) error {
	for i, name := range names {
		if !slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Name == name }) {
			return fmt.Errorf("%s: the schema has no such field", name)
		}
		if slices.Contains(names[:i], name) {
			return fmt.Errorf("%s: it comes twice", name)
		}
	}
	return nil
}

func (f *Field) appendDefault(dst []byte) ([]byte, error) {
	if !f.node.HasDefault {
		return dst, errors.New("it is missing, and the schema gives no default")
	}
	schema, err := f.node.Type.Schema()
	if err != nil {
		return dst, err
	}
	return schema.AppendEncode(dst, f.node.Default)
}

// AppendRow appends a row's body.
func (w *Writer) AppendRow(dst []byte, row int) (_ []byte, err error) {
	for i, column := range w.columns {
		if column == nil {
			dst = append(dst, w.defaults[i]...)
			continue
		}
		dst, err = w.append(dst, w.fields[i].Type, itemOf(column, row))
		if err != nil {
			return dst, fmt.Errorf("row %d column %s: %w", row, w.fields[i].Name, err)
		}
	}
	return dst, nil
}

// qValue is a value to encode. Unlike table.Value, it holds an atom, a string or bytes
// without allocating.
type qValue struct {
	typ, elem table.Type // as in Type.Column and Type.Elem
	data      []byte
	value     table.Value // set only for values that data cannot hold
	present   bool        // not null, even if its bits are those of q's null
}

func itemOf(v *table.Vector, i int) qValue {
	switch {
	case v.Masked && !v.IsNull(i):
		return qValue{typ: v.Type, data: v.Bytes(i), present: true}
	case v.HoldsBytes() && !v.IsAbsent(i):
		return qValue{typ: table.List, elem: v.Elem.Type, data: v.Bytes(i)}
	case v.Type != table.Mixed && v.Type != table.List:
		return qValue{typ: v.Type, data: v.Bytes(i)}
	default:
		return qValueOf(v.At(i))
	}
}

func qValueOf(value table.Value) qValue {
	if atom, ok := value.(table.Atom); ok {
		return qValue{typ: atom.Type, data: []byte(atom.Data)}
	}
	if v, ok := value.(*table.Vector); ok && (v.Type == table.Char || v.Type == table.Byte) {
		return qValue{typ: table.List, elem: v.Type, data: v.Data}
	}
	return qValue{value: value}
}

func (d *qValue) isNumeric() bool {
	return d.typ.Width() > 0 && d.typ != table.GUID && d.typ != table.Char
}
func (d *qValue) isText() bool {
	return d.typ == table.List || d.typ == table.Symbol || d.typ == table.Char
}
func (d *qValue) bits() uint64 { return cell.Bits(d.typ, d.data) }

func (d *qValue) isNull() bool {
	if d.present {
		return false
	}
	switch d.typ {
	case table.Mixed:
		return d.value == nil
	case table.Symbol:
		return len(d.data) == 0
	case table.GUID:
		return [16]byte(d.data) == [16]byte{}
	default:
		return d.isNumeric() && cell.Classify(d.typ, d.bits()) == cell.Null
	}
}

func (d *qValue) String() string {
	switch {
	case d.isNull():
		return "null"
	case d.typ == table.Mixed:
		return table.Describe(d.value)
	case d.isText():
		return fmt.Sprintf("%.60q", d.data)
	default:
		text, _ := cell.ValueText(table.Atom{Type: d.typ, Data: string(d.data)})
		return d.typ.String() + " " + text
	}
}

func (w *Writer) append(dst []byte, t *Type, d qValue) (out []byte, err error) {
	switch {
	case t.Kind == Union:
		return w.appendBranch(dst, t, d)
	case d.value != nil && (t.Kind == Array || t.Kind == Map || t.Kind == Record):
		return w.appendContainer(dst, t, d.value)
	case d.elem == table.Byte && t.Kind == Array:
		return w.appendContainer(dst, t, &table.Vector{Type: table.Byte, Data: d.data})
	}
	out, err = w.appendScalar(dst, t, &d)
	if err != nil {
		if d.isNull() {
			err = errNull
		}
		return dst, fmt.Errorf("want %s, got %s (%w)", t.name, d.String(), err)
	}
	return out, nil
}

// appendBranch encodes a union. It prefers the null branch for a null, then a branch of
// the value's own type, then the first branch that can hold the value.
func (w *Writer) appendBranch(dst []byte, t *Type, d qValue) ([]byte, error) {
	if d.isNull() {
		if i := slices.IndexFunc(t.Branches, func(b *Type) bool { return b.Kind == Null }); i >= 0 {
			return binary.AppendVarint(dst, int64(i)), nil
		}
	}
	var first error
	for _, wantOwn := range [...]bool{true, false} {
		for i, b := range t.Branches {
			if own := b.Column == d.typ && b.Elem == d.elem; b.Kind == Null || own != wantOwn {
				continue
			}
			out, err := w.append(binary.AppendVarint(dst, int64(i)), b, d)
			if err == nil {
				return out, nil
			} else if first == nil {
				first = err
			}
		}
	}
	if first == nil {
		first = fmt.Errorf("want null, got %s", d.String())
	}
	return dst, first
}

func (w *Writer) appendContainer(dst []byte, t *Type, value table.Value) (_ []byte, err error) {
	var names []string
	items, ok := table.Items(value)
	if t.Kind != Array {
		names, items, ok = entriesOf(value)
	}
	switch {
	case !ok:
		return dst, fmt.Errorf("want %s, got %s", t.name, table.Describe(value))
	case t.Kind == Record:
		return w.appendRecord(dst, t, names, items)
	case len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names):
		return dst, errors.New("the dictionary repeats a key")
	case len(items) > 0:
		dst = binary.AppendVarint(dst, int64(len(items)))
	}
	for i, item := range items {
		if t.Kind == Map {
			dst, err = appendString(dst, []byte(names[i]))
			if err != nil {
				return dst, fmt.Errorf("key %.60q: %w", names[i], err)
			}
		}
		dst, err = w.append(dst, t.items, qValueOf(item))
		if err != nil {
			return dst, err
		}
	}
	return append(dst, 0), nil
}

func entriesOf(value table.Value) (names []string, values []table.Value, ok bool) {
	dict, ok := value.(*table.Dict)
	if !ok {
		return nil, nil, false
	}
	keys, _ := table.Items(dict.Keys)
	for _, key := range keys {
		name, isText := table.Text(key)
		names, ok = append(names, name), ok && isText
	}
	values, _ = table.Items(dict.Values)
	return names, values, ok && len(names) == len(values)
}

func (w *Writer) appendRecord(dst []byte, t *Type, names []string, values []table.Value) (_ []byte, err error) {
	if err := t.checkNames(names); err != nil {
		return dst, fmt.Errorf("key %w", err)
	}
	for _, f := range t.Fields {
		if i := slices.Index(names, f.Name); i >= 0 {
			dst, err = w.append(dst, f.Type, qValueOf(values[i]))
		} else {
			dst, err = f.appendDefault(dst)
		}
		if err != nil {
			return dst, fmt.Errorf("key %s: %w", f.Name, err)
		}
	}
	return dst, nil
}
