// Package tabletest makes values for the tests of the formats.
package tabletest

import (
	"math"

	"github.com/qkafka/qkafka/table"
)

// SimpleLetters holds the letter of every type that has atoms.
const SimpleLetters = "bgxhijefcspmdznuvt"

// Ints returns a vector of a type that is stored as integers.
func Ints(t table.Type, items ...int64) *table.Vector {
	v := table.NewVector(t)
	for _, n := range items {
		v.AppendInt(n)
	}
	return v
}

// Floats returns a vector of a type that is stored as floats. A NaN becomes the
// one that q writes, which is not Go's.
func Floats(t table.Type, items ...float64) *table.Vector {
	v := table.NewVector(t)
	for _, f := range items {
		if math.IsNaN(f) {
			f = math.Float64frombits(0x7ff8 << 48)
		}
		v.AppendFloat(f)
	}
	return v
}

// List returns a List of the items, which are vectors of elem or nil.
func List(elem table.Type, items ...table.Value) *table.Vector {
	v := table.NewList(elem)
	for _, item := range items {
		v.Append(item)
	}
	return v
}

// Column returns a table of one column, named c.
func Column(v *table.Vector) *table.Table {
	return &table.Table{Names: []string{"c"}, Columns: []*table.Vector{v}}
}

// Edges returns a vector with ordinary items of a simple type, then its null and
// its infinities where it has them.
func Edges(t table.Type) *table.Vector {
	switch {
	case t == table.Bool:
		return Ints(t, 1, 0)
	case t == table.Byte:
		return Ints(t, 1, 0, 255)
	case t == table.Char:
		return table.String("a \x00\xff")
	case t == table.Symbol:
		return table.Symbols("a", "", "é")
	case t == table.GUID:
		return &table.Vector{Type: t, Data: append([]byte("0123456789abcdef"), make([]byte, 16)...)}
	case t.IsFloat():
		return Floats(t, 1.5, math.Copysign(0, -1), table.Float.NullAtom().Float(), math.Inf(1), math.Inf(-1))
	default:
		return Ints(t, 1, -1, t.Null(), t.Infinity(), -t.Infinity())
	}
}

// Types returns the types that SimpleLetters names.
func Types() (types []table.Type) {
	for _, letter := range []byte(SimpleLetters) {
		t, _ := table.TypeOfLetter(letter)
		types = append(types, t)
	}
	return types
}

// Samples returns named values of every type and structure, except functions. Each is in
// the form that decoding it from q IPC gives.
func Samples() map[string]table.Value {
	longs, names := Ints(table.Long, 1, 2), table.Symbols("a", "b")
	strings := List(table.Char, table.String("a"), nil, table.String(""), table.String("bc"))
	samples := map[string]table.Value{
		"absent":          nil,
		"empty list":      table.Of(),
		"only absent":     table.Of(nil, nil),
		"mixed":           table.Of(table.Sym("a"), nil, longs, table.String("b"), table.Of(table.Of(), strings)),
		"strings":         strings,
		"one-char string": table.String("a"),
		"dict":            &table.Dict{Keys: names, Values: longs},
		"empty dict":      &table.Dict{Keys: table.Of(), Values: table.Of()},
		"repeated keys":   &table.Dict{Keys: table.Symbols("a", "a"), Values: List(table.Byte, nil, Edges(table.Byte))},
		"keyed table":     &table.Dict{Keys: Column(names), Values: &table.Table{Names: []string{"v"}, Columns: []*table.Vector{longs}}},
		"empty table":     table.New("js ", "a", "b", "c"),
		"string column":   Column(strings),
	}
	for _, t := range Types() {
		edges := Edges(t)
		samples[t.String()+" vector"], samples[t.String()+" column"] = edges, Column(edges)
		samples[t.String()+" empty"] = table.NewVector(t)
		samples[t.String()+" lists"] = List(t, edges, nil, table.NewVector(t), edges.Slice(0, 1))
		for i := range edges.Len() {
			samples[t.String()+" atom "+string(rune('0'+i))] = edges.At(i)
		}
	}
	return samples
}

// Trades returns a table of n rows, with the columns of the benchmarks.
func Trades(n int) *table.Table {
	t := table.New("psfjsbC", "time", "sym", "px", "size", "side", "odd", "id")
	for i := range n {
		t.AppendRow(i, "AAPL", table.FloatAtom(table.Float, float64(i)/4), i, "buy", i%2 == 1, "trade-000001")
	}
	return t
}
