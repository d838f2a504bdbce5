package arrow

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/qkafka/qkafka/table"
)

// slicer returns items from to to-1 of an array as one value.
type slicer func(from, to int) (table.Value, error)

func (r *reader) bindDictionary() error {
	index, ok := integerFormats[r.format]
	if !ok {
		return r.unsupported()
	}
	if r.dictionary.tag == untagged {
		r.dictionary.tag = r.tag
	}
	values, err := newReader(r.dictionary)
	if err != nil {
		return err
	}
	r.empty = values.empty
	r.addValid = func(out *table.Vector, slot int) error {
		i := int(index.load(r.source, slot))
		_, err := values.add(out, i, i+1)
		return err
	}
	return r.expect(0, 1)
}

func (r *reader) bindNested() error {
	if size, ok := fixedSize(r.format, "+w:"); ok {
		return r.bindList(func(slot int) (int, int) { return slot * size, (slot + 1) * size })
	}
	switch layout, ids, _ := strings.Cut(r.format, ":"); layout {
	case "+s":
		return r.bindStruct()
	case "+l", "+L", "+m":
		return r.bindList(func(slot int) (int, int) { return r.span(slot, layout == "+L") }, 1)
	case "+ud", "+us":
		return r.bindUnion(layout == "+ud", ids)
	default:
		return r.unsupported()
	}
}

func (r *reader) bindStruct() error {
	f, err := newFields(r.source)
	if err != nil {
		return err
	}
	keys := table.Symbols(f.names...)
	r.bindMixed(func(slot int) (_ table.Value, err error) {
		cells := make([]table.Value, len(f.readers))
		for c, field := range f.readers {
			cells[c], err = field.value(slot)
			if err != nil {
				return nil, fmt.Errorf("field %s: %w", field.name, err)
			}
		}
		return &table.Dict{Keys: keys, Values: table.Of(cells...)}, nil
	})
	return nil
}

// bindList binds lists and maps. span returns a slot's range of child items, and buffers
// lists the buffers that it reads.
func (r *reader) bindList(span func(slot int) (from, to int), buffers ...int) error {
	if err := r.expect(1, buffers...); err != nil {
		return err
	}
	var slice slicer
	var items *reader
	var err error
	if child := r.children[0]; r.format == "+m" || r.tag == tagDict {
		slice, err = newDictSlicer(child)
	} else {
		slice, items, err = newSlicer(child)
	}
	if err != nil {
		return err
	}
	if items == nil || items.empty.Type == table.Mixed || items.empty.Type == table.List {
		r.bindMixed(func(slot int) (table.Value, error) { return slice(span(slot)) })
		return nil
	}
	r.empty = &table.Vector{Type: table.List, Elem: items.empty.Empty()}
	r.addValid = func(out *table.Vector, slot int) error {
		from, to := span(slot)
		_, err := items.add(out.Elem, from, to)
		out.EndItem()
		return err
	}
	return nil
}

// newSlicer slices a struct that is tagged as a table into tables. It slices any
// other array into vectors, and then returns its reader too.
func newSlicer(s *source) (slicer, *reader, error) {
	if s.format == "+s" && s.tag == tagTable {
		f, err := newFields(s)
		return func(from, to int) (table.Value, error) { return f.table(from, to) }, nil, err
	}
	r, err := newReader(s)
	return func(from, to int) (table.Value, error) {
		out := r.empty.Empty()
		_, err := r.add(out, from, to)
		return out, err
	}, r, err
}

func newDictSlicer(entries *source) (slicer, error) {
	if entries.format != "+s" || len(entries.children) != 2 {
		return nil, fmt.Errorf("a map needs a struct of key and value, got Arrow format %q", entries.format)
	}
	if key := entries.children[0]; key.tag == untagged && isUTF8(key.format) {
		key.tag = table.Symbol.Letter()
	}
	sliceKeys, _, err := newSlicer(entries.children[0])
	if err != nil {
		return nil, err
	}
	sliceValues, _, err := newSlicer(entries.children[1])
	return func(from, to int) (table.Value, error) {
		if err := entries.contains(from, to); err != nil {
			return nil, err
		}
		keys, err := sliceKeys(entries.offset+from, entries.offset+to)
		if err != nil {
			return nil, err
		}
		values, err := sliceValues(entries.offset+from, entries.offset+to)
		return &table.Dict{Keys: keys, Values: values}, err
	}, err
}

func (r *reader) bindUnion(dense bool, idList string) error {
	var ids []int8
	for text := range strings.FieldsFuncSeq(idList, func(c rune) bool { return c == ',' }) {
		id, err := strconv.ParseInt(text, 10, 8)
		if err != nil {
			return r.unsupported()
		}
		ids = append(ids, int8(id))
	}
	members, err := newFields(r.source)
	if err != nil {
		return err
	}
	r.mayHaveNulls = false // the first buffer of a union is its type ids
	r.bindMixed(func(slot int) (table.Value, error) {
		id := load[int8](r.source, 0, slot)
		child := slices.Index(ids, id)
		if child < 0 {
			return nil, fmt.Errorf("the Arrow union has no type %d", id)
		}
		if dense {
			slot = int(load[int32](r.source, 1, slot))
		}
		return members.readers[child].value(slot)
	})
	if dense {
		return r.expect(len(ids), 0, 1)
	}
	return r.expect(len(ids), 0)
}
