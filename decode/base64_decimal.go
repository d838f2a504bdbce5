package decode

import (
	"encoding/base64"
	"strconv"

	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/tape"
)

const base64OrText = "it may be plain text or a base64 decimal: set the column's `scale` to text if decimal.handling.mode is string " +
	"(or if it is a float), or to its number of decimal places if the mode is precise, the default"

func parseScale(text []byte) scale {
	digits, err := strconv.Atoi(string(text))
	return scale{digits: digits, known: err == nil && digits >= -maxScale && digits <= maxScale}
}

// unscaledBytes returns what base64 text holds, or nil if it is no decimal.
func unscaledBytes(text []byte) []byte {
	data, err := base64.StdEncoding.Strict().AppendDecode(nil, text)
	if err != nil || len(data) == 0 || len(data) > cell.MaxDecimalBytes {
		return nil
	}
	return data
}

// readDecimal makes node at the number whose digits node from holds as base64.
func readDecimal(t *tape.Tape, at, from int, s scale) error {
	data := unscaledBytes(t.Text(from))
	switch {
	case data == nil:
		return &cell.Mismatch{Want: "a base64 decimal", Got: cell.Show(t, from)}
	case !s.known:
		return &cell.Mismatch{Want: "a number", Got: cell.Show(t, from), Why: "it is a base64 decimal, and its schema has no scale; `scale` gives its number of decimal places"}
	}
	return readNumber(t, at, cell.AppendDecimal(nil, data, s.digits))
}

// readNumber makes node at a number. It keeps its Size, so any items are passed over.
func readNumber(t *tape.Tape, at int, text []byte) error {
	n := t.Nodes[at]
	if tape.ScanNumber(text, 0, &n) != len(text) {
		return &cell.Mismatch{Want: "a number", Got: cell.Show(t, at)}
	}
	n.Text = t.Store(text)
	t.Nodes[at] = n
	return nil
}

// readScaledDecimal reads a decimal that carries its own scale.
func readScaledDecimal(t *tape.Tape, at int) error {
	digits, value := t.Member(at, "scale"), t.Member(at, "value")
	if digits < 0 || value < 0 || t.Nodes[value].Kind != tape.Text || !parseScale(t.Text(digits)).known {
		return &cell.Mismatch{Want: "a decimal's scale and value", Got: cell.Show(t, at)}
	}
	return readDecimal(t, at, value, parseScale(t.Text(digits)))
}

// readBareDecimals reads the decimals in a value that came with no schema and
// is bound for a column of numbers. named says that `scale` names that column.
func readBareDecimals(t *tape.Tape, at int, s scale, named bool) error {
	switch kind := t.Nodes[at].Kind; {
	case kind == tape.Object:
		return readScaledDecimal(t, at)
	case kind == tape.Text && s.isText:
	case kind == tape.Text && !s.known && string(t.Text(at)) == "Infinity":
		// This is a float's: with no scale, every other value of a decimal column is rejected.
	case kind == tape.Text && unscaledBytes(t.Text(at)) != nil:
		// A scale for all columns cannot tell this base64 from a float's infinity.
		if !s.known || !named && string(t.Text(at)) == "Infinity" {
			return &cell.Mismatch{Want: "a number", Got: cell.Show(t, at), Why: base64OrText}
		}
		return readDecimal(t, at, at, s)
	case kind == tape.Array:
		for i := at + 1; i < t.Next(at); i = t.Next(i) {
			if err := readBareDecimals(t, i, s, named); err != nil {
				return err
			}
		}
	}
	return nil
}
