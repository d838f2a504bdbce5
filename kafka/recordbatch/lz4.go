package recordbatch

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/pierrec/lz4/v4"
)

// The lz4 library's frame reader copies each block twice and verifies checksums that
// the batch's CRC makes redundant. So frames are read here, and only blocks there.
const (
	lz4Magic         = 0x184D2204
	lz4MinHeaderSize = 7 // the magic, the flags, the block size and a checksum
	lz4Window        = 64 << 10
	lz4MaxBlock      = 4 << 20
	lz4StoredBit     = 1 << 31 // in a block's length

	lz4VersionBits        = 0xC0
	lz4Version            = 0x40
	lz4IndependentBit     = 0x20
	lz4BlockChecksumBit   = 0x10
	lz4ContentSizeBit     = 0x08
	lz4ContentChecksumBit = 0x04
	lz4DictionaryBit      = 0x01
)

type lz4Block struct {
	bytes   []byte
	stored  bool // not compressed
	history int  // how many of the bytes before it the block may refer to
}

func (b lz4Block) decode(dst, before []byte) (int, error) {
	if !b.stored {
		return lz4.UncompressBlockWithDict(b.bytes, dst, before[len(before)-b.history:])
	}
	if len(b.bytes) > len(dst) {
		return 0, io.ErrShortBuffer
	}
	return copy(dst, b.bytes), nil
}

// sumLZ4Blocks calls decode with each block of each frame, and the size of those before it.
func sumLZ4Blocks(src []byte, decode func(block lz4Block, at int) (int, error)) (total int, err error) {
	// take returns nil, now and from then on, if src is too short.
	take := func(n int) (taken []byte) {
		if n > len(src) {
			src = nil
			return nil
		}
		taken, src = src[:n], src[n:]
		return taken
	}
	for len(src) > 0 {
		header := take(lz4MinHeaderSize)
		if header == nil || binary.LittleEndian.Uint32(header) != lz4Magic || header[4]&(lz4VersionBits|lz4DictionaryBit) != lz4Version {
			return 0, errors.New("bad frame header")
		}
		flags, frameStart := header[4], total
		if flags&lz4ContentSizeBit != 0 {
			take(8)
		}
		for {
			field := take(4)
			if field == nil {
				return 0, errCutOff
			}
			length := binary.LittleEndian.Uint32(field)
			if length == 0 {
				break
			}
			block := lz4Block{bytes: take(int(length &^ lz4StoredBit)), stored: length&lz4StoredBit != 0}
			if flags&lz4IndependentBit == 0 {
				block.history = min(total-frameStart, lz4Window)
			}
			size, err := decode(block, total)
			total += size
			if err != nil || total > MaxBatchBytes {
				return total, err
			}
			if flags&lz4BlockChecksumBit != 0 {
				take(4)
			}
		}
		if flags&lz4ContentChecksumBit != 0 && take(4) == nil {
			return 0, errCutOff
		}
	}
	return total, nil
}

func decodeLZ4(dst, src []byte) (int, error) {
	return sumLZ4Blocks(src, func(block lz4Block, at int) (int, error) { return block.decode(dst[at:], dst[:at]) })
}

func measureLZ4(src []byte) (int, error) {
	// A block's size does not depend on what the bytes before it hold. No byte unpacks to more than 255.
	scratch := make([]byte, lz4Window+min(lz4MaxBlock, 255*len(src)))
	return sumLZ4Blocks(src, func(block lz4Block, _ int) (int, error) {
		return block.decode(scratch[lz4Window:], scratch[:lz4Window])
	})
}
