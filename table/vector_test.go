package table

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func items(v Value) []Value {
	all, _ := Items(v)
	return all
}

func TestEveryRangeOfAColumnKeepsItsItems(t *testing.T) {
	for letter, cells := range map[string][]any{
		"h": {-1, 0, 32767, 5},
		"s": {"a", "", "ccc", "d"},
		"X": {[]byte("a"), []byte(nil), []byte{}, []byte("d")},
		" ": {Sym("a"), nil, String("c"), BoolAtom(true)},
	} {
		rows := New(letter, "c")
		for _, cell := range cells {
			rows.AppendRow(cell)
		}
		want := items(rows.Columns[0])
		for cut := range len(cells) + 1 {
			joined := Concat([]*Table{rows.Slice(0, cut), rows.Slice(cut, len(cells))}).Columns[0]
			assert.Equal(t, want, items(joined), "%q joined at %d", letter, cut)
			joined.Truncate(cut)
			joined.AppendRange(rows.Columns[0], cut, len(cells))
			assert.Equal(t, want, items(joined), "%q truncated at %d", letter, cut)
		}
	}
}

func TestWholeWidensNullsAndInfinities(t *testing.T) {
	for atom, want := range map[Atom]int64{
		IntAtom(Short, -7): -7, Int.NullAtom(): Long.Null(), IntAtom(Short, Short.Infinity()): Long.Infinity(),
	} {
		got, ok := Whole(atom)
		assert.True(t, ok)
		assert.Equal(t, want, got)
	}
	_, ok := Whole(FloatAtom(Float, 1))
	assert.False(t, ok)
}
