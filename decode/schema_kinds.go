package decode

import (
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// schemaKinds returns the kinds that a node's schema implies beyond its value, such as the type of a
// null or of an empty array.
func schemaKinds(n *tape.Node) (s columnKinds) {
	switch elem := table.Type(n.Exp); {
	case n.Kind == tape.Number:
	case n.Exp == tape.Union:
		s.values = sawObject // which only a general list holds
	case n.Kind == tape.Null && n.Type() != table.List && n.Type() != table.Mixed:
		s.values = 1 << n.Type()
	case n.Kind == tape.Null && elem == table.Char:
		s.values = sawText
	case n.Kind == tape.Null && elem == table.Byte:
		s.values = sawBytes
	case n.Kind != tape.Null && n.Kind != tape.Array:
	case elem != table.Mixed:
		s = columnKinds{values: sawArray, items: 1 << elem}
	}
	return s
}

// isTypedText reports whether a node was made by tape.TypedText.
func isTypedText(t *tape.Tape, n *tape.Node) bool {
	return t.Typed && n.Kind == tape.String && n.Type() != table.Mixed
}
