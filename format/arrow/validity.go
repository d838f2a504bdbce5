package arrow

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"unsafe"

	"github.com/qkafka/qkafka/table"
)

// validity is a validity bitmap. It is allocated at the first null. The bits past
// its length are set.
type validity struct {
	length, nulls int
	bits          []byte
}

func (v *validity) setNull(i int) { v.setNulls(i/8, 1<<(i%8)) }

// setNulls makes null the items that mask selects in one byte of the bitmap.
func (v *validity) setNulls(at int, mask byte) {
	if mask == 0 {
		return
	}
	if at >= len(v.bits) {
		v.allocate()
	}
	v.nulls += bits.OnesCount8(v.bits[at] & mask)
	v.bits[at] &^= mask
}

// allocate extends the bitmap to the whole length.
func (v *validity) allocate() {
	v.bits = append(v.bits, bytes.Repeat([]byte{0xff}, (v.length+7)/8-len(v.bits))...)
}

// extend adds the items of another bitmap.
func (v *validity) extend(more validity) {
	first, shift := v.length/8, v.length%8
	v.length += more.length
	for i, b := range more.bits {
		nulls := uint16(^b) << shift
		v.setNulls(first+i, byte(nulls))
		v.setNulls(first+i+1, byte(nulls>>8))
	}
	if v.nulls > 0 {
		v.allocate()
	}
}

// nullsOf finds the nulls of a fixed-width vector.
func nullsOf(v *table.Vector) validity {
	switch t := v.Type; {
	case t == table.Bool || t == table.Byte || v.Masked:
		return findMarked(v.Len(), v.Nulls)
	case t == table.Char:
		return findEqual(v.Data, ' ')
	case t == table.GUID:
		return findEqual(viewAs[[16]byte](v.Data), [16]byte{})
	case t == table.Real:
		return findNaNs(table.View[float32](v))
	case t.IsFloat():
		return findNaNs(table.View[float64](v))
	case t.Width() == 2:
		return findEqual(table.View[int16](v), int16(t.Null()))
	case t.Width() == 4:
		return findEqual(table.View[int32](v), int32(t.Null()))
	default:
		return findEqual(table.View[int64](v), t.Null())
	}
}

// findMarked finds the items that any of the lists marks.
func findMarked(length int, lists ...[]bool) validity {
	valid := validity{length: length}
	for _, marks := range lists {
		valid.setMarked(marks)
	}
	return valid
}

func (v *validity) setMarked(marks []bool) {
	// Multiplying by this gathers the low bits of 8 bytes into the top byte.
	const gather = 0x0102040810204080
	asBytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(marks))), len(marks))
	i := 0
	for ; i+8 <= len(marks); i += 8 {
		v.setNulls(i/8, byte(binary.LittleEndian.Uint64(asBytes[i:])*gather>>56))
	}
	for ; i < len(marks); i++ {
		if marks[i] {
			v.setNull(i)
		}
	}
}

func findEqual[T comparable](items []T, null T) validity {
	valid := validity{length: len(items)}
	// Most columns have no null, and are passed over four items at a time.
	rest := items
	for len(rest) >= 4 && rest[0] != null && rest[1] != null && rest[2] != null && rest[3] != null {
		rest = rest[4:]
	}
	for i := len(items) - len(rest); i < len(items); i++ {
		if items[i] == null {
			valid.setNull(i)
		}
	}
	return valid
}

func findNaNs[T float32 | float64](items []T) validity {
	valid := validity{length: len(items)}
	// A sum that is a number has no NaN among its terms.
	rest := items
	for len(rest) >= 8 && !math.IsNaN(float64((rest[0]+rest[1])+(rest[2]+rest[3])+((rest[4]+rest[5])+(rest[6]+rest[7])))) {
		rest = rest[8:]
	}
	for i := len(items) - len(rest); i < len(items); i++ {
		if math.IsNaN(float64(items[i])) {
			valid.setNull(i)
		}
	}
	return valid
}

// findEmpty finds the empty symbols.
func findEmpty(ends []int) validity {
	valid, start := validity{length: len(ends)}, 0
	for i, end := range ends {
		if end == start+1 {
			valid.setNull(i)
		}
		start = end
	}
	return valid
}
