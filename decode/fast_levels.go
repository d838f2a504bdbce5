package decode

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// levels is an array of arrays of numbers, such as one side of an order book. The fast path reads it
// without the tape, on which every number would be a node to write, copy and convert.
type levels struct {
	floats []byte // all the numbers, as a vector's Data
	ends   []int  // where each inner array stops, counted in numbers
	quoted bool   // some number is in quotes
	whole  bool   // some inner array may have only whole numbers, which would be sniffed as longs
}

// read takes the value at src[i:] and returns its end. It returns 0 for any other shape, for an empty
// array, and for a number that readFloat does not cover.
func (l *levels) read(src []byte, i int) int {
	l.floats, l.ends, l.quoted, l.whole = l.floats[:0], l.ends[:0], false, false
	i = json.SkipSpace(src, i+1)
	for more := true; more; i, more = json.NextItem(src, i) {
		if json.Peek(src, i) != '[' {
			return 0
		}
		i = l.readLevel(src, i)
		if i == 0 {
			return 0
		}
	}
	if json.Peek(src, i) != ']' {
		return 0
	}
	return i + 1
}

// readLevel is read for one inner array.
func (l *levels) readLevel(src []byte, i int) int {
	base, floats, hasPoint := unsafe.Pointer(unsafe.SliceData(src)), l.floats, false
	for {
		i = json.SkipSpace(src, i+1)
		// One number's reads stay within a window of its start.
		if i >= len(src) || i+len(window{}) > cap(src) {
			return 0
		}
		quoted := byteAt(base, i) == '"'
		if quoted {
			l.quoted = true
			i++
		}
		var sign uint64
		if byteAt(base, i) == '-' {
			sign, i = 1<<63, i+1
		}
		word := wordAt(base, i)
		whole := tape.CountDigits(word)
		value, size := readFloat(unsafe.Add(base, i))
		if size == 0 || whole == 0 || byte(word) == '0' && whole > 1 || quoted && byteAt(base, i+size) != '"' {
			return 0
		}
		hasPoint = hasPoint || byteAt(base, i+whole) == '.'
		floats = binary.LittleEndian.AppendUint64(floats, math.Float64bits(value)|sign)
		i += size
		if quoted {
			i++
		}
		i = json.SkipSpace(src, i)
		if json.Peek(src, i) != ',' {
			break
		}
	}
	if json.Peek(src, i) != ']' {
		return 0
	}
	l.floats, l.ends, l.whole = floats, append(l.ends, len(floats)/8), l.whole || !hasPoint
	return i + 1
}

// appendLevelsFast stores the array at src[i:] if it is levels and the field's columns take them. It
// returns the array's end, or 0 if it stored nothing.
func (b *builder) appendLevelsFast(f *field, src []byte, i, depth int) int {
	asLists := f.column == nil && len(f.pathColumns) > 0 && !slices.ContainsFunc(f.pathColumns, func(p pathColumn) bool { return !p.takesLevelItems() })
	if !asLists && !f.onlyColumn.takesLevels() || f.inner != nil || depth+2 > tape.MaxDepth {
		return 0
	}
	l, row := &b.levels, len(b.source)
	end := l.read(src, i)
	if end == 0 || !asLists && (l.quoted || l.whole) {
		return 0
	}
	if asLists {
		for _, p := range f.pathColumns {
			p.column.startRow(row)
			l.appendItems(p.column.vec, p.path[1].index)
		}
	} else {
		f.column.startRow(row)
		f.column.vec.Append(l.vector())
	}
	b.filled = true
	return end
}

// storesAsRead reports whether the column stores its values, and no option rewrites them first.
func (c *column) storesAsRead() bool { return !c.hidden && c.nulls == nil && !c.scale.known }

// takesLevels reports whether levels would be one cell of a mixed column, and teach it nothing new.
func (c *column) takesLevels() bool {
	return c != nil && c.layout.typ == table.Mixed && c.storesAsRead() && !c.asSent &&
		(!c.sniffed || c.columnKinds.values&c.columnKinds.items&sawArray != 0)
}

// takesLevelItems reports whether the path picks one item of each level for a declared list of floats.
func (p pathColumn) takesLevelItems() bool {
	c := p.column
	return len(p.path) == 2 && p.path[0].kind == everyItem && p.path[1].kind == byIndex && p.path[1].index >= 0 &&
		c.layout == layout{typ: table.List, elem: table.Float} && !c.sniffed && c.storesAsRead()
}

// appendItems appends one list to v: the item at index of each level, or null where a level is too short.
func (l *levels) appendItems(v *table.Vector, index int) {
	data, start := v.Elem.Data, 0
	for _, end := range l.ends {
		item := uint64(table.NullFloatBits)
		if start+index < end {
			item = binary.LittleEndian.Uint64(l.floats[8*(start+index):])
		}
		data, start = binary.LittleEndian.AppendUint64(data, item), end
	}
	v.Elem.Data = data
	v.EndItem()
}

// vector returns a copy of the levels, as nestedListOf would make it.
func (l *levels) vector() *table.Vector {
	both := &[2]table.Vector{{Type: table.List, Ends: slices.Clone(l.ends)}, {Type: table.Float, Data: slices.Clone(l.floats)}}
	both[0].Elem = &both[1]
	return &both[0]
}
