package decode

import (
	"fmt"
	"slices"

	"github.com/qkafka/qkafka/table"
)

// Changes is what a batch does to a keyed table. A host empties the table if Truncate is set, removes
// Deletes, then upserts Part.Rows, which holds each key once. The result is the same as applying the
// messages one by one.
type Changes struct {
	Keys     []string // the key columns
	Truncate bool
	// Deletes has the key columns, or no columns while none is known. A key
	// that was deleted and then inserted is both here and in Part.Rows.
	Deletes *table.Table
	// Unchanged gives, by column, the rows of Part.Rows whose cell the source
	// did not send. It is null there, and the host keeps its old one.
	Unchanged map[string][]int64
	// Dropped names the columns that the source table has lost. The host makes
	// them null in every row before it upserts.
	Dropped []string

	truncate  eventPosition
	positions []eventPosition // of each row
}

type action uint8

const (
	upsertRow action = iota
	deleteRow
	moveRow // the key that the next row had before an update
	truncateRows
	noAction
)

// change is the meaning of one row of a builder.
type change struct {
	action    action
	unchanged []string
	dropped   []string // the columns that this row is the first to lack
	position  eventPosition
}

// foldChanges reduces a part that has one row for each change to the net effect of those changes.
func foldChanges(part Part, keys []string, changes []change) Part {
	ix, keyTable := newKeyIndex(len(changes)), keyColumns(part.Rows, keys)
	net := &Changes{Keys: keys, Deletes: &table.Table{}}
	var deleted []int
	var key []byte
	wasDeleted := map[string]bool{}
	truncate := -1
	for row, c := range changes {
		if c.action == truncateRows {
			truncate, net.Truncate, net.truncate = row, true, c.position
		}
	}
	for row, c := range changes {
		key = encodeKey(key[:0], keyTable, row)
		for _, name := range c.dropped {
			ix.setNull(name)
			net.Dropped = append(net.Dropped, name)
		}
		switch {
		case net.Truncate && c.position.precedes(changes[truncate].position, row < truncate):
		case c.action == upsertRow:
			ix.upsert(key, row, c.unchanged)
		case c.action == deleteRow, c.action == moveRow && !slices.Equal(key, encodeKey(nil, keyTable, row+1)):
			ix.remove(key)
			if !wasDeleted[string(key)] {
				wasDeleted[string(key)], deleted = true, append(deleted, row)
			}
		}
	}
	for i, name := range keyTable.Names {
		net.Deletes.Add(name, takeRows(keyTable.Columns[i], deleted))
	}
	folded := Part{Sniffed: part.Sniffed, Changes: net}
	var last []int
	folded.Rows, last, net.Unchanged = ix.current(part.Rows)
	folded.Source, net.positions = slices.Grow(folded.Source, len(last)), slices.Grow(net.positions, len(last))
	for _, row := range last {
		folded.Source = append(folded.Source, part.Source[row])
		net.positions = append(net.positions, changes[row].position)
	}
	return folded
}

// keyColumns returns the named columns, or an empty table if any is missing.
func keyColumns(t *table.Table, keys []string) *table.Table {
	columns := &table.Table{}
	for _, name := range keys {
		if t.Column(name) == nil {
			return &table.Table{}
		}
		columns.Add(name, t.Column(name))
	}
	return columns
}

// State applies the parts of a whole read in order, and returns the topic's current rows. Conform must
// first have given all their Rows the same columns and types.
func State(parts []Part) (*table.Table, error) {
	if len(parts) == 0 {
		return &table.Table{}, nil
	}
	tables := make([]*table.Table, len(parts))
	for i, part := range parts {
		tables[i] = part.Rows
	}
	all := table.Concat(tables)
	if parts[0].Changes == nil {
		return all, nil
	}
	ix, first := newKeyIndex(0), 0
	var positions []eventPosition
	for _, part := range parts {
		if part.Changes.Truncate {
			ix.removeRows(func(row int) bool { return positions[row].precedes(part.Changes.truncate, true) })
		}
		positions = append(positions, part.Changes.positions...)
		for _, name := range part.Changes.Dropped {
			ix.setNull(name)
		}
		if err := ix.apply(part, first); err != nil {
			return nil, err
		}
		first += part.Rows.Len()
	}
	rows, _, _ := ix.current(all)
	return rows, nil
}

// apply records a part's deletes, then its rows, which are numbered from first.
func (ix *keyIndex) apply(part Part, first int) error {
	keys, deletes := keyColumns(part.Rows, part.Changes.Keys), &table.Table{}
	if part.Changes.Deletes.Len() > 0 {
		for i, name := range keys.Names {
			narrow := part.Changes.Deletes.Column(name)
			wide := widened(narrow, layoutOf(keys.Columns[i]), false)
			if wide == nil {
				return fmt.Errorf("column %s: keys were deleted as %s, which the column no longer is (`types` can declare it)", name, narrow.Type)
			}
			deletes.Add(name, wide)
		}
	}
	var key []byte
	for row := range deletes.Len() {
		key = encodeKey(key[:0], deletes, row)
		ix.remove(key)
	}
	unchanged := map[int][]string{}
	for name, rows := range part.Changes.Unchanged {
		for _, row := range rows {
			unchanged[int(row)] = append(unchanged[int(row)], name)
		}
	}
	for row := range part.Rows.Len() {
		key = encodeKey(key[:0], keys, row)
		ix.upsert(key, first+row, unchanged[row])
	}
	return nil
}
