package decode

import (
	"math/bits"

	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// exactShape is shapeOf for a value that came with its q type.
func exactShape(t *tape.Tape, at int) shape {
	s := shape{values: sawExact | kindOf(t, at, nil)&^sawWide}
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

// exactLayout is layout for values that keep their types: two kinds never share
// a wider type, but make a general list.
func (k kinds) exactLayout() layout {
	k &^= sawExact | sawWide
	if bits.OnesCount32(uint32(k)) > 1 {
		return layout{}
	}
	return k.layout()
}
