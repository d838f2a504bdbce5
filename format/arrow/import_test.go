package arrow

import (
	"math"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/internal/tabletest"
	"github.com/qkafka/qkafka/table"
)

func raw[T any](items ...T) buffer {
	return copyOf(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(items))), len(items)*sizeOf[T]()))
}

// flat plans an untagged array, as another library would make it.
func flat[T any](format string, items ...T) *pendingArray {
	return newPendingArray(format, validity{length: len(items)}, raw(items...))
}

func texts(format string, items ...string) *pendingArray {
	list := stringsOf(items...)
	return prepareBytes(format, validity{length: len(items)}, list.Ends, list.Elem.Data)
}

func nested(format string, length int, offsets []buffer, children ...*pendingArray) *pendingArray {
	p := newPendingArray(format, validity{length: length}, offsets...)
	for i, child := range children {
		p.add(string(rune('a'+i)), child)
	}
	return p
}

func (p *pendingArray) nullAt(i int) *pendingArray {
	valid := validity{length: p.length}
	valid.setNull(i)
	p.buffers[0], p.nulls = copyOf(valid.bits), -1 // not counted, which Arrow allows
	return p
}

func written(t *testing.T, root *pendingArray) *pair {
	p := newPair(t)
	require.NoError(t, root.writeSchema(&p.schema))
	require.NoError(t, root.writeArray(&p.array))
	return p
}

func tableOf(t *testing.T, column *pendingArray) *pair {
	root := nested("+s", column.length, nil)
	root.add("c", column)
	return written(t, root)
}

func stringsOf(items ...string) *table.Vector {
	v := table.NewList(table.Char)
	for _, item := range items {
		v.AppendText([]byte(item))
	}
	return v
}

func TestImportReadsOtherLibrariesFormats(t *testing.T) {
	ints, offsets := tabletest.Ints, []buffer{raw[int32](0, 2)}
	bools := newPendingArray("b", validity{length: 2}, raw[byte](1))
	views := newPendingArray("vu", validity{length: 2},
		raw([4]int32{2, 'a' | 'b'<<8}, [4]int32{13, 0, 0, 1}), copyOf([]byte("-thirteen long")), raw[int64](14))
	sparse := &pendingArray{format: "+us:7,3", validity: validity{length: 2}, buffers: []buffer{raw[int8](3, 7)}}
	sparse.add("a", flat[int64]("l", math.MinInt64, 1))
	sparse.add("b", texts("u", "x", "y"))
	for name, tc := range map[string]struct {
		column *pendingArray
		want   *table.Vector
	}{
		"int8":              {flat[int8]("c", -128), ints(table.Short, -128)},
		"uint8":             {flat[uint8]("C", 255), ints(table.Short, 255)},
		"uint16":            {flat[uint16]("S", 65535), ints(table.Int, 65535)},
		"uint32":            {flat[uint32]("I", math.MaxUint32), ints(table.Long, math.MaxUint32)},
		"uint64":            {flat[uint64]("L", 1, math.MaxUint64).nullAt(1), ints(table.Long, 1, table.Long.Null())},
		"float16":           {flat[uint16]("e", 0x3e00, 0x8001, 0xfc00), tabletest.Floats(table.Real, 1.5, -0x1p-24, math.Inf(-1))},
		"null boolean":      {bools.nullAt(1), table.Of(table.BoolAtom(true), nil)},
		"seconds in a zone": {flat[int64]("tss:Asia/Tokyo", 946684801), ints(table.Timestamp, 1e9)},
		"year 2280":         {flat[int64]("tsm:", 9782640000e3), ints(table.Timestamp, (9782640000-946684800)*1e9)},
		"infinite micros":   {flat[int64]("tsu:", math.MaxInt64), ints(table.Timestamp, math.MaxInt64)},
		"date64":            {flat[int64]("tdm", -86400e3), ints(table.Date, -table.EpochDays-1)},
		"time32 seconds":    {flat[int32]("tts", 61), ints(table.Second, 61)},
		"time32 millis":     {flat[int32]("ttm", 61), ints(table.Time, 61)},
		"time64":            {flat[int64]("ttu", 61), ints(table.Timespan, 61e3)},
		"duration":          {flat[int64]("tDs", -2), ints(table.Timespan, -2e9)},
		"decimal128":        {flat("d:9,3", [2]int64{12345, 0}, [2]int64{-5, -1}, [2]int64{0, 1}), stringsOf("12.345", "-0.005", "18446744073709551.616")},
		"decimal32":         {flat[int32]("d:3,-2,32", 7, 0), stringsOf("700", "0")},
		"null text":         {texts("u", "a", "hidden").nullAt(1), tabletest.List(table.Char, table.String("a"), nil)},
		"views":             {views, stringsOf("ab", "thirteen long")},
		"fixed-size binary": {flat("w:2", [2]byte{1, 2}), tabletest.List(table.Byte, ints(table.Byte, 1, 2))},
		"fixed-size list":   {nested("+w:2", 1, nil, flat[int32]("i", 1, 2)), tabletest.List(table.Int, ints(table.Int, 1, 2))},
		"list of text":      {nested("+l", 1, offsets, texts("u", "a", "b")), table.Of(stringsOf("a", "b"))},
		"struct":            {nested("+s", 2, nil, flat[int64]("l", 1, math.MinInt64)).nullAt(1), table.Of(table.NewDict([]string{"a"}, table.IntAtom(table.Long, 1)), nil)},
		"map":               {nested("+m", 1, offsets, nested("+s", 2, nil, texts("u", "k", "k"), flat[int32]("i", 1, 2))), table.Of(&table.Dict{Keys: table.Symbols("k", "k"), Values: ints(table.Int, 1, 2)})},
		"sparse union":      {sparse, table.Of(table.String("x"), table.IntAtom(table.Long, 1))},
		"null type":         {&pendingArray{format: "n", validity: validity{length: 2}}, table.Of(nil, nil)},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := tableOf(t, tc.column).read()
			require.NoError(t, err)
			sameInQ(t, tc.want, got.Column("c"))
		})
	}
}

func TestImportLooksUpDictionaries(t *testing.T) {
	p, values := tableOf(t, flat[int8]("c", 1, 99, 0).nullAt(1)), written(t, texts("u", "a", "b"))
	(*p.schema.children).dictionary, (*p.array.children).dictionary = &values.schema, &values.array
	got, err := p.read()
	require.NoError(t, err)
	sameInQ(t, tabletest.List(table.Char, table.String("b"), nil, table.String("a")), got.Column("c"))

	(*p.array.children).null_count = 0
	_, err = p.read()
	assert.ErrorContains(t, err, "row 1: column c: the Arrow data points to items 99 to 100 of 2")
}

func TestImportAddsTheOffsetsOfTableAndColumn(t *testing.T) {
	for seed := range uint64(200) {
		rows, p := tabletest.NewRandom(seed).Table(20, 2), newPair(t)
		require.NoError(t, p.fill(rows))
		p.array.offset, p.array.length = 6, 9
		for _, column := range unsafe.Slice(p.array.children, p.array.n_children) {
			column.offset, column.length = 3, 17
		}
		got, err := p.read()
		require.NoError(t, err)
		sameInQ(t, rows.Slice(9, 18), got, "seed %d", seed)
	}
}

func TestImportNamesWhatItCannotTake(t *testing.T) {
	symbols, minutes := texts("u", "a\x00"), flat[int64]("tDs", 61)
	symbols.tag, minutes.tag = 's', 'u'
	for want, column := range map[string]*pendingArray{
		"row 1: column c: 9223372036854775808 is too large":  flat[uint64]("L", 0, 1<<63),
		"row 0: column c: -32768 would become the null":      flat[int16]("s", math.MinInt16),
		"row 0: column c: no q timestamp equals 32503680000": flat[int64]("tss:", 32503680000),
		"row 0: column c: no q timestamp equals -92":         flat[int64]("tsn:", math.MinInt64+5),
		"row 0: column c: no q date equals 1 ":               flat[int64]("tdm", 1),
		"row 0: column c: no q minute equals 61":             minutes,
		"row 0: column c: a symbol cannot hold a NUL":        symbols,
		"row 1: column c: -2147483648 would":                 nested("+l", 2, []buffer{raw[int32](0, 2, 3)}, flat[int32]("i", 0, 0, math.MinInt32)),
		"row 0: column c: the Arrow data points to items":    nested("+l", 1, []buffer{raw[int32](0, 2)}, flat[int32]("i", 0)),
		"row 0: column c: the Arrow data points outside":     nested("vu", 1, []buffer{raw([4]int32{13}), {}}),
		`column c: the Arrow format "tin" is not supported`:  flat("tin", [2]int64{}),
		`column c: the Arrow format "+r" is not supported`:   nested("+r", 0, nil),
		`column c: 1 buffers do not fit Arrow format "l"`:    nested("l", 1, nil),
		`column c: buffer 1 of Arrow format "l" is NULL`:     nested("l", 1, []buffer{{}}),
	} {
		_, err := tableOf(t, column).read()
		assert.ErrorContains(t, err, want)
	}
}

func TestImportRefusesWhatIsNoTable(t *testing.T) {
	for want, p := range map[string]*pair{
		"released":      newPair(t),
		"want a table":  written(t, flat[int64]("l", 1)),
		"row 1 is null": written(t, nested("+s", 2, nil, flat[int64]("l", 1, 2)).nullAt(1)),
		"0 to 2 of 1":   written(t, nested("+s", 2, nil, flat[int64]("l", 1))),
	} {
		_, err := p.read()
		assert.ErrorContains(t, err, want)
	}
	_, err := Import(nil, nil)
	assert.ErrorContains(t, err, "NULL")
}
