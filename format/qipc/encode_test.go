package qipc

import (
	"encoding/binary"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/internal/tabletest"
	"github.com/qkafka/qkafka/table"
)

func unhex(text string) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		panic(err)
	}
	return b
}

// message puts a little-endian header before a body given in hex.
func message(body string) []byte {
	b := unhex(body)
	return append(binary.LittleEndian.AppendUint32([]byte{1, 0, 0, 0}, uint32(HeaderSize+len(b))), b...)
}

func encode(v table.Value) []byte { return Append(nil, Async, v) }

func TestAppendWritesQsLayout(t *testing.T) {
	for name, tc := range map[string]struct {
		value table.Value
		body  string
	}{
		"int":            {table.IntAtom(table.Int, 1), "fa 01000000"},
		"symbols":        {table.Symbols("a", ""), "0b00 02000000 6100 00"},
		"absent string":  {tabletest.List(table.Char, nil, table.String("a")), "0000 02000000 6500 0a00 01000000 61"},
		"table":          {tabletest.Column(table.String("x")), "6200 63 0b00 01000000 6300 0000 01000000 0a00 01000000 78"},
		"no columns":     {&table.Table{}, "6200 63 0b00 00000000 0000 00000000"},
		"error":          {Error("no"), "80 6e6f00"},
		"error with NUL": {Error("a\x00b"), "80 61206200"},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, message(tc.body), encode(tc.value))
			assert.Equal(t, len(message(tc.body)), Size(tc.value))
		})
	}
}

func TestAppendFillsAnExactBufferInPlace(t *testing.T) {
	for name, v := range tabletest.Samples() {
		buffer := make([]byte, 1, 1+Size(v))
		assert.Zero(t, testing.AllocsPerRun(1, func() { Append(buffer, Response, v) }), name)
		length, kind, err := Length(buffer[1:cap(buffer)])
		require.NoError(t, err, name)
		assert.Equal(t, Size(v), length, name)
		assert.Equal(t, Response, kind, name)
	}
}

func TestRandomValuesSurviveARoundTrip(t *testing.T) {
	for seed := range uint64(3000) {
		v := tabletest.NewRandom(seed).Value(4)
		sent := encode(v)
		require.Len(t, sent, Size(v), "seed %d", seed)
		got, err := Decode(sent)
		require.NoError(t, err, "seed %d", seed)
		require.Equal(t, sent, encode(got), "seed %d", seed)
	}
}

func BenchmarkTrades(b *testing.B) {
	trades := tabletest.Trades(10_000)
	sent := encode(trades)
	b.Run("append", func(b *testing.B) {
		for b.Loop() {
			Append(sent[:0], Async, trades)
		}
	})
	b.Run("decode", func(b *testing.B) {
		for b.Loop() {
			_, err := Decode(sent)
			require.NoError(b, err)
		}
	})
}
