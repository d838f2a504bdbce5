package protobuf

import (
	"cmp"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/qkafka/qkafka/table"
)

// Serializers usually send fields in the order of their numbers, so a caller can read a
// message in one pass, with one Step per field. If bytes remain after the last step, the
// fields came in another order and the caller must use Parse.

// Form is a field type that a caller can read directly, without a tape.
type Form uint8

// The forms of a Step.
const (
	Other     Form = iota
	Double         // eight bytes
	Int64          // see Varint
	String         // a Varint length, then that many bytes
	Timestamp      // see ReadTimestamp
)

// Step is one field of a reader's message.
type Step struct {
	Form  Form
	Tag   byte   // comes before the value, unless Form is Other
	Oneof uint64 // the same bit for all members of a oneof, of which only one may be sent
	Name  string
	field *field
}

// Steps returns the fields in the order of their numbers, or nil if the message needs Parse.
func (r *Reader) Steps() (steps []Step) {
	for i := range r.root.fields {
		f := &r.root.fields[i]
		if r.root.wellKnown != notWellKnown || f.oneof >= 64 {
			return nil
		}
		s := Step{Form: formOf(f), Tag: byte(f.tag), Name: f.name, field: f}
		if f.oneof >= 0 {
			s.Oneof = 1 << f.oneof
		}
		steps = append(steps, s)
	}
	slices.SortFunc(steps, func(a, b Step) int { return cmp.Compare(a.field.tag, b.field.tag) })
	return steps
}

func formOf(f *field) Form {
	switch {
	case f.repeated || f.tag >= 0x80:
		return Other
	case f.kind == protoreflect.DoubleKind:
		return Double
	case f.kind == protoreflect.Int64Kind:
		return Int64
	case f.kind == protoreflect.StringKind:
		return String
	case f.kind == protoreflect.MessageKind && f.message.wellKnown == timestamp:
		return Timestamp
	default:
		return Other
	}
}

// Value adds a step's field to the tape: its value if it is at Source[i:], and otherwise
// its default or null. It returns where the field ends, or -1.
func (r *Reader) Value(s *Step, i int) int {
	f, src := s.field, r.tape.Source
	r.begin()
	r.depth = 1
	var found slot
	for i < len(src) {
		tag, start := Varint(src, i)
		if start < 0 || tag>>3 != f.tag>>3 {
			break
		}
		var o occurrence
		i = o.read(src, start, tag)
		if i < 0 || !f.acceptsWireType(&o, protowire.Type(tag&7)) {
			return -1
		}
		r.addOccurrence(&found, o)
	}
	if r.addField(f, f.key, found) != nil {
		return -1
	}
	return i
}

// ReadTimestamp reads the google.protobuf.Timestamp whose length is at src[i:]. It returns
// the q timestamp and where it ends. It returns -1, and the caller must use Parse, unless
// the message is seconds since 1970 within q's range, then optional nanos.
func ReadTimestamp(src []byte, i int) (uint64, int) {
	const secondsTag, nanosTag = 1 << 3, 2 << 3
	if i+1 >= len(src) || src[i] >= 0x80 || src[i+1] != secondsTag {
		return 0, -1
	}
	var nanos uint64
	end := i + 1 + int(src[i])
	seconds, i := Varint(src, i+2)
	if uint(i) < uint(min(end, len(src))) && src[i] == nanosTag {
		nanos, i = Varint(src, i+1)
	}
	if i != end || nanos >= 1e9 || seconds >= math.MaxInt64/1_000_000_000 {
		return 0, -1
	}
	return seconds*1e9 + nanos - table.EpochNanos, end
}
