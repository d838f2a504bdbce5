package arrow

import (
	"errors"
	"fmt"
	"unsafe"
)

const maxDepth = 200

// source is a borrowed array with its schema. A slot is an index into its buffers: an
// item's index plus the array's offset.
type source struct {
	format, name   string
	tag            byte
	length, offset int
	mayHaveNulls   bool
	buffers        []unsafe.Pointer
	children       []*source
	dictionary     *source
}

// openSource validates the structs. It cannot check buffer lengths, which the C Data
// Interface does not give.
func openSource(schema *cSchema, array *cArray, depth int) (*source, error) {
	switch {
	case schema == nil || array == nil:
		return nil, errNoStruct
	case schema.release == nil || array.release == nil:
		return nil, errors.New("the ArrowSchema or the ArrowArray has been released")
	case depth > maxDepth:
		return nil, fmt.Errorf("the Arrow types nest deeper than %d", maxDepth)
	case min(array.length, array.offset, array.length+array.offset, array.n_buffers, array.n_children) < 0:
		return nil, errors.New("the ArrowArray has a negative length, offset or count")
	case schema.n_children != array.n_children || (schema.dictionary == nil) != (array.dictionary == nil):
		return nil, errors.New("the ArrowArray does not match its ArrowSchema")
	case array.n_buffers > 0 && array.buffers == nil,
		array.n_children > 0 && (schema.children == nil || array.children == nil):
		return nil, errors.New("the ArrowArray's buffers or children are NULL")
	}
	s := &source{
		format: goString(schema.format), name: goString(schema.name), tag: decodeTag(unsafe.Pointer(schema.metadata)),
		length: int(array.length), offset: int(array.offset),
		buffers: unsafe.Slice(array.buffers, array.n_buffers),
	}
	s.mayHaveNulls = array.null_count != 0 && len(s.buffers) > 0 && s.buffers[0] != nil
	arrays := unsafe.Slice(array.children, array.n_children)
	for i, childSchema := range unsafe.Slice(schema.children, schema.n_children) {
		child, err := openSource(childSchema, arrays[i], depth+1)
		if err != nil {
			return nil, err
		}
		s.children = append(s.children, child)
	}
	var err error
	if schema.dictionary != nil {
		s.dictionary, err = openSource(schema.dictionary, array.dictionary, depth+1)
	}
	return s, err
}

// expect checks that the array has the children that its format needs, and that
// the numbered buffers are there.
func (s *source) expect(children int, buffers ...int) error {
	if len(s.children) != children {
		return fmt.Errorf("%d children do not fit Arrow format %q", len(s.children), s.format)
	}
	for _, b := range buffers {
		if err := s.expectBuffers(b + 1); err != nil {
			return err
		}
		if s.buffers[b] == nil && s.length > 0 {
			return fmt.Errorf("buffer %d of Arrow format %q is NULL", b, s.format)
		}
	}
	return nil
}

func (s *source) expectBuffers(n int) error {
	if len(s.buffers) < n {
		return fmt.Errorf("%d buffers do not fit Arrow format %q", len(s.buffers), s.format)
	}
	return nil
}

// contains checks a range of indexes that came from another array's data.
func (s *source) contains(from, to int) error {
	if from < 0 || to < from || to > s.length {
		return fmt.Errorf("the Arrow data points to items %d to %d of %d", from, to, s.length)
	}
	return nil
}

func (s *source) unsupported() error {
	return fmt.Errorf("the Arrow format %q is not supported", s.format)
}

func (s *source) isNull(slot int) bool { return s.mayHaveNulls && !s.bit(0, slot) }

func (s *source) hasNulls() bool {
	for i := 0; s.mayHaveNulls && i < s.length; i++ {
		if s.isNull(s.offset + i) {
			return true
		}
	}
	return false
}

func (s *source) bit(buffer, slot int) bool { return load[byte](s, buffer, slot/8)>>(slot%8)&1 != 0 }

func (s *source) bytes(buffer, from, to int) []byte {
	if from == to {
		return nil
	}
	return unsafe.Slice((*byte)(unsafe.Add(s.buffers[buffer], from)), to-from)
}

// item returns the bytes of a fixed-width value.
func (s *source) item(slot, width int) []byte { return s.bytes(1, slot*width, (slot+1)*width) }

// span returns where the item of a list or a binary array starts and stops.
func (s *source) span(slot int, large bool) (from, to int) {
	if large {
		return int(load[int64](s, 1, slot)), int(load[int64](s, 1, slot+1))
	}
	return int(load[int32](s, 1, slot)), int(load[int32](s, 1, slot+1))
}

func load[T any](s *source, buffer, slot int) T {
	return *(*T)(unsafe.Add(s.buffers[buffer], slot*sizeOf[T]()))
}
