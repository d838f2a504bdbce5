package alias

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/tests/broker"
	"github.com/qkafka/qkafka/tests/hosttest"
)

type rowCounter struct{ rows int }

func (c *rowCounter) Add(rows *table.Table)                 { c.rows += rows.Len() }
func (c *rowCounter) Check(*table.Table) []table.Unwritable { return nil }

func TestSurveyedReadThatIsTooLargeToHold(t *testing.T) {
	t.Parallel()
	const narrowRows = 10_000
	var wide strings.Builder // its columns make every row large
	for c := range 1000 {
		fmt.Fprintf(&wide, `,"c%d":true`, c)
	}
	b := broker.Start(t)
	topic := b.Topic(1)
	b.Produce(topic, 0, slices.Concat([]string{`{"px":1` + wide.String() + "}", "bad"}, slices.Repeat([]string{`{"px":1}`}, narrowRows), []string{`{"px":1.5}`})...)
	alias, err := handle.Open("survey", hosttest.Cfg{"bootstrap.servers": b.Addr()}.Dict(), func() {})
	require.NoError(t, err)
	defer alias.Close()

	start := func() *handle.Read {
		var survey rowCounter
		read, err := alias.Read(t.Context(), handle.ReadRequest{Topic: topic, Options: option.Of(option.StoreRejects.Is(true)).Dict(), Survey: &survey})
		require.NoError(t, err)
		var first *handle.Chunk
		for first == nil {
			first, err = read.Next()
			require.NoError(t, err)
		}
		require.GreaterOrEqual(t, survey.rows, narrowRows+2)
		require.Zero(t, first.Rows.Len(), "the rows were held")
		return read
	}
	drain := func(read *handle.Read) (rows, rejects int, err error) {
		for err == nil {
			var chunk *handle.Chunk
			chunk, err = read.Next()
			if chunk == nil {
				continue
			}
			require.Equal(t, table.Float, chunk.Rows.Column("px").Type)
			rows += chunk.Rows.Len()
			if chunk.Rejects != nil {
				rejects += chunk.Rejects.Len()
			}
		}
		return rows, rejects, err
	}

	whole, overtaken := start(), start()
	b.Produce(topic, 0, `{"px":"written after the call"}`)
	rows, rejects, err := drain(whole)
	require.ErrorIs(t, err, io.EOF)
	require.Equal(t, []int{narrowRows + 2, 1}, []int{rows, rejects})

	b.DeleteBefore(topic, 0, narrowRows)
	_, _, err = drain(overtaken)
	require.NotErrorIs(t, err, io.EOF, "messages that retention removed were passed over")
}
