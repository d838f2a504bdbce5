// Package tape holds one parsed message as a flat list of nodes. Every format
// parses into a Tape, so the code that appends values to columns is written once.
// A Tape is reused from message to message, and its nodes hold no pointers.
package tape

import "github.com/qkafka/qkafka/table"

// MaxDepth is how deep the arrays and objects of a message may nest.
const MaxDepth = 200

// Kind says what a node is, and so which of its fields count.
type Kind uint8

// The kinds of node.
const (
	Null   Kind = iota
	Bool        // Bits is 0 or 1
	Number      // a decimal as ScanNumber reads it; Text is how it was written
	Text        // text from a format without types, which may be sniffed as a date or guid
	String      // text that a schema calls text
	Bytes       // binary data in Text
	Atom        // a q value of Type: stored bits in Bits, or a symbol's or guid's bytes in Text
	Array       // Bits items follow; Text is its JSON, where the format has that
	Object      // as Array, and each item has a Key
)

// Span locates bytes in a tape's Source or Scratch.
type Span struct{ Start, End uint32 }

const inScratch = 1 << 31

// SourceSpan returns the span of Source[start:end].
func SourceSpan(start, end int) Span { return Span{uint32(start), uint32(end)} }

// Node is one value. The items of an array or object follow it on the tape.
type Node struct {
	Kind  Kind
	Flags Flags // of a Number; for an Atom, its table.Type
	Exp   int16
	Size  int32 // nodes that the value takes, itself included
	Key   Span
	Text  Span
	Bits  uint64
}

// AtomNode returns a node for a q value that is stored as a number. Integers
// are sign-extended, and all floats are given as the bits of a float64.
func AtomNode(t table.Type, bits uint64) Node {
	return Node{Kind: Atom, Flags: Flags(t), Size: 1, Bits: bits}
}

// Type returns the type of an Atom.
func (n *Node) Type() table.Type { return table.Type(n.Flags) }

// IsContainer reports whether the node is an array or an object.
func (n *Node) IsContainer() bool { return n.Kind >= Array }

// Tape is the values of one message, end to end.
type Tape struct {
	Nodes   []Node
	Source  []byte // the message, borrowed
	Scratch []byte // text that is not in Source as it stands
	names   int    // the first bytes of Scratch, stored by Name, which Reset keeps

	// BareText says that text need not be quoted, so a Number may be meant as text.
	BareText bool
	// Typed says that the values came with a schema: see TypedNull.
	Typed bool
	// Exact says that the values came with q types, which sniffing must keep.
	Exact     bool
	Originals []table.Value // see AddOriginal
}

// Reset empties the tape for another message.
func (t *Tape) Reset(source []byte) {
	t.Source = source
	t.Clear()
}

// Clear empties the tape, but keeps its Source.
func (t *Tape) Clear() {
	t.Nodes = t.Nodes[:0]
	t.Scratch = t.Scratch[:t.names]
}

// Name stores a key for the life of the tape, so that a format with a schema
// need not copy its field names for each message.
func (t *Tape) Name(name string) Span {
	span := t.Store([]byte(name))
	t.names = len(t.Scratch)
	return span
}

// Store copies text into Scratch until the next Reset.
func (t *Tape) Store(text []byte) Span {
	start := len(t.Scratch)
	t.Scratch = append(t.Scratch, text...)
	return t.ScratchFrom(start)
}

// ScratchFrom returns the span of Scratch[start:].
func (t *Tape) ScratchFrom(start int) Span {
	return Span{uint32(start) | inScratch, uint32(len(t.Scratch))}
}

// Bytes returns what a span holds, without copying.
func (t *Tape) Bytes(s Span) []byte {
	if s.Start&inScratch != 0 {
		return t.Scratch[s.Start&^inScratch : s.End]
	}
	return t.Source[s.Start:s.End]
}

// Text returns the Text of node at.
func (t *Tape) Text(at int) []byte { return t.Bytes(t.Nodes[at].Text) }

// Key returns the Key of node at.
func (t *Tape) Key(at int) []byte { return t.Bytes(t.Nodes[at].Key) }

// Add appends a node and returns its index. An array or object is then given
// its items, and closed.
func (t *Tape) Add(n Node) int {
	n.Size = 1
	t.Nodes = append(t.Nodes, n)
	return len(t.Nodes) - 1
}

// Close ends the array or object at, which has been given count items.
func (t *Tape) Close(at, count int) {
	n := &t.Nodes[at]
	n.Size, n.Bits = int32(len(t.Nodes)-at), uint64(count)
}

// Next returns the index after the value at. The items of a container are
// walked by: for i := at + 1; i < t.Next(at); i = t.Next(i).
func (t *Tape) Next(at int) int { return at + int(t.Nodes[at].Size) }

// Member returns the index of an object's value for key, or -1.
func (t *Tape) Member(at int, key string) int {
	if t.Nodes[at].Kind == Object {
		for i, end := at+1, t.Next(at); i < end; i = t.Next(i) {
			if string(t.Key(i)) == key {
				return i
			}
		}
	}
	return -1
}

// Item returns the node that is item index of an array, or -1. A negative index counts
// from the end.
func (t *Tape) Item(at, index int) int {
	n := &t.Nodes[at]
	if index < 0 {
		index += int(n.Bits)
	}
	if n.Kind != Array || index < 0 || index >= int(n.Bits) {
		return -1
	}
	for at++; index > 0; index-- {
		at = t.Next(at)
	}
	return at
}
