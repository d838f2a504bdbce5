// Package records reads a file of JSON or CSV as batches of JSON objects, in bounded
// memory. A value comes out as it was written, or an error names its line.
package records

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/qkafka/qkafka/format/csv"
	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

var errNotText = errors.New("the text is not UTF-8: save the file as UTF-8")

// Options says how to read a file. The zero value detects everything from the file's
// content.
type Options struct {
	Format string // json, csv, raw or ""
	Skip   int    // lines to skip at the start

	// These are for CSV.
	Delimiter  string
	Decimal    string   // the decimal mark: point, comma or ""
	Names      []string // for a file with no header
	Types      map[string]table.Type
	Letters    table.Value // Types as they were given
	DateFormat string
	Nulls      []string // values that mean null in any column
	Totals     string   // what to do with a row of totals: skip, keep, or "" to refuse it
	Unguard    bool     // take off the apostrophe that CSV output puts before text

	// BareInfinity writes Infinity without quotes. That is not JSON, but our decoder takes it for a number.
	BareInfinity bool
}

const csvOptions = "`types`, `dateformat`, `names`, `delimiter`, `decimal`, `nulls`, `totals` and `unguard` are for CSV"

func (o Options) hasCSVOptions() bool {
	return o.Types != nil || o.Names != nil || o.Nulls != nil || o.Unguard || o.DateFormat+o.Delimiter+o.Decimal+o.Totals != ""
}

// ParseOptions reads the options. The caller gets any error from set.Err.
func ParseOptions(set *option.Set) Options {
	o := Options{
		Format: option.FileFormat.Read(set, ""), Skip: int(option.FileSkip.Read(set, 0)),
		Delimiter: option.FileDelimiter.Read(set, ""), Decimal: option.FileDecimal.Read(set, ""),
		DateFormat: option.FileDateFormat.Read(set, ""), Types: parseTypes(set),
		Totals: option.FileTotals.Read(set, ""), Unguard: option.FileUnguard.Read(set, false),
	}
	o.Letters, _ = option.FileTypes.Get(set)
	if err := csv.CheckDelimiter(o.Delimiter); err != nil && o.Delimiter != "" {
		option.FileDelimiter.Fail(set, "%v", err)
	}
	if err := cell.CheckPattern(o.DateFormat); err != nil && o.DateFormat != "" {
		option.FileDateFormat.Fail(set, "%v", err)
	}
	if value, given := option.FileNames.Get(set); given {
		o.Names, given = option.Texts(value)
		if !given {
			option.FileNames.Want(set, "a name for each column")
		}
	}
	if value, given := option.FileNulls.Get(set); given {
		o.Nulls, given = option.Texts(value)
		if !given {
			option.FileNulls.Want(set, "a list of texts")
		}
	}
	return o
}

func parseTypes(set *option.Set) map[string]table.Type {
	value, given := option.FileTypes.Get(set)
	if !given {
		return nil
	}
	names, letters, ok := option.Entries(value)
	types := map[string]table.Type{}
	for i, name := range names {
		letter, _ := option.Bytes(letters[i])
		ok = ok && len(letter) == 1 && bytes.Contains([]byte("bgxhijefcCspmdznuvt"), letter)
		if ok {
			types[name] = table.New(string(letter), name).Columns[0].Type
		}
	}
	if !ok {
		option.FileTypes.Want(set, "column=letter, with C or one of bgxhijefcspmdznuvt")
	}
	return types
}

// Batch is a sequence of records. It owns its memory.
type Batch struct {
	Records *table.Vector // a list of strings, each a JSON object on one line, or a raw line
	Lines   []int         // the line on which each record began
}

// Slice returns records from to to-1.
func (b *Batch) Slice(from, to int) *Batch {
	return &Batch{b.Records.Slice(from, to), b.Lines[from:to]}
}

// Longest returns a batch of only the longest record.
func (b *Batch) Longest() *Batch {
	longest, most, start := 0, 0, 0
	for i, end := range b.Records.Ends {
		if end-start > most {
			longest, most = i, end-start
		}
		start = end
	}
	return b.Slice(longest, longest+1)
}

// batchPool reuses batches, since fresh pages cost more than the parsing of JSON lines.
var batchPool = sync.Pool{New: func() any { return &Batch{Records: table.NewList(table.Char)} }}

// Release gives back the memory of a batch from Next, which nothing may use again.
func (b *Batch) Release() {
	b.clear()
	batchPool.Put(b)
}

func (b *Batch) clear() {
	b.Records.Truncate(0)
	b.Lines = b.Lines[:0]
}

func (b *Batch) endRecord(line int) {
	b.Records.EndItem()
	b.Lines = append(b.Lines, line)
}

// AtLine adds a line number to err.
func AtLine(line int, err error) error { return fmt.Errorf("line %d: %w", line, err) }

// parser consumes the complete records in a window.
type parser interface {
	parse(w *window, into *Batch) error
}

// Reader reads one file.
type Reader struct {
	options Options
	window  *window
	parser  parser
	checked checkedLines
	columns columns
	size    int // bytes in the last batch, used to size the next
	err     error
}

// NewReader returns a reader that has read nothing yet.
func NewReader(file io.Reader, o Options) *Reader {
	return &Reader{options: o, window: newWindow(file)}
}

// StartFirstPass starts a pass whose records the caller will discard before it calls
// Restart. In that pass, a CSV column may change type after records have been returned.
func (r *Reader) StartFirstPass() { r.columns.firstPass, r.checked = true, checkedLines{} }

// Restart reads the file again with the types found so far. It reports whether any record
// already returned would now be written differently.
func (r *Reader) Restart(file io.Reader) (retyped bool) {
	retyped = r.columns.retyped
	*r = Reader{options: r.options, window: newWindow(file), checked: r.checked, columns: columns{list: r.columns.list, quoting: r.columns.quoting}}
	return retyped
}

// Next returns the records that are available, waiting for at least one, or io.EOF. It
// returns the records before a bad line first, and the error on the next call.
func (r *Reader) Next() (*Batch, error) {
	batch := batchPool.Get().(*Batch)
	if cap(batch.Records.Elem.Data) < r.size {
		batch.Records.Elem.Data = make([]byte, 0, r.size+r.size/16)
	}
	for r.err == nil && len(batch.Lines) == 0 {
		if r.window.ended {
			r.err = io.EOF
			break
		}
		r.err = r.window.fill()
		if r.err == nil {
			r.err = r.parse(batch)
		}
	}
	r.size = len(batch.Records.Elem.Data)
	if len(batch.Lines) == 0 {
		return nil, r.err
	}
	return batch, nil
}

// WhyEmpty explains a file that has ended without giving a record.
func (r *Reader) WhyEmpty() error {
	switch p, isCSV := r.parser.(*csvParser); {
	case isCSV && p.header != nil && r.options.Names == nil:
		return errors.New("the input has no records: it was read as CSV, and has only a header; " +
			"give JSON objects, or `names` for CSV that has no header")
	case r.options.Skip > 0:
		return fmt.Errorf("the input has no records after line %d, where `skip` ends", r.options.Skip)
	default:
		return errors.New("the input has no records")
	}
}

func (r *Reader) parse(into *Batch) error {
	w, o := r.window, r.options
	for w.line <= o.Skip {
		end := bytes.IndexByte(w.text, '\n')
		if end < 0 {
			return nil
		}
		w.take(end + 1)
	}
	if r.parser == nil {
		switch first := json.Peek(w.text, json.SkipSpace(w.text, 0)); {
		case o.Format == Raw && o.hasCSVOptions():
			return errors.New("raw lines go out as they were written: " + csvOptions)
		case o.Format == Raw:
			r.parser = rawParser{}
		case json.SkipSpace(w.text, 0) == len(w.text):
			return nil
		case o.Format == "csv" || o.Format == "" && first != '{' && first != '[':
			r.parser = &csvParser{options: o, columns: &r.columns}
		case o.hasCSVOptions():
			return errors.New("JSON goes out as it was written: " + csvOptions)
		default:
			r.parser = &jsonParser{checked: r.checked}
		}
	}
	return r.parser.parse(w, into)
}
