package decode

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/qkafka/qkafka/format/csv"
	"github.com/qkafka/qkafka/internal/tape"
)

var errNoLines = errors.New("the message is empty")

// csvParser makes a record of each line.
type csvParser struct {
	splitter *csv.Splitter
	names    []string    // "" drops the field
	keys     []tape.Span // the names, once they are on the tape
}

func newCSVParser(o *Options) parser {
	return &csvParser{splitter: csv.NewSplitter(cmp.Or(o.delimiter, ",")), names: o.names}
}

func (p *csvParser) Parse(t *tape.Tape) error {
	if len(t.Source) == 0 {
		return errNoLines
	}
	for _, name := range p.names[len(p.keys):] {
		p.keys = append(p.keys, t.Name(name))
	}
	t.BareText = true
	p.splitter.Reset(t.Source)
	defer p.splitter.Reset(nil)
	for {
		fields, err := p.splitter.Next()
		switch {
		case err != nil:
			return p.wrapError(err)
		case len(fields) == 0:
			return nil
		case len(fields) != len(p.names):
			return p.wrapError(fmt.Errorf("want %d fields as in `names`, got %d", len(p.names), len(fields)))
		case !p.isHeader(t, fields):
			p.addLine(t, fields)
		}
	}
}

func (p *csvParser) wrapError(err error) error {
	if other := p.splitter.FittingDelimiter(len(p.names)); other != "" {
		err = fmt.Errorf("%w (`delimiter` %q would fit)", err, other)
	}
	return fmt.Errorf("line %d: %w", p.splitter.Line(), err)
}

func (p *csvParser) isHeader(t *tape.Tape, fields []csv.Field) bool {
	for i, name := range p.names {
		if name != "" && string(t.Bytes(fieldSpan(t, fields[i]))) != name {
			return false
		}
	}
	return true
}

func (p *csvParser) addLine(t *tape.Tape, fields []csv.Field) {
	record := t.Add(tape.Node{Kind: tape.Object})
	for i, field := range fields {
		if p.names[i] == "" {
			continue
		}
		at := t.Add(tape.Node{Kind: tape.Text, Key: p.keys[i], Text: fieldSpan(t, field)})
		if !field.Quoted {
			csv.ReadBare(&t.Nodes[at], t.Text(at))
		}
	}
	t.Close(record, len(t.Nodes)-record-1)
}

func fieldSpan(t *tape.Tape, field csv.Field) tape.Span {
	if !field.Escaped {
		return tape.SourceSpan(field.Start, field.End)
	}
	start := len(t.Scratch)
	t.Scratch = field.Append(t.Scratch, t.Source)
	return t.ScratchFrom(start)
}
