package protobuf

import (
	"fmt"
	"strconv"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/tape"
)

// maxValues limits the tape's size: a two-byte nested message adds a value for each of its
// absent fields.
const maxValues = 1 << 22

var (
	errTooDeep = fmt.Errorf("messages nest more than %d deep", tape.MaxDepth)
	errTooMany = fmt.Errorf("the message holds more than %d values", maxValues)
)

// Reader parses messages of one type onto one tape. It is not safe for concurrent use.
type Reader struct {
	tape        *tape.Tape
	root        *message
	occurrences []occurrence // this and slots are stacks, popped after each nested message
	slots       []slot
	depth       int
}

// NewReader returns a reader, and stores the schema's names on t.
func NewReader(d protoreflect.MessageDescriptor, t *tape.Tape) *Reader {
	b := builder{t, map[protoreflect.FullName]*message{}}
	return &Reader{tape: t, root: b.buildMessage(d)}
}

// Parse parses the tape's Source as one message, and adds it to the tape.
func (r *Reader) Parse(*tape.Tape) error {
	r.begin()
	r.occurrences = append(r.occurrences, occurrence{span: tape.SourceSpan(0, len(r.tape.Source))})
	return r.addMessage(r.root, tape.Span{}, slot{1, 1})
}

// begin resets the reader for a new message. Occurrence 0 is reserved to mean none.
func (r *Reader) begin() {
	r.tape.Typed = true
	r.occurrences, r.slots, r.depth = append(r.occurrences[:0], occurrence{}), r.slots[:0], 0
}

func (r *Reader) add(key tape.Span, n tape.Node) {
	n.Key = key
	r.tape.Add(n)
}

func (r *Reader) addMessage(m *message, key tape.Span, bodies slot) error {
	r.depth++
	if r.depth > tape.MaxDepth {
		return errTooDeep
	}
	if len(r.tape.Nodes) > maxValues {
		return errTooMany
	}
	seen, used := len(r.occurrences), len(r.slots)
	slots, err := r.collectFields(m, bodies.first, bodies.last)
	if err == nil && m.wellKnown == notWellKnown {
		err = r.addFields(m, key, slots)
	} else if err == nil {
		err = r.addKnown(m, key, slots)
	}
	r.occurrences, r.slots, r.depth = r.occurrences[:seen], r.slots[:used], r.depth-1
	return err
}

func (r *Reader) addFields(m *message, key tape.Span, slots []slot) error {
	object := r.tape.Add(tape.Node{Kind: tape.Object, Key: key})
	for i := range m.fields {
		if err := r.addField(&m.fields[i], m.fields[i].key, slots[i]); err != nil {
			return err
		}
	}
	r.tape.Close(object, len(m.fields))
	return nil
}

func (r *Reader) addField(f *field, key tape.Span, s slot) error {
	switch {
	case f.isMap:
		return r.addMap(f.message, key, s)
	case f.repeated:
		return r.addList(f, key, s)
	case s.first == 0:
		r.add(key, f.absent)
		return nil
	case f.message != nil:
		return r.addMessage(f.message, key, s)
	default:
		return r.addScalar(f, key, &r.occurrences[s.last])
	}
}

func (r *Reader) addScalar(f *field, key tape.Span, o *occurrence) error {
	n, ok := f.scalar(r.tape, o)
	if !ok {
		return fmt.Errorf("field %s: %d is too large for %s", f.name, o.bits, f.kind)
	}
	r.add(key, n)
	return nil
}

func (r *Reader) addList(f *field, key tape.Span, s slot) (err error) {
	array, count := len(r.tape.Nodes), 0
	r.add(key, f.absent)
	for at := s.first; at != 0 && err == nil; at = r.occurrences[at].next {
		switch o := r.occurrences[at]; {
		case f.message != nil:
			err = r.addMessage(f.message, tape.Span{}, slot{at, at})
			count++
		case o.packed:
			err = r.addPacked(f, o.span)
			count = len(r.tape.Nodes) - array - 1
		default:
			err = r.addScalar(f, tape.Span{}, &o)
			count++
		}
	}
	r.tape.Close(array, count)
	return err
}

func (r *Reader) addPacked(f *field, body tape.Span) error {
	src := r.tape.Source[:body.End]
	for i := int(body.Start); i < len(src); {
		var o occurrence
		i = o.read(src, i, f.tag)
		if i < 0 {
			return errMalformed
		}
		if err := r.addScalar(f, tape.Span{}, &o); err != nil {
			return err
		}
	}
	return nil
}

// addMap adds a map as an object. If a key repeats, its last value wins.
func (r *Reader) addMap(entry *message, key tape.Span, s slot) error {
	type pair struct {
		key   tape.Span
		value slot
	}
	pairs, indexOf := make([]pair, 0, 8), map[string]int{}
	for at := s.first; at != 0; at = r.occurrences[at].next {
		slots, err := r.collectFields(entry, at, at)
		if err != nil {
			return err
		}
		name, err := r.keyText(&entry.fields[0], slots[0])
		if err != nil {
			return err
		}
		if index, repeats := indexOf[string(r.tape.Bytes(name))]; repeats {
			pairs[index].value = slots[1]
		} else {
			indexOf[string(r.tape.Bytes(name))] = len(pairs)
			pairs = append(pairs, pair{name, slots[1]})
		}
		r.slots = r.slots[:len(r.slots)-len(slots)]
	}
	object, value := r.tape.Add(tape.Node{Kind: tape.Object, Key: key}), &entry.fields[1]
	for _, p := range pairs {
		var err error
		if value.message != nil {
			// An entry with no value has an empty message, not a null.
			err = r.addMessage(value.message, p.key, p.value)
		} else {
			err = r.addField(value, p.key, p.value)
		}
		if err != nil {
			return err
		}
	}
	r.tape.Close(object, len(pairs))
	return nil
}

// keyText returns a map's key as text.
func (r *Reader) keyText(f *field, s slot) (tape.Span, error) {
	t := r.tape
	if err := r.addField(f, tape.Span{}, s); err != nil {
		return tape.Span{}, err
	}
	n, start := t.Nodes[len(t.Nodes)-1], len(t.Scratch)
	t.Nodes = t.Nodes[:len(t.Nodes)-1]
	switch n.Kind {
	case tape.Atom:
		t.Scratch = strconv.AppendInt(t.Scratch, int64(n.Bits), 10)
	case tape.Bool:
		t.Scratch = cell.AppendNodeText(t.Scratch, &n, nil)
	default:
		return n.Text, nil
	}
	return t.ScratchFrom(start), nil
}
