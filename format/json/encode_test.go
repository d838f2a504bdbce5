package json_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/table"
)

// rowOf returns the JSON for a row whose one column, v, holds the value.
func rowOf(v table.Value) (string, error) {
	e, err := json.NewEncoder(&table.Table{Names: []string{"v"}, Columns: []*table.Vector{table.Of(nil, v)}})
	if err != nil {
		return "", err
	}
	row, err := e.AppendRow(nil, 1)
	return string(row), err
}

func TestValuesPublishAsJSON(t *testing.T) {
	nested := table.New("sj", "a", "b")
	nested.AppendRow("x", 1)
	long := func(n int64) table.Atom { return table.IntAtom(table.Long, n) }
	float := func(f float64) table.Atom { return table.FloatAtom(table.Float, f) }
	for want, v := range map[string]table.Value{
		`2.0`:                             float(2),
		`-187.25`:                         float(-187.25),
		`0.3333333333333333`:              float(1.0 / 3),
		`1e+21`:                           float(1e21),
		`10000000000.0`:                   float(1e10),
		`0.1`:                             table.FloatAtom(table.Real, 0.1),
		`9007199254740993`:                long(9007199254740993),
		`"Infinity"`:                      float(math.Inf(1)),
		`"-Infinity"`:                     table.IntAtom(table.Date, -table.Date.Infinity()),
		`[null,null,null,null]`:           table.Of(float(math.NaN()), table.Int.NullAtom(), table.Sym(""), nil),
		`"1999-12-31T23:59:59.999999999"`: table.IntAtom(table.Timestamp, -1),
		`"2000-01-01T12:00:00.000"`:       table.FloatAtom(table.Datetime, 0.5),
		`"2000-02-29"`:                    table.IntAtom(table.Date, 59),
		`"1999-12"`:                       table.IntAtom(table.Month, -1),
		`"-0D00:00:00.000000001"`:         table.IntAtom(table.Timespan, -1),
		`"25:01"`:                         table.IntAtom(table.Minute, 1501),
		`"00:00:01.005"`:                  table.IntAtom(table.Time, 1005),
		`"é\"\\\n\u0001"`:                 table.String("é\"\\\n\x01"),
		`{"a":true,"b":["x"]}`:            table.NewDict([]string{"a", "b"}, table.BoolAtom(true), table.Symbols("x")),
		`{"1":2}`:                         &table.Dict{Keys: table.Of(long(1)), Values: table.Of(long(2))},
		`[{"a":"x","b":1}]`:               nested,
	} {
		got, err := rowOf(v)
		require.NoError(t, err)
		assert.Equal(t, `{"v":`+want+`}`, got)
	}
}

func TestRefusalsNameRowAndColumn(t *testing.T) {
	deep := table.Of()
	for range 200 {
		deep = table.Of(deep)
	}
	for want, v := range map[string]table.Value{
		"text is not UTF-8":          table.Sym("\xff"),
		"a function cannot":          table.Function{},
		"a function":                 table.Of(table.Function{}),
		"nested more than 200":       deep,
		"the datetime":               table.FloatAtom(table.Datetime, 1e300),
		`a dictionary has the key "`: table.NewDict([]string{"a", "a"}, nil, nil),
	} {
		_, err := rowOf(v)
		assert.ErrorContains(t, err, "row 1 column v: "+want)
	}
	_, err := json.NewEncoder(table.New("jj", "a", "a"))
	assert.ErrorContains(t, err, "column a comes twice")
}

func BenchmarkEncodeTrade(b *testing.B) {
	const rows = 1000
	t := table.New("sfjssjp", "sym", "px", "qty", "side", "venue", "id", "time")
	for i := range rows {
		t.AppendRow("AAPL", table.FloatAtom(table.Float, float64(18000+i)/100), i, "buy", "XNAS", 1000000+i, 757508262123456789+i*1001)
	}
	e, err := json.NewEncoder(t)
	require.NoError(b, err)
	var line []byte
	for i := 0; b.Loop(); i++ {
		line, err = e.AppendRow(line[:0], i%rows)
		if err != nil {
			b.Fatal(err)
		}
	}
}

func TestATypedColumnPublishesAsItsAtomsDo(t *testing.T) {
	columns := table.New("jpfs", "long", "a name of over sixteen bytes", "float", "symbol")
	for i, n := range []int64{math.MinInt64, -math.MaxInt64, -math.MaxInt64 + 1, -1, 0, math.MaxInt64 - 1, math.MaxInt64} {
		f := []float64{math.NaN(), math.Inf(-1), -math.MaxFloat64, math.Copysign(0, -1), 0, 1.25, math.Inf(1)}[i]
		columns.AppendRow(n, n, table.FloatAtom(table.Float, f), []string{"", "a", `a"`, "é", "1234567", "12345678", "a\tb"}[i])
	}
	e, err := json.NewEncoder(columns)
	require.NoError(t, err)
	for row := range columns.Len() {
		want, err := json.AppendValue(nil, columns.At(row))
		require.NoError(t, err)
		got, err := e.AppendRow(make([]byte, 0, 200), row)
		require.NoError(t, err)
		assert.Equal(t, string(want), string(got))
	}
}
