package decode_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

func TestACSVMessageOfCommasIsRejectedInLittleMemory(t *testing.T) {
	options, err := option.FromJSON([]byte(`{"decode":"csv","names":["a","b"]}`))
	require.NoError(t, err)
	decoder, err := decode.New(decode.ParseOptions(option.From(options)))
	require.NoError(t, err)
	ms := &table.Messages{}
	ms.Append(table.Message{}, nil, []byte(strings.Repeat(",", 10<<20)), nil)

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	result := decoder.Decode(ms)
	runtime.ReadMemStats(&after)
	require.Len(t, result.Rejects, 1)
	assert.ErrorContains(t, result.Rejects[0].Err, "more than 65536 fields")
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(64<<20))
}
