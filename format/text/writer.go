// Package text writes tables as text, for people and for other programs. A value
// is written exactly, or refused by row and column; it is never cut short.
package text

import (
	"fmt"
	"io"
	"strings"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/table"
)

// Formats are the formats that NewWriter takes.
var Formats = []string{"table", "csv", "json"}

// Writer writes a sequence of tables. It is not safe for concurrent use.
type Writer interface {
	// Write adds a table's rows, and may buffer them until Flush. It keeps no reference to the
	// table. If it rejects a row, it writes neither that row nor any later one.
	Write(*table.Table) error
	Flush() error
}

// NewWriter returns a writer of one of Formats.
func NewWriter(format string, w io.Writer) (Writer, error) {
	out := lines{to: w}
	switch format {
	case "table":
		return &alignedWriter{lines: out}, nil
	case "csv":
		return &csvWriter{lines: out}, nil
	case "json":
		return &jsonWriter{out}, nil
	default:
		return nil, fmt.Errorf("format %q: want one of %s", format, strings.Join(Formats, ", "))
	}
}

// lines buffers whole lines, to make fewer and larger writes.
type lines struct {
	to      io.Writer
	pending []byte
	// failure is the first write error. Nothing is written after it, since it may have left
	// half a line.
	failure error
}

// add writes count lines, calling appendLine for the text of each.
func (l *lines) add(count int, appendLine func(dst []byte, i int) ([]byte, error)) error {
	const writeSize = 64 << 10
	for i := 0; i < count && l.failure == nil; i++ {
		longer, err := appendLine(l.pending, i)
		if err != nil {
			return err
		}
		longer = append(longer, '\n')
		l.pending = longer
		if len(longer) >= writeSize {
			_ = l.Flush() // Flush records its error in l.failure
		}
	}
	return l.failure
}

func (l *lines) Flush() error {
	if l.failure == nil && len(l.pending) > 0 {
		_, l.failure = l.to.Write(l.pending)
		l.pending = l.pending[:0]
	}
	return l.failure
}

type jsonWriter struct{ lines }

func (w *jsonWriter) Write(t *table.Table) error {
	encoder, err := json.NewEncoder(tableAsText(t))
	if err != nil {
		return err
	}
	return w.add(t.Len(), encoder.AppendRow)
}

// ValueWriter writes the value of each message as it is, on a line. A null value is an empty line.
type ValueWriter struct {
	lines lines
	count int
}

// NewValueWriter returns a ValueWriter that writes to w.
func NewValueWriter(w io.Writer) *ValueWriter { return &ValueWriter{lines: lines{to: w}} }

// Write writes and flushes a run.
func (w *ValueWriter) Write(ms *table.Messages) error {
	// As much as stays in the processor's cache until the kernel has copied it.
	const writeSize = 256 << 10
	out := &w.lines
	for i := 0; i < ms.Len() && out.failure == nil; i++ {
		out.pending = append(append(out.pending, ms.Value(i)...), '\n')
		if len(out.pending) >= writeSize {
			_ = out.Flush() // Flush records its error in out.failure
		}
	}
	w.count += ms.Len()
	return out.Flush()
}

// Count returns the number of messages that Write has been given.
func (w *ValueWriter) Count() int { return w.count }
