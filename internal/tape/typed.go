package tape

import "github.com/qkafka/qkafka/table"

// On a Typed tape, nodes say what their schema does where the value alone
// cannot. So a column has its type however a path or a route leads to it.

// Varied is an Exp for any node but a Number. It says that the schema allows
// several types in its place, which makes a general list.
const Varied = -1

// TypedNull returns a null of a type. For List, elem is the items' type: Char
// for a string. Mixed stands for a record or anything else in a general list.
func TypedNull(typ, elem table.Type) Node {
	return Node{Kind: Null, Flags: Flags(typ), Exp: int16(elem), Size: 1}
}

// TypedArray returns an array whose items are atoms of elem, even if it has none.
func TypedArray(elem table.Type) Node { return Node{Kind: Array, Exp: int16(elem)} }

// TypedText returns a value of a type, given as text. It suits one that the
// type may not hold: the column then rejects it, unless it is declared as
// another type that can.
func TypedText(typ table.Type, text Span) Node {
	return Node{Kind: String, Flags: Flags(typ), Size: 1, Text: text}
}
