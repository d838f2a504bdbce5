package arrow

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/qkafka/qkafka/table"
)

// maxKinds is the number of children that an Arrow union can have.
const maxKinds = 128

// kind is the items of a mixed vector that fit one Arrow type.
type kind struct {
	items []table.Value
	rows  []int
}

// planMixed plans a dense union with a child for each kind of item. Items of one
// kind get its plain type, with (::) as null, since few programs read unions.
func planMixed(items []table.Value) (*plan, error) {
	var kinds []kind
	var shape []byte
	idOf := map[string]int{}
	ids, offsets := make([]byte, len(items)), make([]byte, 4*len(items))
	for row, item := range items {
		shape = appendShape(shape[:0], item)
		id, known := idOf[string(shape)]
		if !known {
			id = len(kinds)
			if id == maxKinds {
				return nil, &ValueError{Row: row, Err: fmt.Errorf("an Arrow union holds only %d kinds of value", maxKinds)}
			}
			idOf[string(shape)], kinds = id, append(kinds, kind{})
		}
		k := &kinds[id]
		ids[row], viewAs[int32](offsets)[row] = byte(id), int32(len(k.items))
		k.items, k.rows = append(k.items, item), append(k.rows, row)
	}
	_, hasAbsent := idOf[""]
	if len(kinds) == 0 || len(kinds) == 1 && hasAbsent {
		return planAbsent(len(items)), nil
	}
	if (len(kinds) == 1 || len(kinds) == 2 && hasAbsent) && slices.ContainsFunc(items, isDict) {
		return planDicts(items)
	}
	if column := plainColumn(kinds, items); column != nil {
		p, err := planVector(column)
		if err == nil && column.Type != table.List {
			p.tag = table.Mixed.Letter()
		}
		return p, err
	}
	return planUnion(kinds, ids, offsets)
}

// plainColumn returns the items as a typed column, or nil if they need a union.
// An empty general list, as JSON's [] is, passes as a list of any type but text.
func plainColumn(kinds []kind, items []table.Value) *table.Vector {
	var model table.Value
	var hasEmpty bool
	for _, k := range kinds {
		switch {
		case k.items[0] == nil:
		case !slices.ContainsFunc(k.items, func(item table.Value) bool { return !isEmptyList(item) }):
			hasEmpty = true
		case model != nil:
			return nil
		default:
			model = k.items[0]
		}
	}
	if model == nil {
		model = table.Of()
	}
	var column *table.Vector
	switch model := model.(type) {
	case table.Atom:
		if hasEmpty || !needsNoTag(model.Type) || slices.ContainsFunc(items, isNullAtom) {
			return nil
		}
		column = table.NewVector(model.Type)
	case *table.Vector:
		if hasEmpty && (model.Type == table.Char || model.Type == table.Byte) {
			return nil
		}
		column = &table.Vector{Type: table.List, Elem: model.Empty()}
	default:
		return nil
	}
	for _, item := range items {
		switch {
		case item == nil && column.Type != table.List:
			column.AppendNull()
		case isEmptyList(item):
			column.EndItem()
		default:
			column.Append(item)
		}
	}
	return column
}

// needsNoTag reports whether Import gives the type back from its Arrow format
// alone, which leaves the tag free to say that the list was mixed.
func needsNoTag(t table.Type) bool {
	return t == table.Bool || t >= table.Short && t <= table.Float || t == table.Timestamp || t == table.Date
}

func isNullAtom(v table.Value) bool {
	atom, ok := v.(table.Atom)
	return ok && atom.IsNull()
}

func isEmptyList(v table.Value) bool {
	list, ok := v.(*table.Vector)
	return ok && list.Type == table.Mixed && list.Len() == 0
}

func isDict(v table.Value) bool {
	_, ok := v.(*table.Dict)
	return ok
}

// appendShape adds bytes that are equal for values that can share an array.
func appendShape(shape []byte, v table.Value) []byte {
	switch v := v.(type) {
	case nil:
		return shape
	case table.Atom:
		return append(shape, byte(-v.Type))
	case *table.Vector:
		if v.Type == table.List {
			return appendShape(append(shape, byte(v.Type)), v.Elem)
		}
		return append(shape, byte(v.Type))
	case *table.Dict:
		return appendShape(appendShape(append(shape, tagDict), v.Keys), v.Values)
	case *table.Table:
		shape = append(shape, tagTable)
		for c, column := range v.Columns {
			shape = append(append(appendShape(shape, column), v.Names[c]...), 0)
		}
		return append(shape, ';')
	default:
		return append(shape, '{')
	}
}

func planAbsent(n int) *plan {
	return &plan{format: "n", tag: table.Mixed.Letter(), length: n, nulls: n}
}

func planUnion(kinds []kind, ids, offsets []byte) (*plan, error) {
	p := &plan{tag: table.Mixed.Letter(), length: len(ids), buffers: []buffer{copyOf(ids), copyOf(offsets)}}
	names := make([]string, len(kinds))
	for id, k := range kinds {
		child, err := planKind(k.items)
		if err != nil {
			return nil, inParent(err, func(i int) int { return k.rows[i] })
		}
		names[id] = strconv.Itoa(id)
		p.add(names[id], child)
	}
	p.format = "+ud:" + strings.Join(names, ",")
	return p, nil
}

// planKind plans items of one shape.
func planKind(items []table.Value) (*plan, error) {
	var column *table.Vector
	switch first := items[0].(type) {
	case nil:
		return planAbsent(len(items)), nil
	case *table.Dict:
		return planDicts(items)
	case *table.Table:
		rows, ends, err := planJoined(items)
		if err != nil {
			return nil, err
		}
		return planListOf(rows, validity{length: len(items)}, ends), nil
	case table.Atom:
		column = table.NewVector(first.Type)
	case *table.Vector:
		column = &table.Vector{Type: table.List, Elem: first.Empty()}
	default:
		return nil, &ValueError{Err: errors.New("a function has no Arrow form")}
	}
	for _, item := range items {
		column.Append(item)
	}
	return planVector(column)
}

// planDicts plans dictionaries of one shape, with any (::) among them as null.
func planDicts(items []table.Value) (*plan, error) {
	valid := validity{length: len(items)}
	keyLists, valueLists := make([]table.Value, len(items)), make([]table.Value, len(items))
	for i, item := range items {
		if dict, ok := item.(*table.Dict); ok {
			keyLists[i], valueLists[i] = dict.Keys, dict.Values
		} else {
			valid.setNull(i)
		}
	}
	keys, ends, err := planJoined(keyLists)
	if err != nil {
		return nil, err
	}
	values, _, err := planJoined(valueLists)
	if err != nil {
		return nil, err
	}
	entries := newPlan("+s", validity{length: keys.length})
	entries.add("key", keys)
	entries.add("value", values)
	p := planListOf(entries, valid, ends)
	p.tag, entries.name, entries.required = tagDict, "entries", true
	// A map has no large form and no null keys. The null symbol can pass as the
	// empty text; other keys stay in a list, which has the same layout.
	if p.format == "+l" && keys.tag == table.Symbol.Letter() {
		p.format, keys.required, keys.nulls, keys.buffers[0] = "+m", true, 0, buffer{}
	}
	return p, nil
}

// planJoined plans vectors, or tables, of one shape laid end to end, and says
// where each stops. A nil counts as empty; at least one must not be nil.
func planJoined(lists []table.Value) (p *plan, ends []int, err error) {
	var vector *table.Vector
	var rows *table.Table
	ends, end := make([]int, len(lists)), 0
	for i, list := range lists {
		switch list := list.(type) {
		case *table.Vector:
			if vector == nil {
				vector = list.Empty()
			}
			vector.AppendRange(list, 0, list.Len())
			end += list.Len()
		case *table.Table:
			if rows == nil {
				rows = list.Slice(0, 0)
			}
			rows.AppendRange(list, 0, list.Len())
			end += list.Len()
		}
		ends[i] = end
	}
	if rows != nil {
		p, err = planTable(rows)
	} else {
		p, err = planVector(vector)
	}
	return p, ends, inList(err, ends)
}
