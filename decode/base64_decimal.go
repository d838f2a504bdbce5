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

// unscaledBytes decodes base64 text, or returns nil if the text cannot be a decimal.
func unscaledBytes(text []byte) []byte {
	data, err := base64.StdEncoding.Strict().AppendDecode(nil, text)
	if err != nil || len(data) == 0 || len(data) > cell.MaxDecimalBytes {
		return nil
	}
	return data
}

// readDecimal replaces the node at with the decimal that the node from holds as base64.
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

// readNumber replaces the node at with a number. The node keeps its Size, so that readers of the tape
// skip any children it had.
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

// readBareDecimals replaces the decimals in a value that has no schema with numbers. named is whether
// the option scale names the value's column.
func readBareDecimals(t *tape.Tape, at int, s scale, named bool) error {
	switch kind := t.Nodes[at].Kind; {
	case kind == tape.Object:
		return readScaledDecimal(t, at)
	case kind == tape.Text && s.isText:
	case kind == tape.Text && !s.known && string(t.Text(at)) == "Infinity":
		// This is valid base64, but must be a float: with no scale, a decimal column would have all
		// its other values rejected.
	case kind == tape.Text && unscaledBytes(t.Text(at)) != nil:
		// A scale given for all columns does not say whether "Infinity" is base64 or a float.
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
