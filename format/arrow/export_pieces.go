package arrow

import (
	"github.com/qkafka/qkafka/table"
)

// The buffers of a flat array. Text has its offsets in place of values, and then its bytes.
const (
	valuesBuffer = iota + 1 // after the validity bitmap
	textBuffer
)

// preparePieces prepares one array from all the pieces of a column. Flat pieces are
// written directly, and others are joined first. So are pieces with an error, so that it
// names the row in the whole column.
func preparePieces(pieces table.Pieces) (*pendingArray, error) {
	if len(pieces) == 1 {
		return prepareVector(pieces[0])
	}
	if !isFlat(pieces[0]) {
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
	p := newPendingArray(parts[0].format, joinedValidity(parts), buffers...)
	p.tag = parts[0].tag
	return p, nil
}

// isFlat reports whether the arrays of such vectors can be joined by joining their buffers.
func isFlat(v *table.Vector) bool {
	return v.Type != table.Mixed && v.Type != table.Bool && (v.Type != table.List || v.HoldsBytes())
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
			start = part.writeOffsets(dst, start)
			dst = dst[part.length*sizeOf[int32]():]
		}
	}}
}

// writeOffsets writes the offsets of text that begins at start, and returns the last.
// The first overwrites the last of the previous part, which is equal to it.
func (p *pendingArray) writeOffsets(dst []byte, start int32) int32 {
	b := p.buffers[valuesBuffer]
	b.fill(dst[:b.size])
	offsets := viewAs[int32](dst[:b.size])
	for i := range offsets {
		offsets[i] += start
	}
	return offsets[p.length]
}

func joinedValidity(parts []*pendingArray) (valid validity) {
	for _, part := range parts {
		valid.extend(part.validity)
	}
	return valid
}
