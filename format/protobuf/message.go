package protobuf

import (
	"math"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// denseNumbers is how many field or enum numbers are looked up without hashing.
const denseNumbers = 128

// numbered maps numbers that are usually small to values. A missing number gives the zero
// value.
type numbered[T comparable] struct {
	dense  []T
	sparse map[int32]T
}

func (n *numbered[T]) set(number int32, v T) {
	if uint32(number) < denseNumbers {
		n.dense = append(n.dense, make([]T, max(0, int(number)+1-len(n.dense)))...)
		n.dense[number] = v
		return
	}
	if n.sparse == nil {
		n.sparse = map[int32]T{}
	}
	n.sparse[number] = v
}

func (n *numbered[T]) get(number int32) T {
	if uint(number) < uint(len(n.dense)) {
		return n.dense[number]
	}
	return n.sparse[number]
}

// message is what a Reader needs from a message descriptor. Its names are stored on the
// Reader's tape.
type message struct {
	fields    []field
	byNumber  numbered[*field]
	oneofs    int
	wellKnown wellKnown
}

type field struct {
	name  string
	key   tape.Span
	index int
	kind  protoreflect.Kind
	wire  protowire.Type
	tag   uint64
	oneof int // the index of the field's oneof, or -1

	repeated, isMap bool
	message         *message
	symbols         numbered[tape.Span]
	// absent is the field's value when a message lacks it.
	absent tape.Node
}

// encodings gives each kind's wire type, and its q type if it is an atom.
var encodings = [...]struct {
	wire protowire.Type
	typ  table.Type
}{
	protoreflect.BoolKind:     {protowire.VarintType, table.Bool},
	protoreflect.EnumKind:     {protowire.VarintType, table.Symbol},
	protoreflect.Int32Kind:    {protowire.VarintType, table.Int},
	protoreflect.Sint32Kind:   {protowire.VarintType, table.Int},
	protoreflect.Uint32Kind:   {protowire.VarintType, table.Long},
	protoreflect.Int64Kind:    {protowire.VarintType, table.Long},
	protoreflect.Sint64Kind:   {protowire.VarintType, table.Long},
	protoreflect.Uint64Kind:   {protowire.VarintType, table.Long},
	protoreflect.Sfixed32Kind: {protowire.Fixed32Type, table.Int},
	protoreflect.Fixed32Kind:  {protowire.Fixed32Type, table.Long},
	protoreflect.FloatKind:    {protowire.Fixed32Type, table.Real},
	protoreflect.Sfixed64Kind: {protowire.Fixed64Type, table.Long},
	protoreflect.Fixed64Kind:  {protowire.Fixed64Type, table.Long},
	protoreflect.DoubleKind:   {protowire.Fixed64Type, table.Float},
	protoreflect.StringKind:   {wire: protowire.BytesType},
	protoreflect.BytesKind:    {wire: protowire.BytesType},
	protoreflect.MessageKind:  {wire: protowire.BytesType},
	protoreflect.GroupKind:    {wire: protowire.StartGroupType},
}

// builder builds each message type once, so that a type can contain itself.
type builder struct {
	tape  *tape.Tape
	built map[protoreflect.FullName]*message
}

func (b *builder) buildMessage(d protoreflect.MessageDescriptor) *message {
	if m := b.built[d.FullName()]; m != nil {
		return m
	}
	m := &message{fields: make([]field, d.Fields().Len()), oneofs: d.Oneofs().Len(), wellKnown: wellKnownOf(d)}
	b.built[d.FullName()] = m
	for i := range m.fields {
		m.fields[i] = b.buildField(d.Fields().Get(i))
		m.byNumber.set(int32(d.Fields().Get(i).Number()), &m.fields[i])
	}
	return m
}

func (b *builder) buildField(d protoreflect.FieldDescriptor) field {
	f := field{name: string(d.Name()), index: d.Index(), kind: d.Kind(), wire: encodings[d.Kind()].wire,
		oneof: -1, repeated: d.IsList() || d.IsMap(), isMap: d.Cardinality() == protoreflect.Repeated && isMapEntry(d.Message())}
	f.key, f.tag = b.tape.Name(f.name), protowire.EncodeTag(d.Number(), f.wire)
	if oneof := d.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
		f.oneof = oneof.Index()
	}
	if d.Message() != nil {
		f.message = b.buildMessage(d.Message())
	}
	if enum := d.Enum(); enum != nil {
		// Backwards, so that the first of a number's aliases names it.
		for i := enum.Values().Len() - 1; i >= 0; i-- {
			value := enum.Values().Get(i)
			f.symbols.set(int32(value.Number()), b.tape.Name(string(value.Name())))
		}
	}
	hasDefault := d.HasDefault() && f.oneof < 0
	switch isImplied := !d.HasPresence() || isMapEntry(d.ContainingMessage()); {
	case f.repeated:
		f.absent = tape.TypedArray(table.Mixed)
		if item := nullOf(d); item.Type() != table.List {
			f.absent = tape.TypedArray(item.Type())
		}
	case f.message == nil && (hasDefault || isImplied):
		f.absent = b.defaultOf(&f, d.Default())
	default:
		f.absent = nullOf(d)
	}
	f.absent.Key, f.absent.Size = f.key, 1
	return f
}

func (b *builder) defaultOf(f *field, v protoreflect.Value) tape.Node {
	var n tape.Node
	switch v := v.Interface().(type) {
	case string:
		return tape.Node{Kind: tape.String, Text: b.tape.Name(v)}
	case []byte:
		return tape.Node{Kind: tape.Bytes, Text: b.tape.Name(string(v))}
	case bool:
		return tape.Node{Kind: tape.Bool, Bits: protowire.EncodeBool(v)}
	case protoreflect.EnumNumber:
		n = f.symbol(b.tape, int32(v))
	case float32:
		n = tape.AtomNode(table.Real, math.Float64bits(float64(v)))
	case float64:
		n = tape.AtomNode(table.Float, math.Float64bits(v))
	case int32:
		n = signed(b.tape, table.Int, int64(v))
	case int64:
		n = signed(b.tape, table.Long, v)
	case uint32:
		n = unsigned(b.tape, uint64(v))
	case uint64:
		n = unsigned(b.tape, v)
	}
	// Name makes all text stored so far permanent, so the default's digits survive a Reset of
	// the tape.
	b.tape.Name("")
	return n
}
