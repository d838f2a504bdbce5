package decode

import (
	"fmt"
	"slices"

	"github.com/qkafka/qkafka/table"
)

// Changes is what a batch does to a keyed table. A host empties the table if
// Truncate, removes Deletes, then upserts Part.Rows, which holds each key once.
// That gives what the messages would have, applied one by one.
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

	truncate place
	places   []place // of each row
}

type action uint8

const (
	upsertRow action = iota
	deleteRow
	moveRow // the key that the next row had before an update
	truncateRows
	noAction
)

// change says what one row of a builder stands for.
type change struct {
	action    action
	unchanged []string
	dropped   []string // the columns that this row is the first to lack
	place     place
}

// foldChanges turns a part that has a row for each change into their net effect.
func foldChanges(part Part, keys []string, changes []change) Part {
	l, keyTable := newLedger(), keyColumns(part.Rows, keys)
	net := &Changes{Keys: keys, Deletes: &table.Table{}}
	var deleted []int
	var key []byte
	wasDeleted := map[string]bool{}
	truncate := -1
	for row, c := range changes {
		if c.action == truncateRows {
			truncate, net.Truncate, net.truncate = row, true, c.place
		}
	}
	for row, c := range changes {
		key = appendKey(key[:0], keyTable, row)
		for _, name := range c.dropped {
			l.blank(name)
			net.Dropped = append(net.Dropped, name)
		}
		switch {
		case net.Truncate && c.place.precedes(changes[truncate].place, row < truncate):
		case c.action == upsertRow:
			l.upsert(key, row, c.unchanged)
		case c.action == deleteRow, c.action == moveRow && !slices.Equal(key, appendKey(nil, keyTable, row+1)):
			l.remove(key)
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
	folded.Rows, last, net.Unchanged = l.current(part.Rows)
	for _, row := range last {
		folded.Source = append(folded.Source, part.Source[row])
		net.places = append(net.places, changes[row].place)
	}
	return folded
}

// keyColumns returns the named columns, or none if one is lacking.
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

// State folds the parts of a whole read, in order, into the topic's current
// rows. Conform must have brought their Rows to one shape.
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
	l, first := newLedger(), 0
	var places []place
	for _, part := range parts {
		if part.Changes.Truncate {
			l.removeRows(func(row int) bool { return places[row].precedes(part.Changes.truncate, true) })
		}
		places = append(places, part.Changes.places...)
		for _, name := range part.Changes.Dropped {
			l.blank(name)
		}
		if err := l.apply(part, first); err != nil {
			return nil, err
		}
		first += part.Rows.Len()
	}
	rows, _, _ := l.current(all)
	return rows, nil
}

// apply enters a part's deletes, then its rows, which are numbered from first.
func (l *ledger) apply(part Part, first int) error {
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
		key = appendKey(key[:0], deletes, row)
		l.remove(key)
	}
	unchanged := map[int][]string{}
	for name, rows := range part.Changes.Unchanged {
		for _, row := range rows {
			unchanged[int(row)] = append(unchanged[int(row)], name)
		}
	}
	for row := range part.Rows.Len() {
		key = appendKey(key[:0], keys, row)
		l.upsert(key, first+row, unchanged[row])
	}
	return nil
}
