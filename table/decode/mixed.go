package decode

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/table/cell"
	"github.com/qkafka/qkafka/table/tape"
)

// valueOf returns the value at as a cell of a mixed column. With no column to
// vouch for it, text stays text there.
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

// isSurelyValue reports, building nothing, that valueOf would find no fault: no
// float that might overflow, and no key that a symbol cannot hold.
func isSurelyValue(t *tape.Tape, at int) bool {
	for i, end := at, t.Next(at); i < end; i++ {
		n := &t.Nodes[i]
		if n.Kind == tape.Atom || isTypedText(t, n) || n.Kind == tape.Number && (n.Exp > 0 || n.Flags&tape.Inexact != 0) || checkName(t.Key(i)) != nil {
			return false
		}
	}
	return true
}

func listOf(t *tape.Tape, at int, convert *cell.Converter) (*table.Vector, error) {
	seen := kindsOfItems(t, at, nil)
	if t.Typed {
		seen |= schemaShape(&t.Nodes[at]).items
	}
	item := seen.layout()
	if !item.isListable() {
		return itemsOf(t, at, item.wideAsText, convert)
	}
	return typedItemsOf(t, at, item.typ, convert)
}

func typedItemsOf(t *tape.Tape, at int, typ table.Type, convert *cell.Converter) (*table.Vector, error) {
	// Converting an item may write a whole word, hence the room to spare.
	list := &table.Vector{Type: typ, Data: make([]byte, 0, int(t.Nodes[at].Bits)*typ.Width()+8-min(typ.Width(), 8))}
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
		list.Items = append(list.Items, item)
	}
	return list, nil
}

func dictOf(t *tape.Tape, at int, convert *cell.Converter) (*table.Dict, error) {
	count := int(t.Nodes[at].Bits)
	keys := &table.Vector{Type: table.Symbol, Data: make([]byte, 0, 8*count), Ends: make([]int, 0, count)}
	// q holds atoms of one type as a typed list, and would match no other form.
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
