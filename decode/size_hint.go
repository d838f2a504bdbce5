package decode

import (
	"encoding/binary"
	"slices"
	"strings"
	"unsafe"

	"github.com/qkafka/qkafka/table"
)

// sizeHint is the capacity that a batch's columns are expected to need.
type sizeHint struct {
	// ratio is this batch's size divided by the last one's.
	ratio float64
}

// vectorSize is the lengths of a vector's slices.
type vectorSize struct{ data, ends, items, elem int }

func sizeOf(v *table.Vector) vectorSize {
	s := vectorSize{data: len(v.Data), ends: len(v.Ends), items: len(v.Items)}
	if v.Elem != nil {
		s.elem = len(v.Elem.Data)
	}
	return s
}

// reserve grows an empty vector's capacity, and returns how many bytes of it are prefilled with nulls.
func (s vectorSize) reserve(v *table.Vector, hint sizeHint, prefill bool) (nullsUntil int) {
	all := func(n int) int {
		if n == 0 {
			return 0
		}
		return int(float64(n)*hint.ratio*1.03) + 16
	}
	v.Data, v.Ends, v.Items = uncleared(v.Data, all(s.data)), slices.Grow(v.Ends, all(s.ends)), slices.Grow(v.Items, all(s.items))
	if v.Elem != nil {
		v.Elem.Data = uncleared(v.Elem.Data, all(s.elem))
	}
	if !prefill || v.Type.Width() != 8 || s.data == 0 {
		return 0
	}
	nulls := v.Data[:all(s.data)&^7]
	binary.LittleEndian.PutUint64(nulls, nullOf(v.Type))
	for filled := 8; filled < len(nulls); filled *= 2 {
		copy(nulls[filled:], nulls[:filled])
	}
	return len(nulls)
}

// uncleared returns an empty slice with capacity for size bytes that are not zeroed. Only
// strings.Builder allocates that way; the builder is discarded, so writing to its memory is safe.
func uncleared(empty []byte, size int) []byte {
	if size <= cap(empty) {
		return empty
	}
	var buf strings.Builder
	buf.Grow(size)
	buf.WriteByte(0)
	return unsafe.Slice(unsafe.StringData(buf.String()), buf.Cap())[:0]
}
