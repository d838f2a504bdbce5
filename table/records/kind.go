package records

import (
	"bytes"
	"regexp"

	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/table/cell"
	"github.com/qkafka/qkafka/table/csv"
	"github.com/qkafka/qkafka/table/tape"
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
	kinds
)

var kindNames = [kinds]string{number: "a number", boolean: "a boolean", date: "a date", word: "text", code: "text"}

func (k kind) isText() bool { return k == word || k == code }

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
	switch {
	case len(text) == 0:
		return null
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
