package arrow

import (
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/qkafka/qkafka/table"
)

// Import returns the struct array in an ArrowSchema and an ArrowArray, which stay
// the caller's. The table shares their buffers where it can, so it must not be
// changed or outlive them. A value that q cannot hold exactly is a *ValueError.
func Import(schema, array unsafe.Pointer) (*table.Table, error) {
	root, err := openSource((*cSchema)(schema), (*cArray)(array), 0)
	if err != nil {
		return nil, err
	}
	if root.format != "+s" {
		return nil, fmt.Errorf("want a table, which is Arrow format \"+s\", got %q", root.format)
	}
	columns, err := newFields(root)
	if err != nil {
		return nil, err
	}
	return columns.table(0, root.length)
}

// reader converts an Arrow array to q values. It reads only the items requested, so it
// never rejects data that lies under a null or outside a slice. The bind methods set its
// fields for each Arrow format.
type reader struct {
	*source
	empty *table.Vector
	// addValid adds the value in a slot that is not null.
	addValid func(out *table.Vector, slot int) error
	// addAll is an optional fast path for a range of slots with no nulls. If it reports false
	// it has added nothing, and addValid handles each slot.
	addAll func(out *table.Vector, from, to int) bool
}

func newReader(s *source) (*reader, error) {
	r := &reader{source: s}
	var err error
	switch {
	case s.dictionary != nil:
		err = r.bindDictionary()
	case s.format == "n":
		r.bindMixed(func(int) (table.Value, error) { return nil, nil })
	case strings.HasPrefix(s.format, "+"):
		err = r.bindNested()
	default:
		err = r.bindFlat()
		if err == nil {
			err = s.expect(0, 1)
		}
	}
	if err != nil {
		return nil, err
	}
	// Booleans and bytes have no null in q, so (::) stands for it in a mixed list.
	t := r.empty.Type
	if (t == table.Bool || t == table.Byte) && s.hasNulls() || s.tag == table.Mixed.Letter() && needsNoTag(t) {
		typed := *r
		r.bindMixed(func(slot int) (table.Value, error) { return typed.value(slot - s.offset) })
	}
	return r, nil
}

func (r *reader) bindMixed(value func(slot int) (table.Value, error)) {
	r.empty, r.addAll = table.Of(), nil
	r.addValid = func(out *table.Vector, slot int) error {
		v, err := value(slot)
		out.Append(v)
		return err
	}
}

// add adds items from to to-1. On an error it returns the index of the item that failed.
func (r *reader) add(out *table.Vector, from, to int) (int, error) {
	if err := r.contains(from, to); err != nil {
		return from, err
	}
	if r.addAll != nil && !r.mayHaveNulls && r.addAll(out, r.offset+from, r.offset+to) {
		return to, nil
	}
	reserve(out, to-from)
	for i := from; i < to; i++ {
		switch slot := r.offset + i; {
		case !r.isNull(slot):
			if err := r.addValid(out, slot); err != nil {
				return i, err
			}
		case out.Type == table.List:
			out.AppendAbsent()
		default:
			out.AppendNull()
		}
	}
	return to, nil
}

func (r *reader) value(i int) (table.Value, error) {
	out := r.empty.Empty()
	if _, err := r.add(out, i, i+1); err != nil {
		return nil, err
	}
	return out.At(0), nil
}

// fields reads the children of a struct array.
type fields struct {
	*source
	names   []string
	readers []*reader
}

func newFields(s *source) (*fields, error) {
	f := &fields{source: s}
	for _, child := range s.children {
		r, err := newReader(child)
		if err != nil {
			return nil, inColumn(child.name, err)
		}
		f.names, f.readers = append(f.names, child.name), append(f.readers, r)
	}
	return f, nil
}

// table returns rows from to to-1.
func (f *fields) table(from, to int) (*table.Table, error) {
	if err := f.contains(from, to); err != nil {
		return nil, err
	}
	from, to = from+f.offset, to+f.offset
	for slot := from; f.mayHaveNulls && slot < to; slot++ {
		if f.isNull(slot) {
			return nil, fmt.Errorf("row %d is null as a whole", slot-from)
		}
	}
	t := &table.Table{Names: slices.Clip(f.names), Columns: make([]*table.Vector, len(f.readers))}
	err := table.Parallel(len(f.readers), (to-from)*len(f.readers), func(c int) error {
		r := f.readers[c]
		t.Columns[c] = r.empty.Empty()
		if failed, err := r.add(t.Columns[c], from, to); err != nil {
			return &ValueError{failed - from, r.name, err}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return t, nil
}

// reserve grows v's capacity for n more items.
func reserve(v *table.Vector, n int) {
	switch v.Type {
	case table.Mixed:
		v.Items = slices.Grow(v.Items, n)
	case table.Symbol, table.List:
		v.Ends = slices.Grow(v.Ends, n)
	default:
		v.Data = slices.Grow(v.Data, n*v.Type.Width()+8) // AppendInt writes 8 bytes whatever the width
	}
}

// share appends borrowed to data. If data is empty it aliases borrowed, with no copy.
func share(data *[]byte, borrowed []byte) {
	if len(*data) == 0 {
		*data = slices.Clip(borrowed)
	} else {
		*data = append(*data, borrowed...)
	}
}
