package protobuf

import (
	"cmp"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/qkafka/qkafka/table"
)

// Writers send fields in the order of their numbers, so a caller can read a
// message step by step, with nothing to sort. If the steps do not end where the
// message does, it was sent in another way, and is for Parse.

// Form names the fields that a caller can read with no tape.
type Form uint8

// The forms of a Step.
const (
	Other     Form = iota
	Double         // eight bytes
	Int64          // see Varint
	String         // a Varint, and so many bytes
	Timestamp      // see ReadTimestamp
)

// Step is one field of a reader's message.
type Step struct {
	Form  Form
	Tag   byte   // comes before the value, unless Form is Other
	Oneof uint64 // a bit that the members of a oneof share, of which one may be sent
	Name  string
	field *field
}

// Steps returns the fields in the order of their numbers, or nil if the message needs Parse.
func (r *Reader) Steps() (steps []Step) {
	for i := range r.root.fields {
		f := &r.root.fields[i]
		if r.root.meaning != plain || f.oneof >= 64 {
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
	case f.kind == protoreflect.MessageKind && f.message.meaning == timestamp:
		return Timestamp
	default:
		return Other
	}
}

// Value adds a step's field to the tape, as it is sent at Source[i:] or as it is
// when absent. It returns where the field ends, or -1.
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
		if i < 0 || !f.admits(&o, protowire.Type(tag&7)) {
			return -1
		}
		r.note(&found, o)
	}
	if r.addField(f, f.key, found) != nil {
		return -1
	}
	return i
}

// ReadTimestamp returns as q's timestamp the Timestamp whose length is at
// src[i:], and where it ends. It returns -1 unless all about it is usual.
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
