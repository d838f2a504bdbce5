package records

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	readBytes = 1 << 20
	// maxRecord bounds memory when a quote or a bracket is never closed.
	maxRecord = 32 << 20
)

// Text returns a file's text: UTF-8, unless a byte-order mark says otherwise.
func Text(file io.Reader) io.Reader {
	return transform.NewReader(file, unicode.BOMOverride(transform.Nop))
}

// window is the text that has been read from the file but not yet parsed.
type window struct {
	source       *bufio.Reader
	decoded      io.Reader
	buffer, text []byte
	line         int // the line number at which text starts
	ended        bool
}

func newWindow(file io.Reader) *window {
	source := bufio.NewReaderSize(file, readBytes)
	return &window{source: source, decoded: Text(source), line: 1}
}

// fill reads the input that is available, and blocks only if there is none.
func (w *window) fill() error {
	if len(w.text) > maxRecord {
		return w.errorAt(0, fmt.Errorf("no record ends within %d MB: is a quote or a bracket left open?", maxRecord>>20))
	}
	unfinished := len(w.text)
	if size := unfinished + max(2*readBytes, min(unfinished, maxRecord-unfinished)); cap(w.buffer) < size {
		// slices.Grow would write to every new page, which costs a small file more than parsing it.
		w.buffer = make([]byte, 0, size+min(unfinished, readBytes))
	}
	w.buffer = append(w.buffer[:0], w.text...)
	for more := true; more; more = len(w.buffer) < cap(w.buffer) && (w.source.Buffered() > 0 || w.shouldWaitForMore(unfinished)) {
		n, err := w.decoded.Read(w.buffer[len(w.buffer):cap(w.buffer)])
		w.buffer = w.buffer[:len(w.buffer)+n]
		w.ended = errors.Is(err, io.EOF)
		if err != nil && !w.ended {
			return err
		}
	}
	w.text = w.buffer
	return nil
}

// shouldWaitForMore reports whether to keep reading even if that blocks. A long record is
// parsed again from its start after each fill, so returning each small read from a pipe
// would take quadratic time. It does not wait after a newline or }, where the writer may
// have finished a record.
func (w *window) shouldWaitForMore(unfinished int) bool {
	const long = readBytes / 4
	return unfinished > long && !w.ended && len(w.buffer) < 2*unfinished && !bytes.ContainsAny(w.buffer[len(w.buffer)-1:], "\n}")
}

// lines returns the part of the text that is whole lines.
func (w *window) lines() []byte {
	if w.ended {
		return w.text
	}
	return w.text[:bytes.LastIndexByte(w.text, '\n')+1]
}

func (w *window) lineAt(at int) int { return w.line + bytes.Count(w.text[:at], []byte{'\n'}) }

func (w *window) take(length int) { w.line, w.text = w.lineAt(length), w.text[length:] }

func (w *window) errorAt(at int, err error) error { return AtLine(w.lineAt(at), err) }
