package protobuf

import (
	"math"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// scalar returns the value of a field that is not a message. It reports false for a number
// that is too large for the field's type, which Protobuf libraries would truncate.
func (f *field) scalar(t *tape.Tape, o *occurrence) (_ tape.Node, ok bool) {
	switch bits := o.bits; f.kind {
	case protoreflect.DoubleKind:
		return tape.AtomNode(table.Float, bits), true
	case protoreflect.FloatKind:
		return tape.AtomNode(table.Real, math.Float64bits(float64(math.Float32frombits(uint32(bits))))), true
	case protoreflect.Int64Kind, protoreflect.Sfixed64Kind:
		return signed(t, table.Long, int64(bits)), true
	case protoreflect.Sint64Kind:
		return signed(t, table.Long, protowire.DecodeZigZag(bits)), true
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind:
		return signed(t, table.Int, int64(int32(bits))), isInt32(bits)
	case protoreflect.Sint32Kind:
		return signed(t, table.Int, protowire.DecodeZigZag(bits)), bits <= math.MaxUint32
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return tape.AtomNode(table.Long, bits), bits <= math.MaxUint32
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return unsigned(t, bits), true
	case protoreflect.BoolKind:
		return tape.Node{Kind: tape.Bool, Bits: min(bits, 1)}, true
	case protoreflect.EnumKind:
		return f.symbol(t, int32(bits)), isInt32(bits)
	case protoreflect.StringKind:
		return tape.Node{Kind: tape.String, Text: o.span}, true
	default:
		return tape.Node{Kind: tape.Bytes, Text: o.span}, true
	}
}

// isInt32 allows a negative number in five bytes as well as in the proper ten.
func isInt32(bits uint64) bool { return bits <= math.MaxUint32 || int64(bits) == int64(int32(bits)) }

func (f *field) symbol(t *tape.Tape, number int32) tape.Node {
	n := tape.AtomNode(table.Symbol, 0)
	n.Text = f.symbols.get(number)
	if n.Text == (tape.Span{}) {
		start := len(t.Scratch)
		t.Scratch = strconv.AppendInt(t.Scratch, int64(number), 10)
		n.Text = t.ScratchFrom(start)
	}
	return n
}

// signed returns an atom. If q would read v as a null or an infinity, it returns v's
// digits as text.
func signed(t *tape.Tape, typ table.Type, v int64) tape.Node {
	if infinity := typ.Infinity(); -infinity < v && v < infinity {
		return tape.AtomNode(typ, uint64(v))
	}
	start := len(t.Scratch)
	t.Scratch = strconv.AppendInt(t.Scratch, v, 10)
	return tape.TypedText(typ, t.ScratchFrom(start))
}

func unsigned(t *tape.Tape, v uint64) tape.Node {
	if v < math.MaxInt64 {
		return tape.AtomNode(table.Long, v)
	}
	start := len(t.Scratch)
	t.Scratch = strconv.AppendUint(t.Scratch, v, 10)
	return tape.TypedText(table.Long, t.ScratchFrom(start))
}

// nullOf returns a null that has the type of one value of a field.
func nullOf(d protoreflect.FieldDescriptor) tape.Node {
	switch {
	case d.Kind() == protoreflect.StringKind:
		return tape.TypedNull(table.List, table.Char)
	case d.Kind() == protoreflect.BytesKind:
		return tape.TypedNull(table.List, table.Byte)
	case d.Message() == nil:
		return tape.TypedNull(encodings[d.Kind()].typ, table.Mixed)
	}
	wellKnown := wellKnownOf(d.Message())
	if wellKnown == wrapper {
		return nullOf(d.Message().Fields().Get(0))
	}
	return tape.TypedNull(knownTypes[wellKnown], table.Mixed)
}
