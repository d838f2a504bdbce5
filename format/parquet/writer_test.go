package parquet

import (
	"bytes"
	"fmt"
	"io"
	"syscall"
	"testing"

	pq "github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/table"
)

func TestRowsSurviveRowGroupsAndAFullDictionary(t *testing.T) {
	type row struct {
		Text string `parquet:"text,optional"`
		N    int64  `parquet:"n,optional"`
	}
	rows, want := table.New("Cj", "text", "n"), make([]row, groupRows+1000)
	for n := range want {
		want[n] = row{fmt.Sprint("order-", n), int64(n)}
		rows.AppendRow(want[n].Text, n)
	}
	var out bytes.Buffer
	w := NewWriter(&out, rows)
	require.NoError(t, w.Write(rows, 0, 7))
	require.NoError(t, w.Write(rows, 7, rows.Len()))
	require.NotZero(t, out.Len(), "a full row group leaves memory")
	require.NoError(t, w.Close())
	got, err := pq.Read[row](bytes.NewReader(out.Bytes()), int64(out.Len()))
	require.NoError(t, err)
	require.Equal(t, len(want), len(got))
	for n := range want {
		if got[n] != want[n] {
			require.Equal(t, want[n], got[n])
		}
	}
}

func TestAColumnOfNullsTakesValuesUntilItsTypeIsWritten(t *testing.T) {
	rows := table.New(" ", "v")
	for range groupRows {
		rows.AppendRow(nil)
	}
	rows.AppendRow(true)
	part, alone := NewPartWriter(io.Discard, rows), NewWriter(io.Discard, rows)
	require.NoError(t, part.Write(rows, 0, 1))
	require.True(t, part.Takes(rows, groupRows, groupRows+1))
	require.NoError(t, part.Write(rows, 1, groupRows))
	require.True(t, part.Takes(rows, 0, 1))
	require.Error(t, part.Write(rows, groupRows, groupRows+1))
	require.NoError(t, part.Close())

	require.NoError(t, alone.Write(rows, 0, groupRows))
	require.NoError(t, alone.Write(rows, groupRows, groupRows+1))
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

// ingest retries only the errors that it can recognise.
func TestAWriteErrorKeepsItsCause(t *testing.T) {
	for _, count := range []int{1, 100_000} {
		rows := table.New("j", "n")
		for n := range count {
			rows.AppendRow(n)
		}
		w := NewWriter(fullDisk{}, rows)
		require.NoError(t, w.Write(rows, 0, count))
		require.ErrorIs(t, w.Close(), syscall.ENOSPC)
	}
}

func TestNamesDifferInMoreThanCaseWhateverTheirOrder(t *testing.T) {
	require.Equal(t, []string{"e", "E_", "date_"}, distinctNames([]string{"e", "E", "date"}, []string{"date"}))
	require.Equal(t, []string{"E__", "e_", "e"}, distinctNames([]string{"E", "e_", "e"}, nil))
	require.Equal(t, []string{"date__", "date_"}, distinctNames([]string{"date", "date_"}, []string{"date"}))
}
