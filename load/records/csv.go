package records

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/qkafka/qkafka/format/csv"
)

const (
	titleHint = "if a title is above the header, `skip` passes over lines"
	namesHint = "if the header lacks a name, `skip` 1 with `names` replaces it"
)

var errLoneReturn = errors.New("a line ends in CR alone: save the file with LF or CRLF line ends")

// field is a CSV field without its quotes.
type field struct {
	text   []byte
	quoted bool
}

func (f field) isFilled() bool { return len(bytes.TrimSpace(f.text)) > 0 }

func (f field) isUnquotedValue() bool { return !f.quoted && f.isFilled() }

func (f field) isSpaced() bool { return !f.quoted && len(f.text) > 0 && f.text[0] == ' ' }

// csvParser turns each row into a JSON object.
type csvParser struct {
	options  Options
	columns  *columns
	splitter *csv.Splitter
	header   []string
	rows     int     // data rows so far
	spaced   bool    // the header has a space after each delimiter, so one is trimmed from each value
	fields   []field // the fields of all rows in the window, in order
	lines    []int
}

func (p *csvParser) parse(w *window, into *Batch) error {
	if p.splitter == nil {
		err := p.chooseDelimiter(w)
		if p.splitter == nil {
			return err
		}
	}
	// Infer types from all rows in the window before writing any, so that they agree.
	splitErr := p.split(w)
	for i, line := range p.lines {
		if err := p.columns.write(into.Records.Elem, p.fields[i*len(p.header):][:len(p.header)]); err != nil {
			return AtLine(line, err)
		}
		into.endRecord(line)
	}
	return splitErr
}

// split consumes the window's complete rows, and stops at the first bad one.
func (p *csvParser) split(w *window) error {
	text, taken := w.lines(), 0
	p.fields, p.lines = p.fields[:0], p.lines[:0]
	p.splitter.Reset(text)
	hasReturn := bytes.IndexByte(text, '\r') >= 0
	for {
		spans, err := p.splitter.Next()
		start, end := p.splitter.Span()
		switch {
		case err == nil && len(spans) == 0, errors.Is(err, csv.ErrUnclosed) && !w.ended:
			return nil
		case err != nil && bytes.HasPrefix(text[end:], []byte{'\r'}):
			return w.errorAt(start-taken, errLoneReturn)
		case err != nil && p.options.Format == "":
			return w.errorAt(start-taken, fmt.Errorf("%w (read as CSV, since the file does not start with { or [)", err))
		case err != nil:
			return w.errorAt(start-taken, err)
		}
		line, before := w.lineAt(start-taken), len(p.fields)
		for _, span := range spans {
			f := field{text[span.Start:span.End], span.Quoted}
			if span.Escaped {
				f.text = span.Append(nil, text)
			} else if hasReturn && !f.quoted && bytes.IndexByte(f.text, '\r') >= 0 {
				return AtLine(line, errLoneReturn)
			}
			p.fields = append(p.fields, f)
		}
		label, atEnd := p.totalLabel(p.fields[before:]), false
		if label != nil {
			atEnd = len(bytes.TrimLeft(text[end:], "\r\n\t \""+p.options.Delimiter)) == 0
		}
		if atEnd && !w.ended {
			return nil // wait for more input, to learn whether this is the last row
		}
		w.take(end - taken)
		taken = end
		if label != nil && (atEnd || !plainTotal.Match(label)) {
			if p.options.Totals == "" {
				return AtLine(line, fmt.Errorf("%q looks like a row of totals: give `totals` skip, or keep if it is data", label))
			}
			p.fields = p.fields[:before]
			continue
		}
		switch isData, err := p.processRow(p.fields[before:], line); {
		case err != nil:
			return AtLine(line, err)
		case isData:
			p.lines = append(p.lines, line)
		default:
			p.fields = p.fields[:before]
		}
	}
}

// processRow handles a header, or infers types from a data row. It reports whether the row
// is data.
func (p *csvParser) processRow(row []field, line int) (isData bool, err error) {
	if !slices.ContainsFunc(row, field.isFilled) {
		return false, nil
	}
	if p.header == nil {
		if p.columns.quoting == unknownQuoting {
			p.columns.quoting = quotingOf(row)
		}
		p.header = p.options.Names
		if p.header == nil {
			for i := 0; p.options.Unguard && i < len(row); i++ {
				row[i].text = csv.Unguarded(row[i].text)
			}
			p.header, err = namesOf(row)
			p.spaced = !slices.ContainsFunc(row[1:], func(f field) bool { return !f.isSpaced() })
			return false, err
		}
	}
	if len(row) != len(p.header) {
		return false, fmt.Errorf("want %d fields as in the header, got %d (quote a value that holds the `delimiter` %q; %s; %s)",
			len(p.header), len(row), p.options.Delimiter, titleHint, namesHint)
	}
	for i := 1; p.spaced && i < len(row); i++ {
		if row[i].isSpaced() {
			row[i].text = row[i].text[1:]
		}
	}
	// Skip a repeated header, as in concatenated files. With only one column, it could be a
	// value.
	if len(row) > 1 && slices.EqualFunc(row, p.header, func(f field, name string) bool { return string(bytes.TrimSpace(f.text)) == name }) {
		return false, nil
	}
	p.rows++
	if p.rows == 1 {
		names := p.header
		if p.options.Names == nil && row[0].isFilled() {
			names = withIndex(names)
		}
		if err := p.columns.setNames(names, p.options); err != nil {
			return false, err
		}
	}
	return true, p.columns.infer(row, line)
}
