package arrow

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/qkafka/qkafka/table"
)

// Export fills the caller's ArrowSchema and ArrowArray with the rows of one or more
// tables that have the same columns, as a struct array. The copy is in C memory,
// and its release callbacks are plain C that any thread may call. After an error
// there is nothing to release.
func Export(schema, array unsafe.Pointer, tables ...*table.Table) error {
	return export(schema, array, func() (*pendingArray, error) { return prepareTable(tables...) })
}

func export(schema, array unsafe.Pointer, prepare func() (*pendingArray, error)) error {
	if schema == nil || array == nil {
		return errNoStruct
	}
	clear(unsafe.Slice((*byte)(schema), sizeOf[cSchema]()))
	clear(unsafe.Slice((*byte)(array), sizeOf[cArray]()))
	root, err := prepare()
	if err != nil {
		return err
	}
	err = root.writeSchema((*cSchema)(schema))
	if err == nil {
		err = root.writeArray((*cArray)(array))
	}
	if err != nil {
		Release(schema, array)
	}
	return err
}

// pendingArray is an array that has been measured and checked, but not yet written to C
// memory. The prepare functions build one.
type pendingArray struct {
	format, name string
	tag          byte
	required     bool
	validity
	buffers  []buffer
	children []*pendingArray
	// written holds the buffers that follow those above, and are already in C memory.
	written []*mapping
}

// buffer is an Arrow buffer's size, and a function that writes it straight into C memory.
// If fill is nil, the buffer is exported as NULL.
type buffer struct {
	size int
	fill func(dst []byte)
}

func copyOf(data []byte) buffer { return buffer{len(data), func(dst []byte) { copy(dst, data) }} }

// newPendingArray returns an array of any layout whose first buffer is a validity bitmap.
func newPendingArray(format string, valid validity, buffers ...buffer) *pendingArray {
	var bitmap buffer
	if valid.nulls > 0 {
		bitmap = copyOf(valid.bits)
	}
	return &pendingArray{format: format, validity: valid, buffers: append([]buffer{bitmap}, buffers...)}
}

func (p *pendingArray) add(name string, child *pendingArray) {
	child.name, p.children = name, append(p.children, child)
}

func prepareTable(tables ...*table.Table) (*pendingArray, error) {
	rows := 0
	for _, t := range tables {
		rows += t.Len()
	}
	return prepareColumns(tables[0].Names, rows, func(c int) (*pendingArray, error) {
		column := table.PiecesOf(tables, c)
		if column.Len() != rows {
			return nil, fmt.Errorf("has %d rows in a table of %d", column.Len(), rows)
		}
		return preparePieces(column)
	})
}

func prepareColumns(names []string, rows int, prepare func(c int) (*pendingArray, error)) (*pendingArray, error) {
	p := newPendingArray("+s", validity{length: rows})
	p.tag = tagTable
	p.children = make([]*pendingArray, len(names))
	return p, table.Parallel(len(names), rows*len(names), func(c int) error {
		name := names[c]
		if strings.Contains(name, "\x00") {
			return fmt.Errorf("column %q: an Arrow name cannot hold a NUL", name)
		}
		child, err := prepare(c)
		if err != nil {
			return inColumn(name, err)
		}
		child.name, p.children[c] = name, child
		return nil
	})
}

func prepareVector(v *table.Vector) (p *pendingArray, err error) {
	switch v.Type {
	case table.Mixed:
		return prepareMixed(v.Items)
	case table.List:
		p, err = prepareList(v)
	case table.Symbol:
		p = prepareSymbols(v)
	case table.Char:
		p = prepareChars(v)
	default:
		p, err = prepareFixed(v)
	}
	if err != nil {
		return nil, err
	}
	p.tag = tagOf(v)
	return p, nil
}

func (p *pendingArray) writeSchema(out *cSchema) error {
	metadata := ""
	if p.tag != untagged {
		metadata = encodeMetadata(p.tag)
	}
	size := padded(len(p.format)) + padded(len(p.name)) + padded(len(metadata)) + childrenSize[cSchema](len(p.children))
	memory, err := schemaBlock(out, size)
	if err != nil {
		return err
	}
	out.format, out.name = memory.takeText(p.format), memory.takeText(p.name)
	if metadata != "" {
		out.metadata = memory.takeText(metadata)
	}
	if !p.required {
		out.flags = flagNullable
	}
	children := takeChildren[cSchema](&memory, len(p.children))
	out.n_children, out.children = cInt64(len(children)), unsafe.SliceData(children)
	for i := 0; i < len(children) && err == nil; i++ {
		err = p.children[i].writeSchema(children[i])
	}
	return err
}

func (p *pendingArray) writeArray(out *cArray) error {
	count := len(p.buffers) + len(p.written)
	size := padded(count*sizeOf[unsafe.Pointer]()) + childrenSize[cArray](len(p.children))
	for _, b := range p.buffers {
		size += padded(b.size)
	}
	memory, err := arrayBlock(out, size)
	if err != nil {
		return err
	}
	buffers := takeZeroed[unsafe.Pointer](&memory, count)
	for i, b := range p.buffers {
		if b.fill != nil {
			dst := memory.take(b.size)
			b.fill(dst)
			buffers[i] = address(dst)
		}
	}
	for i, m := range p.written {
		buffers[len(p.buffers)+i] = adopt(out, m)
	}
	out.length, out.null_count = cInt64(p.length), cInt64(p.nulls)
	out.n_buffers, out.buffers = cInt64(len(buffers)), unsafe.SliceData(buffers)
	children := takeChildren[cArray](&memory, len(p.children))
	out.n_children, out.children = cInt64(len(children)), unsafe.SliceData(children)
	return table.Parallel(len(children), p.length*len(children), func(i int) error { return p.children[i].writeArray(children[i]) })
}
