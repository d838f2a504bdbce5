package records

import (
	"bytes"
	"regexp"

	"github.com/qkafka/qkafka/format/csv"
	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// kind is what a field spells.
type kind int

const (
	null kind = iota
	number
	boolean
	date      // under dateformat
	word      // any other text
	code      // digits that are meant as text: 007, or any in quotes
	otherMark // a number, perhaps, but not with the decimal mark in use
	// These are text in a column that has other text, where NA and TRUE may be tickers.
	missing      // NA and the like, which are null among numbers, booleans and dates
	infinite     // Inf and the like
	casedBoolean // True or TRUE
	kinds
)

var kindNames = [kinds]string{
	number: "a number", boolean: "a boolean", date: "a date", word: "text", code: "text",
	missing: "text", infinite: "a number", casedBoolean: "a boolean",
}

// spelled holds the words that spreadsheets, pandas, R and databases write for values.
var spelled = map[string]kind{
	"NA": missing, "N/A": missing, "n/a": missing, "#N/A": missing, "<NA>": missing, "NaN": missing, "nan": missing,
	"NaT": missing, "None": missing, "NULL": missing, "null": missing, `\N`: missing,
	"Inf": infinite, "-Inf": infinite, "inf": infinite, "-inf": infinite, "Infinity": infinite, "-Infinity": infinite,
	"True": casedBoolean, "False": casedBoolean, "TRUE": casedBoolean, "FALSE": casedBoolean,
}

// spelling returns the kind of a word in spelled, or else null.
func spelling(text []byte) kind {
	if len(text) == 0 || text[len(text)-1] <= '9' { // spares numbers the look-up
		return null
	}
	return spelled[string(text)]
}

func (k kind) isText() bool { return k == word || k == code }

// isAsWritten reports whether a column of this kind goes out as text.
func (k kind) isAsWritten() bool { return k.isText() || k == missing || k == infinite }

var (
	commaNumber = regexp.MustCompile(`^-?(0|[1-9]\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?([eE][-+]?\d+)?$`)
	commaGroups = regexp.MustCompile(`^-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$`)
	pointGroup  = regexp.MustCompile(`^-?[1-9]\d{0,2}\.\d{3}$`)
)

// notation is how a file writes numbers and dates.
type notation struct {
	comma      bool // is the decimal mark
	grouped    bool // a point is the decimal mark, so commas are between thousands
	unsure     bool // semicolons suggest a place where 1.234 is over a thousand
	dateFormat string

	converter cell.Converter
}

func (n *notation) kindOf(f field) kind {
	text := bytes.TrimSpace(f.text)
	switch k := spelling(text); {
	case len(text) == 0:
		return null
	case k != null && !f.quoted:
		return k
	case n.dateFormat != "" && n.isDate(text):
		return date
	case text[0] > '9' && (f.quoted || text[0] != 't' && text[0] != 'f'):
		return word
	}
	hasComma := bytes.IndexByte(text, ',') >= 0
	switch k := kindOfBare(text); {
	case n.comma && (hasComma || !f.quoted) && commaNumber.Match(text), n.grouped && hasComma && commaGroups.Match(text):
		return number
	case hasComma && (commaNumber.Match(text) || commaGroups.Match(text)):
		return otherMark
	case k == number && f.quoted, k == word && len(bytes.Trim(text, "0123456789")) == 0:
		return code
	case k == number && (n.comma || n.unsure && len(text) > 4 && text[len(text)-4] == '.' && pointGroup.Match(text)):
		return otherMark
	default:
		return k
	}
}

func kindOfBare(text []byte) kind {
	node := tape.Node{Kind: tape.Text}
	switch csv.ReadBare(&node, text); node.Kind {
	case tape.Number:
		return number
	case tape.Bool:
		return boolean
	default:
		return word
	}
}

// isDate is false for digits that only the built-in layouts would take, such as an ID.
func (n *notation) isDate(text []byte) bool {
	n.converter.DateFormat = n.dateFormat
	t, _ := n.converter.Sniff(text)
	return t == table.Date
}

// withPoint returns a number as JSON writes it, with the same digits.
func (n *notation) withPoint(text []byte) []byte {
	switch {
	case n.comma && commaNumber.Match(text):
		return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("."), nil), []byte(","), []byte("."))
	case n.grouped && commaGroups.Match(text):
		return bytes.ReplaceAll(text, []byte(","), nil)
	default:
		return text
	}
}

// loaded returns a tape that holds one unquoted field.
func loaded(t *tape.Tape, text []byte) *tape.Tape {
	t.Reset(text)
	t.BareText = true
	at := t.Add(tape.Node{Kind: tape.Text, Text: tape.SourceSpan(0, len(text))})
	csv.ReadBare(&t.Nodes[at], text)
	return t
}
