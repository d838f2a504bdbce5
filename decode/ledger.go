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

// ledger follows which row of a table holds the last state of each key. Keys
// stay in the order of their insertion, as in a keyed table of q's.
type ledger struct {
	places  map[string]int
	entries []entry
}

type entry struct {
	row     int
	earlier map[string]int // by column, the row to take an unchanged cell from
}

func newLedger() *ledger { return &ledger{places: map[string]int{}} }

func (l *ledger) upsert(key []byte, row int, unchanged []string) {
	place, ok := l.places[string(key)]
	if !ok {
		place = len(l.entries)
		l.places[string(key)], l.entries = place, append(l.entries, entry{row: noRow})
	}
	next := entry{row: row}
	if len(unchanged) > 0 {
		next.earlier = make(map[string]int, len(unchanged))
	}
	for _, name := range unchanged {
		next.earlier[name] = l.entries[place].rowOf(name)
	}
	l.entries[place] = next
}

// blank makes a column null in every row so far.
func (l *ledger) blank(column string) {
	for i := range l.entries {
		e := &l.entries[i]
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

func (l *ledger) remove(key []byte) {
	if place, ok := l.places[string(key)]; ok {
		l.entries[place] = entry{row: noRow}
		delete(l.places, string(key))
	}
}

func (l *ledger) removeRows(isGone func(row int) bool) {
	for key, place := range l.places {
		if isGone(l.entries[place].row) {
			l.remove([]byte(key))
		}
	}
}

// current returns the state of each key, the row of all that last changed it,
// and the cells that no row of all has sent.
func (l *ledger) current(all *table.Table) (state *table.Table, last []int, unsent map[string][]int64) {
	live := slices.DeleteFunc(slices.Clone(l.entries), func(e entry) bool { return e.row == noRow })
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

// takeRows returns the given items of v, copying neighbours together.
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

// appendKey appends bytes that two rows share only if their cells are the same.
func appendKey(dst []byte, keys *table.Table, row int) []byte {
	for _, v := range keys.Columns {
		if v.Type == table.Mixed || v.Type == table.List && !v.HoldsBytes() {
			dst = appendIdentity(dst, v.At(row))
		} else {
			dst = append(binary.AppendUvarint(dst, uint64(len(v.Bytes(row)))), v.Bytes(row)...)
		}
	}
	return dst
}

func appendIdentity(dst []byte, value table.Value) []byte {
	switch v := value.(type) {
	case table.Atom:
		return append(binary.AppendUvarint(append(dst, 'a', byte(v.Type)), uint64(len(v.Data))), v.Data...)
	case *table.Dict:
		return appendIdentity(appendIdentity(append(dst, 'd'), v.Keys), v.Values)
	}
	items, isList := table.Items(value)
	if !isList {
		return append(dst, 'n')
	}
	dst = binary.AppendUvarint(append(dst, 'l'), uint64(len(items)))
	for _, item := range items {
		dst = appendIdentity(dst, item)
	}
	return dst
}
