package records

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/qkafka/qkafka/format/csv"
	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// column is what is known of one CSV column.
type column struct {
	name      string
	key       []byte        // as JSON, with its colon
	declared  *table.Vector // scratch vector of the type given in `types`; nil if the type is inferred
	verbatim  bool          // declared as text
	first     [kinds]example
	kind      kind
	written   bool // a value has been written with this kind
	converter cell.Converter
}

// example is the first value of a kind in a column, kept for error messages.
type example struct {
	line int
	text string
}

// columns keeps each column to one type, and writes rows as JSON.
type columns struct {
	list               []*column
	notation           notation
	quoting            quoting
	nulls              []string
	bareInfinity       bool
	unguard            bool
	undelimited        bool // the header is one field, and no delimiter was named
	firstPass, retyped bool
	written            bool // a row has been written
	tape               tape.Tape
}

func (cs *columns) setNames(names []string, o Options) error {
	cs.notation = notation{comma: o.Decimal == "comma", grouped: o.Decimal == "point", pointIsAmbiguous: o.Decimal == "" && o.Delimiter == ";", dateFormat: o.DateFormat}
	cs.nulls, cs.unguard, cs.bareInfinity = o.Nulls, o.Unguard, o.BareInfinity
	first := make(map[string]int, len(names))
	for i, name := range slices.Backward(names) {
		first[name] = i
	}
	for name := range o.Types {
		if _, found := first[name]; !found {
			return fmt.Errorf("`types` names %s, but the columns are %.500s", name, fmt.Sprintf("%q", names))
		}
	}
	for i := len(cs.list); i < len(names); i++ {
		c := &column{name: names[i], converter: cell.Converter{DateFormat: o.DateFormat}}
		key, ok := json.AppendString(nil, []byte(c.name))
		if !ok || c.name != "" && first[c.name] < i {
			return fmt.Errorf("the column name %q is repeated, or not UTF-8", c.name)
		}
		if t, declared := o.Types[c.name]; t == table.List || declared && t == table.Symbol {
			c.verbatim, c.kind = true, word
		} else if declared {
			c.declared = table.NewVector(t)
		}
		key = append(key, ':')
		c.key, cs.list = key, append(cs.list, c)
	}
	return nil
}

// infer updates the columns' types from a row, or returns an error if the row conflicts
// with them.
func (cs *columns) infer(row []field, line int) error {
	if err := cs.updateQuoting(row); err != nil {
		return err
	}
	for i, c := range cs.list {
		if cs.isNull(row[i]) {
			row[i] = field{}
		}
		switch f := cs.quoting.normalize(row[i]); {
		case c.name == "" && f.isFilled():
			return fmt.Errorf("field %d has the value %.40q, but no name in the header (%s; %s)", i+1, f.text, titleHint, namesHint)
		case cs.undelimited && !row[i].quoted && bytes.ContainsAny(f.text, ";\t|"):
			return fmt.Errorf("the header is one field, but this line looks like more: give `delimiter` (%s)", titleHint)
		case c.name == "" || c.verbatim || c.declared != nil:
		default:
			k := cs.notation.kindOf(f)
			if f.quoted && len(f.text) == 0 && len(row) > 1 { // a lone "" on a line is how a one-column file writes null
				k = missing
			}
			if k != null && c.first[k].line == 0 {
				c.first[k] = example{line, string(f.text)}
				if err := cs.retype(c, k); err != nil {
					c.first[k] = example{}
					return fmt.Errorf("column %s: %.40q %w", c.name, f.text, err)
				}
			}
		}
	}
	return nil
}

// isNull reports whether a field is null whatever its column's type. In a file that quotes
// all its text, as R's do, an unquoted NA is null.
func (cs *columns) isNull(f field) bool {
	return cs.nulls != nil && slices.Contains(cs.nulls, string(bytes.TrimSpace(f.text))) ||
		cs.quoting == textQuoted && !f.quoted && string(f.text) == "NA"
}

// retype updates a column's type when it first sees a value of kind k.
func (cs *columns) retype(c *column, k kind) error {
	keepText := fmt.Sprintf("`types` %s=C keeps the column as text", c.name)
	if k == ambiguousNumber && !c.kind.isText() {
		return fmt.Errorf("could be read in two ways: give `decimal` comma or point; %s", keepText)
	}
	joined, fits := c.join(k)
	if joined == c.kind && fits {
		return nil
	}
	sameOutput := c.kind.isWrittenAsText() && joined.isWrittenAsText() || c.kind == casedBoolean && joined == boolean
	other := c.first[c.kind]
	switch sent := c.written && !cs.firstPass && !sameOutput; {
	case fits && sent && c.kind.isWrittenAsText():
		return fmt.Errorf("is %s, but %.40q on line %d has been sent as text: declare the column in `types`", kindNames[k], other.text, other.line)
	case !fits || sent:
		return fmt.Errorf("is %s, but line %d has %s, %.40q; `nulls` lists values that mean null, and %s",
			kindNames[k], other.line, kindNames[c.kind], other.text, keepText)
	}
	c.kind, cs.retyped = joined, cs.retyped || c.written && !sameOutput
	return nil
}

// join returns the kind that holds both a column's values and one of kind k. Digits such
// as 007 turn a column of numbers into text, but a word among numbers is more likely a
// mistake, and does not fit.
func (c *column) join(k kind) (joined kind, fits bool) {
	switch was := c.kind; {
	case was == null, was == missing:
		return k, true
	case k == was, k == missing, k == ambiguousNumber, was == number && k == infinite, was == boolean && k == casedBoolean:
		return was, true
	case was.isText():
		return was, k.isText() || k == infinite || k == casedBoolean || k != date && c.first[digitText].line > 0
	case was == infinite:
		return k, k == number || k.isText()
	case was == casedBoolean:
		return k, k == boolean || k.isText()
	default:
		return k, was == number && k == digitText
	}
}

func (cs *columns) write(out *table.Vector, row []field) (err error) {
	dst, opener := out.Data, byte('{')
	for i, c := range cs.list {
		if c.name == "" {
			continue
		}
		dst, err = cs.appendValue(append(append(dst, opener), c.key...), c, cs.quoting.normalize(row[i]))
		if err != nil {
			return fmt.Errorf("column %s: %w", c.name, err)
		}
		opener = ','
	}
	out.Data, cs.written = append(dst, '}'), true
	return nil
}

func (cs *columns) appendValue(dst []byte, c *column, f field) ([]byte, error) {
	if c.kind.isWrittenAsText() || c.kind == null && c.declared == nil {
		if len(f.text) == 0 && !f.quoted || c.kind == null {
			return append(dst, "null"...), nil
		}
		c.written = true
		if cs.unguard {
			f.text = csv.Unguarded(f.text)
		}
		if dst, ok := json.AppendString(dst, f.text); ok {
			return dst, nil
		}
		return dst, errNotText
	}
	text := bytes.TrimSpace(f.text)
	special := specialWordKind(text)
	if len(text) == 0 || special == missing {
		return append(dst, "null"...), nil
	}
	c.written = true
	switch {
	case c.declared != nil:
		return cs.appendConverted(dst, c, c.declared, text)
	case c.kind == date:
		return cs.appendConverted(dst, c, table.NewVector(table.Date), text)
	case special == casedBoolean:
		return append(dst, bytes.ToLower(text)...), nil
	case special == infinite && cs.bareInfinity:
		return append(append(dst, text[:bytes.IndexAny(text, "Ii")]...), "Infinity"...), nil
	case special == infinite:
		return cs.appendConverted(dst, c, table.NewVector(table.Float), text)
	default:
		return append(dst, cs.notation.withPoint(text)...), nil
	}
}

func (cs *columns) appendConverted(dst []byte, c *column, into *table.Vector, text []byte) ([]byte, error) {
	if t := into.Type; t == table.Short || t == table.Int || t == table.Long || t == table.Real || t == table.Float {
		if cs.notation.kindOf(field{text: text}) == ambiguousNumber {
			return dst, fmt.Errorf("%.40q could be read in two ways: give `decimal` comma or point", text)
		}
		text = cs.notation.withPoint(text)
	}
	into.Truncate(0)
	if err := c.converter.Append(into, tapeOfField(&cs.tape, text), 0); err != nil {
		return dst, err
	}
	return json.AppendValue(dst, into.At(0))
}
