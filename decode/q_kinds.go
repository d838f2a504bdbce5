package decode

import (
	"math/bits"

	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// exactKinds is columnKindsOf for a value that came with its q type.
func exactKinds(t *tape.Tape, at int) columnKinds {
	s := columnKinds{values: sawExact | kindOf(t, at, nil)&^sawWide}
	switch original := t.Original(at); {
	case t.Nodes[at].Kind == tape.Null:
		s.values |= sawObject // only a general list holds (::)
	case t.Nodes[at].Kind != tape.Array:
	case original == nil:
		s.items = kindsOfItems(t, at, nil)
	default:
		s.items = sawExact | sawObject
		if v, ok := original.(*table.Vector); ok && layoutOf(v).isListable() {
			s.items = sawExact | 1<<v.Type
		}
	}
	return s
}

// exactLayout is the column type for values that keep their q types. They are never widened: two kinds
// make a general list.
func (k kinds) exactLayout() layout {
	k &^= sawExact | sawWide
	if bits.OnesCount32(uint32(k)) > 1 {
		return layout{}
	}
	return k.layout()
}
