package text

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/qkafka/qkafka/table"
)

// maxPadding keeps one long cell from padding every row to its width.
const maxPadding = 80

// alignedWriter writes a new heading whenever the columns change or widen.
type alignedWriter struct {
	lines
	names  []string
	widths []int
}

func (w *alignedWriter) Write(t *table.Table) error {
	widths := make([]int, len(t.Names))
	sameNames := slices.Equal(w.names, t.Names)
	if sameNames {
		copy(widths, w.widths)
	}
	// Each column's texts are its name, a line of dashes, and then its cells.
	const headingLines = 2
	columns := make([]*table.Vector, len(t.Names))
	for c, f := range fieldsOf(t, AppendPrintable) {
		texts := table.NewList(table.Char)
		texts.AppendText(AppendPrintable(nil, []byte(f.name)))
		texts.AppendText(bytes.Repeat([]byte("-"), utf8.RuneCount(texts.Bytes(0))))
		for row := range t.Len() {
			var err error
			texts.Elem.Data, err = f.appendCell(texts.Elem.Data, row)
			if err != nil {
				return err
			}
			texts.EndItem()
		}
		for i := range texts.Len() {
			widths[c] = max(widths[c], min(utf8.RuneCount(texts.Bytes(i)), maxPadding))
		}
		columns[c] = texts
	}
	first := 0
	if sameNames && slices.Equal(w.widths, widths) {
		first = headingLines
	}
	w.names, w.widths = slices.Clone(t.Names), widths
	return w.add(headingLines+t.Len()-first, func(dst []byte, i int) ([]byte, error) {
		return w.appendLine(dst, columns, first+i), nil
	})
}

func (w *alignedWriter) appendLine(dst []byte, columns []*table.Vector, i int) []byte {
	end := len(dst)
	for c, texts := range columns {
		text := texts.Bytes(i)
		dst = append(dst, text...)
		if len(text) > 0 {
			end = len(dst)
		}
		for range max(w.widths[c]-utf8.RuneCount(text), 0) + 2 {
			dst = append(dst, ' ')
		}
	}
	return dst[:end]
}

// AppendPrintable appends text with an escape for whatever a terminal could act on.
func AppendPrintable(dst, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		switch {
		case r == utf8.RuneError && size == 1:
			dst = fmt.Appendf(dst, `\x%02x`, text[0])
		case strconv.IsGraphic(r):
			dst = append(dst, text[:size]...)
		default:
			quoted := strconv.QuoteRune(r)
			dst = append(dst, quoted[1:len(quoted)-1]...)
		}
		text = text[size:]
	}
	return dst
}
