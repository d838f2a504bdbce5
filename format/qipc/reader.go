package qipc

import (
	"bytes"
	"slices"
	"unsafe"

	"github.com/qkafka/qkafka/table"
)

// reader reads atoms and simple vectors. After its first error it has no bytes left, so
// callers can keep reading and check err once.
type reader struct {
	rest      []byte
	bigEndian bool
	err       error
}

var errShort = malformed("the message ends inside a value")

func (r *reader) fail(err error) {
	if r.err == nil {
		r.rest, r.err = nil, err
	}
}

func (r *reader) take(n int) []byte {
	if n > len(r.rest) {
		r.fail(errShort)
		return nil
	}
	taken := r.rest[:n:n]
	r.rest = r.rest[n:]
	return taken
}

// code takes one signed byte.
func (r *reader) code() int {
	if b := r.take(1); len(b) == 1 {
		return int(int8(b[0]))
	}
	return 0
}

func (r *reader) count() int {
	if b := r.take(4); len(b) == 4 {
		return readUint32(b, r.bigEndian)
	}
	return 0
}

// listCount takes a list's attribute, which is ignored, and its count.
func (r *reader) listCount() int {
	r.take(1)
	return r.count()
}

// items takes the bytes of n items of a simple type.
func (r *reader) items(t table.Type, n int) []byte {
	if t != table.Symbol {
		return r.take(n * t.Width())
	}
	size := 0
	for range n {
		length := bytes.IndexByte(r.rest[size:], 0)
		if length < 0 {
			r.fail(errShort)
			return nil
		}
		size += length + 1
	}
	return r.take(size)
}

func (r *reader) symbol() string {
	return string(bytes.TrimSuffix(r.items(table.Symbol, 1), []byte{0}))
}

func (r *reader) atom(t table.Type) table.Atom {
	if t == table.Symbol {
		return table.Sym(r.symbol())
	}
	var buffer [16]byte
	data := buffer[:copy(buffer[:], r.items(t, 1))]
	r.toLittleEndian(t, data)
	return table.Atom{Type: t, Data: string(data)}
}

func (r *reader) vector(t table.Type) *table.Vector {
	n := r.listCount()
	data := r.items(t, n)
	if len(data) == 0 {
		return table.NewVector(t)
	}
	if t == table.Symbol || r.bigEndian || !isAligned(data, t.Width()) {
		data = bytes.Clone(data)
	}
	return r.vectorOver(t, n, data)
}

// vectorOver returns a vector that owns data, which is the wire form of n items.
func (r *reader) vectorOver(t table.Type, n int, data []byte) *table.Vector {
	v := &table.Vector{Type: t, Data: data}
	r.toLittleEndian(t, data)
	if t == table.Symbol {
		v.Ends = slices.Grow(v.Ends, n)
		for i, b := range data {
			if b == 0 {
				v.Ends = append(v.Ends, i+1)
			}
		}
	}
	return v
}

func (r *reader) toLittleEndian(t table.Type, data []byte) {
	if r.bigEndian && t.Width() > 1 && t != table.GUID {
		for item := range slices.Chunk(data, t.Width()) {
			slices.Reverse(item)
		}
	}
}

func isAligned(data []byte, width int) bool {
	return uintptr(unsafe.Pointer(&data[0]))%uintptr(min(width, 8)) == 0
}

// isSimple reports whether code is that of a vector of atoms.
func isSimple(code int) bool {
	return code > 0 && code < int(table.List) && table.Type(code).Letter() != ' '
}

// absent takes a (::) if one is next.
func (r *reader) absent() bool {
	if len(r.rest) < absentSize || r.rest[0] != codeUnary || r.rest[1] != 0 {
		return false
	}
	r.rest = r.rest[absentSize:]
	return true
}

// compactList takes n items as a List. Unless they are vectors of one simple
// type, with or without (::) among them, it takes nothing and returns nil.
func (r *reader) compactList(n int) *table.Vector {
	elem, size := r.peekList(n)
	if elem == table.Mixed {
		return nil
	}
	list := &table.Vector{Type: table.List, Ends: make([]int, 0, n)}
	data, end := slices.Grow([]byte(nil), size), 0
	for range n {
		if r.absent() {
			list.AppendAbsent()
			continue
		}
		r.code()
		count := r.listCount()
		data, end = append(data, r.items(elem, count)...), end+count
		list.Ends = append(list.Ends, end)
	}
	list.Elem = r.vectorOver(elem, end, data)
	return list
}

// peekList returns the type that the next n items share, or Mixed if there is none, and
// the size of their content. It consumes nothing.
func (r *reader) peekList(n int) (elem table.Type, size int) {
	ahead := *r
	for range n {
		if ahead.absent() {
			continue
		}
		if code := ahead.code(); elem == table.Mixed && isSimple(code) {
			elem = table.Type(code)
		} else if elem == table.Mixed || code != int(elem) {
			return table.Mixed, 0
		}
		size += len(ahead.items(elem, ahead.listCount()))
	}
	if ahead.err != nil {
		return table.Mixed, 0
	}
	return elem, size
}
