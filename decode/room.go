package decode

import (
	"encoding/binary"
	"slices"
	"strings"
	"unsafe"

	"github.com/qkafka/qkafka/table"
)

// room is what a batch is expected to need.
type room struct {
	// scale is its size against the last one's.
	scale float64
	// shares is how many such batches its columns will hold in the end.
	shares int
}

// size is the room that a column took.
type size struct{ data, ends, items, elem int }

func sizeOf(v *table.Vector) size {
	s := size{data: len(v.Data), ends: len(v.Ends), items: len(v.Items)}
	if v.Elem != nil {
		s.elem = len(v.Elem.Data)
	}
	return s
}

// reserve makes room in an empty vector, and returns how much of it holds nulls.
func (s size) reserve(v *table.Vector, expected room) (nulled int) {
	all := func(n int) int {
		if n == 0 {
			return 0
		}
		return (int(float64(n)*expected.scale*1.03) + 16) * expected.shares
	}
	v.Data, v.Ends, v.Items = uncleared(v.Data, all(s.data)), slices.Grow(v.Ends, all(s.ends)), slices.Grow(v.Items, all(s.items))
	if v.Elem != nil {
		v.Elem.Data = uncleared(v.Elem.Data, all(s.elem))
	}
	if v.Type.Width() != 8 || s.data == 0 {
		return 0
	}
	nulls := v.Data[:all(s.data)/expected.shares&^7]
	binary.LittleEndian.PutUint64(nulls, nullOf(v.Type))
	for filled := 8; filled < len(nulls); filled *= 2 {
		copy(nulls[filled:], nulls[:filled])
	}
	return len(nulls)
}

// uncleared returns an empty slice with room for size bytes, sparing the pass that
// would zero them. Only strings.Builder offers that, and it never touches them again.
func uncleared(empty []byte, size int) []byte {
	if size <= cap(empty) {
		return empty
	}
	var room strings.Builder
	room.Grow(size)
	room.WriteByte(0)
	return unsafe.Slice(unsafe.StringData(room.String()), room.Cap())[:0]
}
