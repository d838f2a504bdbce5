package table

import (
	"encoding/binary"
	"fmt"
	"math"
)

// Value is an Atom, *Vector, *Dict, *Table, Function, or nil for q's (::).
type Value = any

// Atom is one scalar. Data is its little-endian bytes, or a symbol's text.
type Atom struct {
	Type Type
	Data string
}

// Dict maps Keys to Values. Each is a *Vector or a *Table, of one length; a
// keyed table is a Dict of two tables.
type Dict struct{ Keys, Values Value }

// PlainEmptyDict is q's ()!(). Nothing may change it.
var PlainEmptyDict = &Dict{Of(), Of()}

// IsEmptyDict reports whether v is a dictionary with no entries, other than a keyed table.
func IsEmptyDict(v Value) bool {
	dict, ok := v.(*Dict)
	if !ok {
		return false
	}
	keys, ok := dict.Keys.(*Vector)
	return ok && keys.Len() == 0
}

// Function stands for q code found in a value. Its body is never kept or run.
type Function struct{}

// Sym returns a symbol atom.
func Sym(text string) Atom { return Atom{Symbol, text} }

// BoolAtom returns a boolean atom.
func BoolAtom(b bool) Atom {
	if b {
		return Atom{Bool, "\x01"}
	}
	return Atom{Bool, "\x00"}
}

// IntAtom returns an atom of a type that is stored as an integer.
func IntAtom(t Type, n int64) Atom {
	var b [8]byte
	binary.LittleEndian.PutUint64(b[:], uint64(n))
	return Atom{t, string(b[:t.Width()])}
}

// FloatAtom returns an atom of a type that is stored as a float.
func FloatAtom(t Type, f float64) Atom {
	if t == Real {
		return IntAtom(t, int64(math.Float32bits(float32(f))))
	}
	return IntAtom(t, int64(math.Float64bits(f)))
}

// Int returns the number held by an atom that is stored as an integer.
func (a Atom) Int() int64 { return readInt([]byte(a.Data)) }

// Float returns the number held by an atom that is stored as a float.
func (a Atom) Float() float64 { return readFloat([]byte(a.Data)) }

// IsNull reports whether the atom is its type's null.
func (a Atom) IsNull() bool {
	if a.Type.IsFloat() {
		return math.IsNaN(a.Float())
	}
	return a.Type != Bool && a.Type != Byte && a == a.Type.NullAtom()
}

func readInt(b []byte) int64 {
	switch len(b) {
	case 8:
		return int64(binary.LittleEndian.Uint64(b))
	case 4:
		return int64(int32(binary.LittleEndian.Uint32(b)))
	case 2:
		return int64(int16(binary.LittleEndian.Uint16(b)))
	default:
		return int64(b[0])
	}
}

func readFloat(b []byte) float64 {
	if len(b) == 4 {
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(b)))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(b))
}

// NewDict returns a dictionary with symbol keys.
func NewDict(keys []string, values ...Value) *Dict {
	return &Dict{Symbols(keys...), Of(values...)}
}

// Items returns the items of a vector or the rows of a table, which is how q
// holds a list of like dictionaries. It reports false for any other value.
func Items(v Value) ([]Value, bool) {
	list, ok := v.(interface {
		Len() int
		At(int) Value
	})
	if !ok {
		return nil, false
	}
	if vec, isVector := v.(*Vector); isVector && vec.Type == Mixed {
		return vec.Items, true
	}
	items := make([]Value, list.Len())
	for i := range items {
		items[i] = list.At(i)
	}
	return items, true
}

// Text returns the text of a symbol, a char or a string.
func Text(v Value) (string, bool) {
	switch v := v.(type) {
	case Atom:
		return v.Data, v.Type == Symbol || v.Type == Char
	case *Vector:
		if v.Type == Char {
			return string(v.Data), true
		}
	}
	return "", false
}

// Whole returns the number held by a short, int or long atom. Nulls and
// infinities come back as a long's.
func Whole(v Value) (int64, bool) {
	a, ok := v.(Atom)
	if !ok || a.Type < Short || a.Type > Long {
		return 0, false
	}
	switch n := a.Int(); n {
	case a.Type.Null():
		return Long.Null(), true
	case a.Type.Infinity():
		return Long.Infinity(), true
	default:
		return n, true
	}
}

// Describe names the kind of a value for an error. It never shows the value,
// which could be a secret.
func Describe(v Value) string {
	switch v := v.(type) {
	case nil:
		return "::"
	case Atom:
		return fmt.Sprintf("an atom of type %s", v.Type)
	case *Vector:
		switch v.Type {
		case Char:
			return "a string"
		case Mixed, List:
			return "a general list"
		default:
			return fmt.Sprintf("a list of type %s", v.Type)
		}
	case *Dict:
		return "a dictionary"
	case *Table:
		return "a table"
	default:
		return "a function"
	}
}

// TypeError says that an argument is not the kind of value that a call takes.
type TypeError string

func (e TypeError) Error() string { return string(e) }

// TypeErrorf formats a TypeError.
func TypeErrorf(format string, args ...any) error { return TypeError(fmt.Sprintf(format, args...)) }
