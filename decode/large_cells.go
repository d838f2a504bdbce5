package decode

import (
	"errors"
	"slices"

	"github.com/qkafka/qkafka/internal/tape"
)

const (
	oldKeyHeader = "__debezium.oldkey"
	newKeyHeader = "__debezium.newkey"

	minLargeCell  = 256
	maxLargeCells = 64 << 20
	nodeBytes     = 32
)

var errCellLost = errors.New("the row's key has changed, and the source did not send this unchanged value, " +
	"which is not at hand (with REPLICA IDENTITY FULL on the table it is sent)")

// rowCells is a row's large values, by column.
type rowCells map[string]*tape.Tape

func (cells rowCells) size() (size int) {
	for _, t := range cells {
		size += len(t.Scratch) + nodeBytes*len(t.Nodes)
	}
	return size
}

// largeCells remembers the values that Debezium may not send again. A change of
// key is a delete and a create at one position, so the target has lost the old
// row by the time that the new one needs it.
type largeCells struct {
	byKey  map[string]rowCells // by message key
	moved  map[int64]rowCells  // by position; kept after use, as a batch may be decoded again
	size   int
	missed []int64 // positions of this batch's creates that came before their delete
}

// keep replaces what is remembered of a key. Past the limit, all else is forgotten.
func (l *largeCells) keep(key []byte, cells rowCells) {
	if old, ok := l.byKey[string(key)]; ok {
		l.size -= len(key) + old.size()
		delete(l.byKey, string(key))
	}
	if len(cells) > 0 {
		l.reserve(len(key) + cells.size())
		l.byKey[string(key)] = cells
	}
}

func (l *largeCells) reserve(size int) {
	if l.byKey == nil || l.size+size > maxLargeCells {
		l.byKey, l.moved, l.size = map[string]rowCells{}, map[int64]rowCells{}, 0
	}
	l.size += size
}

// move sets aside the cells of a key that is deleted in order to change.
func (l *largeCells) move(key []byte, position int64) {
	if _, done := l.moved[position]; !done && position != noPosition {
		cells := l.byKey[string(key)]
		l.reserve(nodeBytes + cells.size())
		l.moved[position] = cells
	}
}

// foundLate reports whether decoding the batch again would find cells that were missed.
func (l *largeCells) foundLate() bool {
	return slices.ContainsFunc(l.missed, func(position int64) bool { return l.moved[position] != nil })
}

func (k *keyed) hasHeader(name string) bool {
	for header := range k.builder.messages.Headers(k.builder.index).All() {
		if string(header) == name {
			return true
		}
	}
	return false
}

// putUnchanged lands a placeholder.
func (k *keyed) putUnchanged(c *column) error {
	b := k.builder
	if !k.keyChanged && !k.hasHeader(oldKeyHeader) {
		k.unchanged = append(k.unchanged, c.name)
		k.noteCell(c, k.large.byKey[string(b.messages.Key(b.index))][c.name])
		return nil
	}
	value := k.large.moved[k.place.position][c.name]
	if value == nil {
		k.large.missed = append(k.large.missed, k.place.position)
		return c.fault(errCellLost)
	}
	k.noteCell(c, value)
	return k.putEventValue(c, copyValue(&b.tape, value, 0))
}

// noteIfLarge remembers a value of the row at hand that PostgreSQL may store apart.
func (k *keyed) noteIfLarge(c *column, at int) {
	t := &k.builder.tape
	if n := &t.Nodes[at]; k.place.position != noPosition && len(t.Text(at))+8*int(n.Size) >= minLargeCell {
		value := &tape.Tape{}
		copyValue(value, t, at)
		k.noteCell(c, value)
	}
}

func (k *keyed) noteCell(c *column, value *tape.Tape) {
	if value == nil {
		return
	}
	if k.cells == nil {
		k.cells = rowCells{}
	}
	k.cells[c.name] = value
}
