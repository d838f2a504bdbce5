package decode

import (
	"sync"

	"github.com/qkafka/qkafka/table"
)

// columnMemory is the arrays that a column had in one result, emptied.
type columnMemory struct {
	data, chars []byte
	ends        []int
	layout      layout
}

// resultMemory is the arrays of one result, by column.
type resultMemory struct {
	columns []*column
	arrays  []columnMemory
	pool    *sync.Pool // its decoder's; the garbage collector empties it when the topic is quiet
}

// Release lets the decoder use the memory of the result's columns for a later batch. It is optional,
// and for a caller that has copied the rows: nothing may read them afterwards. Any goroutine may call it.
func (r *Result) Release() {
	if m := r.memory; m != nil {
		r.memory = nil
		m.pool.Put(m)
	}
}

// takeReleased gives the columns the memory of a released result, if there is one, and starts the
// record of the next result's.
func (b *batch) takeReleased() {
	m, ok := b.released.Get().(*resultMemory)
	if !ok {
		m = &resultMemory{pool: b.released}
	}
	for i, c := range m.columns {
		if m.arrays[i].layout == c.layout {
			c.spare = m.arrays[i]
		}
	}
	clear(m.arrays)
	m.columns, m.arrays, b.memory = m.columns[:0], m.arrays[:0], m
}

// add records that a result holds v, the finished vector of c.
func (m *resultMemory) add(c *column, v *table.Vector) {
	m.columns, m.arrays = append(m.columns, c), append(m.arrays, c.memoryOf(v))
}

func (c *column) memoryOf(v *table.Vector) columnMemory {
	arrays := columnMemory{data: v.Data[:0], ends: v.Ends[:0], layout: c.layout}
	if v.Elem != nil {
		arrays.chars = v.Elem.Data[:0]
	}
	return arrays
}

// moveTo gives the arrays to an empty vector.
func (m *columnMemory) moveTo(v *table.Vector) {
	v.Data, v.Ends = m.data, m.ends
	if v.Elem != nil {
		v.Elem.Data = m.chars
	}
	*m = columnMemory{}
}
