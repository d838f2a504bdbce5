package text

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/table"
)

func written(t *testing.T, format string, tables ...*table.Table) (string, error) {
	t.Helper()
	var out strings.Builder
	w, err := NewWriter(format, &out)
	require.NoError(t, err)
	for i := 0; err == nil && i < len(tables); i++ {
		err = w.Write(tables[i])
	}
	require.NoError(t, w.Flush())
	return out.String(), err
}

func sample() *table.Table {
	rows := table.New("jCX", "=n", "text", "data")
	rows.AppendRow(-9007199254740993, "-1,\"a\"", []byte("k"))
	rows.AppendRow(table.Long.Null(), "\x1b[2J\n", []byte{0xff})
	rows.AppendRow(1, "", []byte(nil))
	return rows
}

func TestFormats(t *testing.T) {
	for format, want := range map[string]string{
		"csv": "'=n,text,data\n-9007199254740993,\"'-1,\"\"a\"\"\",k\n,\"\x1b[2J\n\",0xff\n1,\"\",\n",
		"json": `{"=n":-9007199254740993,"text":"-1,\"a\"","data":"k"}
{"=n":null,"text":"\u001b[2J\n","data":"0xff"}
{"=n":1,"text":"","data":null}
`,
		"table": `=n                 text       data
--                 ----       ----
-9007199254740993  -1,"a"     k
                   \x1b[2J\n  0xff
1
`,
	} {
		t.Run(format, func(t *testing.T) {
			got, err := written(t, format, sample(), sample().Slice(0, 0))
			require.NoError(t, err)
			assert.Equal(t, want, got)
		})
	}
}

func TestCSVRefusesOtherColumns(t *testing.T) {
	got, err := written(t, "csv", table.New("j", "a"), table.New("jj", "a", "b"))
	require.ErrorIs(t, err, ErrColumnsChanged)
	require.ErrorContains(t, err, `"b" is new`)
	assert.Equal(t, "a\n", got)
}

func TestRepeatedHeadersAreAllKept(t *testing.T) {
	rows := table.New(" ", "headers")
	rows.AppendRow(table.Headers{}.Append("a", []byte("1")).Append("b", nil).Dict())
	rows.AppendRow(table.Headers{}.Append("a", []byte("1")).Append("a", []byte{0xfe}).Dict())
	got, err := written(t, "json", rows)
	require.NoError(t, err)
	assert.Equal(t, `{"headers":{"a":"1","b":null}}`+"\n"+`{"headers":[{"a":"1"},{"a":"0xfe"}]}`+"\n", got)
}

func TestJSONNamesTextThatIsNotUTF8(t *testing.T) {
	rows := table.New("C", "note")
	rows.AppendRow("\xff")
	_, err := written(t, "json", rows)
	assert.ErrorContains(t, err, "row 0 column note")
}

func TestTypedRowsDoNotAllocate(t *testing.T) {
	rows := table.New("jpsCXI", "n", "time", "sym", "text", "data", "list")
	const count = 10_000
	for n := range count {
		rows.AppendRow(n, n, "a", "b,", []byte("c"), &table.Vector{Type: table.Int, Data: make([]byte, 8)})
	}
	for _, format := range Formats {
		w, err := NewWriter(format, io.Discard)
		require.NoError(t, err)
		assert.Less(t, testing.AllocsPerRun(2, func() { require.NoError(t, w.Write(rows)) }), count/10.0, format)
	}
}
