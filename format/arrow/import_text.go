package arrow

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/qkafka/qkafka/table"
)

var errOutsideBuffer = errors.New("the Arrow data points outside its buffers")

// bindText binds the text and binary formats, and refuses any other.
func (r *reader) bindText() error {
	content, err := r.textContent()
	if err != nil {
		return err
	}
	switch {
	case r.tag == table.Symbol.Letter():
		r.empty = table.NewMasked(table.Symbol)
	case r.tag == table.Char.Letter():
		r.empty = table.NewMasked(table.Char)
	case r.tag == 'C' || isUTF8(r.format):
		r.empty = table.NewList(table.Char)
	default:
		r.empty = table.NewList(table.Byte)
	}
	r.addValid = func(out *table.Vector, slot int) error {
		switch text, err := content(slot); {
		case err != nil:
			return err
		case out.Type == table.Symbol && bytes.IndexByte(text, 0) >= 0:
			return errors.New("a symbol cannot hold a NUL")
		case out.Type != table.Char:
			out.AppendText(text)
		case len(text) != 1:
			return fmt.Errorf("a char is 1 byte, got %d", len(text))
		default:
			out.Data = append(out.Data, text[0])
		}
		return nil
	}
	if (r.format == "u" || r.format == "z") && r.empty.Type != table.Char {
		r.addAll = r.addTexts
	}
	return nil
}

// addTexts is addAll for utf8 and binary arrays with 32-bit offsets.
func (r *reader) addTexts(out *table.Vector, from, to int) bool {
	if from == to || r.buffers[2] == nil {
		return false
	}
	starts := viewAs[int32](r.bytes(1, 4*from, 4*(to+1)))
	if starts[0] < 0 || !slices.IsSorted(starts) {
		return false
	}
	text := r.bytes(2, int(starts[0]), int(starts[to-from]))
	if out.Type == table.Symbol && bytes.IndexByte(text, 0) >= 0 {
		return false
	}
	reserve(out, to-from)
	if out.Type == table.Symbol {
		out.Data = slices.Grow(out.Data, len(text)+to-from)
		for i, end := range starts[1:] {
			out.AppendText(text[starts[i]-starts[0] : end-starts[0]])
		}
		return true
	}
	for _, end := range starts[1:] {
		out.Ends = append(out.Ends, len(out.Elem.Data)+int(end-starts[0]))
	}
	share(&out.Elem.Data, text)
	return true
}

func isUTF8(format string) bool { return format == "u" || format == "U" || format == "vu" }

// textContent returns a function that gives a slot's bytes.
func (s *source) textContent() (func(slot int) ([]byte, error), error) {
	switch s.format {
	case "u", "z", "U", "Z":
		large := s.format == "U" || s.format == "Z"
		return func(slot int) ([]byte, error) {
			from, to := s.span(slot, large)
			if from < 0 || to < from || to > from && s.buffers[2] == nil {
				return nil, errOutsideBuffer
			}
			return s.bytes(2, from, to), nil
		}, s.expectBuffers(3)
	case "vu", "vz":
		return s.viewContent, s.expectBuffers(3)
	}
	width, ok := fixedSize(s.format, "w:")
	if !ok {
		return nil, s.unsupported()
	}
	return func(slot int) ([]byte, error) { return s.item(slot, width), nil }, nil
}

// fixedSize returns the number that follows prefix in a format.
func fixedSize(format, prefix string) (int, bool) {
	digits, found := strings.CutPrefix(format, prefix)
	n, err := strconv.ParseUint(digits, 10, 31)
	return int(n), found && err == nil
}

// viewContent reads a 16-byte view: a length, then either the bytes themselves
// or a prefix, a buffer number and an offset. The last buffer has the others' sizes.
func (s *source) viewContent(slot int) ([]byte, error) {
	const maxInline, firstData = 12, 2
	view := load[struct{ length, _, buffer, offset int32 }](s, 1, slot)
	length, buffer, from, sizes := int(view.length), int(view.buffer), int(view.offset), len(s.buffers)-1
	switch {
	case length >= 0 && length <= maxInline:
		return s.item(slot, 16)[4 : 4+length], nil
	case min(length, buffer, from) < 0 || firstData+buffer >= sizes,
		s.buffers[sizes] == nil || s.buffers[firstData+buffer] == nil,
		int64(from+length) > load[int64](s, sizes, buffer):
		return nil, errOutsideBuffer
	default:
		return s.bytes(firstData+buffer, from, from+length), nil
	}
}
