package decode

import (
	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/internal/tape"
)

// parser reads messages of one format.
type parser interface {
	// Parse adds the message in t.Source to t, as any number of values.
	Parse(t *tape.Tape) error
}

type format struct {
	parser func(o *Options) parser
	// payloadLetter is set for a format that stores each message whole. It is the type of the one
	// column.
	payloadLetter byte
	schemas       *schemaFormat // nil for a format that the registry does not know
}

const payloadColumn = "data"

// formats holds each value of the `decode` option.
var formats = map[string]format{
	"json":     {parser: func(*Options) parser { return &json.Scanner{} }, schemas: jsonSchemas},
	"protobuf": withSchemas(protobufSchemas),
	"avro":     avroFormat,
	"connect":  {parser: newConnectParser},
	"csv":      {parser: newCSVParser},
	"q":        {parser: func(*Options) parser { return &qParser{} }},
	"bytes":    {parser: func(*Options) parser { return payloadParser{} }, payloadLetter: 'X'},
	"string":   {parser: func(*Options) parser { return payloadParser{} }, payloadLetter: 'C'},
}

// payloadParser makes a message the one value of a record.
type payloadParser struct{}

func (payloadParser) Parse(t *tape.Tape) error {
	addPayload(t)
	return nil
}

func addPayload(t *tape.Tape) int {
	record := t.Add(tape.Node{Kind: tape.Object})
	t.Add(tape.Node{Kind: tape.Bytes, Key: t.Store([]byte(payloadColumn)), Text: tape.SourceSpan(0, len(t.Source))})
	t.Close(record, 1)
	return record
}
