package handle_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/format/qipc"
	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/tests/broker"
)

// listSink takes rows while their columns stay the same, as arrow.Builder does.
type listSink struct{ pieces []*table.Table }

func (s *listSink) Reset() { s.pieces = nil }

func (s *listSink) Add(rows *table.Table) bool {
	s.pieces = append(s.pieces, rows.Slice(0, rows.Len()))
	if string(qipc.Append(nil, qipc.Async, rows.Slice(0, 0))) != string(qipc.Append(nil, qipc.Async, s.pieces[0].Slice(0, 0))) {
		s.Reset()
	}
	return s.pieces != nil
}

func TestALargeReadGivesTheSameRowsWithASink(t *testing.T) {
	const count, width = 3000, 100
	var padding strings.Builder
	for c := range width {
		fmt.Fprintf(&padding, `,"c%d":%d`, c, c)
	}
	values := make([]string, count)
	for n := range values {
		values[n] = fmt.Sprintf(`{"n":%d%s}`, n, &padding)
	}
	b := broker.Start(t)
	for name, tc := range map[string]struct {
		last   string
		inSink bool
	}{
		"steady types":       {`{"n":1}`, true},
		"a late reject":      {`{`, true},
		"a late column":      {`{"late":1}`, false},
		"a late wider value": {`{"n":0.5}`, false},
	} {
		t.Run(name, func(t *testing.T) {
			topic := b.Topic(3)
			b.Produce(topic, 0, values...)
			b.Produce(topic, 1, tc.last)
			b.Produce(topic, 2, values[:10]...)
			alias, err := handle.New("test", map[string]string{"bootstrap.servers": b.Addr()})
			require.NoError(t, err)
			defer func() { assert.NoError(t, alias.Close()) }()
			readAll := func(request handle.ReadRequest) *handle.Whole {
				request.Topic, request.Options = topic, option.Of(option.StoreRejects.Is(true)).Dict()
				read, err := alias.Read(t.Context(), request)
				require.NoError(t, err)
				whole, err := read.All(t.Context())
				require.NoError(t, err)
				return whole
			}
			var sink listSink
			want, got := readAll(handle.ReadRequest{}), readAll(handle.ReadRequest{Sink: &sink})
			require.Equal(t, tc.inSink, sink.pieces != nil)
			if tc.inSink {
				assert.Zero(t, got.Rows().Len())
				got.Pieces = sink.pieces
			}
			assert.Equal(t, want.Rejects, got.Rejects)
			assert.True(t, string(qipc.Append(nil, qipc.Async, want.Rows())) == string(qipc.Append(nil, qipc.Async, got.Rows())), "the rows differ")
		})
	}
}
