// Package arrowipc writes tables as an Arrow IPC stream. The types are those of
// arrow.Stream. Only the command links it, which keeps arrow-go out of libqkafka.so.
package arrowipc

import (
	"bufio"
	"io"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/cdata"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/qkafka/qkafka/format/arrow"
	"github.com/qkafka/qkafka/table"
)

// Writer writes tables that have the same columns. The first sets the schema, even if it has no rows.
type Writer struct {
	stream *arrow.Stream
	out    *bufio.Writer
	ipc    *ipc.Writer // nil until the first table
}

// NewWriter returns a writer of what stream exports.
func NewWriter(w io.Writer, stream *arrow.Stream) *Writer {
	return &Writer{stream: stream, out: bufio.NewWriterSize(w, 64<<10)}
}

// Write adds a record batch, and keeps no reference to rows.
func (w *Writer) Write(rows *table.Table) error {
	isFirst := w.ipc == nil
	if rows.Len() == 0 && !isFirst {
		return nil
	}
	var schema cdata.CArrowSchema
	var array cdata.CArrowArray
	if err := w.stream.Export(unsafe.Pointer(&schema), unsafe.Pointer(&array), rows); err != nil {
		return err
	}
	defer arrow.Release(unsafe.Pointer(&schema), unsafe.Pointer(&array))
	batch, err := cdata.ImportCRecordBatch(&array, &schema)
	if err != nil {
		return err
	}
	defer batch.Release()
	if isFirst {
		w.ipc = ipc.NewWriter(w.out, ipc.WithSchema(batch.Schema()))
	}
	return w.orOutputError(w.ipc.Write(batch))
}

// Flush writes what is buffered, which ends with a whole batch.
func (w *Writer) Flush() error { return w.out.Flush() }

// Close marks the stream as complete.
func (w *Writer) Close() error {
	if w.ipc == nil {
		return nil
	}
	if err := w.ipc.Close(); err != nil {
		return w.orOutputError(err)
	}
	return w.Flush()
}

// orOutputError replaces an error with the output's own, if it has one, so that errors.Is finds a closed pipe.
func (w *Writer) orOutputError(err error) error {
	if _, failure := w.out.Write(nil); failure != nil {
		return failure
	}
	return err
}

// Abort ends the output with the start of a message, so that a reader fails there. It
// would take a stream that merely stops for a complete one.
func (w *Writer) Abort() {
	const continuation, length = "\xff\xff\xff\xff", "\x08\x00\x00\x00"
	if w.ipc != nil {
		_, _ = w.out.WriteString(continuation + length) // the caller has a failure to report already
		_ = w.Flush()
	}
}
