package trade

import (
	"github.com/twmb/avro"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/qkafka/qkafka/tests/bench/trade/tradepb"
)

// AvroSchema describes a Trade.
const AvroSchema = `{"type":"record","name":"Trade","fields":[
	{"name":"time","type":{"type":"long","logicalType":"timestamp-nanos"}},
	{"name":"sym","type":"string"},{"name":"px","type":"double"},{"name":"size","type":"long"},
	{"name":"bid","type":"double"},{"name":"ask","type":"double"},{"name":"id","type":"long"}]}`

// Avro is AvroSchema, parsed.
var Avro = avro.MustParse(AvroSchema)

// The registry's framing of each format, under the ids that the harness gives the schemas.
const (
	AvroFrame     = "\x00\x00\x00\x00\x01"
	ProtobufFrame = "\x00\x00\x00\x00\x02\x00"
)

// AppendAvro appends the trade as a framed message.
func (t *Trade) AppendAvro(dst []byte) []byte {
	return must(Avro.AppendEncode(append(dst, AvroFrame...), t))
}

// AppendProtobuf appends the trade as a framed message.
func (t *Trade) AppendProtobuf(dst []byte) []byte {
	return must(proto.MarshalOptions{}.MarshalAppend(append(dst, ProtobufFrame...), &tradepb.Trade{
		Time: timestamppb.New(t.Time), Sym: t.Sym, Px: t.Px, Size: t.Size, Bid: t.Bid, Ask: t.Ask, Id: t.ID,
	}))
}

// must panics, as every trade fits its schemas.
func must(message []byte, err error) []byte {
	if err != nil {
		panic(err)
	}
	return message
}
