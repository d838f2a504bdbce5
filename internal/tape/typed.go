package tape

import "github.com/qkafka/qkafka/table"

// A null or an empty array does not show its type, so on a Typed tape the node carries
// the type from the schema. A column then gets that type by any path or route.

// Union is an Exp for any node but a Number. It says that the schema allows
// several types here, so the column is a general list.
const Union = -1

// TypedNull returns a null of a type. For List, elem is the items' type: Char
// for a string. Mixed stands for a record or anything else in a general list.
func TypedNull(typ, elem table.Type) Node {
	return Node{Kind: Null, Flags: Flags(typ), Exp: int16(elem), Size: 1}
}

// TypedArray returns an array whose items are atoms of elem, even if it has none.
func TypedArray(elem table.Type) Node { return Node{Kind: Array, Exp: int16(elem)} }

// TypedText returns a value of a type, given as text. Use it for a value that may
// not fit the type: the column rejects it, unless declared as a type that it fits.
func TypedText(typ table.Type, text Span) Node {
	return Node{Kind: String, Flags: Flags(typ), Size: 1, Text: text}
}
