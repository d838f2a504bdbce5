package arrow

import (
	"math"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/qkafka/qkafka/table"
)

// maxSmallOffset is a variable so that tests reach the large forms cheaply.
var maxSmallOffset = math.MaxInt32

// planOffsets plans an array whose item i stops at ends[i], less the gap that
// follows each item in the source. It takes format's large form where it must.
func planOffsets(format string, valid validity, ends []int, gap int) *plan {
	if n := len(ends); n > 0 && ends[n-1]-n*gap > maxSmallOffset {
		return newPlan(strings.ToUpper(format), valid, offsetsOf[int64](ends, gap))
	}
	return newPlan(format, valid, offsetsOf[int32](ends, gap))
}

func offsetsOf[T int32 | int64](ends []int, gap int) buffer {
	return buffer{(len(ends) + 1) * sizeOf[T](), func(dst []byte) {
		offsets := viewAs[T](dst)
		offsets[0] = 0
		for i, end := range ends {
			offsets[i+1] = T(end - (i+1)*gap)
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

func planSymbols(v *table.Vector) *plan {
	valid := findMarked(v.Len(), v.Nulls)
	for i := 0; !v.Masked && i < len(v.Ends); i++ {
		if v.Ends[i] == v.Start(i)+1 {
			valid.setNull(i)
		}
	}
	data := v.Data[:v.Start(v.Len())]
	p := planOffsets(textFormat(data, nil), valid, v.Ends, 1)
	p.buffers = append(p.buffers, buffer{len(data) - v.Len(), func(dst []byte) {
		start := 0
		for i, end := range v.Ends {
			copy(dst[start-i:], data[start:end-1])
			start = end
		}
	}})
	return p
}

func planChars(v *table.Vector) *plan {
	ends := make([]int, v.Len())
	for i := range ends {
		ends[i] = i + 1
	}
	return planBytes(textFormat(v.Data, ends), nullsOf(v), ends, v.Data)
}

func planBytes(format string, valid validity, ends []int, data []byte) *plan {
	p := planOffsets(format, valid, ends, 0)
	p.buffers = append(p.buffers, copyOf(data))
	return p
}

func planList(v *table.Vector) (*plan, error) {
	valid := findMarked(v.Len(), v.Absent, v.Nulls)
	switch v.Elem.Type {
	case table.Char:
		data := v.Elem.Data[:v.Start(v.Len())]
		return planBytes(textFormat(data, v.Ends), valid, v.Ends, data), nil
	case table.Byte:
		return planBytes("z", valid, v.Ends, v.Elem.Data[:v.Start(v.Len())]), nil
	default:
		items, err := planVector(v.Elem)
		if err != nil {
			return nil, inList(err, v.Ends)
		}
		return planListOf(items, valid, v.Ends), nil
	}
}

func planListOf(items *plan, valid validity, ends []int) *plan {
	p := planOffsets("+l", valid, ends, 0)
	p.add("item", items)
	return p
}

// inList moves the row of err from a list's items to the list.
func inList(err error, ends []int) error {
	return inParent(err, func(item int) int { return sort.SearchInts(ends, item+1) })
}
