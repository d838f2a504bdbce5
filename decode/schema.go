package decode

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// schemaFormat describes a format whose messages are read with a schema.
type schemaFormat struct {
	kind string // the registry's name for it
	// otherKind, if set, is a second kind of schema that compile takes.
	otherKind string
	// compile returns a parser of bare bodies for the tape t, whose Name it may
	// use. The parser gives types as tape/typed.go describes. selector is nil
	// for a schema that came from the option.
	compile func(schema *registry.Schema, selector []byte, o *Options, t *tape.Tape) (parser, error)
	// selectorSize, if set, returns the length of the selector: the bytes after the id that pick a
	// part of the schema, such as Protobuf's message indexes. b may include the body.
	selectorSize func(b []byte) (int, error)
}

var errNoMessage = errors.New("the schema has no message")

// withSchemas returns the format whose messages are each read by their schema.
func withSchemas(s schemaFormat) format {
	return format{parser: func(*Options) parser { return nil }, schemas: &s}
}

var jsonSchemas = &schemaFormat{kind: registry.JSON,
	compile: func(*registry.Schema, []byte, *Options, *tape.Tape) (parser, error) { return &json.Scanner{}, nil }}

const valueIDHeader = "__value_schema_id"

// idSizes gives the length of a frame's first byte plus its id or GUID, indexed by that byte.
var idSizes = [...]int{1 + 4, 1 + 16}

func looksFramed(b []byte) bool {
	return len(b) > 0 && int(b[0]) < len(idSizes) && len(b) >= idSizes[b[0]]
}

// schemas finds the parser of each message by its frame.
type schemas struct {
	*schemaFormat
	options  *Options
	header   string
	suffix   string               // appended to the topic to make the subject
	topic    string               // of the current message
	local    *localSchema         // nil unless the option schema stands in for the registry
	bare     parser               // for messages with no frame; nil if they must have one
	parsers  map[[2]string]parser // by topic and frame, since an id's meaning depends on the subject
	failures map[string]error     // by frame, for one batch: a schema may yet be registered
	// Neighbouring messages mostly share their schema.
	lastFrame  []byte
	lastParser parser
}

func newSchemas(format *schemaFormat, o *Options, bare parser) *schemas {
	s := &schemas{schemaFormat: format, options: o, header: valueIDHeader, suffix: "-value",
		bare: bare, parsers: map[[2]string]parser{}, failures: map[string]error{}}
	if o.idHeader == keyIDHeader {
		s.header, s.suffix = keyIDHeader, "-key"
	}
	return s
}

// failedParser rejects a message as any parser would, so that a route by header still applies.
type failedParser struct{ err error }

func (p failedParser) Parse(*tape.Tape) error { return p.err }

// namesFile reports whether text, which is no schema, is a path or a q file symbol.
func namesFile(text string) bool {
	return !strings.ContainsAny(text, "{\"\n;") && strings.Contains(text, ".")
}

// setUpSchemas chooses where schemas come from: the option schema, the registry, or nowhere.
func (d *Decoder) setUpSchemas() (err error) {
	o := &d.options
	switch format, needed := formats[o.Format].schemas, d.parser == nil; {
	case o.schema != "" && !needed:
		return fmt.Errorf("option schema: decode %s takes none; give decode `avro` or `protobuf` with it", o.Format)
	case o.message != "" && (o.schema == "" || format.kind != registry.Protobuf):
		return errors.New("option message: it needs decode `protobuf` and the option schema")
	case o.schema != "":
		local := &localSchema{schema: &registry.Schema{Kind: format.kind, Text: o.schema}}
		d.parser, err = format.compile(local.schema, nil, o, &d.tape)
		switch {
		case errors.Is(err, errNoMessage):
			return fmt.Errorf("option message: %w", err)
		case err != nil && namesFile(o.schema):
			return fmt.Errorf("option schema: want the schema's text, got what looks like a file name, %q", o.schema)
		case err != nil:
			return fmt.Errorf("option schema: %w", err)
		}
		d.schemas = newSchemas(format, o, d.parser)
		d.schemas.local = local
	case format != nil && o.Registry != nil:
		if o.CDC != "" && format == jsonSchemas {
			format = eventSchemas()
		}
		d.schemas = newSchemas(format, o, d.parser)
	case needed:
		return fmt.Errorf("option decode: %s needs %s in cfg, or the option schema", o.Format, registry.URLKey)
	}
	return nil
}

// unframe leaves the message's body in the tape's Source, and its parser in
// d.parser. It fails only if the registry is unavailable.
func (d *Decoder) unframe() (err error) {
	s, t := d.schemas, &d.tape
	if s.local != nil {
		d.parser = s.chooseForm(t)
		return nil
	}
	if topic := d.messages.TopicOf(&d.messages.List[d.index]); s.topic != topic {
		s.topic, s.lastParser = topic, nil
		clear(s.failures)
	}
	var header []byte
	if d.messages.List[d.index].HeadersLen > 0 {
		header = s.headerOf(d.messages.Headers(d.index))
	}
	switch {
	case header != nil:
		d.parser, _, err = s.parserOf(header, t)
	case s.bare != nil && !looksFramed(t.Source):
		d.parser = s.bare
	default:
		d.parser, t.Source, err = s.parserOf(t.Source, t)
	}
	if err == nil || registry.IsUnavailable(err) {
		return err
	}
	d.parser = failedParser{err}
	return nil
}

func (s *schemas) headerOf(headers table.Headers) (found []byte) {
	for name, value := range headers.All() {
		if string(name) == s.header {
			found = value
		}
	}
	return found
}

// parserOf returns the parser for the frame that b starts with, and the rest of b.
func (s *schemas) parserOf(b []byte, t *tape.Tape) (parser, []byte, error) {
	if s.lastParser != nil && bytes.HasPrefix(b, s.lastFrame) {
		return s.lastParser, b[len(s.lastFrame):], nil
	}
	if !looksFramed(b) {
		return nil, b, errors.New("it does not start with the registry's byte 0 and schema id, or byte 1 and GUID (`schema` reads bare messages)")
	}
	size := idSizes[b[0]]
	if s.selectorSize != nil {
		more, err := s.selectorSize(b[size:])
		if err != nil {
			// If the schema is of another format, that explains the bad selector, so report it first.
			_, kindErr := s.fetch(b)
			return nil, b, cmp.Or(kindErr, err)
		}
		size += more
	}
	frame := b[:size]
	if s.local != nil {
		// Every id has the one schema, so all share a parser.
		frame = append(make([]byte, idSizes[0]), frame[idSizes[b[0]]:]...)
	}
	p := s.parsers[[2]string{s.topic, string(frame)}]
	if p == nil {
		schema, err := s.fetch(frame)
		if err != nil {
			return nil, b, err
		}
		p, err = s.compile(schema, frame[idSizes[frame[0]]:], s.options, t)
		if err != nil {
			p = failedParser{fmt.Errorf("%s: %w", s.nameOf(frame), err)}
		}
		s.parsers[[2]string{s.topic, string(frame)}] = p
	}
	s.lastFrame, s.lastParser = append(s.lastFrame[:0], b[:size]...), p
	return p, b[size:], nil
}

// fetch returns the schema that a frame names, if it is of the format's kind.
func (s *schemas) fetch(frame []byte) (schema *registry.Schema, err error) {
	if s.local != nil {
		return s.local.schema, nil
	}
	id := frame[:idSizes[frame[0]]]
	if err := s.failures[string(id)]; err != nil {
		return nil, err
	}
	if id[0] == 0 {
		schema, err = s.options.Registry.ByID(int32(binary.BigEndian.Uint32(id[1:])), s.subject())
	} else {
		schema, err = s.options.Registry.ByGUID([16]byte(id[1:]))
	}
	if err == nil && schema.Kind != s.kind && schema.Kind != s.otherKind {
		err = fmt.Errorf("it is %s, which needs decode `%s`", schema.Kind, strings.ToLower(schema.Kind))
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", s.nameOf(id), err)
		s.failures[string(id)] = err
	}
	return schema, err
}

// subject is the one that Confluent's serializers use by default, or "" where no topic is known.
func (s *schemas) subject() string {
	if s.topic == "" {
		return ""
	}
	return s.topic + s.suffix
}

func (s *schemas) nameOf(frame []byte) string {
	if s.local != nil {
		return "option schema"
	}
	if frame[0] == 0 {
		return fmt.Sprintf("schema %d", binary.BigEndian.Uint32(frame[1:]))
	}
	return "schema " + string(cell.AppendGUID(nil, frame[1:idSizes[1]]))
}
