package qipc

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/qkafka/qkafka/table"
)

// placeholderFunction is sent for a table.Function, whose body was not kept. It signals an
// error, so it cannot be mistaken for the original.
const placeholderFunction = `{'"function not kept"}`

// Size returns the length of the message that Append writes for v, header
// included. The caller checks it against MaxSize.
func Size(v table.Value) int { return HeaderSize + valueSize(v) }

// Append adds a little-endian, uncompressed message that holds v, in place if
// dst has Size(v) bytes to spare. Symbols and column names must hold no NUL.
// A table.Function goes out as a lambda that signals when called.
func Append(dst []byte, kind Kind, v table.Value) []byte {
	return AppendSized(dst, kind, v, Size(v))
}

// AppendSized is Append for a caller that already has Size(v). It saves a pass over v.
func AppendSized(dst []byte, kind Kind, v table.Value, size int) []byte {
	dst = append(slices.Grow(dst, size), 1, byte(kind), 0, 0)
	return appendValue(binary.LittleEndian.AppendUint32(dst, uint32(size)), v)
}

func valueSize(v table.Value) int {
	switch v := v.(type) {
	case nil:
		return absentSize
	case table.Atom:
		if v.Type == table.Symbol {
			return 1 + len(v.Data) + 1
		}
		return 1 + len(v.Data)
	case *table.Vector:
		return listHeadSize + itemsSize(v, v.Len())
	case table.Pieces:
		size := listHeadSize
		for _, piece := range v {
			size += itemsSize(piece, piece.Len())
		}
		return size
	case *table.Dict:
		return 1 + valueSize(v.Keys) + valueSize(v.Values)
	case *table.Table:
		size := 3 + 2*listHeadSize
		for c, column := range v.Columns {
			size += len(v.Names[c]) + 1 + valueSize(column)
		}
		return size
	case table.Function:
		return 2 + listHeadSize + len(placeholderFunction)
	case Error:
		return 1 + len(v) + 1
	default:
		panic(fmt.Sprintf("qipc: %T is not a table.Value", v))
	}
}

// itemsSize returns the bytes that the first n items of v take.
func itemsSize(v *table.Vector, n int) int {
	size := 0
	switch v.Type {
	case table.Mixed:
		for _, item := range v.Items[:n] {
			size += valueSize(item)
		}
	case table.Symbol:
		size = v.Start(n)
	case table.List:
		size = n*listHeadSize + itemsSize(v.Elem, v.Start(n))
		for _, absent := range v.Absent[:min(n, len(v.Absent))] {
			if absent {
				size -= listHeadSize - absentSize
			}
		}
	default:
		size = n * v.Type.Width()
	}
	return size
}

func appendValue(dst []byte, v table.Value) []byte {
	switch v := v.(type) {
	case table.Atom:
		dst = append(append(dst, byte(-v.Type)), v.Data...)
		if v.Type == table.Symbol {
			dst = append(dst, 0)
		}
		return dst
	case *table.Vector:
		return appendRange(dst, v, 0, v.Len())
	case table.Pieces:
		dst = appendHead(dst, v[0].Type, v.Len())
		for _, piece := range v {
			dst = appendItems(dst, piece, 0, piece.Len())
		}
		return dst
	case *table.Dict:
		return appendValue(appendValue(append(dst, codeDict), v.Keys), v.Values)
	case *table.Table:
		return appendTable(dst, v)
	case table.Function:
		return append(appendHead(append(dst, codeLambda, 0), table.Char, len(placeholderFunction)), placeholderFunction...)
	case Error:
		// An error can quote outside text, and a NUL would end it early.
		text := strings.ReplaceAll(string(v), "\x00", " ")
		return append(append(append(dst, codeError&0xff), text...), 0)
	default:
		return append(dst, codeUnary, 0)
	}
}

func appendTable(dst []byte, t *table.Table) []byte {
	dst = appendHead(append(dst, codeTable, 0, codeDict), table.Symbol, len(t.Columns))
	for c := range t.Columns {
		dst = append(append(dst, t.Names[c]...), 0)
	}
	dst = appendHead(dst, table.Mixed, len(t.Columns))
	for _, column := range t.Columns {
		dst = appendValue(dst, column)
	}
	return dst
}

// appendRange adds items from to to-1 of v as one list.
func appendRange(dst []byte, v *table.Vector, from, to int) []byte {
	return appendItems(appendHead(dst, v.Type, to-from), v, from, to)
}

func appendItems(dst []byte, v *table.Vector, from, to int) []byte {
	switch v.Type {
	case table.Mixed:
		for _, item := range v.Items[from:to] {
			dst = appendValue(dst, item)
		}
		return dst
	case table.List:
		return appendLists(dst, v, from, to)
	case table.Symbol:
		return append(dst, v.Data[v.Start(from):v.Start(to)]...)
	default:
		width := v.Type.Width()
		return append(dst, v.Data[from*width:to*width]...)
	}
}

func appendLists(dst []byte, v *table.Vector, from, to int) []byte {
	elem, width, start := v.Elem, v.Elem.Type.Width(), v.Start(from)
	for i := from; i < to; i++ {
		end := v.Ends[i]
		switch {
		case v.IsAbsent(i):
			dst = appendValue(dst, nil)
		case width > 0: // inlined, because strings are the common case
			dst = append(appendHead(dst, elem.Type, end-start), elem.Data[start*width:end*width]...)
		default:
			dst = appendRange(dst, elem, start, end)
		}
		start = end
	}
	return dst
}

func appendHead(dst []byte, t table.Type, count int) []byte {
	if t == table.List {
		t = table.Mixed
	}
	return append(dst, byte(t), 0, byte(count), byte(count>>8), byte(count>>16), byte(count>>24))
}
