package recordbatch

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sort"

	"github.com/qkafka/qkafka/table"
)

// A record is its length, a byte of attributes, a time delta, an offset delta, a key,
// a value and a count of headers. Each takes at least a byte.
const minRecordSize = 7

// index lists the wanted records of the batch, which fill ms.Bytes from start.
func (b *Batch) index(ms *table.Messages, start int, want span) error {
	if size := len(ms.Bytes) - start; b.Count > size/minRecordSize {
		return fmt.Errorf("it claims %d records in %d bytes", b.Count, size)
	}
	ms.List = slices.Grow(ms.List, b.Count)
	added := ms.List[len(ms.List):][:b.Count]
	base := table.Message{Offset: b.First, Time: int64At(b.Bytes, firstTimeAt), Partition: want.partition}
	read, end := walk(added, ms.Bytes, start, &base)
	switch {
	case read < b.Count:
		return fmt.Errorf("record %d of its %d is malformed", read+1, b.Count)
	case end < len(ms.Bytes):
		return fmt.Errorf("it has %d bytes after its %d records", len(ms.Bytes)-end, b.Count)
	case read > 0 && added[read-1].Offset > b.Last:
		return fmt.Errorf("it ends at offset %d but holds offset %d", b.Last, added[read-1].Offset)
	}
	if b.attributes&logAppendTimeBit != 0 {
		for i := range added {
			added[i].Time = int64At(b.Bytes, maxTimeAt)
		}
	}
	if want.from > b.First || want.end <= b.Last {
		added = added[:sort.Search(len(added), func(i int) bool { return added[i].Offset >= want.end })]
		added = slices.Delete(added, 0, sort.Search(len(added), func(i int) bool { return added[i].Offset >= want.from }))
	}
	ms.List = ms.List[:len(ms.List)+len(added)]
	return nil
}

// walk fills list from the records that start at data[at], whose deltas count from
// base. It returns how many were well formed and in order, and where they end. Each
// key and set of headers is moved up against its value, as table.Message requires.
func walk(list []table.Message, data []byte, at int, base *table.Message) (read, end int) {
	previous := base.Offset - 1
	for read < len(list) {
		n, next := walkSimple(list[read:], data, at, base, previous)
		if n == 0 {
			n, next = 1, readRecord(&list[read], data, at, base)
			if next < 0 || list[read].Offset <= previous {
				break
			}
		}
		read, at = read+n, next
		previous = list[read-1].Offset
	}
	return read, at
}

// walkSimple is the fast path of walk. It stops before a record that has headers, has
// a long varint, is malformed or is near the end of data, and leaves it unchanged.
func walkSimple(list []table.Message, data []byte, at int, base *table.Message, previous int64) (read, end int) {
	// Each field is stored as soon as it is read, so that few values need registers.
	const maxHead = 16 // more than the fields before a key can take here
	data = data[:len(data):len(data)]
	for i := range list {
		m := &list[i]
		if at < 0 || at > len(data)-maxHead {
			return i, at
		}
		head := (*[maxHead]byte)(data[at : at+maxHead : at+maxHead])
		size, used := shortVarint(binary.LittleEndian.Uint32(head[:]))
		last := at + used + size>>1 - 1 // the count of headers
		if size&1 != 0 || uint(last) >= uint(len(data)) || data[last] != 0 {
			return i, at
		}
		delta, n := shortVarint(binary.LittleEndian.Uint32(head[used+1 : used+5]))
		if delta == longVarint {
			return i, at
		}
		m.Time, m.Partition, m.HeadersLen = base.Time+int64(unzigzag(delta)), base.Partition, 0
		used += 1 + n
		delta, n = shortVarint(binary.LittleEndian.Uint32(head[used : used+4]))
		m.Offset = base.Offset + int64(delta>>1)
		if delta&1 != 0 || m.Offset <= previous {
			return i, at
		}
		previous = m.Offset
		used += n
		keyLen, n := shortVarint(binary.LittleEndian.Uint32(head[used : used+4]))
		keyEnd := at + used + n + keyLen>>1
		if isBelowNull(keyLen) || keyEnd > len(data)-4 {
			return i, at
		}
		m.KeyLen = int32(unzigzag(keyLen))
		keyLen >>= 1
		valueLen, n := shortVarint(binary.LittleEndian.Uint32(data[keyEnd : keyEnd+4 : keyEnd+4]))
		valueAt := keyEnd + n
		if isBelowNull(valueLen) || valueAt+valueLen>>1 != last {
			return i, at
		}
		m.ValueLen, m.Start = int32(unzigzag(valueLen)), int64(valueAt-keyLen)
		// The key moves in whole words from its end. A call here would slow every record.
		for ; keyLen >= 8; keyLen, keyEnd, valueAt = keyLen-8, keyEnd-8, valueAt-8 {
			moveWord(data, valueAt-8, keyEnd-8)
		}
		if keyLen >= 3 { // the word's other bytes are the five or more before the key, which have been read
			moveWord(data, valueAt-8, keyEnd-8)
		} else {
			for n := 1; n <= keyLen; n++ {
				data[valueAt-n] = data[keyEnd-n]
			}
		}
		at = last + 1
	}
	return len(list), at
}

func moveWord(data []byte, to, from int) {
	binary.LittleEndian.PutUint64(data[to:to+8:to+8], binary.LittleEndian.Uint64(data[from:from+8:from+8]))
}

// longVarint stands for a varint of more than three bytes. It is odd, so it reads as
// a negative number, which no length or offset delta may be.
const longVarint = 1<<21 + 1

// shortVarint returns the varint that a little-endian word starts with, still in zigzag form.
func shortVarint(w uint32) (zigzag, size int) {
	switch {
	case w&0x80 == 0:
		return int(w & 0x7f), 1
	case w&0x8000 == 0:
		return int(w&0x7f | w>>1&0x3f80), 2
	case w&0x800000 == 0:
		return int(w&0x7f | w>>1&0x3f80 | w>>2&0x1fc000), 3
	}
	return longVarint, 3
}

func unzigzag(n int) int          { return n>>1 ^ -(n & 1) }
func isBelowNull(zigzag int) bool { return zigzag&1 != 0 && zigzag != 1 }

// readRecord reads any record, and returns its end, or -1 if it is malformed.
func readRecord(m *table.Message, data []byte, at int, base *table.Message) int {
	r := reader{data: data, at: at}
	size := r.length()
	if size < minRecordSize-1 {
		return -1
	}
	r.data = data[:r.at+size]
	r.at++ // the attributes are unused
	timeDelta, offsetDelta := r.varint(), r.varint()
	keyAt, keyLen := r.field()
	valueAt, valueLen := r.field()
	valueEnd := r.at
	count := r.length()
	headersAt := r.at
	for range count {
		_, nameLen := r.field()
		r.field()
		if nameLen < 0 {
			return -1
		}
	}
	if r.failed || count < 0 || r.at != len(r.data) {
		return -1
	}
	start := valueAt - max(keyLen, 0)
	copy(data[start:valueAt], data[keyAt:])
	copy(data[valueEnd:], r.data[headersAt:])
	*m = table.Message{
		Offset: base.Offset + offsetDelta, Time: base.Time + timeDelta, Start: int64(start), Partition: base.Partition,
		KeyLen: int32(keyLen), ValueLen: int32(valueLen), HeadersLen: int32(r.at - headersAt),
	}
	return r.at
}

// reader reads a record's fields. It never moves past the end of data.
type reader struct {
	data   []byte
	at     int
	failed bool
}

func (r *reader) varint() int64 {
	value, size := binary.Varint(r.data[r.at:])
	if size <= 0 {
		r.failed = true
		return -1
	}
	r.at += size
	return value
}

// length reads a count of bytes that are still to come, or -1 for null.
func (r *reader) length() int {
	n := r.varint()
	if n < -1 || n > int64(len(r.data)-r.at) {
		r.failed = true
		return -1
	}
	return int(n)
}

// field passes over a length and that many bytes.
func (r *reader) field() (at, length int) {
	length = r.length()
	at = r.at
	r.at += max(length, 0)
	return at, length
}
