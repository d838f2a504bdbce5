package handle

import (
	"slices"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

// Decode decodes payloads that the caller has, with no alias or broker.
func Decode(payloads, options table.Value) (*Chunk, error) {
	set := option.From(options)
	parsed := decode.ParseOptions(set)
	if err := set.Err(); err != nil {
		return nil, err
	}
	rows, rejects, err := decode.Payloads(payloads, parsed)
	return &Chunk{Rows: rows, Rejects: rejects, StoreIn: parsed.RejectsTable}, err
}

// NewDecoder returns a decoder that keeps its inferred types from one call to the next.
func NewDecoder(options table.Value) (*Decoder, error) {
	return decode.New(decode.ParseOptions(option.From(options)))
}

// MessageColumns returns the names of the columns that describe a message, such as offset.
func MessageColumns() []string { return slices.Clone(decode.MessageColumns) }
