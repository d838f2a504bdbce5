package arrow

import (
	"slices"
	"unsafe"

	"github.com/qkafka/qkafka/table"
)

// Builder is Export for a large result that arrives in pieces. It writes each piece to
// C memory at once, so the rows are never held twice. The zero value is empty, and
// its owner calls Reset when it is done.
type Builder struct {
	names   []string
	columns []growingColumn
	rows    int
}

// growingColumn is a column of a Builder. One that is not flat waits in pieces.
type growingColumn struct {
	empty        *table.Vector
	pieces       table.Pieces
	format       string
	valid        validity
	values, text mapping
}

// Len returns the number of rows.
func (b *Builder) Len() int { return b.rows }

// Add appends a copy of rows. It returns false, and resets the builder, if their columns
// differ from the earlier ones or cannot be written. Export is then the way to the result, or
// to the error.
func (b *Builder) Add(rows *table.Table) bool {
	if b.columns == nil {
		b.names = slices.Clone(rows.Names)
		for _, v := range rows.Columns {
			b.columns = append(b.columns, growingColumn{empty: v.Empty()})
		}
	}
	ok := slices.Equal(b.names, rows.Names)
	for c := 0; ok && c < len(b.columns); c++ {
		ok = rows.Columns[c].Len() == rows.Len() && b.columns[c].add(rows.Columns[c])
	}
	b.rows += rows.Len()
	if !ok {
		b.Reset()
	}
	return ok
}

func (c *growingColumn) add(v *table.Vector) bool {
	if !v.SameType(c.empty) {
		return false
	}
	if !isFlat(v) {
		c.pieces = append(c.pieces, v.Slice(0, v.Len()))
		return true
	}
	part, err := prepareVector(v)
	if err != nil || c.format != "" && part.format != c.format {
		return false
	}
	c.format = part.format
	c.valid.extend(part.validity)
	if len(part.buffers) <= textBuffer {
		return c.values.append(part.buffers[valuesBuffer])
	}
	start := c.text.used
	if start+part.buffers[textBuffer].size > maxSmallOffset {
		return false
	}
	offsets, err := c.values.grow((c.valid.length + 1) * sizeOf[int32]())
	if err != nil {
		return false
	}
	part.writeOffsets(offsets[(c.valid.length-part.length)*sizeOf[int32]():], int32(start))
	return c.text.append(part.buffers[textBuffer])
}

func (m *mapping) append(b buffer) bool {
	start := m.used
	all, err := m.grow(start + b.size)
	if err == nil {
		b.fill(all[start:])
	}
	return err == nil
}

// Export is the function Export for the rows that were added. It resets the builder.
func (b *Builder) Export(schema, array unsafe.Pointer) error {
	defer b.Reset()
	return export(schema, array, func() (*pendingArray, error) {
		return prepareColumns(b.names, b.rows, func(c int) (*pendingArray, error) { return b.columns[c].prepare() })
	})
}

func (c *growingColumn) prepare() (*pendingArray, error) {
	if c.pieces != nil {
		return preparePieces(c.pieces)
	}
	p := newPendingArray(c.format, c.valid)
	p.tag, p.written = tagOf(c.empty), []*mapping{&c.values}
	if c.text.memory != nil {
		p.written = append(p.written, &c.text)
	}
	return p, nil
}

// Reset frees the rows.
func (b *Builder) Reset() {
	for c := range b.columns {
		b.columns[c].values.free()
		b.columns[c].text.free()
	}
	*b = Builder{}
}
