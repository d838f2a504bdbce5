// Package table holds typed columns and the values inside them, laid out as q
// lays them out. It knows nothing of Kafka clients.
package table

import (
	"math"
	"strings"
)

// Type is the type of an atom, or of a vector's items. The numbers are q's.
type Type int8

// The types. Mixed and List are both q's type 0; List is the compact form for
// items that are all vectors of one type, such as strings.
const (
	Mixed     Type = 0
	Bool      Type = 1
	GUID      Type = 2
	Byte      Type = 4
	Short     Type = 5
	Int       Type = 6
	Long      Type = 7
	Real      Type = 8
	Float     Type = 9
	Char      Type = 10
	Symbol    Type = 11
	Timestamp Type = 12
	Month     Type = 13
	Date      Type = 14
	Datetime  Type = 15
	Timespan  Type = 16
	Minute    Type = 17
	Second    Type = 18
	Time      Type = 19
	List      Type = 20
)

// q counts time from 2000-01-01.
const (
	EpochDays  = 10957
	EpochNanos = EpochDays * 86400 * 1_000_000_000
)

// NullFloatBits is the NaN that q writes for a null float.
const NullFloatBits = 0x7ff8 << 48

const letters = " bg xhijefcspmdznuvt "

var (
	widths = [List + 1]int{0, 1, 16, 0, 1, 2, 4, 8, 4, 8, 1, 0, 8, 4, 4, 8, 8, 4, 4, 4, 0}
	names  = strings.Split("mixed,boolean,guid,,byte,short,int,long,real,float,char,symbol,"+
		"timestamp,month,date,datetime,timespan,minute,second,time,list", ",")
)

// TypeOfLetter returns the type that a lower-case q type letter names.
func TypeOfLetter(letter byte) (Type, bool) {
	i := strings.IndexByte(letters, letter)
	return Type(i), i > 0
}

// Letter returns q's letter for the type, or a space for Mixed and List.
func (t Type) Letter() byte { return letters[t] }

// Width returns the bytes that one item takes, or 0 where that varies.
func (t Type) Width() int { return widths[t] }

func (t Type) String() string { return names[t] }

// IsFloat reports whether the type is stored as a floating-point number.
func (t Type) IsFloat() bool { return t == Real || t == Float || t == Datetime }

// Infinity returns 0W for a type stored as a signed integer. Its negation is -0W.
func (t Type) Infinity() int64 { return math.MaxInt64 >> (64 - 8*t.Width()) }

// Null returns 0N for a type stored as a signed integer.
func (t Type) Null() int64 { return -t.Infinity() - 1 }

// NullAtom returns the type's null. Booleans and bytes have none and give zero.
func (t Type) NullAtom() Atom {
	switch {
	case t == Symbol:
		return Sym("")
	case t == Char:
		return Atom{Char, " "}
	case t == Bool || t == Byte || t == GUID:
		return Atom{t, string(make([]byte, t.Width()))}
	case t.IsFloat():
		return FloatAtom(t, math.Float64frombits(NullFloatBits))
	default:
		return IntAtom(t, t.Null())
	}
}
