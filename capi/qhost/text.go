package qhost

import (
	"bytes"
	"slices"

	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

// textColumns names the columns that a select needs as symbols or as strings, if they
// hold text. q could cast them, but its cast to symbol drops leading and trailing spaces.
type textColumns struct{ symbols, strings []string }

func textColumnsOf(settings table.Value) (t textColumns) {
	t.symbols, _ = option.Texts(field(settings, "symbols"))
	t.strings, _ = option.Texts(field(settings, "strings"))
	return t
}

// convert changes a column in all the pieces, or in none if some value does not fit.
func (t textColumns) convert(pieces []*table.Table) {
	for c, name := range pieces[0].Names {
		asSymbols := slices.Contains(t.symbols, name)
		if !asSymbols && !slices.Contains(t.strings, name) {
			continue
		}
		var converted []*table.Vector
		for _, piece := range pieces {
			column, ok := asText(piece.Columns[c], asSymbols)
			if !ok {
				break
			}
			converted = append(converted, column)
		}
		if len(converted) == len(pieces) {
			for i, piece := range pieces {
				piece.Columns[c] = converted[i]
			}
		}
	}
}

// asText returns a column of strings, bytes or mixed atoms as symbols or strings. (::) becomes empty.
func asText(column *table.Vector, asSymbols bool) (*table.Vector, bool) {
	if !column.HoldsBytes() && column.Type != table.Mixed {
		return nil, false
	}
	out := table.NewList(table.Char)
	if asSymbols {
		out = table.NewVector(table.Symbol)
	}
	for i := range column.Len() {
		text, ok := textAt(column, i)
		if !ok || asSymbols && bytes.IndexByte(text, 0) >= 0 {
			return nil, false
		}
		out.AppendText(text)
	}
	return out, true
}

func textAt(column *table.Vector, i int) ([]byte, bool) {
	if column.Type != table.Mixed {
		return column.Bytes(i), true
	}
	if text, ok := option.Payload(column.Items[i]); ok {
		return text, true
	}
	text, ok := cell.ValueText(column.Items[i])
	return []byte(text), ok
}
