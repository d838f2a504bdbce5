package decode_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

// tombstone stands for a null value among payloads.
const tombstone = "<tombstone>"

// dict is a dictionary written as keys and values in turn.
type dict []any

type list []any

// value returns what a C host's JSON would give for v.
func value(v any) table.Value {
	switch v := v.(type) {
	case string:
		return table.String(v)
	case int:
		return table.IntAtom(table.Long, int64(v))
	case bool:
		return table.BoolAtom(v)
	case list:
		items := table.Of()
		for _, item := range v {
			items.Append(value(item))
		}
		return items
	case dict:
		var keys []string
		var values []table.Value
		for i := 0; i < len(v); i += 2 {
			keys, values = append(keys, v[i].(string)), append(values, value(v[i+1]))
		}
		return table.NewDict(keys, values...)
	default:
		return v
	}
}

func options(t testing.TB, given dict) decode.Options {
	t.Helper()
	set := option.From(value(given))
	o := decode.ParseOptions(set)
	require.NoError(t, set.Err())
	return o
}

func decoderOf(t testing.TB, o decode.Options) *decode.Decoder {
	t.Helper()
	d, err := decode.New(o)
	require.NoError(t, err)
	return d
}

func decoder(t testing.TB, given dict) *decode.Decoder {
	t.Helper()
	return decoderOf(t, options(t, given))
}

// messages returns the payloads on trades partition 2, from offset 100.
func messages(payloads ...string) *table.Messages {
	// The word-wise code runs only with room after a message, and must not trust what lies there.
	ms := &table.Messages{Topic: "trades", Bytes: []byte(strings.Repeat(`1,"}`, 400))[:0]}
	for i, payload := range payloads {
		data := append([]byte{}, payload...)
		if payload == tombstone {
			data = nil
		}
		ms.Append(table.Message{Partition: 2, Offset: int64(100 + i), Time: 1700000000000}, []byte("k"), data, nil)
	}
	return ms
}

func encode(t testing.TB, rows *table.Table) []string {
	t.Helper()
	e, err := json.NewEncoder(rows)
	require.NoError(t, err)
	lines := make([]string, rows.Len())
	for i := range lines {
		line, err := e.AppendRow(nil, i)
		require.NoError(t, err)
		lines[i] = string(line)
	}
	return lines
}

// show writes each column as name:letter[cells], with * for a mixed column.
func show(t testing.TB, rows *table.Table) string {
	t.Helper()
	var columns []string
	for c, v := range rows.Columns {
		require.Equal(t, rows.Len(), v.Len(), "length of column %s", rows.Names[c])
		cells, letter := make([]string, v.Len()), v.Letter()
		for i := range cells {
			text, err := json.AppendValue(nil, v.At(i))
			require.NoError(t, err)
			cells[i] = string(text)
		}
		if v.Type == table.Mixed {
			letter = '*'
		}
		columns = append(columns, rows.Names[c]+":"+string(letter)+"["+strings.Join(cells, " ")+"]")
	}
	return strings.Join(columns, " ")
}

// landed decodes payloads that must all land, and shows the rows.
func landed(t testing.TB, d *decode.Decoder, payloads ...string) string {
	t.Helper()
	r := d.Decode(messages(payloads...))
	for _, reject := range r.Rejects {
		require.NoError(t, reject.Err)
	}
	return show(t, r.Parts[0].Rows)
}

// rejection decodes a payload that must be rejected, and returns the error.
func rejection(t testing.TB, d *decode.Decoder, payload string) string {
	t.Helper()
	r := d.Decode(messages(payload))
	require.Len(t, r.Rejects, 1, "%s must be rejected", payload)
	for _, part := range r.Parts {
		require.Empty(t, part.Source)
	}
	return r.Rejects[0].Err.Error()
}
