package decode

import (
	"slices"
	"strconv"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// nullSet holds the values that the option `nulls` gives a column.
type nullSet struct {
	texts   map[string]bool
	numbers []float64 // so that -999 matches -999.0
	scalars bool      // some text is a number or a boolean
}

// exactDigits is how many decimal digits a float64 always preserves.
const exactDigits = 15

func parseNulls(set *option.Set) (nulls perColumn[*nullSet]) {
	value, _ := option.Nulls.Get(set)
	if _, _, byColumn := option.Entries(value); !byColumn {
		return perColumn[*nullSet]{all: parseNullSet(set, value)}
	}
	names, values := entries(set, option.Nulls.Option, "values")
	for i, column := range names {
		if nulls.byName == nil {
			nulls.byName = map[string]*nullSet{}
		}
		nulls.byName[column] = parseNullSet(set, values[i])
	}
	return nulls
}

func parseNullSet(set *option.Set, value table.Value) *nullSet {
	items, isList := table.Items(value)
	if _, isText := table.Text(value); isText || !isList {
		items = []table.Value{value}
	}
	s := &nullSet{texts: map[string]bool{}}
	for _, item := range items {
		text, isText := table.Text(item)
		if _, isAtom := item.(table.Atom); !isText {
			written, err := json.AppendValue(nil, item)
			if !isAtom || err != nil || written[0] == '"' {
				option.Nulls.Fail(set, "want texts or numbers, for all columns or by column, got %s", table.Describe(item))
			}
			text = string(written)
		}
		number, err := strconv.ParseFloat(text, 64)
		if err == nil && len(text) <= exactDigits {
			s.numbers = append(s.numbers, number)
		}
		s.texts[text], s.scalars = true, s.scalars || err == nil || text == "true" || text == "false"
	}
	return s
}

func (s *nullSet) has(t *tape.Tape, at int) bool {
	n := &t.Nodes[at]
	if n.Kind == tape.Null || n.IsContainer() {
		return false
	}
	var buf [40]byte
	text := t.Text(at)
	if n.Kind == tape.Bool || n.Kind == tape.Atom {
		text = cell.AppendNodeText(buf[:0], n, text)
	}
	if s.texts[string(text)] {
		return true
	}
	isNumber := n.Kind == tape.Number || n.Kind == tape.Atom && n.Type() <= table.Float
	if !isNumber || s.numbers == nil || len(text) > exactDigits {
		return false
	}
	number, err := strconv.ParseFloat(string(text), 64)
	return err == nil && slices.Contains(s.numbers, number)
}

// replace turns the value at, or each of its items, into a null if it is in the set.
func (s *nullSet) replace(t *tape.Tape, at int) {
	switch n := &t.Nodes[at]; {
	case n.Kind == tape.Array && !t.Exact:
		for i, end := at+1, t.Next(at); i < end; i = t.Next(i) {
			s.replace(t, i)
		}
	case s.has(t, at):
		null := tape.TypedNull(table.Mixed, table.Mixed)
		if n.Kind == tape.Atom || isTypedText(t, n) {
			null = tape.TypedNull(n.Type(), table.Mixed)
		} else if n.Kind == tape.String {
			null = tape.TypedNull(table.List, table.Char)
		}
		null.Key, null.Size = n.Key, n.Size
		*n = null
	}
}

// rewrite applies the options nulls and scale to a copy of the value at, and returns the copy's index.
// Another column may need the original.
func (c *column) rewrite(t *tape.Tape, at int) (int, error) {
	from := at
	at, t.Nodes = len(t.Nodes), append(t.Nodes, t.Nodes[from:t.Next(from)]...)
	if c.nulls != nil {
		c.nulls.replace(t, at)
	}
	typ := c.layout.typ
	if typ == table.List {
		typ = c.layout.elem
	}
	if c.scale.known && (c.scaleNamed || !c.sniffed && typ >= table.Short && typ <= table.Float) {
		return at, readBareDecimals(t, at, c.scale, c.scaleNamed)
	}
	return at, nil
}
