// Package cell converts between single values and q's types, for every format
// alike. Floats take the nearest value; other types convert exactly, or not at all.
package cell

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"

	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// Mismatch says that a value is not one of a type.
type Mismatch struct {
	Want string
	Got  string // truncated if long
	Why  string // the reason or the option that would fix it, if either is known
}

func (m *Mismatch) Error() string {
	if m.Why == "" {
		return fmt.Sprintf("want %s, got %s", m.Want, m.Got)
	}
	return fmt.Sprintf("want %s, got %s (%s)", m.Want, m.Got, m.Why)
}

// refusal is why a conversion failed, or accepted if it did not.
type refusal uint8

const (
	accepted refusal = iota
	wrongKind
	outOfRange
	reserved
	notWhole
	losesDigits
	holdsNUL
	notMidnight
	notFirstDay // from outOfRange to here, another type could hold the value
	noSuchDate
	unknownZone
	needsEpoch
	needsDaytime
	needsDateFormat
	needsTimestampFormat
)

var reasons = [...]string{
	outOfRange:           "out of range",
	reserved:             "q's null or infinity at that width",
	notWhole:             "not a whole number",
	losesDigits:          "digits would be lost",
	holdsNUL:             "a symbol cannot hold NUL",
	noSuchDate:           "no such date or time",
	notMidnight:          "not midnight",
	notFirstDay:          "not the first of a month",
	unknownZone:          "a zone must be UTC or an offset",
	needsEpoch:           "`epoch` gives a number's unit",
	needsDaytime:         "`epoch` unit daytime takes a timestamp's time of day",
	needsDateFormat:      "`dateformat` reads other layouts",
	needsTimestampFormat: "`timestampformat` reads other layouts",
}

// Converter puts values into one column, one goroutine at a time.
type Converter struct {
	Epoch           Unit   // what a number counts in a temporal column
	DateFormat      string // a strptime pattern, tried before the usual layouts
	TimestampFormat string

	// Neighbouring rows mostly share their date.
	lastDate [10]byte
	lastDays int64
	format   Formatter
	scratch  []byte
}

// Append adds the value at t.Nodes[at] to v, which is of any type but Mixed. It
// returns a *Mismatch if that cannot be exact, and v may then hold part of a list.
func (c *Converter) Append(v *table.Vector, t *tape.Tape, at int) error {
	refused, why := c.append(v, t, at)
	if why == accepted {
		return nil
	}
	want := v
	for i := at; i < refused && want.Type == table.List; i++ {
		want = want.Elem
	}
	return &Mismatch{Want: TypeName(want), Got: Show(t, refused), Why: c.explain(why, v, t, at)}
}

// append returns accepted, or the index of the node that it refuses and why.
func (c *Converter) append(v *table.Vector, t *tape.Tape, at int) (int, refusal) {
	n := &t.Nodes[at]
	why := wrongKind
	switch {
	case n.Kind == tape.Null, t.Exact && v.Masked && isNullText(t, n):
		v.AppendNull()
		return at, accepted
	case n.Kind == tape.Atom:
		why = c.atom(v, n, t.Bytes(n.Text))
	case t.BareText && n.Kind == tape.Number && (v.Type == table.Char || v.Type == table.GUID):
		why = c.scalar(v, &tape.Node{Kind: tape.Text}, t.Bytes(n.Text))
	case n.Kind == tape.Array && v.Type == table.List && v.Elem.Type != table.Char:
		for i, end := at+1, t.Next(at); i < end; i = t.Next(i) {
			refused, why := c.append(v.Elem, t, i)
			if why != accepted {
				return refused, why
			}
		}
		v.EndItem()
		return at, accepted
	case !n.IsContainer() || v.Type == table.List:
		why = c.scalar(v, n, t.Bytes(n.Text))
	}
	return at, why
}

// isNullText reports whether a node is q's null symbol, guid or char.
func isNullText(t *tape.Tape, n *tape.Node) bool {
	if n.Kind != tape.Atom {
		return false
	}
	typ := n.Type()
	return typ == table.Char && n.Bits == ' ' ||
		(typ == table.Symbol || typ == table.GUID) && table.Atom{Type: typ, Data: string(t.Bytes(n.Text))}.IsNull()
}

// TypeName names the type of a column's items for an error.
func TypeName(v *table.Vector) string {
	switch {
	case v.Type != table.List:
		return v.Type.String()
	case v.Elem.Type == table.Char:
		return "string"
	default:
		return "list of " + v.Elem.Type.String()
	}
}

// Show returns a value as text for an error, truncated if it is long.
func Show(t *tape.Tape, at int) string {
	const most = 60
	n, text, more := &t.Nodes[at], t.Text(at), ""
	if len(text) > most {
		text, more = text[:most], "..."
	}
	switch {
	case n.Kind == tape.Null:
		return "null"
	case isText(n):
		return fmt.Sprintf("%q%s", text, more)
	case n.Kind == tape.Array && len(text) == 0:
		return "an array"
	case n.Kind == tape.Object && len(text) == 0:
		return "an object"
	default:
		return string(bytes.ToValidUTF8(AppendNodeText(nil, n, text), []byte("?"))) + more
	}
}

func isText(n *tape.Node) bool { return n.Kind >= tape.Text && n.Kind <= tape.Bytes }

var boolTexts = [2][]byte{[]byte("false"), []byte("true")}

// AppendNodeText appends a value, whose Text is text, as it would be written.
func AppendNodeText(dst []byte, n *tape.Node, text []byte) []byte {
	switch {
	case n.Kind == tape.Bool:
		return append(dst, boolTexts[n.Bits]...)
	case n.Kind != tape.Atom || n.Type() == table.Symbol:
		return append(dst, text...)
	case n.Type() == table.GUID:
		return AppendGUID(dst, text)
	default:
		var f Formatter
		return f.Append(dst, n.Type(), n.Bits)
	}
}

// atom converts a value that has a q type already. If the column's type differs,
// the value is formatted and parsed again, so that the rules for text apply.
func (c *Converter) atom(v *table.Vector, n *tape.Node, text []byte) refusal {
	from := n.Type()
	switch {
	case from == table.Symbol:
		return c.scalar(v, &tape.Node{Kind: tape.String}, text)
	case from == table.GUID && v.Type == from:
		v.Data = append(v.Data, text...)
	case from == table.GUID:
		c.scratch = AppendGUID(c.scratch[:0], text)
		return c.scalar(v, &tape.Node{Kind: tape.String}, c.scratch)
	case from.IsFloat() && v.Type == from, from == table.Real && v.Type == table.Float:
		v.AppendFloat(math.Float64frombits(n.Bits))
	case v.Type == from:
		v.AppendInt(int64(n.Bits))
	case Classify(from, n.Bits) == Null:
		v.AppendNull()
	default:
		c.scratch = c.format.Append(c.scratch[:0], from, n.Bits)
		return c.scalar(v, &tape.Node{Kind: tape.String}, c.scratch)
	}
	return accepted
}

func (c *Converter) scalar(v *table.Vector, n *tape.Node, text []byte) refusal {
	if n.Kind == tape.Bool {
		text = boolTexts[n.Bits]
	}
	switch {
	case len(text) == 0 && isText(n) && (v.Type == table.Symbol || v.HoldsBytes()):
		v.AppendText(nil)
		return accepted
	case len(text) == 0 && isText(n):
		v.AppendNull()
		return accepted
	case v.Type == table.List:
		if v.Elem.Type != table.Char && (v.Elem.Type != table.Byte || n.Kind != tape.Bytes) {
			return wrongKind
		}
		v.AppendText(text)
		return accepted
	case v.Type == table.Symbol:
		if bytes.IndexByte(text, 0) >= 0 {
			return holdsNUL
		}
		v.AppendText(text)
		return accepted
	case v.Type == table.GUID:
		id, ok := ParseGUID(text)
		if !ok || !isText(n) {
			return wrongKind
		}
		v.Data = append(v.Data, id[:]...)
		return accepted
	}
	stored, why := c.toBits(v.Type, n, text)
	if why == accepted {
		v.AppendInt(stored)
	}
	return why
}

// toBits returns the bits that a type of up to eight bytes stores for a value.
func (c *Converter) toBits(t table.Type, n *tape.Node, text []byte) (int64, refusal) {
	switch {
	case t == table.Bool:
		return parseBool(text)
	case t == table.Char && len(text) == 1 && isText(n):
		return int64(text[0]), accepted
	case t == table.Char:
		return 0, wrongKind
	case t == table.Byte && len(text) == 4 && string(text[:2]) == "0x":
		var b [1]byte
		if _, err := hex.Decode(b[:], text[2:]); err != nil {
			return 0, wrongKind
		}
		return int64(b[0]), accepted
	case t >= table.Timestamp:
		return c.temporal(t, n, text)
	}
	var quoted tape.Node
	n = asNumber(n, text, &quoted)
	if n == nil {
		return 0, wrongKind
	}
	if t.IsFloat() {
		return floatBits(t, n, text)
	}
	return intBits(t, n)
}

func parseBool(text []byte) (int64, refusal) {
	for value, word := range boolTexts {
		if len(text) == len(word) && bytes.EqualFold(text, word) || len(text) == 1 && int(text[0]) == '0'+value {
			return int64(value), accepted
		}
	}
	return 0, wrongKind
}

// ParseGUID reads a UUID in either case, with or without its dashes.
func ParseGUID(text []byte) (id [16]byte, ok bool) {
	var digits [32]byte
	switch {
	case len(text) == 32:
		copy(digits[:], text)
	case len(text) == 36 && text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-':
		copy(digits[:], text[:8])
		copy(digits[8:], text[9:13])
		copy(digits[12:], text[14:18])
		copy(digits[16:], text[19:23])
		copy(digits[20:], text[24:])
	default:
		return id, false
	}
	_, err := hex.Decode(id[:], digits[:])
	return id, err == nil
}
