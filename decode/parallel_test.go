package decode_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/format/qipc"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

func TestSharingABatchAmongCoresChangesNothing(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	for name, shape := range map[string]string{"fixed columns": "template", "a key to sniff": "types"} {
		t.Run(name, func(t *testing.T) {
			random, ms := rand.New(rand.NewPCG(1, 1)), &table.Messages{Topic: "t"}
			for n := range 30_000 {
				value := fmt.Appendf(nil, `{"n":%d,"s":"%0300d"}`, n, n)
				switch kind := random.IntN(2000); {
				case kind == 0:
					value = []byte("bad")
				case kind == 1:
					value = nil
				case kind == 2:
					value = []byte(`[{"n":1},{"n":2}]`)
				case kind == 3 && n > 15_000:
					value = fmt.Appendf(nil, `{"n":1,"late%d":1}`, n%3)
				}
				ms.Append(table.Message{Offset: int64(n)}, nil, value, nil)
			}
			types := table.NewDict([]string{"n", "s"}, table.String("j"), table.String("C"))
			decodeAll := func(maxCells int) (rows *table.Table, notes []string) {
				options := decode.ParseOptions(option.From(table.NewDict([]string{shape}, types)))
				options.MaxCells, options.Undelivered = maxCells, true
				d, err := decode.New(options)
				require.NoError(t, err)
				var parts []*table.Table
				for from, size := 0, 10; from < ms.Len(); size = ms.Len() {
					r := d.Decode(ms.Slice(from, min(from+size, ms.Len())))
					parts = append(parts, r.Parts[0].Rows)
					for _, message := range r.Parts[0].Source {
						notes = append(notes, fmt.Sprint("row ", from+int(message)))
					}
					for _, reject := range r.Rejects {
						notes = append(notes, fmt.Sprint(from+reject.Index, reject.Err))
					}
					for _, message := range r.Tombstones {
						notes = append(notes, fmt.Sprint("null ", from+message))
					}
					for _, key := range r.NewKeys {
						notes = append(notes, fmt.Sprint(key.Key, from+key.Index))
					}
					from += r.Taken
				}
				for _, part := range parts {
					require.True(t, d.Conform(part))
				}
				slices.Sort(notes)
				return table.Concat(parts), notes
			}
			alone, aloneNotes := decodeAll(0)
			for _, maxCells := range []int{1 << 30, 20_000} {
				shared, sharedNotes := decodeAll(maxCells)
				require.True(t, bytes.Equal(qipc.Append(nil, qipc.Async, alone), qipc.Append(nil, qipc.Async, shared)))
				require.True(t, slices.Equal(aloneNotes, sharedNotes))
			}
		})
	}
}
