package records

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/table/cell"
	"github.com/qkafka/qkafka/table/json"
	"github.com/qkafka/qkafka/table/tape"
)

// column is what is known of one CSV column.
type column struct {
	name      string
	key       []byte        // as JSON, with its colon
	declared  *table.Vector // holds the value being converted; nil if the content decides
	verbatim  bool          // declared as text
	first     [kinds]sighting
	kind      kind
	written   bool // a value has gone out as kind
	converter cell.Converter
}

// sighting is the first value of a kind in a column.
type sighting struct {
	line int
	text string
}

// columns keeps each column to one type, and writes rows as JSON.
type columns struct {
	list               []*column
	notation           notation
	undelimited        bool // the header is one field, and no delimiter was named
	surveying, retyped bool
	tape               tape.Tape
}

func (cs *columns) name(names []string, o Options) error {
	cs.notation = notation{comma: o.Decimal == "comma", grouped: o.Decimal == "point", unsure: o.Decimal == "" && o.Delimiter == ";", dateFormat: o.DateFormat}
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

// see settles the columns' types by a row, or says why it has no place in them.
func (cs *columns) see(row []field, line int) error {
	for i, c := range cs.list {
		switch f := row[i]; {
		case c.name == "" && f.isFilled():
			return fmt.Errorf("field %d has the value %.40q, but no name in the header (%s)", i+1, f.text, titleHint)
		case cs.undelimited && !f.quoted && bytes.ContainsAny(f.text, ";\t|"):
			return fmt.Errorf("the header is one field, but this line looks like more: give `delimiter` (%s)", titleHint)
		case c.name == "" || c.verbatim || c.declared != nil:
		default:
			if k := cs.notation.kindOf(f); k != null && c.first[k].line == 0 {
				c.first[k] = sighting{line, string(f.text)}
				if err := cs.retype(c, k); err != nil {
					c.first[k] = sighting{}
					return fmt.Errorf("column %s: %.40q %w", c.name, f.text, err)
				}
			}
		}
	}
	return nil
}

// retype fits a column to the first value of a kind. Codes make numbers text, as
// 007 does 123, but a stray word among numbers is more likely a mistake.
func (cs *columns) retype(c *column, k kind) error {
	keepText := fmt.Sprintf("`types` %s=C keeps the column as text", c.name)
	switch {
	case k == otherMark && !c.kind.isText():
		return fmt.Errorf("could be read in two ways: give `decimal` comma or point; %s", keepText)
	case k == otherMark, k == c.kind, c.kind.isText() && (k.isText() || k != date && c.first[code].line > 0):
		return nil
	case c.kind == null:
	case k != code || c.kind != number || c.written && !cs.surveying:
		other := c.first[c.kind]
		return fmt.Errorf("is %s, but line %d has %s, %.40q; %s", kindNames[k], other.line, kindNames[c.kind], other.text, keepText)
	}
	c.kind, cs.retyped = k, cs.retyped || c.written
	return nil
}

func (cs *columns) write(out *table.Vector, row []field) (err error) {
	dst, opener := out.Data, byte('{')
	for i, c := range cs.list {
		if c.name == "" {
			continue
		}
		if dst, err = cs.appendValue(append(append(dst, opener), c.key...), c, row[i]); err != nil {
			return fmt.Errorf("column %s: %w", c.name, err)
		}
		opener = ','
	}
	out.Data = append(dst, '}')
	return nil
}

func (cs *columns) appendValue(dst []byte, c *column, f field) ([]byte, error) {
	if c.kind.isText() || c.kind == null && c.declared == nil {
		if len(f.text) == 0 && !f.quoted || c.kind == null {
			return append(dst, "null"...), nil
		}
		c.written = true
		if dst, ok := json.AppendString(dst, f.text); ok {
			return dst, nil
		}
		return dst, errNotText
	}
	text := bytes.TrimSpace(f.text)
	if len(text) == 0 {
		return append(dst, "null"...), nil
	}
	switch c.written = true; {
	case c.declared != nil:
		return cs.appendConverted(dst, c, c.declared, text)
	case c.kind == date:
		return cs.appendConverted(dst, c, table.NewVector(table.Date), text)
	default:
		return append(dst, cs.notation.withPoint(text)...), nil
	}
}

func (cs *columns) appendConverted(dst []byte, c *column, into *table.Vector, text []byte) ([]byte, error) {
	if t := into.Type; t == table.Short || t == table.Int || t == table.Long || t == table.Real || t == table.Float {
		if cs.notation.kindOf(field{text: text}) == otherMark {
			return dst, fmt.Errorf("%.40q could be read in two ways: give `decimal` comma or point", text)
		}
		text = cs.notation.withPoint(text)
	}
	into.Truncate(0)
	if err := c.converter.Append(into, loaded(&cs.tape, text), 0); err != nil {
		return dst, err
	}
	return json.AppendValue(dst, into.At(0))
}
