package arrow

import (
	"math"
	"sort"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/qkafka/qkafka/table"
)

// maxSmallOffset is the largest 32-bit offset. Tests lower it to reach the 64-bit formats
// cheaply.
var maxSmallOffset = math.MaxInt32

// prepareOffsets prepares an array whose item i ends at ends[i] in the source. gap is the
// number of bytes to drop after each item, such as a symbol's NUL. It uses the format's
// 64-bit variant if the offsets need it.
func prepareOffsets(format string, valid validity, ends []int, gap int) *pendingArray {
	if n := len(ends); n > 0 && ends[n-1]-n*gap > maxSmallOffset {
		return newPendingArray(strings.ToUpper(format), valid, offsetsOf[int64](ends, gap))
	}
	return newPendingArray(format, valid, offsetsOf[int32](ends, gap))
}

func offsetsOf[T int32 | int64](ends []int, gap int) buffer {
	return buffer{(len(ends) + 1) * sizeOf[T](), func(dst []byte) {
		offsets := viewAs[T](dst)
		offsets[0] = 0
		offsets, dropped := offsets[1:][:len(ends)], 0
		for i, end := range ends {
			dropped += gap
			offsets[i] = T(end - dropped)
		}
	}}
}

// textFormat returns utf8 if each item of data is valid UTF-8, and else binary.
func textFormat(data []byte, ends []int) string {
	if !utf8.Valid(data) {
		return "z"
	}
	for _, end := range ends {
		if end < len(data) && !utf8.RuneStart(data[end]) {
			return "z" // one character lies across two items
		}
	}
	return "u"
}

func prepareSymbols(v *table.Vector) *pendingArray {
	valid := validity{length: v.Len()}
	if !v.Masked {
		valid = findEmpty(v.Ends)
	}
	valid.setMarked(v.Nulls)
	data := v.Data[:v.Start(v.Len())]
	p := prepareOffsets(textFormat(data, nil), valid, v.Ends, 1)
	p.buffers = append(p.buffers, buffer{len(data) - v.Len(), func(dst []byte) { copySymbols(dst, data, v.Ends) }})
	return p
}

// copySymbols copies symbols without their NULs. A short one is moved with whatever
// follows it, in one instruction, and the next overwrites the excess.
func copySymbols(dst, data []byte, ends []int) {
	const wide = 16
	from, to := address(data), address(dst)
	start := 0
	for i, end := range ends {
		// data has at least as many bytes left as dst, so one test keeps both in bounds.
		if at := start - i; end-start <= wide+1 && at >= 0 && at+wide <= len(dst) {
			*(*[wide]byte)(unsafe.Add(to, at)) = *(*[wide]byte)(unsafe.Add(from, start))
		} else {
			copy(dst[at:], data[start:end-1])
		}
		start = end
	}
}

func prepareChars(v *table.Vector) *pendingArray {
	ends := make([]int, v.Len())
	for i := range ends {
		ends[i] = i + 1
	}
	return prepareBytes(textFormat(v.Data, ends), nullsOf(v), ends, v.Data)
}

func prepareBytes(format string, valid validity, ends []int, data []byte) *pendingArray {
	p := prepareOffsets(format, valid, ends, 0)
	p.buffers = append(p.buffers, copyOf(data))
	return p
}

func prepareList(v *table.Vector) (*pendingArray, error) {
	valid := findMarked(v.Len(), v.Absent, v.Nulls)
	switch v.Elem.Type {
	case table.Char:
		data := v.Elem.Data[:v.Start(v.Len())]
		return prepareBytes(textFormat(data, v.Ends), valid, v.Ends, data), nil
	case table.Byte:
		return prepareBytes("z", valid, v.Ends, v.Elem.Data[:v.Start(v.Len())]), nil
	default:
		items, err := prepareVector(v.Elem)
		if err != nil {
			return nil, inList(err, v.Ends)
		}
		return prepareListOf(items, valid, v.Ends), nil
	}
}

func prepareListOf(items *pendingArray, valid validity, ends []int) *pendingArray {
	p := prepareOffsets("+l", valid, ends, 0)
	p.add("item", items)
	return p
}

// inList changes the row in err from an index in a list's items to the index of the list.
func inList(err error, ends []int) error {
	return inParent(err, func(item int) int { return sort.SearchInts(ends, item+1) })
}
