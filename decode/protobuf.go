package decode

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/qkafka/qkafka/format/protobuf"
	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/internal/tape"
)

var protobufSchemas = schemaFormat{kind: registry.Protobuf, compile: compileProtobuf, selectorSize: protobuf.IndexesSize}

// protobufParser reads the bodies of one message type. Its fast path handles fields that come in the
// schema's order.
type protobufParser struct {
	*protobuf.Reader
	steps []protobufStep
}

type protobufStep struct {
	field *field // nil until the builder has met the key
	protobuf.Step
}

func compileProtobuf(schema *registry.Schema, indexes []byte, o *Options, t *tape.Tape) (parser, error) {
	imports := map[string]string{}
	for _, reference := range schema.References {
		imports[reference.Name] = reference.Text
	}
	file, err := protobuf.Compile(schema.Text, imports)
	if err != nil {
		return nil, err
	}
	message, err := chooseMessage(file, indexes, o)
	if err != nil {
		return nil, err
	}
	p := &protobufParser{Reader: protobuf.NewReader(message, t)}
	for _, s := range p.Steps() {
		p.steps = append(p.steps, protobufStep{Step: s})
	}
	return p, nil
}

// chooseMessage returns the message type that a frame's indexes select. With no frame, it is the one
// that the option message names, or else the first.
func chooseMessage(file protoreflect.FileDescriptor, indexes []byte, o *Options) (protoreflect.MessageDescriptor, error) {
	switch {
	case indexes != nil:
		message, err := protobuf.Select(file, indexes, o.serializer)
		if err == nil && o.message != "" && message != protobuf.Named(file, o.message) {
			return nil, fmt.Errorf("the frame says that the message is %s, and the option message says %s", message.FullName(), o.message)
		}
		return message, err
	case o.message == "":
		return protobuf.Select(file, []byte{0}, "")
	}
	if message := protobuf.Named(file, o.message); message != nil {
		return message, nil
	}
	return nil, fmt.Errorf("%w %q", errNoMessage, o.message)
}

// appendFast appends the message in the tape's Source as a row. If it returns false, the caller rolls
// back and takes the slow path.
func (p *protobufParser) appendFast(b *builder) bool {
	src, i, row, fs := b.tape.Source, 0, len(b.source), b.fields
	fs.objectCount++
	b.filled = false
	var oneofs uint64
	for n := range p.steps {
		s := &p.steps[n]
		if s.field == nil || s.field.removed {
			s.field = *fs.slot([]byte(s.Name))
			if s.field == nil || s.field.inIgnoreList {
				s.field = nil
				return false
			}
		}
		f, end := s.field, -1
		f.lastObject = fs.objectCount
		if c := f.onlyColumn; c != nil && i < len(src) && src[i] == s.Tag {
			end = s.put(c, src, i+1, row)
		}
		if end >= 0 {
			b.filled = true
		} else {
			b.tape.Clear()
			end = p.Value(&s.Step, i)
			if end < 0 || b.appendField(f, 0) != nil {
				return false
			}
		}
		if s.Oneof != 0 && end > i {
			if oneofs&s.Oneof != 0 {
				return false
			}
			oneofs |= s.Oneof
		}
		i = end
	}
	return i == len(src) && b.filled && (len(b.caseClashes) == 0 || b.checkCase(fs, 0) == nil) && b.endRow() == nil
}

// addSteps adds a step to a plan for each field, and reports whether all of them can have one.
func (p *protobufParser) addSteps(to *plan) bool {
	var oneofs uint64
	for i := range p.steps {
		s := &p.steps[i]
		c, ok := to.columnOf(s.field)
		var e encoding
		switch {
		case !ok || oneofs&s.Oneof != 0:
			return false
		case s.Form == protobuf.Double && c.takes(takesFloat):
			e = rawDouble
		case s.Form == protobuf.Int64 && c.takes(takesLong, takesSmallLong):
			e = protobufLong
		case s.Form == protobuf.Timestamp && c.takes(takesTimestamp):
			e = protobufTimestamp
		case s.Form == protobuf.String && c.takes(takesString, takesSymbol):
			e = protobufText
		default:
			return false
		}
		to.fixed, oneofs = append(to.fixed, s.Tag), oneofs|s.Oneof
		to.add(e, c)
	}
	return true
}

// put stores the value at src[i:] if it needs no sniffing or conversion, and returns where it ends.
// Otherwise it stores nothing and returns -1.
func (s *protobufStep) put(c *column, src []byte, i, row int) int {
	switch s.Form {
	case protobuf.Double:
		if c.shortcut == takesFloat && i+8 <= len(src) {
			c.putNextWord(binary.LittleEndian.Uint64(src[i:]), row)
			return i + 8
		}
	case protobuf.Int64:
		bits, end := protobuf.Varint(src, i)
		size := uint64(max(int64(bits), -int64(bits)))
		if end >= 0 && (c.shortcut == takesLong && size < math.MaxInt64 || c.shortcut == takesSmallLong && size <= 1<<53) {
			c.putNextWord(bits, row)
			return end
		}
	case protobuf.Timestamp:
		if stored, end := protobuf.ReadTimestamp(src, i); end >= 0 && c.shortcut == takesTimestamp {
			c.putNextWord(stored, row)
			return end
		}
	case protobuf.String:
		size, start := protobuf.Varint(src, i)
		if start >= 0 && size <= uint64(len(src)-start) && c.putSchemaText(src[start:start+int(size)], row) {
			return start + int(size)
		}
	}
	return -1
}

// putSchemaText stores an Avro or Protobuf string if the column needs no conversion, and reports
// whether it did.
func (c *column) putSchemaText(text []byte, row int) bool {
	if c.shortcut != takesString && c.shortcut != takesSymbol {
		return false
	}
	return c.putShortText(text, row) || (c.shortcut == takesString || bytes.IndexByte(text, 0) < 0) && c.putText(text, row)
}
