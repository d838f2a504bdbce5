package main

import (
	"bytes"
	"errors"

	"github.com/goccy/go-json"
	"github.com/twmb/avro"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/qkafka/qkafka/tests/bench/trade"
	"github.com/qkafka/qkafka/tests/bench/trade/tradepb"
)

// A decoder fills an empty trade from a message. Those with a schema only check
// the frame, which costs less than Confluent's deserializers would.
type decoder func(message []byte, t *trade.Trade) error

var errFrame = errors.New("a message has another schema's frame")

// Both sets of options leave strings pointing into the message.
var (
	jsonOptions = []json.DecodeOptionFunc{json.DecodeFieldPriorityFirstWin(), json.DecodeNoCopyString()}
	avroOptions = []avro.Opt{avro.AliasInput()}
)

func decodeJSON(message []byte, t *trade.Trade) error {
	return json.UnmarshalWithOption(message, t, jsonOptions...)
}

func decodeAvro(message []byte, t *trade.Trade) error {
	body, framed := bytes.CutPrefix(message, []byte(trade.AvroFrame))
	if !framed {
		return errFrame
	}
	_, err := trade.Avro.Decode(body, t, avroOptions...)
	return err
}

// newProtobufDecoder merges each message into the same structs, so that only its symbol is allocated.
func newProtobufDecoder() decoder {
	m := &tradepb.Trade{Time: &timestamppb.Timestamp{}}
	return func(message []byte, t *trade.Trade) error {
		body, framed := bytes.CutPrefix(message, []byte(trade.ProtobufFrame))
		if !framed {
			return errFrame
		}
		m.Time.Seconds, m.Time.Nanos, m.Sym, m.Px, m.Size, m.Bid, m.Ask, m.Id = 0, 0, "", 0, 0, 0, 0, 0
		err := proto.UnmarshalOptions{Merge: true, DiscardUnknown: true}.Unmarshal(body, m)
		*t = trade.Trade{Time: m.Time.AsTime(), Sym: m.Sym, Px: m.Px, Size: m.Size, Bid: m.Bid, Ask: m.Ask, ID: m.Id}
		return err
	}
}
