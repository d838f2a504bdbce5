package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// A body may hold baseValues values, plus valuesPerByte for each of its bytes. Nulls and
// empty records take no bytes, so without a limit a false count could exhaust memory.
const baseValues, valuesPerByte = 4096, 16

// ScalarColumn is the column's name when the schema is a single value and not a record.
const ScalarColumn = "data"

var (
	errTruncated = errors.New("the Avro body ends early or holds a false length: it may be of another schema")
	errTooMany   = errors.New("the Avro body claims more values than its size allows")
)

// Reader parses the bodies of one schema onto one tape.
type Reader struct {
	Root *Type
	tape *tape.Tape
	raw  bool // the body is the bytes themselves

	src []byte
	at  int
	err error // the first error; every later read returns a zero value
}

// NewReader returns a reader for t. framed says that the bodies are from the
// registry's serializers, which send a top-level bytes with no length.
func NewReader(schema *registry.Schema, framed bool, t *tape.Tape) (*Reader, error) {
	root, all, err := compile(schema)
	if err != nil {
		return nil, err
	}
	r := &Reader{Root: root, tape: t, raw: framed && root.Kind == Bytes && !root.decimal}
	if root.Column != table.Mixed {
		r.Root = &Type{Kind: Record, Fields: []Field{{Name: ScalarColumn, Type: root}}}
		all = append(all, r.Root)
	}
	for _, named := range all {
		for i := range named.Fields {
			named.Fields[i].key = t.Name(named.Fields[i].Name)
		}
		for _, symbol := range named.Symbols {
			named.symbolSpans = append(named.symbolSpans, t.Name(symbol))
		}
	}
	t.Typed = true
	return r, nil
}

// IsPlainRecord reports whether a body is the values of Root's Fields, end to end.
func (r *Reader) IsPlainRecord() bool { return r.Root.Kind == Record && !r.raw }

// Parse parses the tape's Source as one body, and adds it to the tape.
func (r *Reader) Parse(t *tape.Tape) error {
	if r.raw {
		record := t.Add(tape.Node{Kind: tape.Object})
		t.Add(tape.Node{Kind: tape.Bytes, Key: r.Root.Fields[0].key, Text: tape.SourceSpan(0, len(t.Source))})
		t.Close(record, 1)
		return nil
	}
	if end := r.Value(r.Root, 0, 0); end >= 0 && end < len(t.Source) {
		return fmt.Errorf("%d bytes follow the Avro value: it may be of another schema", len(t.Source)-end)
	}
	return r.err
}

// Value adds the one value at Source[i:] to the tape, and returns where it ends, or -1.
func (r *Reader) Value(t *Type, i, depth int) int {
	r.src, r.at, r.err = r.tape.Source, i, nil
	r.add(t, tape.Span{}, depth)
	if r.err != nil {
		return -1
	}
	return r.at
}

// Long returns the number at src[i:] and where it ends, or -1.
func Long(src []byte, i int) (int64, int) {
	var u uint64
	for shift := uint(0); uint(i) < uint(len(src)); shift += 7 {
		b := src[i]
		i++
		if shift == 63 && b > 1 {
			break
		}
		u |= uint64(b&0x7f) << (shift & 63)
		if b < 0x80 {
			return int64(u>>1) ^ -int64(u&1), i
		}
	}
	return 0, -1
}

func (r *Reader) fail(err error) {
	r.at = len(r.src)
	if r.err == nil {
		r.err = err
	}
}

func (r *Reader) long() (n int64) {
	n, r.at = Long(r.src, r.at)
	if r.at < 0 {
		r.fail(errTruncated)
	}
	return n
}

func (r *Reader) take(size int64) tape.Span {
	if uint64(size) > uint64(len(r.src)-r.at) {
		r.fail(errTruncated)
		return tape.Span{}
	}
	r.at += int(size)
	return tape.SourceSpan(r.at-int(size), r.at)
}

// word returns a little-endian number of up to eight bytes.
func (r *Reader) word(size int64) uint64 {
	var word [8]byte
	copy(word[:], r.tape.Bytes(r.take(size)))
	return binary.LittleEndian.Uint64(word[:])
}

// index reads an enum or union index, and reports whether it is below count.
func (r *Reader) index(t *Type, count int) (int64, bool) {
	i := r.long()
	if uint64(i) >= uint64(count) {
		r.fail(fmt.Errorf("the Avro %s has no index %d", t.name, i))
	}
	return i, r.err == nil
}

// valuesLeft returns how many more values the body may add to the tape.
func (r *Reader) valuesLeft() int64 {
	return baseValues + valuesPerByte*int64(len(r.src)) - int64(len(r.tape.Nodes))
}

func (r *Reader) add(t *Type, key tape.Span, depth int) {
	var n tape.Node
	switch t.Kind {
	case Boolean:
		n = (tape.Node{Kind: tape.Bool, Bits: r.word(1)})
		if n.Bits > 1 {
			r.fail(fmt.Errorf("an Avro boolean is 0 or 1, got %d", n.Bits))
		}
	case Integer:
		n = r.integer(t)
	case Float:
		n = tape.AtomNode(table.Real, math.Float64bits(float64(math.Float32frombits(uint32(r.word(4))))))
	case Double:
		n = tape.AtomNode(table.Float, r.word(8))
	case String, Bytes:
		n = r.text(t, r.take(r.long()))
	case Fixed:
		n = r.text(t, r.take(int64(t.size)))
	case Enum:
		if i, ok := r.index(t, len(t.Symbols)); ok {
			n = tape.AtomNode(table.Symbol, 0)
			n.Text = t.symbolSpans[i]
		}
	case Union:
		r.addBranch(t, key, depth)
		return
	case Array, Map, Record:
		if !t.decimal {
			r.addContainer(t, key, depth+1)
			return
		}
		decimalPlaces := r.long()
		n = r.decimal(t.Column, r.take(r.long()), int(decimalPlaces))
	}
	n.Key = key
	r.tape.Add(n)
}

func (r *Reader) integer(t *Type) tape.Node {
	n := r.long()
	if stored, ok := t.Stored(n); ok {
		return tape.AtomNode(t.Column, uint64(stored))
	}
	if t.is32Bit && int64(int32(n)) != n {
		r.fail(fmt.Errorf("%d is too large for an Avro int", n))
	}
	if t.Column == table.Short || t.Column == table.Int {
		return cell.WholeNode(t.Column, n)
	}
	if sign := cell.InfinitySign(n, t.Column == table.Date); sign != 0 && (t.Column == table.Date || t.Column == table.Timestamp) {
		return tape.AtomNode(t.Column, uint64(sign*t.Column.Infinity()))
	}
	start := len(r.tape.Scratch)
	r.tape.Scratch = t.appendOutOfRange(r.tape.Scratch, n)
	return tape.TypedText(t.Column, r.tape.ScratchFrom(start))
}

func (r *Reader) text(t *Type, text tape.Span) tape.Node {
	switch {
	case t.decimal:
		return r.decimal(t.Column, text, t.decimalPlaces)
	case t.Elem == table.Char:
		return tape.Node{Kind: tape.String, Text: text}
	case t.Elem == table.Byte:
		return tape.Node{Kind: tape.Bytes, Text: text}
	case t.Kind == String:
		return tape.TypedText(t.Column, text)
	default:
		n := tape.AtomNode(table.GUID, 0)
		n.Text = text
		return n
	}
}

func (r *Reader) decimal(column table.Type, unscaled tape.Span, decimalPlaces int) (n tape.Node) {
	t, start := r.tape, len(r.tape.Scratch)
	if size := len(t.Bytes(unscaled)); size == 0 || size > cell.MaxDecimalBytes {
		r.fail(fmt.Errorf("a decimal takes 1 to %d bytes, got %d", cell.MaxDecimalBytes, size))
		return n
	}
	t.Scratch = cell.AppendDecimal(t.Scratch, t.Bytes(unscaled), decimalPlaces)
	if column == table.List {
		return tape.Node{Kind: tape.String, Size: 1, Text: t.ScratchFrom(start)}
	}
	tape.ScanNumber(t.Scratch, start, &n)
	n.Text = t.ScratchFrom(start)
	if column == table.Float {
		n.Flags |= tape.Fraction // even where it has no places
	}
	return n
}

func (r *Reader) addBranch(t *Type, key tape.Span, depth int) {
	i, ok := r.index(t, len(t.Branches))
	if !ok {
		return
	}
	at := len(r.tape.Nodes)
	if branch := t.Branches[i]; branch.Kind == Null {
		null := tape.TypedNull(t.Column, t.Elem)
		null.Key = key
		r.tape.Add(null)
	} else {
		r.add(branch, key, depth)
	}
	if t.mixed && r.err == nil && r.tape.Nodes[at].Kind != tape.Number {
		r.tape.Nodes[at].Exp = tape.Union
	}
}

func (r *Reader) addContainer(t *Type, key tape.Span, depth int) {
	if depth > tape.MaxDepth {
		r.fail(fmt.Errorf("the Avro value nests deeper than %d levels", tape.MaxDepth))
	} else if r.valuesLeft() < 0 {
		r.fail(errTooMany)
	}
	n := tape.Node{Kind: tape.Object}
	if t.Kind == Array {
		n = tape.TypedArray(t.Elem)
	}
	n.Key = key
	at, count := r.tape.Add(n), len(t.Fields)
	for i := 0; i < count && r.err == nil; i++ {
		r.add(t.Fields[i].Type, t.Fields[i].key, depth)
	}
	if t.Kind != Record {
		count = r.addBlocks(t, depth)
	}
	r.tape.Close(at, count)
	if t.Kind == Map && count > 1 && r.err == nil {
		r.checkKeys(at)
	}
}

// addBlocks adds the items of an array or map, and returns how many there are.
func (r *Reader) addBlocks(t *Type, depth int) (total int) {
	for count := r.long(); count != 0; count = r.long() {
		sized, size := count < 0, int64(0)
		if sized {
			count, size = -count, r.long()
		}
		if count < 0 || count > r.valuesLeft() {
			r.fail(errTooMany)
		}
		start := r.at
		for ; count > 0 && r.err == nil; count, total = count-1, total+1 {
			var key tape.Span
			if t.Kind == Map {
				key = r.take(r.long())
			}
			r.add(t.items, key, depth)
		}
		if sized && int64(r.at-start) != size {
			r.fail(errTruncated)
		}
	}
	return total
}

func (r *Reader) checkKeys(at int) {
	t, seen := r.tape, map[string]bool{}
	for i, end := at+1, t.Next(at); i < end; i = t.Next(i) {
		if seen[string(t.Key(i))] {
			r.fail(fmt.Errorf("key %.60q comes twice", t.Key(i)))
		}
		seen[string(t.Key(i))] = true
	}
}
