package decode

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/qkafka/qkafka/format/avro"
	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/table"
)

// Neighbouring messages mostly differ only in their values. A plan describes one message as fixed bytes
// (frame, keys, punctuation, tags) with values between them. The messages that follow are compared
// with it and written straight into columns, with nothing to commit or roll back. The first one that
// differs goes to the fast path, and the next plan is made from that one.

const (
	// minPlanned is the fewest messages that repay the making of a plan.
	minPlanned = 8
	// maxPlanned is the most rows that a plan reserves at a time.
	maxPlanned = 1024
	// maxPlanDelay is the most messages to wait, after plans that did not repay, before making another.
	maxPlanDelay = 255
)

// encoding is how a value is written in a message.
type encoding uint8

const (
	noValue encoding = iota
	endOfMessage
	jsonFloat
	jsonLong
	jsonBool
	jsonTimestamp
	jsonText
	rawDouble
	rawFloat
	avroBool
	avroInt
	avroEnum
	avroLong
	avroText
	protobufLong
	protobufTimestamp
	protobufText
)

// planStep is up to 16 fixed bytes, and the value that follows them.
type planStep struct {
	fixed, mask [2]uint64
	fixedLen    int
	encoding    encoding
	out         unsafe.Pointer // the next row's place in the vector's Data, or for text in its Ends

	chars      unsafe.Pointer // the start of the column's text
	used, room int            // bytes of chars
	terminator int            // 1 for a symbol's NUL, else 0

	most    uint64           // the largest long that the column's shortcut takes, of either sign
	epochs  *cell.EpochRange // for a jsonLong that is a timestamp
	scale   avro.Scale       // for avroInt and avroLong
	symbols []string         // for avroEnum

	minute      [2]uint64 // the last timestamp's text, as far as its minute
	minuteStart int64     // that minute as a timestamp

	column *column // nil if the value is only checked
	vec    *table.Vector
}

type plan struct {
	steps   []planStep
	fixed   []byte // the bytes that the next step starts with
	leftOut int    // the values of each message whose key the target lacks
	// discarded holds the values that are only checked: numbers in Data, and text in Ends and Elem.
	discarded   table.Vector
	delay, wait int // messages between attempts, and messages left until the next
}

// add appends a step for a value that goes to c, or nowhere if c is nil.
func (p *plan) add(e encoding, c *column) *planStep {
	rest := p.fixed
	for ; len(rest) > 16; rest = rest[16:] {
		p.steps = append(p.steps, fixedStep(rest[:16]))
	}
	p.steps, p.fixed = append(p.steps, fixedStep(rest)), p.fixed[:0]
	s := &p.steps[len(p.steps)-1]
	s.encoding, s.column, s.most = e, c, math.MaxInt64-1
	if c != nil && c.shortcut == takesSmallLong {
		s.most = 1 << 53
	}
	if c != nil && c.layout.typ == table.Symbol {
		s.terminator = 1
	}
	return s
}

func fixedStep(fixed []byte) planStep {
	s := planStep{fixedLen: len(fixed)}
	s.fixed, s.mask = maskedWords(fixed)
	return s
}

// columnOf returns the column that takes a field's value, or nil if none does. It returns false if
// more must be done with the value than storing it.
func (p *plan) columnOf(f *field) (*column, bool) {
	if f == nil || f.inIgnoreList || f.inner != nil || f.pathColumns != nil {
		return nil, false
	}
	if f.leftOut {
		p.leftOut++
	}
	return f.column, true
}

// takes reports whether the column has one of the shortcuts. A nil column takes any value.
func (c *column) takes(shortcuts ...shortcut) bool {
	return c == nil || slices.Contains(shortcuts, c.shortcut)
}

// isDue counts a message that the fast path appended, and reports whether to make a plan of it.
func (p *plan) isDue() bool {
	p.wait = max(p.wait-1, -1)
	return p.wait < 0
}

// appendPlanned appends the messages after the current one for as long as they are laid out as it is,
// and returns how many. The fast path must have just appended the current one.
func (d *Decoder) appendPlanned(maxCells int) (count int) {
	p, b, limit := &d.plan, d.builders[0], d.messages.Len()-d.index-1
	if maxCells > 0 && len(b.columns) > 0 {
		limit = min(limit, (maxCells-1)/len(b.columns)+1-len(b.source))
	}
	if limit < minPlanned {
		return 0
	}
	for more := d.makePlan(); more && count < limit; {
		first, want := d.index+1+count, min(limit-count, maxPlanned)
		p.reserve(len(b.source), want)
		n := p.follow(d.messages.List[first:first+d.withoutIDHeader(first, want)], d.messages.Bytes)
		p.keep(n)
		b.source = slices.Grow(b.source, n)[:len(b.source)+n]
		added := b.source[len(b.source)-n:]
		for i := range added {
			added[i] = int32(first + i)
		}
		count, more = count+n, n == want
	}
	b.leftOut += count * p.leftOut
	b.commit()
	clear(p.steps) // or an idle decoder would keep its last batch in memory
	if count < minPlanned {
		p.wait, p.delay = p.delay, min(2*p.delay+1, maxPlanDelay)
	} else {
		p.delay = 0
	}
	return count
}

// withoutIDHeader returns how many of count messages come before one whose schema a header names,
// or one of another topic, where the same id can mean another schema.
func (d *Decoder) withoutIDHeader(first, count int) int {
	if d.schemas == nil {
		return count
	}
	list := d.messages.List[first : first+count]
	for i := range list {
		if d.messages.Topics != nil && d.messages.TopicOf(&list[i]) != d.schemas.topic {
			return i
		}
		if list[i].HeadersLen > 0 && d.schemas.headerOf(d.messages.Headers(first+i)) != nil {
			return i
		}
	}
	return count
}

// makePlan makes the plan of the current message, and reports whether it has one.
func (d *Decoder) makePlan() bool {
	p, b, value := &d.plan, d.builders[0], d.messages.Value(d.index)
	frame := value[:len(value)-len(d.tape.Source)]
	if d.keyed != nil || len(b.converted) > 0 || len(d.options.ignore.payloads) > 0 || d.withoutIDHeader(d.index, 1) == 0 {
		return false
	}
	// A later message that looks framed would be tried as framed first.
	if s := d.schemas; s != nil && s.local != nil && s.local.framed && len(frame) == 0 {
		return false
	}
	p.steps, p.fixed, p.leftOut = p.steps[:0], append(p.fixed[:0], frame...), 0
	var ok bool
	switch parser := d.parser.(type) {
	case *protobufParser:
		ok = parser.addSteps(p)
	case *avroParser:
		ok = parser.addSteps(p)
	default:
		ok = d.addJSONSteps()
	}
	p.add(endOfMessage, nil)
	return ok
}

func (s *planStep) isText() bool {
	return s.encoding == jsonText || s.encoding == avroText || s.encoding == avroEnum || s.encoding == protobufText
}

// charsOf returns the vector whose Data holds the text of a vector of strings or symbols.
func charsOf(v *table.Vector) *table.Vector {
	if v.Elem != nil {
		return v.Elem
	}
	return v
}

// reserve points each step at spare capacity for count rows from row on.
func (p *plan) reserve(row, count int) {
	for i := range p.steps {
		s := &p.steps[i]
		if s.encoding <= endOfMessage {
			continue
		}
		v := p.vectorOf(s, row)
		if !s.isText() {
			v.Data = slices.Grow(v.Data, s.width()*count)
			s.out = unsafe.Pointer(&v.Data[:len(v.Data)+1][len(v.Data)])
			continue
		}
		chars := charsOf(v)
		v.Ends, chars.Data = slices.Grow(v.Ends, count), slices.Grow(chars.Data, 8)
		s.out = unsafe.Pointer(&v.Ends[:len(v.Ends)+1][len(v.Ends)])
		s.chars, s.used, s.room = unsafe.Pointer(unsafe.SliceData(chars.Data)), len(chars.Data), cap(chars.Data)-8
	}
}

// vectorOf returns the vector that a step writes to, with nulls for any rows before row that it lacks.
func (p *plan) vectorOf(s *planStep, row int) *table.Vector {
	if c := s.column; c != nil && !c.hidden {
		if c.rows < row {
			appendNulls(c.vec, row-c.rows)
		}
		s.vec, c.rows = c.vec, row
		return c.vec
	}
	if p.discarded.Elem == nil {
		p.discarded.Elem = &table.Vector{Data: make([]byte, 0, 64*maxPlanned)}
	}
	return &p.discarded
}

// width returns the bytes in one item of a step that is not text.
func (s *planStep) width() int {
	switch s.encoding {
	case jsonBool, avroBool:
		return 1
	case rawFloat, avroInt:
		return 4
	default:
		return 8
	}
}

// keep extends the columns over the first count rows that follow wrote.
func (p *plan) keep(count int) {
	for i := range p.steps {
		s := &p.steps[i]
		c, v := s.column, s.vec
		if v == nil {
			continue
		}
		c.rows, c.planned = c.rows+count, c.planned+count
		if !s.isText() {
			used := len(v.Data) + s.width()*count
			v.Data = v.Data[:used]
			// The message that differed may have overwritten a prefilled null.
			if used < c.nullsUntil {
				binary.LittleEndian.PutUint64(v.Data[used:used+8], nullOf(v.Type))
			}
		} else if count > 0 {
			chars := charsOf(v)
			v.Ends = v.Ends[:len(v.Ends)+count]
			chars.Data = chars.Data[:v.Ends[len(v.Ends)-1]]
		}
	}
}
