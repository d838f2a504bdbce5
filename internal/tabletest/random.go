package tabletest

import (
	"math/rand/v2"
	"strconv"

	"github.com/qkafka/qkafka/table"
)

// Random makes values that are the same for the same seed. The only NaN is
// Type.NullAtom's, and finite times stay within Arrow's range.
type Random struct{ source *rand.Rand }

// NewRandom returns a Random for the seed.
func NewRandom(seed uint64) Random { return Random{rand.New(rand.NewPCG(seed, seed))} }

// Value returns any value but a function, nested to at most depth.
func (r Random) Value(depth int) table.Value {
	n := r.source.IntN(4)
	switch pick := r.source.IntN(8); {
	case pick == 0:
		return nil
	case pick < 3 || depth <= 0:
		return r.simple(r.simpleType(), 1).At(0)
	case pick < 5:
		return r.Vector(n, depth-1)
	case pick == 5:
		return r.Table(n, depth-1)
	default:
		return &table.Dict{Keys: r.list(n, depth-1), Values: r.list(n, depth-1)}
	}
}

// Table returns a table of n rows and at least one column.
func (r Random) Table(n, depth int) *table.Table {
	t := &table.Table{}
	for c := range 1 + r.source.IntN(4) {
		t.Add("c"+strconv.Itoa(c), r.Vector(n, depth))
	}
	return t
}

// Vector returns a vector of n items of any type.
func (r Random) Vector(n, depth int) *table.Vector {
	switch pick := r.source.IntN(4); {
	case pick == 0 && depth > 0:
		v := table.Of()
		for range n {
			v.Append(r.Value(depth))
		}
		return v
	case pick == 1:
		v := &table.Vector{Type: table.List}
		for range n {
			if r.source.IntN(4) == 0 {
				v.AppendAbsent()
			} else {
				v.Ends = append(v.Ends, v.Start(v.Len())+r.source.IntN(3))
			}
		}
		v.Elem = r.Vector(v.Start(n), depth-1)
		return v
	default:
		return r.simple(r.simpleType(), n)
	}
}

func (r Random) list(n, depth int) table.Value {
	switch r.source.IntN(4) {
	case 0:
		return r.Table(n, depth)
	case 1:
		return r.simple(table.Symbol, n)
	default:
		return r.Vector(n, depth)
	}
}

func (r Random) simpleType() table.Type { return Types()[r.source.IntN(len(SimpleLetters))] }

func (r Random) simple(t table.Type, n int) *table.Vector {
	v, edges := table.NewVector(t), Edges(t)
	for range n {
		switch edge := edges.At(r.source.IntN(edges.Len())).(table.Atom); {
		case edge.IsNull():
			v.AppendNull()
		case t < table.Byte || t == table.Symbol || r.source.IntN(2) == 0:
			v.Append(edge)
		case t.IsFloat():
			v.AppendFloat(r.source.NormFloat64())
		case t >= table.Timestamp:
			v.AppendInt(int64(r.source.Uint64()) >> (70 - 8*t.Width()))
		default:
			v.AppendInt(int64(r.source.Uint64()))
		}
	}
	return v
}
