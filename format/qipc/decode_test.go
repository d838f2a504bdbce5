package qipc

import (
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/internal/tabletest"
	"github.com/qkafka/qkafka/table"
)

func TestDecodeReturnsWhatWasAppended(t *testing.T) {
	samples := tabletest.Samples()
	samples["function"] = table.Function{}
	for name, want := range samples {
		got, err := Decode(encode(want))
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestDecodeReadsFormsThatAppendNeverWrites(t *testing.T) {
	shorts, guid := tabletest.Ints(table.Short, 1, 2), "000102030405060708090a0b0c0d0e0f"
	row := func(n int64) table.Value {
		return &table.Dict{Keys: table.Symbols("x"), Values: tabletest.Ints(table.Byte, n)}
	}
	for name, tc := range map[string]struct {
		message []byte
		want    table.Value
	}{
		"big-endian atom":   {unhex("00000000 0000000d fa 00000102"), table.IntAtom(table.Int, 258)},
		"big-endian vector": {unhex("00000000 00000012 0500 00000002 0001 0002"), shorts},
		"big-endian lists":  {unhex("00000000 00000018 0000 00000001 0500 00000002 0001 0002"), tabletest.List(table.Short, shorts)},
		"big-endian guid":   {unhex("00000000 00000019 fe" + guid), table.Atom{Type: table.GUID, Data: string(unhex(guid))}},
		"attribute":         {message("0501 02000000 0100 0200"), shorts},
		"sorted dict":       {message("7f 0501 02000000 0100 0200 0500 02000000 0100 0200"), &table.Dict{Keys: shorts, Values: shorts}},
		"compressed":        {unhex("01000100 15000000 18000000 40 0400 0a000000 0008"), tabletest.Ints(table.Byte, make([]int64, 10)...)},
		"table as a column": {
			message("6200 63 0b00 01000000 6300 0000 01000000 6200 63 0b00 01000000 7800 0000 01000000 0400 02000000 0102"),
			tabletest.Column(table.Of(row(1), row(2))),
		},
		"composition":    {message("69 02000000 6502 6503"), table.Function{}},
		"elided in list": {message("0000 02000000 68 03000000 6601 65ff fc01 6500"), table.Of(table.Function{}, nil)},
	} {
		t.Run(name, func(t *testing.T) {
			before := string(tc.message)
			got, err := Decode(tc.message)
			require.NoError(t, err)
			assert.Equal(t, tc.want, got)
			assert.Equal(t, before, string(tc.message))
		})
	}
}

func TestDecodeReturnsAQErrorAsItsError(t *testing.T) {
	_, err := Decode(encode(Error("type")))
	assert.Equal(t, Error("type"), err)
}

func TestDecodeRefusesBadMessagesCheaply(t *testing.T) {
	const oneColumn = "6200 63 0b00 01000000 6300 0000 01000000"
	for name, tc := range map[string]struct {
		message []byte
		want    string
	}{
		"no header":             {unhex("0100"), "too few"},
		"byte order":            {unhex("02000000 0a000000 6500"), "byte order"},
		"kind":                  {unhex("01030000 0a000000 6500"), "kind"},
		"compression":           {unhex("01000200 0a000000 6500"), "compression"},
		"over 2 GB":             {unhex("01000000 00000080 6500"), "2 GB"},
		"no value":              {message(""), "no room"},
		"false length":          {unhex("01000000 0b000000 6500"), "header says 11"},
		"trailing bytes":        {message("6500 00"), "follow"},
		"false vector count":    {message("0700 ffffffff 00"), "ends inside"},
		"false symbol count":    {message("0b00 ffffff7f 6100"), "ends inside"},
		"false list counts":     {message(strings.Repeat("0000 ffffff7f", 100)), "ends inside"},
		"false argument count":  {message("68 ffffff7f 6500"), "ends inside"},
		"false plain length":    {unhex("01000100 0f000000 ffffff7f 00 6500"), "does not expand"},
		"repeat of nothing":     {unhex("01000100 0f000000 0a000000 01 0000"), "repeats"},
		"deep lists":            {message(strings.Repeat("0000 01000000", 201) + "6500"), "deeper"},
		"deep adverbs":          {message(strings.Repeat("6a", 5000) + "6500"), "deeper"},
		"enumeration":           {message("1400 73796d00 00000000"), "enumeration"},
		"unknown type":          {message("0300 00000000"), "unknown type 3"},
		"dict of atoms":         {message("63 fc01 fc01"), "needs lists"},
		"dict of uneven counts": {message("63 0400 01000000 01 0400 00000000"), "1 keys and 0 values"},
		"names not symbols":     {message("6200 63 0400 01000000 01 0000 01000000 0400 00000000"), "not symbols"},
		"too few columns":       {message("6200 63 0b00 01000000 6100 0000 00000000"), "does not have 1 columns"},
		"atom as a column":      {message(oneColumn + "fc01"), "not a list"},
		"uneven columns":        {message("6200 63 0b00 02000000 61006200 0000 02000000 0400 00000000 0400 01000000 01"), "column b has 1 rows"},
		"tables within tables":  {message(strings.Repeat(oneColumn, 10) + "0400 00020000" + strings.Repeat("00", 512)), "too many tables"},
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := Decode(tc.message)
			runtime.ReadMemStats(&after)
			assert.ErrorContains(t, err, tc.want)
			assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20))
		})
	}
}

func TestDecodeAllocatesNothingPerItem(t *testing.T) {
	allocations := func(rows int) float64 {
		sent := encode(tabletest.Trades(rows))
		return testing.AllocsPerRun(3, func() { _, _ = Decode(sent) })
	}
	assert.InDelta(t, allocations(10), allocations(10_000), 5)
}

func TestDecodedVectorsAreAlignedAndCannotGrowIntoTheMessage(t *testing.T) {
	for shift := range 8 {
		sent := Append(make([]byte, shift), Async, table.Of(tabletest.Ints(table.Long, 1, 2), table.Sym("following")))[shift:]
		before := string(sent)
		got, err := Decode(sent)
		require.NoError(t, err)
		longs := got.(*table.Vector).Items[0].(*table.Vector)
		assert.Zero(t, uintptr(unsafe.Pointer(&longs.Data[0]))%8)
		longs.AppendInt(3)
		assert.Equal(t, before, string(sent))
	}
}

// FuzzDecode sets the header itself, so that mutations reach the body.
func FuzzDecode(f *testing.F) {
	for _, v := range tabletest.Samples() {
		f.Add(false, false, encode(v)[HeaderSize:])
	}
	f.Add(false, true, unhex("18000000 40 0400 0a000000 0008"))
	f.Fuzz(func(t *testing.T, bigEndian, compressed bool, body []byte) {
		n := HeaderSize + len(body)
		header := []byte{1, 0, 0, 0, byte(n), byte(n >> 8), byte(n >> 16), 0}
		if bigEndian {
			header = []byte{0, 0, 0, 0, 0, byte(n >> 16), byte(n >> 8), byte(n)}
		}
		if compressed {
			header[atCompressed] = 1
		}
		v, err := Decode(append(header, body...))
		if err != nil {
			return
		}
		sent := encode(v)
		require.Len(t, sent, Size(v))
		if again, err := Decode(sent); err != nil {
			require.ErrorContains(t, err, "deeper") // rows and stand-in lambdas nest further
		} else {
			require.Equal(t, sent, encode(again))
		}
	})
}
