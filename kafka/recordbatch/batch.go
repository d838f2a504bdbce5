// Package recordbatch reads the record batches of a Fetch response. Scan reads
// their headers, so that the next fetch can go out at once; Unpack does the rest,
// on any goroutine. No record is returned, and no batch is left out, before the
// batch's CRC has been checked.
package recordbatch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
)

// Where a batch's header keeps its fields. The old message formats share the
// offset, the length and the magic byte.
const (
	lengthAt        = 8
	leaderEpochAt   = 12
	magicAt         = 16
	crcAt           = 17
	attributesAt    = 21
	lastDeltaAt     = 23
	firstTimeAt     = 27
	maxTimeAt       = 35
	producerAt      = 43
	countAt         = 57
	headerSize      = 61
	lengthFieldsEnd = 12 // the length counts the bytes after this
)

// The bits of a batch's attributes.
const (
	codecBits        = 0x07
	logAppendTimeBit = 0x08
	transactionalBit = 0x10
	controlBit       = 0x20
)

// ErrCRC is the cause of the error for a batch whose bytes have been damaged.
var ErrCRC = errors.New("it fails its CRC check")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Batch is one record batch, unread but for its header, or one message of an old
// format. Compaction can leave First and Last without records. An old compressed
// message tells neither its first offset nor its count, so its First is the lowest
// possible and its Count is 1.
type Batch struct {
	Bytes       []byte // its capacity reaches the end of the partition's bytes in the response
	First, Last int64
	Count       int
	LeaderEpoch int32 // -1 in the old formats

	attributes byte
	old        bool
	err        error // why Unpack failed: by then it may have changed Bytes
}

func (b *Batch) isCompressed() bool { return b.attributes&codecBits != 0 }

// IsBrokerTime reports whether the leader of LeaderEpoch stamped the batch's records.
func (b *Batch) IsBrokerTime() bool { return !b.old && b.attributes&logAppendTimeBit != 0 }

// Size returns the bytes that the batches take.
func Size(batches []Batch) (size int) {
	for i := range batches {
		size += len(batches[i].Bytes)
	}
	return size
}

// Detach moves the batches out of their response, into one buffer of their own.
func Detach(batches []Batch) {
	rest := make([]byte, Size(batches))
	for i := range batches {
		size := copy(rest, batches[i].Bytes)
		batches[i].Bytes, rest = rest[:size], rest[size:]
	}
}

// readHeader reads the batch at the start of data. Its Bytes are nil if it is cut off.
func readHeader(data []byte) (Batch, error) {
	if len(data) <= magicAt {
		return Batch{}, nil
	}
	size, magic := lengthFieldsEnd+int(int32At(data, lengthAt)), data[magicAt]
	b := Batch{First: int64At(data, 0), old: magic < 2}
	switch {
	case size < minOldSize:
		return b, fmt.Errorf("its length of %d bytes is too short", size)
	case size > len(data):
		return Batch{}, nil
	case magic > 2:
		return b, fmt.Errorf("it has the unknown format %d", magic)
	case b.First < 0 || b.First >= math.MaxInt64-math.MaxInt32:
		return b, errors.New("its offset is out of range")
	case b.old:
		b.Bytes, b.Last, b.Count, b.LeaderEpoch = data[:size], b.First, 1, -1
		b.attributes = data[oldAttributesAt] & (codecBits | logAppendTimeBit)
		return b, nil
	case size < headerSize:
		return b, fmt.Errorf("its length of %d bytes is too short", size)
	}
	b.Bytes, b.attributes = data[:size], data[attributesAt+1]
	b.Last, b.Count = b.First+int64(int32At(data, lastDeltaAt)), int(int32At(data, countAt))
	b.LeaderEpoch = int32At(data, leaderEpochAt)
	if b.Count < 0 || int64(b.Count) > b.Last-b.First+1 {
		return b, fmt.Errorf("it claims %d records up to offset %d", b.Count, b.Last)
	}
	return b, nil
}

func (b *Batch) checkCRC() error {
	var stated int32
	var actual uint32
	if b.old {
		stated, actual = int32At(b.Bytes, oldCRCAt), crc32.ChecksumIEEE(b.Bytes[magicAt:])
	} else {
		stated, actual = int32At(b.Bytes, crcAt), crc32.Checksum(b.Bytes[attributesAt:], castagnoli)
	}
	if uint32(stated) != actual {
		return ErrCRC
	}
	return nil
}

func (b *Batch) unreadable(cause error) error {
	return fmt.Errorf("cannot read the record batch at offset %d: %w", b.First, cause)
}

func int32At(b []byte, at int) int32 { return int32(binary.BigEndian.Uint32(b[at:])) }
func int64At(b []byte, at int) int64 { return int64(binary.BigEndian.Uint64(b[at:])) }
