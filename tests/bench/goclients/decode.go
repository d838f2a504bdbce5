package main

import (
	"bytes"
	"errors"

	"github.com/goccy/go-json"
	"google.golang.org/protobuf/proto"

	"github.com/qkafka/qkafka/tests/bench/trade"
	"github.com/qkafka/qkafka/tests/bench/trade/tradepb"
)

// A decoder fills an empty trade from a message. Those with a schema only check
// the frame, which costs less than Confluent's deserializers would.
type decoder func(message []byte, t *trade.Trade) error

var errFrame = errors.New("a message has another schema's frame")

func decodeJSON(message []byte, t *trade.Trade) error {
	return json.UnmarshalWithOption(message, t, json.DecodeFieldPriorityFirstWin())
}

func decodeAvro(message []byte, t *trade.Trade) error {
	body, framed := bytes.CutPrefix(message, []byte(trade.AvroFrame))
	if !framed {
		return errFrame
	}
	_, err := trade.Avro.Decode(body, t)
	return err
}

// reused spares each message the allocation of its struct.
var reused tradepb.Trade

func decodeProtobuf(message []byte, t *trade.Trade) error {
	body, framed := bytes.CutPrefix(message, []byte(trade.ProtobufFrame))
	if !framed {
		return errFrame
	}
	m := &reused
	err := proto.Unmarshal(body, m)
	*t = trade.Trade{Time: m.Time.AsTime(), Sym: m.Sym, Px: m.Px, Size: m.Size, Bid: m.Bid, Ask: m.Ask, ID: m.Id}
	return err
}
