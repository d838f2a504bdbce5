package json

import (
	"slices"
	"unicode/utf8"

	"github.com/qkafka/qkafka/table"
)

const (
	// maxFixedLength is longer than the JSON of any fixed-width value.
	maxFixedLength = 48
	// maxEscapeLength is the most bytes that one byte of text becomes, as in \u0000.
	maxEscapeLength = 6
)

// RowBound returns an upper bound on the size of a row's JSON. It reports true only if
// every row is certain to encode. It is much faster than encoding the rows.
func (e *Encoder) RowBound() (int, bool) {
	size := len("{}")
	for _, c := range e.columns {
		longest, ok := longestText(c.values)
		if !ok {
			return 0, false
		}
		size += len(c.prefix) + maxFixedLength + maxEscapeLength*longest
	}
	return size, true
}

// longestText returns the length in bytes of a column's longest text. It reports false if
// the column may hold a value that JSON cannot represent.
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
