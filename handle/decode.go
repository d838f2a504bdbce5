package handle

import (
	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/read"
	"github.com/qkafka/qkafka/table"
)

// Decode runs the decoder on payloads that are in hand, with no alias or broker.
func Decode(payloads, options table.Value) (*read.Chunk, error) {
	set := option.From(options)
	parsed := decode.ParseOptions(set)
	if err := set.Err(); err != nil {
		return nil, err
	}
	rows, rejects, err := decode.Payloads(payloads, parsed)
	return &read.Chunk{Rows: rows, Rejects: rejects, StoreIn: parsed.RejectsTable}, err
}
