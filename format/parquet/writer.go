// Package parquet writes tables as Parquet files. A value is written exactly, or refused by
// Check. Only the command imports it, so that the library does not carry parquet-go.
package parquet

import (
	"errors"
	"fmt"
	"io"
	"slices"

	pq "github.com/parquet-go/parquet-go"

	"github.com/qkafka/qkafka/format/text"
	"github.com/qkafka/qkafka/table"
)

const (
	// A row group ends at whichever of these it reaches first. The bytes are those in memory.
	groupRows  = 256 << 10
	groupBytes = 32 << 20
	// stepRows is how many rows go to the library in one call. Their values stay in the processor's cache.
	stepRows = 1024
	// dictionaryBytes is the size at which a column of text gives up its dictionary.
	dictionaryBytes = 1 << 20
	// libraryColumnBytes is about what the library keeps for each column between row groups.
	libraryColumnBytes = 512 << 10
	// typesKey names the file's metadata that has the q type letter of each column.
	typesKey = "q.types"
)

// Writer writes one file. It keeps rows in memory until they make a row group, and then encodes
// the columns in parallel. It is not safe for concurrent use, and is of no use after an error.
type Writer struct {
	to       io.Writer
	reserved []string
	isPart   bool
	// onlyNulls marks the mixed columns of a part that have had no value. The first row group fixes them as null.
	onlyNulls []bool
	// columns has no rows. It gives the names and types that Write takes.
	columns *table.Table
	// waiting is the next row group, with JSON in place of mixed columns.
	waiting []*table.Vector
	file    *pq.GenericWriter[any] // nil until the first row group, since it takes memory for each column
}

// NewWriter returns a writer of tables that have the columns of like.
func NewWriter(to io.Writer, like *table.Table) *Writer {
	w := &Writer{to: to, columns: like.Slice(0, 0), onlyNulls: make([]bool, len(like.Columns))}
	w.columns.Names = slices.Clone(like.Names)
	w.resetWaiting()
	return w
}

// NewPartWriter is NewWriter for one file of a folder, whose other files may have other types. A column
// whose name is reserved, such as the key of a Hive partition, gets an underscore after it.
func NewPartWriter(to io.Writer, like *table.Table, reserved ...string) *Writer {
	w := NewWriter(to, like)
	w.isPart, w.reserved = true, reserved
	for c, column := range like.Columns {
		w.onlyNulls[c] = column.Type == table.Mixed
	}
	return w
}

func (w *Writer) resetWaiting() {
	w.waiting = make([]*table.Vector, len(w.columns.Columns))
	for c, column := range w.columns.Columns {
		w.waiting[c] = column.Empty()
		if needsJSON(column) {
			w.waiting[c] = table.NewList(table.Char)
		}
	}
}

// Takes reports whether rows [from, to) fit the file's columns.
func (w *Writer) Takes(rows *table.Table, from, to int) bool {
	fits := slices.Equal(rows.Names, w.columns.Names) && slices.EqualFunc(rows.Columns, w.columns.Columns, func(a, b *table.Vector) bool {
		return a.SameType(b) || needsJSON(a) && needsJSON(b)
	})
	for c := 0; fits && w.file != nil && c < len(w.onlyNulls); c++ {
		fits = !w.onlyNulls[c] || areUntypedNulls(rows.Columns[c], from, to)
	}
	return fits
}

func areUntypedNulls(v *table.Vector, from, to int) bool {
	return v.Type == table.Mixed && !slices.ContainsFunc(v.Items[from:to], func(item any) bool { return item != nil })
}

// Write copies rows [from, to) of a table that Check has passed.
func (w *Writer) Write(rows *table.Table, from, to int) error {
	if !w.Takes(rows, from, to) {
		return errors.New("a Parquet file cannot change its columns")
	}
	for c, column := range rows.Columns {
		w.onlyNulls[c] = w.onlyNulls[c] && areUntypedNulls(column, from, to)
	}
	for from < to {
		end := min(to, from+groupRows-w.waitingRows())
		for c, column := range rows.Columns {
			if !needsJSON(column) {
				w.waiting[c].AppendRange(column, from, end)
				continue
			}
			texts, err := text.AsJSON(column.Slice(from, end))
			if err != nil {
				return fmt.Errorf("column %s: %w", rows.Names[c], err)
			}
			w.waiting[c].AppendRange(texts, 0, texts.Len())
		}
		from = end
		if w.waitingRows() == groupRows || w.Waiting() >= groupBytes {
			if err := w.writeGroup(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Writer) waitingRows() int { return (&table.Table{Columns: w.waiting}).Len() }

// Waiting returns the bytes of the rows that are not in a row group yet.
func (w *Writer) Waiting() (bytes int) {
	for _, v := range w.waiting {
		for ; v != nil; v = v.Elem {
			bytes += len(v.Data) + 8*len(v.Ends)
		}
	}
	return bytes
}

// Memory returns about the bytes that the writer holds, all of which Close frees.
func (w *Writer) Memory() (bytes int) {
	for _, v := range w.waiting {
		for ; v != nil; v = v.Elem {
			bytes += cap(v.Data) + 8*cap(v.Ends)
		}
	}
	if w.file != nil {
		bytes += libraryColumnBytes * len(w.waiting)
	}
	return bytes
}

// Shrink ends the row group early and frees its memory. It does nothing, and reports
// false, if the rows take less than the library would keep.
func (w *Writer) Shrink() (bool, error) {
	if w.Waiting() <= libraryColumnBytes*len(w.waiting) {
		return false, nil
	}
	err := w.writeGroup()
	w.resetWaiting()
	return true, err
}

func (w *Writer) start() {
	letters, nodes := make([]byte, len(w.waiting)), make([]pq.Node, len(w.waiting))
	for c, column := range w.columns.Columns {
		letters[c], nodes[c] = letterOf(column), nodeOf(column)
		if w.isPart {
			nodes[c] = partNodeOf(column, w.onlyNulls[c])
		}
	}
	w.file = pq.NewGenericWriter[any](w.to, schemaOf(distinctNames(w.columns.Names, w.reserved), nodes),
		pq.Compression(&fastSnappy{}), pq.DictionaryMaxBytes(dictionaryBytes), pq.KeyValueMetadata(typesKey, string(letters)))
}

func (w *Writer) writeGroup() error {
	if w.file == nil {
		w.start()
	}
	rows, writers := w.waitingRows(), w.file.ColumnWriters()
	if rows == 0 {
		return nil
	}
	err := table.Parallel(len(writers), rows*len(writers), func(c int) error {
		values := make([]pq.Value, 0, min(rows, stepRows))
		for from := 0; from < rows; from += stepRows {
			values = appendRows(values[:0], w.waiting[c], from, min(rows, from+stepRows), c)
			if _, err := writers[c].WriteRowValues(values); err != nil {
				return err
			}
		}
		w.waiting[c].Truncate(0)
		return writers[c].Flush()
	})
	if err != nil {
		return err
	}
	return w.file.Flush()
}

// Close writes the waiting rows and the footer. It does not close the io.Writer.
func (w *Writer) Close() error {
	if err := w.writeGroup(); err != nil {
		return err
	}
	return w.file.Close()
}
