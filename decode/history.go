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

// noLSN stands for a missing source.lsn. It sorts last, so that such a row is never taken to be older
// than a truncate.
const noLSN = math.MaxInt64

// maxStarts limits the saved histories. It exceeds the number of batches that a caller can decode
// ahead and then have decoded again.
const maxStarts = 64

var errTruncateOrder = errors.New("a truncate cannot be put in order with the rows of another partition " +
	"(give a topic that carries truncates one partition)")

// eventPosition is an event's Kafka partition and its log sequence number (LSN) in the database.
type eventPosition struct {
	partition int32
	lsn       int64
}

// history is what earlier events say about the whole table. Kafka has no order across partitions, so
// truncates and dropped columns are ordered by LSN.
type history struct {
	offsets   map[int32]int64 // the last message of each partition
	latest    map[int32]int64 // the highest LSN among each partition's rows
	truncated bool
	truncate  eventPosition // the last truncate
	fields    []string      // the field names of the newest row, whose LSN is fieldsAt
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

// begin starts a batch. A batch that is decoded again starts from the history that it had the first
// time.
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

func lsnAt(t *tape.Tape, at int) int64 {
	if at >= 0 {
		if lsn, ok := wholeOf(&t.Nodes[at]); ok {
			return lsn
		}
	}
	return noLSN
}

func wholeOf(n *tape.Node) (int64, bool) {
	if n.Kind == tape.Number {
		return cell.Long(n)
	}
	return int64(n.Bits), n.Kind == tape.Atom && (n.Type() == table.Long || n.Type() == table.Int)
}

// precedes reports whether a row at p is older than a truncate. Within one partition, cameFirst
// decides: it is whether the row's message came before the truncate's.
func (p eventPosition) precedes(truncate eventPosition, cameFirst bool) bool {
	if p.partition == truncate.partition {
		return cameFirst
	}
	return p.lsn <= truncate.lsn
}

// appendTruncate appends a truncate. It rejects one that could remove newer rows.
func (k *keyed) appendTruncate() error {
	h := &k.now
	if h.truncated && h.truncate.partition != k.position.partition {
		if max(h.truncate.lsn, k.position.lsn) == noLSN {
			return errTruncateOrder
		}
		if k.position.lsn <= h.truncate.lsn {
			return nil
		}
	}
	for partition, latest := range h.latest {
		delivered, ok := k.before.latest[partition]
		ok = ok && !k.builder.options.Undelivered // State keeps the newer rows of a whole read
		if partition != k.position.partition && (max(latest, k.position.lsn) == noLSN || ok && delivered > k.position.lsn) {
			return errTruncateOrder
		}
	}
	k.unchanged = nil
	if err := k.builder.endRow(); err != nil {
		return err
	}
	h.truncated, h.truncate = true, k.position
	return k.recordChange(truncateRows, noKey)
}

// isTruncated reports whether a truncate already seen in another partition removes the current row.
func (k *keyed) isTruncated() (bool, error) {
	h := &k.now
	if !h.truncated || h.truncate.partition == k.position.partition {
		return false, nil
	}
	if max(h.truncate.lsn, k.position.lsn) == noLSN {
		return false, errTruncateOrder
	}
	return k.position.precedes(h.truncate, false), nil
}

// isInOrder reports whether the current event can be put in order with the earlier ones.
func (k *keyed) isInOrder() bool {
	_, seen := k.now.latest[k.position.partition]
	return k.position.lsn != noLSN || seen && len(k.now.latest) == 1 || len(k.now.latest) == 0
}

// nullDroppedFields sets to null the fields of an out-of-order row that a newer row no longer has.
func (k *keyed) nullDroppedFields(row int) {
	t := &k.builder.tape
	if k.position.lsn >= k.now.fieldsAt || sameFields(t, row, k.now.fields) {
		return
	}
	for i := row + 1; i < t.Next(row); i = t.Next(i) {
		if n := &t.Nodes[i]; !slices.Contains(k.now.fields, string(t.Key(i))) {
			*n = tape.Node{Kind: tape.Null, Key: n.Key, Size: n.Size}
		}
	}
}

// droppedColumns returns the columns that the previous newest row had and this one lacks, and records
// this row as the newest. It does nothing for an older row.
func (k *keyed) droppedColumns(row int) (dropped []string) {
	h, t := &k.now, &k.builder.tape
	if k.position.lsn < h.fieldsAt {
		return nil
	}
	h.fieldsAt = k.position.lsn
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
