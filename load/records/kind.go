package records

import (
	"bytes"
	"regexp"

	"github.com/qkafka/qkafka/format/csv"
	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// kind is the type that a CSV field's text suggests.
type kind int

const (
	null kind = iota
	number
	boolean
	date            // matches the dateformat option
	word            // any other text
	digitText       // digits that are meant as text: 007, or any in quotes
	ambiguousNumber // looks like a number, but its decimal mark is wrong or ambiguous
	// These are text in a column that has other text, where NA and TRUE may be tickers.
	missing      // NA and the like, which are null among numbers, booleans and dates
	infinite     // Inf and the like
	casedBoolean // True or TRUE
	kinds
)

var kindNames = [kinds]string{
	number: "a number", boolean: "a boolean", date: "a date", word: "text", digitText: "text",
	missing: "text", infinite: "a number", casedBoolean: "a boolean",
}

// specialWords holds the words that spreadsheets, pandas, R and databases write for nulls,
// infinities and booleans.
var specialWords = map[string]kind{
	"NA": missing, "N/A": missing, "n/a": missing, "#N/A": missing, "<NA>": missing, "NaN": missing, "nan": missing,
	"NaT": missing, "None": missing, "NULL": missing, "null": missing, `\N`: missing,
	"Inf": infinite, "-Inf": infinite, "inf": infinite, "-inf": infinite, "Infinity": infinite, "-Infinity": infinite,
	"True": casedBoolean, "False": casedBoolean, "TRUE": casedBoolean, "FALSE": casedBoolean,
}

// specialWordKind returns the kind of a word in specialWords, or null for any other text.
func specialWordKind(text []byte) kind {
	if len(text) == 0 || text[len(text)-1] <= '9' { // numbers skip the map look-up
		return null
	}
	return specialWords[string(text)]
}

func (k kind) isText() bool { return k == word || k == digitText }

// isWrittenAsText reports whether a column of this kind is written as JSON strings.
func (k kind) isWrittenAsText() bool { return k.isText() || k == missing || k == infinite }

var (
	commaNumber = regexp.MustCompile(`^-?(0|[1-9]\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?([eE][-+]?\d+)?$`)
	commaGroups = regexp.MustCompile(`^-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$`)
	pointGroup  = regexp.MustCompile(`^-?[1-9]\d{0,2}\.\d{3}$`)
)

// notation is how a file writes numbers and dates.
type notation struct {
	comma            bool // a comma is the decimal mark
	grouped          bool // a point is the decimal mark, so commas are between thousands
	pointIsAmbiguous bool // the delimiter is a semicolon, which suggests a locale where 1.234 means 1234
	dateFormat       string

	converter cell.Converter
}

func (n *notation) kindOf(f field) kind {
	text := bytes.TrimSpace(f.text)
	switch k := specialWordKind(text); {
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
		return ambiguousNumber
	case k == number && f.quoted, k == word && len(bytes.Trim(text, "0123456789")) == 0:
		return digitText
	case k == number && (n.comma || n.pointIsAmbiguous && len(text) > 4 && text[len(text)-4] == '.' && pointGroup.Match(text)):
		return ambiguousNumber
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

// tapeOfField resets t to hold one unquoted field, and returns it.
func tapeOfField(t *tape.Tape, text []byte) *tape.Tape {
	t.Reset(text)
	t.BareText = true
	at := t.Add(tape.Node{Kind: tape.Text, Text: tape.SourceSpan(0, len(text))})
	csv.ReadBare(&t.Nodes[at], text)
	return t
}
