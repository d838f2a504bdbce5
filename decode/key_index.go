package decode

import (
	"encoding/binary"
	"slices"

	"github.com/qkafka/qkafka/table"
)

// noRow is the row of a key that is gone, or of a cell that was never sent.
const noRow = -1

// nullRow is the row of a cell whose column was dropped.
const nullRow = -2

// keyIndex tracks which row of a table holds the latest state of each key. Keys stay in insertion
// order, as in a q keyed table.
type keyIndex struct {
	byKey   map[string]int
	entries []entry
}

type entry struct {
	row     int
	earlier map[string]int // by column, the row to take an unchanged cell from
}

// newKeyIndex returns an index with capacity for size keys.
func newKeyIndex(size int) *keyIndex {
	return &keyIndex{byKey: make(map[string]int, size), entries: make([]entry, 0, size)}
}

func (ix *keyIndex) upsert(key []byte, row int, unchanged []string) {
	at, ok := ix.byKey[string(key)]
	if !ok {
		at = len(ix.entries)
		ix.byKey[string(key)], ix.entries = at, append(ix.entries, entry{row: noRow})
	}
	next := entry{row: row}
	if len(unchanged) > 0 {
		next.earlier = make(map[string]int, len(unchanged))
	}
	for _, name := range unchanged {
		next.earlier[name] = ix.entries[at].rowOf(name)
	}
	ix.entries[at] = next
}

// blank makes a column null in every row so far.
func (ix *keyIndex) setNull(column string) {
	for i := range ix.entries {
		e := &ix.entries[i]
		if e.earlier == nil {
			e.earlier = map[string]int{}
		}
		e.earlier[column] = nullRow
	}
}

func (e entry) rowOf(column string) int {
	if row, ok := e.earlier[column]; ok {
		return row
	}
	return e.row
}

func (ix *keyIndex) remove(key []byte) {
	if at, ok := ix.byKey[string(key)]; ok {
		ix.entries[at] = entry{row: noRow}
		delete(ix.byKey, string(key))
	}
}

func (ix *keyIndex) removeRows(isGone func(row int) bool) {
	for key, at := range ix.byKey {
		if isGone(ix.entries[at].row) {
			ix.remove([]byte(key))
		}
	}
}

// current returns the latest state of each key, the row of all that last changed each, and by column
// the rows of state whose value was never sent.
func (ix *keyIndex) current(all *table.Table) (state *table.Table, last []int, unsent map[string][]int64) {
	live := slices.DeleteFunc(slices.Clone(ix.entries), func(e entry) bool { return e.row == noRow })
	state, unsent = &table.Table{}, map[string][]int64{}
	rows := make([]int, len(live))
	for c, name := range all.Names {
		for i, e := range live {
			rows[i] = e.rowOf(name)
			if rows[i] == noRow {
				rows[i], unsent[name] = e.row, append(unsent[name], int64(i))
			}
		}
		state.Add(name, takeRows(all.Columns[c], rows))
	}
	for i, e := range live {
		rows[i] = e.row
	}
	return state, rows, unsent
}

// takeRows returns the given items of v. Consecutive items are copied together.
func takeRows(v *table.Vector, rows []int) *table.Vector {
	taken := v.Empty()
	for len(rows) > 0 {
		if rows[0] == nullRow {
			taken.AppendNull()
			rows = rows[1:]
			continue
		}
		n := 1
		for n < len(rows) && rows[n] == rows[0]+n {
			n++
		}
		taken.AppendRange(v, rows[0], rows[0]+n)
		rows = rows[n:]
	}
	return taken
}

// encodeKey appends an encoding of a row's key. Two rows have the same encoding only if their keys are
// equal.
func encodeKey(dst []byte, keys *table.Table, row int) []byte {
	for _, v := range keys.Columns {
		if v.Type == table.Mixed || v.Type == table.List && !v.HoldsBytes() {
			dst = encodeValue(dst, v.At(row))
		} else {
			dst = append(binary.AppendUvarint(dst, uint64(len(v.Bytes(row)))), v.Bytes(row)...)
		}
	}
	return dst
}

func encodeValue(dst []byte, value table.Value) []byte {
	switch v := value.(type) {
	case table.Atom:
		return append(binary.AppendUvarint(append(dst, 'a', byte(v.Type)), uint64(len(v.Data))), v.Data...)
	case *table.Dict:
		return encodeValue(encodeValue(append(dst, 'd'), v.Keys), v.Values)
	}
	items, isList := table.Items(value)
	if !isList {
		return append(dst, 'n')
	}
	dst = binary.AppendUvarint(append(dst, 'l'), uint64(len(items)))
	for _, item := range items {
		dst = encodeValue(dst, item)
	}
	return dst
}
