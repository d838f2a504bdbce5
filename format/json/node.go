package json

import (
	"strconv"

	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// AppendNode appends a value of a tape on one line, with each number spelled as it was sent.
func AppendNode(dst []byte, t *tape.Tape, at int) ([]byte, error) {
	var w writer
	dst = w.node(dst, t, at)
	return dst, w.err
}

// IsString reports whether a node is text, or a number that JSON can only hold
// as text, such as a CSV field's +1.
func IsString(t *tape.Tape, at int) bool {
	kind := t.Nodes[at].Kind
	return kind >= tape.Text && kind <= tape.Bytes || kind == tape.Number && !IsNumber(t.Text(at))
}

// IsNumber reports whether text that tape.ScanNumber accepted is also a valid JSON number.
func IsNumber(text []byte) bool {
	isDigit := func(i int) bool { return i < len(text) && text[i]-'0' <= 9 }
	first := 0
	if len(text) > 0 && text[0] == '-' {
		first = 1
	}
	if !isDigit(first) || text[first] == '0' && isDigit(first+1) {
		return false
	}
	for isDigit(first) {
		first++
	}
	return first == len(text) || text[first] != '.' || isDigit(first+1)
}

func (w *writer) node(dst []byte, t *tape.Tape, at int) []byte {
	switch n := &t.Nodes[at]; {
	case n.Kind == tape.Null:
		return append(dst, "null"...)
	case n.Kind == tape.Bool:
		return strconv.AppendBool(dst, n.Bits != 0)
	case IsString(t, at), n.Kind == tape.Atom && n.Type() == table.Symbol:
		return w.text(dst, t.Text(at))
	case n.Kind == tape.Number:
		return append(dst, t.Text(at)...)
	case n.IsContainer():
		return w.container(dst, t, at)
	case n.Type() == table.GUID:
		return w.atom(dst, table.GUID, t.Text(at))
	case n.Type() == table.Char:
		return w.text(dst, cell.AppendNodeText(nil, n, nil))
	default:
		return w.numeric(dst, n.Type(), n.Bits)
	}
}

func (w *writer) container(dst []byte, t *tape.Tape, at int) []byte {
	isObject, brackets := t.Nodes[at].Kind == tape.Object, "[]"
	if isObject {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for i, end := at+1, t.Next(at); i < end; i = t.Next(i) {
		if i > at+1 {
			dst = append(dst, ',')
		}
		if isObject {
			dst = append(w.text(dst, t.Key(i)), ':')
		}
		dst = w.node(dst, t, i)
	}
	return append(dst, brackets[1])
}
