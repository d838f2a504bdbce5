package records

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/internal/tape"
)

// jsonState is the parser's position relative to a top-level array.
type jsonState int

const (
	outside jsonState = iota
	firstItem
	nextItem
	afterItem
)

var wanted = [...]string{
	outside: "a JSON object or an array of them", firstItem: "a JSON object or ]",
	nextItem: "a JSON object after the comma", afterItem: "a comma or ]",
}

// jsonParser parses objects, alone or as the items of arrays.
type jsonParser struct {
	scanner json.Scanner
	tape    tape.Tape
	state   jsonState
	// notJSONLines is set once takeLines has failed, so that it is not tried again.
	notJSONLines bool
	checked      checkedLines
}

func (p *jsonParser) parse(w *window, into *Batch) error {
	if !p.notJSONLines && p.state == outside {
		p.notJSONLines = !p.takeLines(w, into)
	}
	for w.take(json.SkipSpace(w.text, 0)); len(w.text) > 0; w.take(json.SkipSpace(w.text, 0)) {
		switch c := w.text[0]; {
		case c == '{' && p.state != afterItem:
			if whole, err := p.record(w, into); !whole {
				return err
			}
			continue
		case c == '[' && p.state == outside:
			p.state = firstItem
		case c == ',' && p.state == afterItem:
			p.state = nextItem
		case c == ']' && (p.state == firstItem || p.state == afterItem):
			p.state = outside
		default:
			line, _, _ := bytes.Cut(w.text, []byte{'\n'})
			return w.errorAt(0, fmt.Errorf("want %s, got %.24q", wanted[p.state], line))
		}
		w.take(1)
	}
	if w.ended && p.state != outside {
		return w.errorAt(0, errors.New("the JSON array is cut off: want "+wanted[p.state]))
	}
	return nil
}

// record consumes the object that the window starts with. It reports false if the object
// is incomplete or invalid.
func (p *jsonParser) record(w *window, into *Batch) (bool, error) {
	p.tape.Reset(w.text)
	end := p.scanner.Value(&p.tape, 0, 0)
	if end < 0 {
		at, err := p.scanner.Failure(w.text)
		// The end of the window may cut a token, of which a surrogate pair is the longest.
		const longestToken = len(`\ud83d\ude00`)
		at = min(at, len(w.text))
		if rest := w.text[at:]; !w.ended && len(rest) < longestToken && bytes.IndexByte(rest, '\n') < 0 {
			return false, nil
		}
		if line := w.lineAt(at); line > w.line {
			err = fmt.Errorf("%w, on line %d", err, line)
		}
		return false, w.errorAt(0, err)
	}
	text, out, line := w.text[:end], into.Records.Elem, w.line
	if !utf8.Valid(text) {
		return false, w.errorAt(0, errNotText)
	}
	w.take(end)
	if w.line > line || bytes.IndexByte(text, '\r') >= 0 {
		out.Data = json.AppendCompact(out.Data, text)
	} else {
		out.Data = append(out.Data, text...)
	}
	into.endRecord(line)
	if p.state != outside {
		p.state = afterItem
	}
	return true, nil
}
