package text

import (
	"errors"
	"fmt"
	"slices"

	"github.com/qkafka/qkafka/format/csv"
	"github.com/qkafka/qkafka/table"
)

// ErrColumnsChanged is the error for a table that does not fit the CSV header
// already written. Nothing of that table is written.
var ErrColumnsChanged = errors.New("the columns have changed since the CSV header was written")

type csvWriter struct {
	lines
	header []string
}

func (w *csvWriter) Write(t *table.Table) error {
	if err := w.writeHeader(t.Names); err != nil {
		return err
	}
	fields := fieldsOf(t, appendCSVText)
	return w.add(t.Len(), func(dst []byte, row int) (_ []byte, err error) {
		start := len(dst)
		for c := range fields {
			if c > 0 {
				dst = append(dst, ',')
			}
			dst, err = fields[c].appendCell(dst, row)
			if err != nil {
				return nil, err
			}
		}
		if len(dst) == start {
			dst = appendCSVText(dst, nil) // write "", because readers skip a blank line
		}
		return dst, nil
	})
}

func (w *csvWriter) writeHeader(names []string) error {
	switch {
	case slices.Equal(w.header, names):
		return nil
	case w.header != nil:
		if i := slices.IndexFunc(names, func(name string) bool { return !slices.Contains(w.header, name) }); i >= 0 {
			return fmt.Errorf("%w: %q is new", ErrColumnsChanged, names[i])
		}
		return fmt.Errorf("%w: from %q to %q", ErrColumnsChanged, w.header, names)
	}
	w.header = slices.Clone(names)
	return w.add(1, func(dst []byte, _ int) ([]byte, error) {
		for _, name := range names {
			dst = append(appendCSVText(dst, []byte(name)), ',')
		}
		return dst[:len(dst)-1], nil
	})
}

var needsQuotes = [256]bool{',': true, '"': true, '\n': true, '\r': true}

// appendCSVText quotes empty text, to tell it from a null.
func appendCSVText(dst, text []byte) []byte {
	quoted := len(text) == 0 || slices.ContainsFunc(text, func(c byte) bool { return needsQuotes[c] })
	if quoted {
		dst = append(dst, '"')
	}
	if csv.NeedsGuard(text) {
		dst = append(dst, csv.Guard)
	}
	if !quoted {
		return append(dst, text...)
	}
	for _, c := range text {
		dst = append(dst, c)
		if c == '"' {
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
