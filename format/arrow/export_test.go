package arrow

import (
	"math"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/format/qipc"
	"github.com/qkafka/qkafka/internal/tabletest"
	"github.com/qkafka/qkafka/table"
)

// pair is the two structs that a host would own.
type pair struct {
	schema cSchema
	array  cArray
}

func newPair(t testing.TB) *pair {
	p := &pair{}
	t.Cleanup(p.release)
	return p
}

func (p *pair) release() { Release(unsafe.Pointer(&p.schema), unsafe.Pointer(&p.array)) }

func (p *pair) fill(rows ...*table.Table) error {
	return Export(unsafe.Pointer(&p.schema), unsafe.Pointer(&p.array), rows...)
}

func (p *pair) read() (*table.Table, error) {
	return Import(unsafe.Pointer(&p.schema), unsafe.Pointer(&p.array))
}

func (p *pair) firstColumn(t *testing.T) *source {
	root, err := openSource(&p.schema, &p.array, 0)
	require.NoError(t, err)
	return root.children[0]
}

// sameInQ compares values as q would see them, to the bit.
func sameInQ(t *testing.T, want, got table.Value, about ...any) {
	t.Helper()
	wanted, sent := qipc.Append(nil, qipc.Async, want), qipc.Append(nil, qipc.Async, got)
	// An empty general list comes back with the type of the lists beside it.
	const emptyList = "\x00\x00\x00\x00\x00\x00"
	for i := 0; len(wanted) == len(sent) && i+len(emptyList) <= len(wanted); i++ {
		if string(wanted[i:i+len(emptyList)]) == emptyList && string(sent[i+1:i+len(emptyList)]) == emptyList[1:] && sent[i] < byte(table.List) {
			sent[i] = 0
		}
	}
	require.Equal(t, wanted, sent, about...)
}

func roundTrip(t *testing.T, rows *table.Table, about ...any) *table.Table {
	t.Helper()
	p := newPair(t)
	require.NoError(t, p.fill(rows), about...)
	got, err := p.read()
	require.NoError(t, err, about...)
	sameInQ(t, rows, got, about...)
	return got
}

func TestEveryTypeComesBackWithItsType(t *testing.T) {
	for _, typ := range tabletest.Types() {
		column, edges := table.NewVector(typ), tabletest.Edges(typ)
		for i := range edges.Len() {
			if edge := edges.At(i).(table.Atom); edge.IsNull() {
				column.AppendNull() // Arrow keeps no NaN's bits under a null
			} else {
				column.Append(edge)
			}
		}
		for _, v := range []*table.Vector{column, column.Empty(), tabletest.List(typ, column, nil, column.Empty()), table.NewList(typ)} {
			got := roundTrip(t, tabletest.Column(v), typ.String())
			assert.Equal(t, string(v.Letter()), string(got.Columns[0].Letter()))
		}
	}
	roundTrip(t, &table.Table{})
}

func TestRandomTablesSurviveARoundTrip(t *testing.T) {
	for seed := range uint64(1500) {
		roundTrip(t, tabletest.NewRandom(seed).Table(int(seed%20), 3), "seed %d", seed)
	}
}

func TestATableInPiecesIsExportedAsTheWhole(t *testing.T) {
	for seed := range uint64(1500) {
		count := int(seed % 30)
		rows, p := tabletest.NewRandom(seed).Table(count, 2), newPair(t)
		require.NoError(t, p.fill(rows.Slice(0, count/3), rows.Slice(count/3, count/2), rows.Slice(count/2, count)), "seed %d", seed)
		got, err := p.read()
		require.NoError(t, err, "seed %d", seed)
		sameInQ(t, rows, got, "seed %d", seed)
	}
}

func TestPiecesTakeTheFormThatTheWholeNeeds(t *testing.T) {
	defer func(limit int) { maxSmallOffset = limit }(maxSmallOffset)
	maxSmallOffset = 3
	for format, last := range map[string]string{"u": "c", "U": "cd", "z": "\xe9"} {
		p := newPair(t)
		require.NoError(t, p.fill(tabletest.Column(table.Symbols("ab")), tabletest.Column(table.Symbols(last))))
		assert.Equal(t, format, p.firstColumn(t).format)
	}
	late := tabletest.Ints(table.Timestamp, 0, math.MaxInt64-1)
	assert.ErrorContains(t, newPair(t).fill(tabletest.Column(late.Slice(0, 1)), tabletest.Column(late)), "row 2: column c")
}

func TestLargeColumnsTakeTheLargeForms(t *testing.T) {
	defer func(limit int) { maxSmallOffset = limit }(maxSmallOffset)
	maxSmallOffset = 1
	for format, v := range map[string]*table.Vector{
		"U":  table.Symbols("ab"),
		"Z":  tabletest.List(table.Byte, tabletest.Edges(table.Byte)),
		"+L": table.Of(table.NewDict([]string{"a", "b"}, nil, nil)),
	} {
		p := newPair(t)
		require.NoError(t, p.fill(tabletest.Column(v)))
		assert.Equal(t, format, p.firstColumn(t).format)
		roundTrip(t, tabletest.Column(v))
	}
}

func TestExportPicksTheFormatAndMarksOnlyRealNulls(t *testing.T) {
	headers := table.Headers{}.Append("a", []byte("x")).Append("a", nil).Dict()
	for name, tc := range map[string]struct {
		column *table.Vector
		format string
		tag    byte
		nulls  bool
	}{
		"longs":           {tabletest.Ints(table.Long, 1), "l", 'j', false},
		"null long":       {tabletest.Edges(table.Long), "l", 'j', true},
		"NaN":             {&table.Vector{Type: table.Float, Data: []byte(table.Float.NullAtom().Data)}, "g", 'f', true},
		"null guid":       {tabletest.Edges(table.GUID), "w:16", 'g', true},
		"null symbol":     {tabletest.Edges(table.Symbol), "u", 's', true},
		"Latin-1 symbol":  {table.Symbols("\xe9"), "z", 's', false},
		"empty string":    {tabletest.List(table.Char, table.String("")), "u", 'C', false},
		"absent string":   {tabletest.List(table.Char, nil), "u", 'C', true},
		"split character": {tabletest.List(table.Char, table.String("\xc3"), table.String("\xa9")), "z", 'C', false},
		"lists":           {tabletest.List(table.Long, tabletest.Edges(table.Long)), "+l", 'J', false},
		"headers":         {table.Of(headers, table.Headers{}.Dict()), "+m", '!', false},
		"only absent":     {table.Of(nil), "n", ' ', false},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPair(t)
			require.NoError(t, p.fill(tabletest.Column(tc.column)))
			got := p.firstColumn(t)
			assert.Equal(t, tc.format, got.format)
			assert.Equal(t, tc.tag, got.tag)
			assert.Equal(t, tc.nulls, len(got.buffers) > 0 && got.buffers[0] != nil)
			roundTrip(t, tabletest.Column(tc.column))
		})
	}
}

func TestTimesCountFrom1970(t *testing.T) {
	for typ, want := range map[table.Type]int64{
		table.Timestamp: 946684800e9 + 1, table.Date: 10958, table.Month: 10957 + 31,
		table.Timespan: 1, table.Minute: 60, table.Second: 1, table.Time: 1,
	} {
		p := newPair(t)
		require.NoError(t, p.fill(tabletest.Column(tabletest.Ints(typ, 1))))
		column := p.firstColumn(t)
		got := int64(load[int32](column, 1, 0))
		if column.format != "tdD" {
			got = load[int64](column, 1, 0)
		}
		assert.Equal(t, want, got, typ.String())
	}
}

func TestExportNamesWhatArrowCannotHold(t *testing.T) {
	const firstTooLate = math.MaxInt64 - table.EpochNanos // it would read as infinity
	late, manyKinds := tabletest.Ints(table.Timestamp, firstTooLate-1, firstTooLate), table.Of()
	for i := range maxUnionChildren + 1 {
		manyKinds.Append(table.New("j", string(rune('a'+i))))
	}
	for want, column := range map[string]*table.Vector{
		"row 1: column c: the timestamp is outside": late,
		"row 2: column c: the timestamp is outside": tabletest.List(table.Timestamp, nil, late.Slice(0, 1), late),
		"row 3: column c: the timestamp is outside": table.Of(nil, nil, table.Sym("a"), table.NewDict([]string{"a"}, late)),
		"row 0: column c: the date is outside":      tabletest.Ints(table.Date, math.MaxInt32-1),
		"row 0: column c: the month is outside":     tabletest.Ints(table.Month, -math.MaxInt32+1),
		"row 1: column c: a function":               table.Of(nil, table.Function{}),
		"row 128: column c: an Arrow union":         manyKinds,
	} {
		p := newPair(t)
		assert.ErrorContains(t, p.fill(tabletest.Column(column)), want)
		assert.Nil(t, p.schema.release)
		assert.Nil(t, p.array.release)
	}
}

func TestAMovedChildOutlivesItsParentOnAnotherThread(t *testing.T) {
	inner := tabletest.Trades(100)
	parent, moved := newPair(t), newPair(t)
	require.NoError(t, parent.fill(tabletest.Column(table.Of(inner))))
	schema, array := &parent.schema, &parent.array
	for range 3 { // the union, its list, and the list's rows
		schema, array = *schema.children, *array.children
	}
	moved.schema, moved.array = *schema, *array
	schema.release, array.release = nil, nil
	released := make(chan struct{})
	go func() { parent.release(); close(released) }()
	<-released
	assert.Nil(t, parent.array.release)
	got, err := moved.read()
	require.NoError(t, err)
	sameInQ(t, inner, got)
}

func TestExportAllocatesNothingPerRow(t *testing.T) {
	allocations := func(n int) float64 {
		p, rows := newPair(t), tabletest.Trades(n)
		return testing.AllocsPerRun(3, func() { require.NoError(t, p.fill(rows)); p.release() })
	}
	assert.InDelta(t, allocations(10), allocations(10_000), 2)
}

func BenchmarkTrades(b *testing.B) {
	p, rows := newPair(b), tabletest.Trades(20_000)
	b.Run("export", func(b *testing.B) {
		for b.Loop() {
			require.NoError(b, p.fill(rows))
			p.release()
		}
	})
	require.NoError(b, p.fill(rows))
	b.Run("import", func(b *testing.B) {
		for b.Loop() {
			_, err := p.read()
			require.NoError(b, err)
		}
	})
}
