package arrow

import (
	"github.com/qkafka/qkafka/table"
)

// The buffers of a flat array. Text has its offsets in place of values, and then its bytes.
const (
	validityBuffer = iota
	valuesBuffer
	textBuffer
)

// preparePieces prepares one array from all the pieces of a column. Flat pieces are
// written directly, and others are joined first. So are pieces with an error, so that it
// names the row in the whole column.
func preparePieces(pieces table.Pieces) (*pendingArray, error) {
	if len(pieces) == 1 {
		return prepareVector(pieces[0])
	}
	if v := pieces[0]; v.Type == table.Mixed || v.Type == table.Bool || v.Type == table.List && !v.HoldsBytes() {
		return prepareVector(pieces.Joined())
	}
	parts, text := make([]*pendingArray, len(pieces)), 0
	for i, piece := range pieces {
		part, err := prepareVector(piece)
		parts[i] = part
		if err == nil && len(part.buffers) > textBuffer {
			text += part.buffers[textBuffer].size
		}
		if err != nil || part.format != parts[0].format || text > maxSmallOffset {
			return prepareVector(pieces.Joined())
		}
	}
	buffers := []buffer{concatenated(parts, len(parts[0].buffers)-1)}
	if len(parts[0].buffers) > textBuffer {
		buffers = []buffer{joinedOffsets(parts, pieces.Len()), buffers[0]}
	}
	p := newPendingArray(parts[0].format, joinedValidity(parts, pieces.Len()), buffers...)
	p.tag = parts[0].tag
	return p, nil
}

func concatenated(parts []*pendingArray, which int) buffer {
	size := 0
	for _, part := range parts {
		size += part.buffers[which].size
	}
	return buffer{size, func(dst []byte) {
		for _, part := range parts {
			b := part.buffers[which]
			b.fill(dst[:b.size])
			dst = dst[b.size:]
		}
	}}
}

func joinedOffsets(parts []*pendingArray, length int) buffer {
	return buffer{(length + 1) * sizeOf[int32](), func(dst []byte) {
		start := int32(0)
		for _, part := range parts {
			// Each part's first offset overwrites the previous part's last, which is equal to it.
			b := part.buffers[valuesBuffer]
			b.fill(dst[:b.size])
			offsets := viewAs[int32](dst[:b.size])
			for i := range offsets {
				offsets[i] += start
			}
			dst, start = dst[part.length*sizeOf[int32]():], offsets[part.length]
		}
	}}
}

func joinedValidity(parts []*pendingArray, length int) validity {
	valid, first := validity{length: length}, 0
	for _, part := range parts {
		if b := part.buffers[validityBuffer]; part.nulls > 0 {
			bits := make([]byte, b.size)
			b.fill(bits)
			for i := range part.length {
				if bits[i/8]>>(i%8)&1 == 0 {
					valid.setNull(first + i)
				}
			}
		}
		first += part.length
	}
	return valid
}
