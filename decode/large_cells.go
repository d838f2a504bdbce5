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

// largeCells caches the values that Debezium may replace with a placeholder. A change of key comes as
// a delete and a create with the same LSN, so the target no longer has the old row when the new one
// needs its values.
type largeCells struct {
	byKey  map[string]rowCells // by message key
	moved  map[int64]rowCells  // by LSN; kept after use, as a batch may be decoded again
	size   int
	missed []int64 // the LSNs of this batch's creates that came before their delete
}

// keep replaces the cached values of a key. The cache is emptied when it reaches its limit.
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

// move saves a deleted key's values for the create that has the same LSN.
func (l *largeCells) move(key []byte, lsn int64) {
	if _, done := l.moved[lsn]; !done && lsn != noLSN {
		cells := l.byKey[string(key)]
		l.reserve(nodeBytes + cells.size())
		l.moved[lsn] = cells
	}
}

// needsSecondPass reports whether decoding the batch again would find values that were missing.
func (l *largeCells) needsSecondPass() bool {
	return slices.ContainsFunc(l.missed, func(lsn int64) bool { return l.moved[lsn] != nil })
}

func (k *keyed) hasHeader(name string) bool {
	for header := range k.builder.messages.Headers(k.builder.index).All() {
		if string(header) == name {
			return true
		}
	}
	return false
}

// putUnchanged handles a placeholder. It marks the cell as unchanged or, if the row's key has changed,
// stores the cached value.
func (k *keyed) putUnchanged(c *column) error {
	b := k.builder
	if !k.keyChanged && !k.hasHeader(oldKeyHeader) {
		k.unchanged = append(k.unchanged, c.name)
		k.cacheCell(c, k.large.byKey[string(b.messages.Key(b.index))][c.name])
		return nil
	}
	value := k.large.moved[k.position.lsn][c.name]
	if value == nil {
		k.large.missed = append(k.large.missed, k.position.lsn)
		return c.wrapError(errCellLost)
	}
	k.cacheCell(c, value)
	return k.putEventValue(c, copyValue(&b.tape, value, 0))
}

// cacheIfLarge caches a value of the current row that is large enough for PostgreSQL to TOAST.
func (k *keyed) cacheIfLarge(c *column, at int) {
	t := &k.builder.tape
	if n := &t.Nodes[at]; k.position.lsn != noLSN && len(t.Text(at))+8*int(n.Size) >= minLargeCell {
		value := &tape.Tape{}
		copyValue(value, t, at)
		k.cacheCell(c, value)
	}
}

func (k *keyed) cacheCell(c *column, value *tape.Tape) {
	if value == nil {
		return
	}
	if k.cells == nil {
		k.cells = rowCells{}
	}
	k.cells[c.name] = value
}
