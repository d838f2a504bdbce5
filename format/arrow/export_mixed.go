package arrow

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/qkafka/qkafka/table"
)

// maxUnionChildren is the number of children that an Arrow union can have.
const maxUnionChildren = 128

// typeGroup is the items of a mixed vector that share one Arrow type.
type typeGroup struct {
	items []table.Value
	rows  []int
}

// prepareMixed prepares a dense union with a child for each type of item. If all items
// have one type it prepares an array of that type, with (::) as null, since few programs
// read unions.
func prepareMixed(items []table.Value) (*pendingArray, error) {
	var groups []typeGroup
	var key []byte
	idOf := map[string]int{}
	ids, offsets := make([]byte, len(items)), make([]byte, 4*len(items))
	for row, item := range items {
		key = appendTypeKey(key[:0], item)
		id, known := idOf[string(key)]
		if !known {
			id = len(groups)
			if id == maxUnionChildren {
				return nil, &ValueError{Row: row, Err: fmt.Errorf("an Arrow union holds only %d kinds of value", maxUnionChildren)}
			}
			idOf[string(key)], groups = id, append(groups, typeGroup{})
		}
		g := &groups[id]
		ids[row], viewAs[int32](offsets)[row] = byte(id), int32(len(g.items))
		g.items, g.rows = append(g.items, item), append(g.rows, row)
	}
	_, hasAbsent := idOf[""]
	if len(groups) == 0 || len(groups) == 1 && hasAbsent {
		return prepareAbsent(len(items)), nil
	}
	if (len(groups) == 1 || len(groups) == 2 && hasAbsent) && slices.ContainsFunc(items, isDict) {
		return prepareDicts(items)
	}
	if column := typedColumn(groups, items); column != nil {
		p, err := prepareVector(column)
		if err == nil && column.Type != table.List {
			p.tag = table.Mixed.Letter()
		}
		return p, err
	}
	return prepareUnion(groups, ids, offsets)
}

// typedColumn returns the items as a typed column, or nil if they need a union. An empty
// general list, such as JSON's [], counts as a list of any type but text.
func typedColumn(groups []typeGroup, items []table.Value) *table.Vector {
	var sample table.Value
	var hasEmpty bool
	for _, g := range groups {
		switch {
		case g.items[0] == nil:
		case !slices.ContainsFunc(g.items, func(item table.Value) bool { return !isEmptyList(item) }):
			hasEmpty = true
		case sample != nil:
			return nil
		default:
			sample = g.items[0]
		}
	}
	if sample == nil {
		sample = table.Of()
	}
	var column *table.Vector
	switch sample := sample.(type) {
	case table.Atom:
		if hasEmpty || !needsNoTag(sample.Type) || slices.ContainsFunc(items, isNullAtom) {
			return nil
		}
		column = table.NewVector(sample.Type)
	case *table.Vector:
		if hasEmpty && (sample.Type == table.Char || sample.Type == table.Byte) {
			return nil
		}
		column = &table.Vector{Type: table.List, Elem: sample.Empty()}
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

// appendTypeKey appends a key that is equal for values that can share an Arrow array.
func appendTypeKey(key []byte, v table.Value) []byte {
	switch v := v.(type) {
	case nil:
		return key
	case table.Atom:
		return append(key, byte(-v.Type))
	case *table.Vector:
		if v.Type == table.List {
			return appendTypeKey(append(key, byte(v.Type)), v.Elem)
		}
		return append(key, byte(v.Type))
	case *table.Dict:
		return appendTypeKey(appendTypeKey(append(key, tagDict), v.Keys), v.Values)
	case *table.Table:
		key = append(key, tagTable)
		for c, column := range v.Columns {
			key = append(append(appendTypeKey(key, column), v.Names[c]...), 0)
		}
		return append(key, ';')
	default:
		return append(key, '{')
	}
}

func prepareAbsent(n int) *pendingArray {
	return &pendingArray{format: "n", tag: table.Mixed.Letter(), validity: validity{length: n, nulls: n}}
}

func prepareUnion(groups []typeGroup, ids, offsets []byte) (*pendingArray, error) {
	p := &pendingArray{tag: table.Mixed.Letter(), validity: validity{length: len(ids)}, buffers: []buffer{copyOf(ids), copyOf(offsets)}}
	names := make([]string, len(groups))
	for id, g := range groups {
		child, err := prepareGroup(g.items)
		if err != nil {
			return nil, inParent(err, func(i int) int { return g.rows[i] })
		}
		names[id] = strconv.Itoa(id)
		p.add(names[id], child)
	}
	p.format = "+ud:" + strings.Join(names, ",")
	return p, nil
}

// prepareGroup prepares items that have the same type key.
func prepareGroup(items []table.Value) (*pendingArray, error) {
	var column *table.Vector
	switch first := items[0].(type) {
	case nil:
		return prepareAbsent(len(items)), nil
	case *table.Dict:
		return prepareDicts(items)
	case *table.Table:
		rows, ends, err := prepareJoined(items)
		if err != nil {
			return nil, err
		}
		return prepareListOf(rows, validity{length: len(items)}, ends), nil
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
	return prepareVector(column)
}

// prepareDicts prepares dictionaries that have the same type key, with any (::) among them
// as null.
func prepareDicts(items []table.Value) (*pendingArray, error) {
	valid := validity{length: len(items)}
	keyLists, valueLists := make([]table.Value, len(items)), make([]table.Value, len(items))
	for i, item := range items {
		if dict, ok := item.(*table.Dict); ok {
			keyLists[i], valueLists[i] = dict.Keys, dict.Values
		} else {
			valid.setNull(i)
		}
	}
	keys, ends, err := prepareJoined(keyLists)
	if err != nil {
		return nil, err
	}
	values, _, err := prepareJoined(valueLists)
	if err != nil {
		return nil, err
	}
	entries := newPendingArray("+s", validity{length: keys.length})
	entries.add("key", keys)
	entries.add("value", values)
	p := prepareListOf(entries, valid, ends)
	p.tag, entries.name, entries.required = tagDict, "entries", true
	// An Arrow map allows neither 64-bit offsets nor null keys. Use it for symbol keys, where
	// a null becomes empty text. For other keys keep the list of structs, which has the same
	// layout.
	if p.format == "+l" && keys.tag == table.Symbol.Letter() {
		p.format, keys.required, keys.nulls, keys.buffers[0] = "+m", true, 0, buffer{}
	}
	return p, nil
}

// prepareJoined concatenates vectors, or tables, that have the same type key, and returns
// where each ends. A nil counts as empty; at least one must not be nil.
func prepareJoined(lists []table.Value) (p *pendingArray, ends []int, err error) {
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
		p, err = prepareTable(rows)
	} else {
		p, err = prepareVector(vector)
	}
	return p, ends, inList(err, ends)
}
