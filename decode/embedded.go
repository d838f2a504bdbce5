package decode

import (
	"fmt"
	"sync"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/tape"
)

// embeddedParser parses the JSON that a string holds.
type embeddedParser struct {
	scanner json.Scanner
	tape    tape.Tape
}

var embeddedParsers = sync.Pool{New: func() any { return &embeddedParser{} }}

// openEmbedded parses a string that holds a JSON object, array or null onto the tape, and returns the
// new index. For any other value it returns at.
func openEmbedded(t *tape.Tape, at int) (int, error) {
	if kind := t.Nodes[at].Kind; kind != tape.Text && kind != tape.String && kind != tape.Bytes {
		return at, nil
	}
	text := t.Text(at)
	if first := json.Peek(text, json.Start(text)); first != '{' && first != '[' && string(text) != "null" {
		return at, nil
	}
	p := embeddedParsers.Get().(*embeddedParser)
	defer embeddedParsers.Put(p)
	p.tape.Reset(text)
	defer p.tape.Reset(nil)
	if err := p.scanner.Parse(&p.tape); err != nil {
		return -1, fmt.Errorf("in the string %s: %w", cell.Show(t, at), err)
	}
	if p.tape.Next(0) < len(p.tape.Nodes) {
		return -1, fmt.Errorf("the string %s holds more than one JSON value", cell.Show(t, at))
	}
	return t.AppendTape(&p.tape), nil
}

// openContainer returns the tape index of the object or array that a path steps into, parsing it first
// if it is JSON in a string. It returns -1 for a null.
func openContainer(t *tape.Tape, at int, want tape.Kind) (int, error) {
	opened, err := openEmbedded(t, at)
	switch {
	case err != nil:
		return -1, err
	case t.Nodes[opened].Kind == want:
		return opened, nil
	case t.Nodes[opened].Kind == tape.Null:
		return -1, nil
	case want == tape.Object:
		return -1, fmt.Errorf("the path wants an object, got %s", cell.Show(t, at))
	default:
		return -1, fmt.Errorf("the path wants an array, got %s", cell.Show(t, at))
	}
}
