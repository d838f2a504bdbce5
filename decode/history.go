package decode

import (
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// noPosition is that of an event with no source.lsn. It sorts last, so that
// such a row is never taken to be older than a truncate.
const noPosition = math.MaxInt64

// maxStarts is more than the batches that can be decoded and then sent back.
const maxStarts = 64

var errTruncateOrder = errors.New("a truncate cannot be put in order with the rows of another partition " +
	"(give a topic that carries truncates one partition)")

// place is where an event is in Kafka and in the database's log.
type place struct {
	partition int32
	position  int64
}

// history is what earlier events say about the whole table. Kafka does not
// order partitions, so truncates and dropped columns go by position.
type history struct {
	offsets   map[int32]int64 // the last message of each partition
	latest    map[int32]int64 // the highest position of each partition's rows
	truncated bool
	truncate  place    // the last one
	fields    []string // those of the newest row
	fieldsAt  int64
}

func (h history) clone() history {
	clone := h
	clone.offsets, clone.latest = map[int32]int64{}, map[int32]int64{}
	maps.Copy(clone.offsets, h.offsets)
	maps.Copy(clone.latest, h.latest)
	return clone
}

func (h history) hasSeen(m table.Message) bool {
	last, ok := h.offsets[m.Partition]
	return ok && m.Offset <= last
}

// begin starts a batch. One that is decoded again starts from where it did before.
func (k *keyed) begin(ms *table.Messages) {
	if !k.debezium {
		return
	}
	k.starts = append(k.starts[max(len(k.starts)-maxStarts, 0):], k.now)
	last := len(k.starts) - 1
	for last >= 0 && slices.ContainsFunc(ms.List, k.starts[last].hasSeen) {
		last--
	}
	if last >= 0 {
		k.before, k.starts = k.starts[last], k.starts[:last+1]
	} else if k.builder.options.Undelivered {
		k.before, k.starts = history{}, nil // a whole read has started again
	} else {
		// After a seek far back, the target still has the newer rows.
		k.before = k.now.clone()
		k.before.offsets, k.before.fields, k.before.fieldsAt, k.starts = nil, nil, 0, nil
	}
	k.now = k.before.clone()
	k.large.missed = nil
}

func positionAt(t *tape.Tape, at int) int64 {
	if at >= 0 {
		if position, ok := wholeOf(&t.Nodes[at]); ok {
			return position
		}
	}
	return noPosition
}

func wholeOf(n *tape.Node) (int64, bool) {
	if n.Kind == tape.Number {
		return cell.Long(n)
	}
	return int64(n.Bits), n.Kind == tape.Atom && (n.Type() == table.Long || n.Type() == table.Int)
}

// precedes reports whether a truncate removes a row, which came first in the batch or not.
func (p place) precedes(truncate place, cameFirst bool) bool {
	if p.partition == truncate.partition {
		return cameFirst
	}
	return p.position <= truncate.position
}

// landTruncate refuses a truncate that would remove rows which are newer than it.
func (k *keyed) landTruncate() error {
	h := &k.now
	if h.truncated && h.truncate.partition != k.place.partition {
		if max(h.truncate.position, k.place.position) == noPosition {
			return errTruncateOrder
		}
		if k.place.position <= h.truncate.position {
			return nil
		}
	}
	for partition, latest := range h.latest {
		delivered, ok := k.before.latest[partition]
		ok = ok && !k.builder.options.Undelivered // State keeps the newer rows of a whole read
		if partition != k.place.partition && (max(latest, k.place.position) == noPosition || ok && delivered > k.place.position) {
			return errTruncateOrder
		}
	}
	k.unchanged = nil
	if err := k.builder.endRow(); err != nil {
		return err
	}
	h.truncated, h.truncate = true, k.place
	return k.note(truncateRows, noKey)
}

// isTruncated reports whether a truncate that has been met removes the row at hand.
func (k *keyed) isTruncated() (bool, error) {
	h := &k.now
	if !h.truncated || h.truncate.partition == k.place.partition {
		return false, nil
	}
	if max(h.truncate.position, k.place.position) == noPosition {
		return false, errTruncateOrder
	}
	return k.place.precedes(h.truncate, false), nil
}

// isInOrder reports whether the event at hand can be put in order with the earlier ones.
func (k *keyed) isInOrder() bool {
	_, seen := k.now.latest[k.place.partition]
	return k.place.position != noPosition || seen && len(k.now.latest) == 1 || len(k.now.latest) == 0
}

// blankDroppedFields nulls what a late row has of columns that a newer row lacked.
func (k *keyed) blankDroppedFields(row int) {
	t := &k.builder.tape
	if k.place.position >= k.now.fieldsAt || sameFields(t, row, k.now.fields) {
		return
	}
	for i := row + 1; i < t.Next(row); i = t.Next(i) {
		if n := &t.Nodes[i]; !slices.Contains(k.now.fields, string(t.Key(i))) {
			*n = tape.Node{Kind: tape.Null, Key: n.Key, Size: n.Size}
		}
	}
}

// droppedColumns takes a row as the newest if it is, and returns the columns that it no longer has.
func (k *keyed) droppedColumns(row int) (dropped []string) {
	h, t := &k.now, &k.builder.tape
	if k.place.position < h.fieldsAt {
		return nil
	}
	h.fieldsAt = k.place.position
	if sameFields(t, row, h.fields) {
		return nil
	}
	for _, name := range h.fields {
		f := *k.builder.fields.slot([]byte(name))
		if f != nil && f.column != nil && t.Member(row, name) < 0 && !slices.Contains(k.keys, f.column.name) {
			dropped = append(dropped, f.column.name)
		}
	}
	h.fields = nil
	for i := row + 1; i < t.Next(row); i = t.Next(i) {
		h.fields = append(h.fields, string(t.Key(i)))
	}
	return dropped
}

func sameFields(t *tape.Tape, row int, fields []string) bool {
	if int(t.Nodes[row].Bits) != len(fields) {
		return false
	}
	at := row + 1
	for _, name := range fields {
		if string(t.Key(at)) != name {
			return false
		}
		at = t.Next(at)
	}
	return true
}
