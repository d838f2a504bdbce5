package json

import (
	"slices"
	"unicode/utf8"

	"github.com/qkafka/qkafka/table"
)

const (
	// mostFixed is longer than the JSON of any fixed-width value.
	mostFixed = 48
	// mostEscaped is the longest that a byte of text becomes: \u0000.
	mostEscaped = 6
)

// RowBound returns a size that no row's JSON passes, and true only if it is also
// certain that every row can be written. It is far quicker than writing them.
func (e *Encoder) RowBound() (int, bool) {
	size := len("{}")
	for _, c := range e.columns {
		longest, ok := longestText(c.values)
		if !ok {
			return 0, false
		}
		size += len(c.prefix) + mostFixed + mostEscaped*longest
	}
	return size, true
}

// longestText returns the bytes of a column's longest text, and false for a
// column that may hold what JSON cannot.
func longestText(v *table.Vector) (longest int, ok bool) {
	text := v.Data
	switch {
	case v.Type == table.Char:
		return 1, !slices.ContainsFunc(v.Data, func(b byte) bool { return b >= utf8.RuneSelf })
	case v.Type == table.List && v.Elem.Type == table.Char:
		text = v.Elem.Data
	case v.Type != table.Symbol:
		return 0, v.Type.Width() > 0 && v.Type != table.Datetime
	}
	start := 0
	for _, end := range v.Ends {
		if end < len(text) && !utf8.RuneStart(text[end]) {
			return 0, false // one character may lie across two items
		}
		longest, start = max(longest, end-start), end
	}
	return longest, utf8.Valid(text)
}
