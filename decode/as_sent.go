package decode

import (
	"fmt"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

var sentLayout = layout{typ: table.List, elem: table.Char, asSent: true}

func (c *column) hasPattern() bool {
	return c.convert.DateFormat != "" || c.convert.TimestampFormat != ""
}

// keepsAsSent reports whether neither a schema nor an option gives the value a type.
func (c *column) keepsAsSent(t *tape.Tape, at int) bool {
	if !c.asSent || t.Typed || t.Exact {
		return false
	}
	switch t.Nodes[at].Kind {
	case tape.Null, tape.Atom, tape.Bytes:
		return false
	case tape.Text:
		return !c.hasPattern() || kindOfText(t.Text(at), &c.convert)&timeKinds == 0
	default:
		return true
	}
}

// appendSent adds a value to a column of sentLayout.
func (c *column) appendSent(t *tape.Tape, at int) (err error) {
	chars := c.vec.Elem
	switch n := &t.Nodes[at]; {
	case n.Kind == tape.Null:
		c.vec.AppendNull()
		return nil
	case json.IsString(t, at):
		chars.Data = append(append(chars.Data, table.SentText), t.Text(at)...)
	case n.IsContainer() || n.Kind == tape.Number || n.Kind == tape.Bool:
		chars.Data, err = json.AppendNode(chars.Data, t, at)
		if err != nil {
			return fmt.Errorf("a nested value is written as JSON, and JSON cannot hold it: %w", err)
		}
	default:
		start := len(chars.Data)
		chars.Data, err = json.AppendNode(chars.Data, t, at)
		if err != nil {
			return err
		}
		// An atom's text, such as a time, is kept without its closing quote.
		if chars.Data[start] == '"' {
			chars.Data = append(chars.Data[:start+1], textOf(t, at)...)
		}
	}
	c.vec.EndItem()
	return nil
}

// putSent stores the JSON string, number, boolean or null at src[i:] in a column of sentLayout, and
// returns its end. It returns 0 for any other value.
func (c *column) putSent(src []byte, i, row int) int {
	chars := c.vec.Elem
	if src[i] == '"' {
		c.startRow(row)
		chars.Data = append(chars.Data, table.SentText)
		return c.appendQuoted(src, i)
	}
	var n tape.Node
	end := json.Scalar(src, i, &n)
	if end <= 0 || n.Kind == tape.Null {
		return max(end, 0)
	}
	if n.Kind != tape.Bool && !json.IsNumber(src[i:end]) {
		return 0
	}
	c.startRow(row)
	chars.Data = append(chars.Data, src[i:end]...)
	c.vec.Ends = append(c.vec.Ends, len(chars.Data))
	return end
}
