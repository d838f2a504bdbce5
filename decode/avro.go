package decode

import (
	"encoding/binary"

	"github.com/qkafka/qkafka/format/avro"
	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

var avroFormat = withSchemas(schemaFormat{kind: registry.Avro, compile: newAvroParser})

// avroParser reads the message bodies of one schema. Like JSON, it has a fast path.
type avroParser struct {
	*avro.Reader
	steps []avroStep // one for each field of the record
}

// avroStep links one field of a schema to its column.
type avroStep struct {
	field   *field // nil until the builder has met the key
	null    int    // the union index byte that means null, or -1 if the field is not nullable
	value   *avro.Type
	natural layout
	avro.Field
}

func newAvroParser(schema *registry.Schema, selector []byte, _ *Options, t *tape.Tape) (parser, error) {
	reader, err := avro.NewReader(schema, selector != nil, t)
	if err != nil {
		return nil, err
	}
	p := &avroParser{Reader: reader}
	if reader.IsPlainRecord() {
		for _, f := range reader.Root.Fields {
			value, null := f.Type.Optional()
			p.steps = append(p.steps, avroStep{Field: f, value: value, null: max(2*null, -1),
				natural: layout{typ: value.Column, elem: value.Elem}})
		}
	}
	return p, nil
}

// appendFast appends the record in the tape's Source as a row. If it returns false, the caller rolls
// back and takes the slow path.
func (p *avroParser) appendFast(b *builder) bool {
	src, i, row, fs := b.tape.Source, 0, len(b.source), b.fields
	fs.objectCount++
	b.filled = false
	for n := range p.steps {
		s := &p.steps[n]
		f := s.field
		if f == nil || f.removed {
			f = *fs.slot([]byte(s.Name))
			if f == nil || f.inIgnoreList {
				return false
			}
			s.field = f
		}
		f.lastObject = fs.objectCount
		if c := f.onlyColumn; c != nil {
			if end := s.put(c, src, i, row); end >= 0 {
				i, b.filled = end, true
				continue
			}
		}
		b.tape.Clear()
		i = p.Value(s.Type, i, 1)
		if i < 0 || b.appendField(f, 0) != nil {
			return false
		}
	}
	return i == len(src) && b.filled && (len(b.caseClashes) == 0 || b.checkCase(fs, 0) == nil) && b.endRow() == nil
}

// addSteps adds a step to a plan for each field, and reports whether all of them can have one.
func (p *avroParser) addSteps(to *plan) bool {
	for i := range p.steps {
		s := &p.steps[i]
		c, ok := to.columnOf(s.field)
		natural := c == nil || c.layout == s.natural
		var e encoding
		switch t := s.value; {
		case !ok:
			return false
		case t.Kind == avro.Double && c.takes(takesFloat):
			e = rawDouble
		case t.Kind == avro.Integer && (t.Column == table.Long || t.Column == table.Int) && c.takes(takesLong, takesSmallLong),
			t.Kind == avro.Integer && t.Column == table.Timestamp && c.takes(takesTimestamp):
			e = avroLong
		case t.Kind == avro.String && t.Elem == table.Char && c.takes(takesString, takesSymbol):
			e = avroText
		case natural && t.Kind == avro.Integer && t.Column.Width() == 4:
			e = avroInt
		case natural && t.Kind == avro.Enum:
			e = avroEnum
		case natural && t.Kind == avro.Boolean:
			e = avroBool
		case natural && t.Kind == avro.Float:
			e = rawFloat
		default:
			return false
		}
		if s.null >= 0 {
			to.fixed = append(to.fixed, byte(2-s.null))
		}
		step := to.add(e, c)
		step.scale, step.symbols = s.value.Scale, s.value.Symbols
	}
	return true
}

// put stores the value at src[i:] if it needs no sniffing or conversion, and returns where it ends.
// Otherwise it stores nothing and returns -1.
func (s *avroStep) put(c *column, src []byte, i, row int) int {
	natural := c.layout == s.natural
	if s.null >= 0 {
		switch {
		case i >= len(src):
			return -1
		case int(src[i]) == s.null && (natural || !c.sniffed):
			return i + 1
		case int(src[i]) != 2-s.null:
			return -1
		}
		i++
	}
	switch t := s.value; t.Kind {
	case avro.Double:
		if natural && i+8 <= len(src) {
			c.putNextWord(binary.LittleEndian.Uint64(src[i:]), row)
			return i + 8
		}
	case avro.Integer:
		n, end := avro.Long(src, i)
		stored, ok := t.Stored(n)
		switch {
		case end < 0 || !ok || c.shortcut == takesSmallLong && max(n, -n) > 1<<53:
		case natural && (t.Column == table.Long || t.Column == table.Timestamp), t.Column == table.Int && c.layout.typ == table.Long:
			c.putNextWord(uint64(stored), row)
			return end
		case natural:
			c.startRow(row)
			c.vec.AppendInt(stored)
			return end
		}
	case avro.String:
		size, start := avro.Long(src, i)
		if start < 0 || uint64(size) > uint64(len(src)-start) || t.Elem != table.Char {
			break
		}
		if c.putSchemaText(src[start:start+int(size)], row) {
			return start + int(size)
		}
	case avro.Enum:
		if n, end := avro.Long(src, i); natural && end >= 0 && uint64(n) < uint64(len(t.Symbols)) {
			c.startRow(row)
			c.vec.Data = append(append(c.vec.Data, t.Symbols[n]...), 0)
			c.vec.Ends = append(c.vec.Ends, len(c.vec.Data))
			return end
		}
	case avro.Boolean:
		if natural && i < len(src) && src[i] <= 1 {
			c.startRow(row)
			c.vec.Data = append(c.vec.Data, src[i])
			return i + 1
		}
	case avro.Float:
		if natural && i+4 <= len(src) {
			c.startRow(row)
			c.vec.Data = append(c.vec.Data, src[i:i+4]...)
			return i + 4
		}
	}
	return -1
}

// putNextWord is a faster putWord for a column that has spare capacity and no nulls to catch up on.
func (c *column) putNextWord(stored uint64, row int) {
	v := c.vec
	if used := len(v.Data); c.rows == row && used+8 <= cap(v.Data) && !c.hidden {
		v.Data, c.rows = v.Data[:used+8], row+1
		binary.LittleEndian.PutUint64(v.Data[used:], stored)
		return
	}
	c.putWord(int64(stored), row)
}

// putShortText stores up to eight bytes of a string or symbol with one write. It returns false unless
// the column has spare capacity and no nulls to catch up on. It may read past the end of text, within
// its capacity.
func (c *column) putShortText(text []byte, row int) bool {
	v, chars, size := c.vec, c.vec, len(text)
	if v.Elem != nil {
		chars = v.Elem
	}
	used := len(chars.Data)
	if size > 8 || cap(text) < 8 || c.rows != row || c.hidden || used+9 > cap(chars.Data) || len(v.Ends) == cap(v.Ends) {
		return false
	}
	mask := uint64(1)<<(8*size) - 1
	word := binary.LittleEndian.Uint64(text[:8]) & mask
	if hasNUL(word | ^mask) {
		return false
	}
	buf := chars.Data[used : used+9]
	binary.LittleEndian.PutUint64(buf, word)
	buf[8] = 0
	if v.Elem == nil {
		size++
	}
	chars.Data, c.rows = chars.Data[:used+size], row+1
	v.Ends = append(v.Ends, used+size)
	return true
}
