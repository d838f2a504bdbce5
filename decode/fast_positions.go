package decode

import (
	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/internal/tape"
)

// maxFastPosition bounds the size of byPosition.
const maxFastPosition = 4096

// setUpPositions reports whether the fast path can read the records that are arrays, if there are any.
// Each path of the option columns must then be one index from the start, and no two may be the same.
func (b *builder) setUpPositions() bool {
	if len(b.positions) == 0 {
		return true
	}
	for _, m := range b.options.columns {
		if !m.path.positional() {
			return false
		}
	}
	for _, p := range b.positions {
		s := p.path[0]
		if len(p.path) > 1 || s.kind != byIndex || s.index < 0 || s.index > maxFastPosition || columnAt(b.byPosition, s.index) != nil {
			return false
		}
		for len(b.byPosition) <= s.index {
			b.byPosition = append(b.byPosition, nil)
		}
		b.byPosition[s.index] = p.column
	}
	return true
}

// columnAt returns the column that takes the item at a position, or nil.
func columnAt(columns []*column, position int) *column {
	if position < len(columns) {
		return columns[position]
	}
	return nil
}

// isPositionalRecord reports whether the array at src[i:] is one record. An array that starts with
// another is taken as a list of records, and the fast path gives up if it turns out not to be.
func (b *batch) isPositionalRecord(src []byte, i int) bool {
	return len(b.byPosition) > 0 && json.Peek(src, json.SkipSpace(src, i+1)) != '['
}

// appendItemsFast stores the items of the record at src[i:], and returns its end, or -1 to give up.
func (b *builder) appendItemsFast(src []byte, i, depth int) int {
	if json.Peek(src, i) != '[' || depth > tape.MaxDepth {
		return -1
	}
	i = json.SkipSpace(src, i+1)
	for n, more := 0, true; more; n++ {
		i = b.appendItemFast(columnAt(b.byPosition, n), src, i, depth)
		if i < 0 {
			return -1
		}
		i, more = json.NextItem(src, i)
	}
	if json.Peek(src, i) != ']' {
		return -1
	}
	return i + 1
}

// appendItemFast stores the value at src[i:] in c, or only checks it if c is nil.
func (b *builder) appendItemFast(c *column, src []byte, i, depth int) int {
	if c != nil && c.shortcut != noShortcut && i < len(src) {
		b.filled = true
		if end := b.putShortcut(c, src, i); end != 0 {
			return end
		}
	}
	i = b.parseValue(i, depth)
	if i < 0 || c != nil && b.put(c, 0) != nil {
		return -1
	}
	return i
}
