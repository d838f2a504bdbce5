package option

import "github.com/qkafka/qkafka/table"

// Bytes returns the bytes of text, of a byte or of bytes. They are nil for (::),
// which is Kafka's null, and for nothing else.
func Bytes(v table.Value) ([]byte, bool) {
	switch v := v.(type) {
	case nil:
		return nil, true
	case table.Atom:
		return append([]byte{}, v.Data...), v.Type == table.Symbol || v.Type == table.Char || v.Type == table.Byte
	case *table.Vector:
		return notNil(v.Data), v.Type == table.Char || v.Type == table.Byte
	default:
		return nil, false
	}
}

func notNil(b []byte) []byte {
	if b == nil {
		return []byte{}
	}
	return b
}

// Key is Bytes, where the null symbol and `:: also mean none.
func Key(v table.Value) ([]byte, bool) {
	if atom, ok := v.(table.Atom); ok && (atom == table.Sym("") || atom == table.Sym("::")) {
		return nil, true
	}
	return Bytes(v)
}

// Payload is Bytes, but takes no symbol other than `::, so that a key and a
// value given the wrong way round are noticed.
func Payload(v table.Value) ([]byte, bool) {
	if atom, ok := v.(table.Atom); ok && atom.Type == table.Symbol && atom.Data != "::" {
		return nil, false
	}
	return Key(v)
}

// ByteList is the keys or the values of some messages.
type ByteList struct {
	// IsSingle says that one item was given, and no list. It goes with every message.
	IsSingle bool
	single   []byte
	column   *table.Vector // a list that holds bytes already, which is not copied
	items    [][]byte      // any other list
}

// ByteListOf reads v as one item, or else as a list of them. item is Key or Payload.
func ByteListOf(v table.Value, item func(table.Value) ([]byte, bool)) (ByteList, bool) {
	if single, ok := item(v); ok {
		return ByteList{IsSingle: true, single: single}, true
	}
	list, ok := v.(*table.Vector)
	if !ok {
		return ByteList{}, false
	}
	if list.HoldsBytes() {
		return ByteList{column: list}, true
	}
	items := make([][]byte, list.Len())
	for i := range items {
		items[i], ok = item(list.At(i))
		if !ok {
			return ByteList{}, false
		}
	}
	return ByteList{items: items}, true
}

// Len returns the number of items.
func (l *ByteList) Len() int {
	switch {
	case l.IsSingle:
		return 1
	case l.column != nil:
		return l.column.Len()
	default:
		return len(l.items)
	}
}

// At returns the item for message i. It is nil for a null, and in the zero ByteList.
func (l *ByteList) At(i int) []byte {
	if l.column != nil {
		return l.column.NullableBytes(i)
	}
	return Pick(l.items, i, l.single)
}

// HeaderList reads a dictionary of names to text or bytes, or a list of them.
func HeaderList(v table.Value) ([]table.Headers, bool) {
	dicts, isList := table.Items(v)
	if !isList {
		dicts = []table.Value{v}
	}
	all := make([]table.Headers, len(dicts))
	for i, dict := range dicts {
		names, values, ok := Entries(dict)
		for j := 0; ok && j < len(names); j++ {
			var text []byte
			text, ok = Bytes(values[j])
			all[i] = all[i].Append(names[j], text)
		}
		if !ok {
			return nil, false
		}
	}
	return all, true
}

// Pick returns the item of a list that goes with message i. The list has one
// item for all messages, one for each, or none.
func Pick[T any](list []T, i int, otherwise T) T {
	switch len(list) {
	case 0:
		return otherwise
	case 1:
		return list[0]
	default:
		return list[i]
	}
}
