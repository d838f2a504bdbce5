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

// ByteList reads v as one item, or else as a list of them.
func ByteList(v table.Value, item func(table.Value) ([]byte, bool)) ([][]byte, bool) {
	if one, ok := item(v); ok {
		return [][]byte{one}, true
	}
	list, ok := v.(*table.Vector)
	if !ok {
		return nil, false
	}
	all := make([][]byte, list.Len())
	for i := 0; ok && i < len(all); i++ {
		if !list.HoldsBytes() {
			all[i], ok = item(list.At(i))
		} else {
			all[i] = list.NullableBytes(i)
		}
	}
	return all, ok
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
