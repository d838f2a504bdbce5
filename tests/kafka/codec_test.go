package kafka

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

// codecs are in the order of their numbers in a record batch.
var codecs = []string{"none", "gzip", "snappy", "lz4", "zstd"}

var headerSets = map[string][][]kgo.RecordHeader{
	"no headers": {nil},
	"some with headers": {
		nil,
		{{Key: "a", Value: []byte("1")}},
		{{Key: "null"}, {Key: "empty", Value: []byte{}}, {Key: "empty", Value: []byte{0}}},
		// From 64 on, their count takes two bytes.
		slices.Repeat([]kgo.RecordHeader{{Key: "many", Value: []byte("x")}}, 64),
		nil,
	},
}

// compressible is long because librdkafka sends a batch as it is unless it shrinks.
var compressible = bytes.Repeat([]byte("trade "), 500)

// everyShape crosses the headers with each kind of key and value. The fetch loop
// tells whether a record has headers from the byte after its value.
func everyShape(headers [][]kgo.RecordHeader) (messages []message) {
	for _, value := range [][]byte{compressible, nil, {}, {0}, []byte("x")} {
		for _, key := range [][]byte{nil, {}, []byte("k")} {
			for _, h := range headers {
				messages = append(messages, message{key, value, h})
			}
		}
	}
	return messages
}

func eachCodec(t *testing.T, test func(t *testing.T, codec string, messages []message)) {
	t.Parallel()
	for _, codec := range codecs {
		for name, headers := range headerSets {
			t.Run(codec+" "+name, func(t *testing.T) { test(t, codec, everyShape(headers)) })
		}
	}
}

func requireStoredAs(t *testing.T, codec string, stored []*kgo.Record) {
	t.Helper()
	require.Equal(t, codec, codecs[stored[0].Attrs.CompressionType()])
}

func TestWhatWeCompressArrivesExactly(t *testing.T) {
	eachCodec(t, func(t *testing.T, codec string, sent []message) {
		b := connect(t)
		topic := b.Topic(1, "compression.type=producer")
		h := open(t, b, cfg{"compression.codec": codec})
		require.NoError(t, h.publish(topic, sent))
		stored := b.Records(topic)
		require.Equal(t, sent, fromRecords(stored))
		requireStoredAs(t, codec, stored)
		h.requireFinds(topic, sent)
	})
}

func TestWhatKafkaCompressesArrivesExactly(t *testing.T) {
	eachCodec(t, func(t *testing.T, codec string, sent []message) {
		b := connect(t)
		topic := b.Topic(1, "compression.type="+strings.Replace(codec, "none", "uncompressed", 1))
		b.ProduceRecords(records(topic, sent)...)
		requireStoredAs(t, codec, b.Records(topic))
		open(t, b, nil).requireFinds(topic, sent)
	})
}
