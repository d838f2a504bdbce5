// Package text writes tables as text, for people and for other programs. A value
// is written exactly, or refused by row and column; it is never cut short.
package text

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/table"
)

// Formats are the formats that NewWriter takes.
var Formats = []string{"table", "csv", "json", "raw"}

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
	case "raw":
		return &rawWriter{out}, nil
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

type rawWriter struct{ lines }

func (w *rawWriter) Write(t *table.Table) error {
	data := t.Column("data")
	if data == nil || !data.HoldsBytes() {
		return errors.New("the format raw needs a column data of bytes or strings")
	}
	return w.add(t.Len(), func(dst []byte, row int) ([]byte, error) { return append(dst, data.Bytes(row)...), nil })
}
