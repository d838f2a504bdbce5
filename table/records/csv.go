package records

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/qkafka/qkafka/table/csv"
)

const titleHint = "if a title is above the header, `skip` passes over lines"

var errLoneReturn = errors.New("a line ends in CR alone: save the file with LF or CRLF line ends")

// field is a CSV field without its quotes.
type field struct {
	text   []byte
	quoted bool
}

func (f field) isFilled() bool { return len(bytes.TrimSpace(f.text)) > 0 }

func (f field) isSpaced() bool { return !f.quoted && len(f.text) > 0 && f.text[0] == ' ' }

// csvParser makes an object of each row.
type csvParser struct {
	options  Options
	columns  *columns
	splitter *csv.Splitter
	names    []string
	spaced   bool    // the header has a space after each delimiter, which is then no part of a value
	fields   []field // of the rows at hand, end to end
	lines    []int
}

func (p *csvParser) parse(w *window, into *Batch) error {
	if p.splitter == nil {
		if err := p.chooseDelimiter(w); p.splitter == nil {
			return err
		}
	}
	// All rows at hand are seen before one is written, so that they agree on types.
	fault := p.split(w)
	for i, line := range p.lines {
		if err := p.columns.write(into.Records.Elem, p.fields[i*len(p.names):][:len(p.names)]); err != nil {
			return AtLine(line, err)
		}
		into.endRecord(line)
	}
	return fault
}

// split takes the whole rows of the window, up to the first that is bad.
func (p *csvParser) split(w *window) error {
	text, taken := w.lines(), 0
	p.fields, p.lines = p.fields[:0], p.lines[:0]
	p.splitter.Reset(text)
	hasReturn := bytes.IndexByte(text, '\r') >= 0
	for {
		places, err := p.splitter.Next()
		start, end := p.splitter.Span()
		switch {
		case err == nil && len(places) == 0, errors.Is(err, csv.ErrUnclosed) && !w.ended:
			return nil
		case err != nil && bytes.HasPrefix(text[end:], []byte{'\r'}):
			return w.fault(start-taken, errLoneReturn)
		case err != nil && p.options.Format == "":
			return w.fault(start-taken, fmt.Errorf("%w (read as CSV, since the file does not start with { or [)", err))
		case err != nil:
			return w.fault(start-taken, err)
		}
		line, before := w.lineAt(start-taken), len(p.fields)
		w.take(end - taken)
		taken = end
		for _, place := range places {
			f := field{text[place.Start:place.End], place.Quoted}
			if place.Escaped {
				f.text = place.Append(nil, text)
			} else if hasReturn && !f.quoted && bytes.IndexByte(f.text, '\r') >= 0 {
				return AtLine(line, errLoneReturn)
			}
			p.fields = append(p.fields, f)
		}
		switch isData, err := p.admit(p.fields[before:], line); {
		case err != nil:
			return AtLine(line, err)
		case isData:
			p.lines = append(p.lines, line)
		default:
			p.fields = p.fields[:before]
		}
	}
}

// admit reports whether a row is data, and not a header or empty.
func (p *csvParser) admit(row []field, line int) (isData bool, err error) {
	if !slices.ContainsFunc(row, field.isFilled) {
		return false, nil
	}
	if p.names == nil {
		if p.names = p.options.Names; p.names == nil {
			p.names, err = namesOf(row)
			p.spaced = !slices.ContainsFunc(row[1:], func(f field) bool { return !f.isSpaced() })
		}
		if err == nil {
			err = p.columns.name(p.names, p.options)
		}
		if err != nil || p.options.Names == nil {
			return false, err
		}
	}
	if len(row) != len(p.names) {
		return false, fmt.Errorf("want %d fields as in the header, got %d (quote a value that holds the `delimiter` %q; %s)",
			len(p.names), len(row), p.options.Delimiter, titleHint)
	}
	for i := 1; p.spaced && i < len(row); i++ {
		if row[i].isSpaced() {
			row[i].text = row[i].text[1:]
		}
	}
	// Files that were joined repeat their header, but a lone word could be a value.
	if len(row) > 1 && slices.EqualFunc(row, p.names, func(f field, name string) bool { return string(bytes.TrimSpace(f.text)) == name }) {
		return false, nil
	}
	return true, p.columns.see(row, line)
}
