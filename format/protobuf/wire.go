package protobuf

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/qkafka/qkafka/internal/tape"
)

var errMalformed = errors.New("the Protobuf is cut short or malformed")

// An occurrence is one appearance of a field on the wire.
type occurrence struct {
	bits   uint64
	span   tape.Span // the body of anything with a length, or of a group
	next   int32     // the field's next occurrence, or 0
	packed bool
}

// A slot is the linked list of one field's occurrences, as indexes into
// Reader.occurrences. Index 0 means none.
type slot struct{ first, last int32 }

// Varint returns the number at src[i:] and where it ends, or -1.
func Varint(src []byte, i int) (uint64, int) {
	// If the capacity allows, decode eight bytes at once, to avoid a mispredicted loop exit.
	if i+8 <= cap(src) {
		word := binary.LittleEndian.Uint64(src[i : i+8])
		stops := ^word & 0x8080808080808080
		if end := i + 1 + bits.TrailingZeros64(stops)>>3; stops != 0 && end <= len(src) {
			word &= (stops ^ (stops - 1)) & 0x7f7f7f7f7f7f7f7f
			word = word&0x007f007f007f007f | word>>1&0x3f803f803f803f80
			word = word&0x00003fff00003fff | word>>2&0x0fffc0000fffc000
			return word&0x0fffffff | word>>4&0x00fffffff0000000, end
		}
	}
	if v, size := protowire.ConsumeVarint(src[i:]); size > 0 {
		return v, i + size
	}
	return 0, -1
}

// read reads the value at src[i:] that follows tag. It returns where it ends, or -1.
func (o *occurrence) read(src []byte, i int, tag uint64) int {
	switch number, wire := protowire.DecodeTag(tag); wire {
	case protowire.VarintType:
		o.bits, i = Varint(src, i)
		return i
	case protowire.Fixed64Type:
		if i+8 <= len(src) {
			o.bits = binary.LittleEndian.Uint64(src[i:])
			return i + 8
		}
	case protowire.Fixed32Type:
		if i+4 <= len(src) {
			o.bits = uint64(binary.LittleEndian.Uint32(src[i:]))
			return i + 4
		}
	case protowire.BytesType:
		if size, start := Varint(src, i); start >= 0 && size <= uint64(len(src)-start) {
			o.span = tape.SourceSpan(start, start+int(size))
			return start + int(size)
		}
	case protowire.StartGroupType:
		if body, size := protowire.ConsumeGroup(number, src[i:]); size >= 0 {
			o.span = tape.SourceSpan(i, i+len(body))
			return i + size
		}
	}
	return -1
}

// collectFields groups a message's occurrences by field, and returns a slot for each
// field. The message is the bodies of occurrences first to last: Protobuf merges a message
// that is sent more than once.
func (r *Reader) collectFields(m *message, first, last int32) ([]slot, error) {
	base := len(r.slots)
	r.slots = append(r.slots, make([]slot, len(m.fields)+m.oneofs)...)
	slots := r.slots[base:]
	for at := first; at != 0; at = r.occurrences[at].next {
		if err := r.collectBody(m, r.occurrences[at].span, slots); err != nil {
			return nil, err
		}
		if at == last {
			break
		}
	}
	return slots, nil
}

func (r *Reader) collectBody(m *message, body tape.Span, slots []slot) error {
	src := r.tape.Source[:body.End]
	for i := int(body.Start); i < len(src); {
		var o occurrence
		tag, start := Varint(src, i)
		number, wire := protowire.DecodeTag(tag)
		if start < 0 || !number.IsValid() {
			return errMalformed
		}
		i = o.read(src, start, tag)
		if i < 0 {
			return errMalformed
		}
		f := m.byNumber.get(int32(number))
		if f == nil {
			continue
		}
		if !f.acceptsWireType(&o, wire) {
			// Protobuf libraries skip such a field as unknown, which would lose its value.
			return fmt.Errorf("field %s has wire type %d, which is not how %s is sent", f.name, wire, f.kind)
		}
		if f.oneof >= 0 {
			// Each oneof has an extra slot, whose first is 1 plus the index of the member that is set.
			chosen := &slots[len(m.fields)+f.oneof].first
			if *chosen != 0 && int(*chosen-1) != f.index {
				slots[*chosen-1] = slot{}
			}
			*chosen = int32(f.index + 1)
		}
		r.addOccurrence(&slots[f.index], o)
	}
	return nil
}

// acceptsWireType reports whether a field can be sent with a wire type. It also sets
// o.packed.
func (f *field) acceptsWireType(o *occurrence, wire protowire.Type) bool {
	o.packed = wire != f.wire && f.repeated && f.message == nil && wire == protowire.BytesType
	return wire == f.wire || o.packed
}

// addOccurrence adds an occurrence to a slot's list.
func (r *Reader) addOccurrence(s *slot, o occurrence) {
	at := int32(len(r.occurrences))
	r.occurrences = append(r.occurrences, o)
	if s.first == 0 {
		s.first = at
	} else {
		r.occurrences[s.last].next = at
	}
	s.last = at
}
