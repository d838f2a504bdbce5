package records

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/internal/tape"
)

// place is what the text must go on with.
type place int

const (
	outside place = iota
	firstItem
	nextItem
	afterItem
)

var wanted = [...]string{
	outside: "a JSON object or an array of them", firstItem: "a JSON object or ]",
	nextItem: "a JSON object after the comma", afterItem: "a comma or ]",
}

// jsonParser takes objects, alone or as the items of arrays.
type jsonParser struct {
	scanner json.Scanner
	tape    tape.Tape
	place   place
	// irregular says that not every record has had a line to itself.
	irregular bool
	checked   checkedLines
}

func (p *jsonParser) parse(w *window, into *Batch) error {
	if !p.irregular && p.place == outside {
		p.irregular = !p.takeLines(w, into)
	}
	for w.take(json.SkipSpace(w.text, 0)); len(w.text) > 0; w.take(json.SkipSpace(w.text, 0)) {
		switch c := w.text[0]; {
		case c == '{' && p.place != afterItem:
			if whole, err := p.record(w, into); !whole {
				return err
			}
			continue
		case c == '[' && p.place == outside:
			p.place = firstItem
		case c == ',' && p.place == afterItem:
			p.place = nextItem
		case c == ']' && (p.place == firstItem || p.place == afterItem):
			p.place = outside
		default:
			line, _, _ := bytes.Cut(w.text, []byte{'\n'})
			return w.fault(0, fmt.Errorf("want %s, got %.24q", wanted[p.place], line))
		}
		w.take(1)
	}
	if w.ended && p.place != outside {
		return w.fault(0, errors.New("the JSON array is cut off: want "+wanted[p.place]))
	}
	return nil
}

// record takes the object that the window starts with, if it is whole.
func (p *jsonParser) record(w *window, into *Batch) (bool, error) {
	p.tape.Reset(w.text)
	end := p.scanner.Value(&p.tape, 0, 0)
	if end < 0 {
		at, err := p.scanner.Fault(w.text)
		// The end of the window may cut a token, of which a surrogate pair is the longest.
		const longestToken = len(`\ud83d\ude00`)
		at = min(at, len(w.text))
		if rest := w.text[at:]; !w.ended && len(rest) < longestToken && bytes.IndexByte(rest, '\n') < 0 {
			return false, nil
		}
		if line := w.lineAt(at); line > w.line {
			err = fmt.Errorf("%w, on line %d", err, line)
		}
		return false, w.fault(0, err)
	}
	text, out, line := w.text[:end], into.Records.Elem, w.line
	if !utf8.Valid(text) {
		return false, w.fault(0, errNotText)
	}
	w.take(end)
	if w.line > line || bytes.IndexByte(text, '\r') >= 0 {
		out.Data = json.AppendCompact(out.Data, text)
	} else {
		out.Data = append(out.Data, text...)
	}
	into.endRecord(line)
	if p.place != outside {
		p.place = afterItem
	}
	return true, nil
}
