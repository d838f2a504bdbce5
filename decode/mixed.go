package decode

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// valueOf returns the value at as a cell of a mixed column. Text is not sniffed there: it stays text.
func valueOf(t *tape.Tape, at int, wideAsText bool, convert *cell.Converter) (table.Value, error) {
	if original := t.Original(at); original != nil {
		return original, nil
	}
	switch k := kindOf(t, at, nil); {
	case k == 0:
		return nil, nil
	case k == sawArray:
		return listOf(t, at, convert)
	case k == sawObject:
		return dictOf(t, at, convert)
	case k == sawBytes:
		return &table.Vector{Type: table.Byte, Data: bytes.Clone(t.Text(at))}, nil
	case k == sawText, k == sawHuge, k&sawWide != 0 && wideAsText:
		return &table.Vector{Type: table.Char, Data: append([]byte(nil), textOf(t, at)...)}, nil
	default:
		one := table.Vector{Type: k.layout().typ}
		if err := convert.Append(&one, t, at); err != nil {
			return nil, err
		}
		return one.At(0), nil
	}
}

// cannotFailAsValue reports, without allocating, that valueOf would succeed: there is no float that
// might overflow, and no key that a symbol cannot hold.
func cannotFailAsValue(t *tape.Tape, at int) bool {
	for i, end := at, t.Next(at); i < end; i++ {
		n := &t.Nodes[i]
		if n.Kind == tape.Atom || isTypedText(t, n) || n.Kind == tape.Number && (n.Exp > 0 || n.Flags&tape.Inexact != 0) || checkName(t.Key(i)) != nil {
			return false
		}
	}
	return true
}

func listOf(t *tape.Tape, at int, convert *cell.Converter) (*table.Vector, error) {
	item := layoutOfItems(t, at)
	if item.isListable() {
		return typedItemsOf(t, at, item.typ, convert)
	}
	if item == stringLayout {
		return stringsOf(t, at), nil
	}
	if inner := layoutOfNested(t, at); inner.typ != table.Mixed {
		return nestedListOf(t, at, inner, convert)
	}
	return itemsOf(t, at, item.wideAsText, convert)
}

var stringLayout = layout{typ: table.List, elem: table.Char}

// layoutOfItems returns the type of an array's items if a typed list can hold them, and otherwise
// mixed.
func layoutOfItems(t *tape.Tape, at int) layout {
	seen := kindsOfItems(t, at, nil)
	if t.Typed {
		seen |= schemaKinds(&t.Nodes[at]).items
	}
	item := seen.layout()
	isNull := func(n tape.Node) bool { return n.Kind == tape.Null }
	if item.isListable() || seen == sawText && t.Nodes[at].Bits > 0 && !slices.ContainsFunc(t.Nodes[at:t.Next(at)], isNull) {
		return item
	}
	return layout{wideAsText: item.wideAsText}
}

// layoutOfNested returns the item type that all the arrays in an array share, or mixed.
func layoutOfNested(t *tape.Tape, at int) (inner layout) {
	for i, end := at+1, t.Next(at); i < end; i = t.Next(i) {
		if t.Exact || t.Nodes[i].Kind != tape.Array {
			return layout{}
		}
		item := layoutOfItems(t, i)
		if i > at+1 && item != inner {
			return layout{}
		}
		inner = item
	}
	return inner
}

// stringsOf returns the texts among an array's nodes, at whatever depth, as one list.
func stringsOf(t *tape.Tape, at int) *table.Vector {
	both := &[2]table.Vector{{Type: table.List}, {Type: table.Char}}
	list, end := &both[0], t.Next(at)
	list.Elem, list.Ends, both[1].Data = &both[1], make([]int, 0, end-at-1), make([]byte, 0, len(t.Text(at)))
	for i := at + 1; i < end; i++ {
		if t.Nodes[i].Kind != tape.Array {
			list.AppendText(t.Text(i))
		}
	}
	return list
}

// nestedListOf returns an array of arrays of one type, such as one side of an order book, as one
// vector. q sees the same value as with a vector for each, which takes ten times the memory.
func nestedListOf(t *tape.Tape, at int, inner layout, convert *cell.Converter) (*table.Vector, error) {
	nested := &table.Vector{Type: table.List, Ends: make([]int, 0, t.Nodes[at].Bits)}
	if inner != stringLayout {
		nested.Elem = &table.Vector{Type: inner.typ, Data: make([]byte, 0, int(t.Nodes[at].Size)*inner.typ.Width())}
		nested.Elem.Masked = inner.typ == table.Symbol || inner.typ == table.GUID
	}
	items := 0
	for i, end := at+1, t.Next(at); i < end; i = t.Next(i) {
		items += int(t.Nodes[i].Bits)
		if inner == stringLayout {
			nested.Ends = append(nested.Ends, items)
			continue
		}
		if err := convert.Append(nested, t, i); err != nil {
			return nil, err
		}
	}
	if inner == stringLayout {
		nested.Elem = stringsOf(t, at)
	}
	return nested, nil
}

func typedItemsOf(t *tape.Tape, at int, typ table.Type, convert *cell.Converter) (*table.Vector, error) {
	// Converting an item may write eight bytes, hence the extra capacity.
	list := &table.Vector{Type: typ, Data: make([]byte, 0, int(t.Nodes[at].Bits)*typ.Width()+8-min(typ.Width(), 8))}
	list.Masked = typ == table.Symbol || typ == table.GUID
	for i, end := at+1, t.Next(at); i < end; i = t.Next(i) {
		if err := convert.Append(list, t, i); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func itemsOf(t *tape.Tape, at int, wideAsText bool, convert *cell.Converter) (*table.Vector, error) {
	list := table.Of(slices.Grow([]table.Value(nil), int(t.Nodes[at].Bits))...)
	for i, end := at+1, t.Next(at); i < end; i = t.Next(i) {
		item, err := valueOf(t, i, wideAsText, convert)
		if err != nil {
			return nil, err
		}
		// q turns a list of empty dictionaries with symbol keys into a table with no columns, and so
		// loses them. The same happens when the enclosing dictionary becomes a table's row.
		if table.IsEmptyDict(item) {
			item = table.PlainEmptyDict
		}
		list.Items = append(list.Items, item)
	}
	return list, nil
}

func dictOf(t *tape.Tape, at int, convert *cell.Converter) (*table.Dict, error) {
	count := int(t.Nodes[at].Bits)
	keys := &table.Vector{Type: table.Symbol, Data: make([]byte, 0, 8*count), Ends: make([]int, 0, count)}
	// q always holds atoms of one type as a typed list, so a general list of them would not match (~).
	var seen kinds
	for i, end := at+1, t.Next(at); i < end; i = t.Next(i) {
		if err := checkName(t.Key(i)); err != nil {
			return nil, err
		}
		keys.AppendText(t.Key(i))
		k := kindOf(t, i, nil) &^ sawWide
		if k == 0 {
			k = sawObject
		}
		seen |= k
	}
	var values *table.Vector
	var err error
	if item := seen.layout(); item.isListable() && seen == 1<<item.typ {
		values, err = typedItemsOf(t, at, item.typ, convert)
	} else {
		values, err = itemsOf(t, at, false, convert)
	}
	return &table.Dict{Keys: keys, Values: values}, err
}

// checkName refuses a key that cannot become a symbol.
func checkName(key []byte) error {
	if bytes.IndexByte(key, 0) >= 0 {
		return fmt.Errorf("key %.60q holds NUL, which a symbol cannot", key)
	}
	return nil
}
