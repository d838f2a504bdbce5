package handle

import (
	"github.com/qkafka/qkafka/sub"
	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/table/decode"
	"github.com/qkafka/qkafka/table/option"
)

// Decode runs the decoder on payloads that are in hand, with no alias or broker.
func Decode(payloads, options table.Value) (*sub.Chunk, error) {
	set := option.From(options)
	parsed := decode.ParseOptions(set)
	if err := set.Err(); err != nil {
		return nil, err
	}
	rows, rejects, err := decode.Payloads(payloads, parsed)
	return &sub.Chunk{Rows: rows, Rejects: rejects, StoreIn: parsed.RejectsTable}, err
}
