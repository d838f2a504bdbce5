package table

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"
)

// Vector is a q list, and so a column. Which fields it uses depends on Type.
type Vector struct {
	Type Type
	// Data holds fixed-width items end to end, little-endian. For Symbol it
	// holds each text followed by a NUL, as q IPC does.
	Data []byte
	// Ends says where each item stops: in Data for Symbol, in Elem for List.
	Ends []int
	// Elem holds the items of a List's items, end to end.
	Elem *Vector
	// Absent marks the items of a List that are (::) and not just empty, such
	// as a null message key. Items past its end are present.
	Absent []bool
	// Items holds a Mixed vector.
	Items []Value
	// Nulls marks the items that are null outside q, which has no null boolean,
	// byte or list and sees false, 0 or an empty list. Items past its end are unmarked.
	Nulls []bool
	// Masked says that only Nulls marks a null. An empty symbol, a zero guid or
	// a space is then a value outside q.
	Masked bool
	// AsSent says that a List of chars holds values as their messages had them.
	// Each is SentText and then a string's bytes, or else the value's JSON.
	AsSent bool
}

// SentText starts a string in a vector that is AsSent.
const SentText = '"'

// NewVector returns an empty vector of any type but List.
func NewVector(t Type) *Vector { return &Vector{Type: t} }

// NewList returns an empty vector whose items are vectors of elem.
func NewList(elem Type) *Vector { return &Vector{Type: List, Elem: NewVector(elem)} }

// Of returns a mixed vector of the items.
func Of(items ...Value) *Vector { return &Vector{Type: Mixed, Items: items} }

// String returns a char vector.
func String(text string) *Vector { return &Vector{Type: Char, Data: []byte(text)} }

// Symbols returns a symbol vector.
func Symbols(texts ...string) *Vector {
	v := NewVector(Symbol)
	for _, text := range texts {
		v.AppendText([]byte(text))
	}
	return v
}

// View returns the Data of a fixed-width vector as numbers, without copying.
func View[T int16 | int32 | int64 | float32 | float64](v *Vector) []T {
	var item T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(v.Data))), len(v.Data)/int(unsafe.Sizeof(item)))
}

// Len returns the number of items.
func (v *Vector) Len() int {
	switch v.Type {
	case Mixed:
		return len(v.Items)
	case Symbol, List:
		return len(v.Ends)
	default:
		return len(v.Data) / v.Type.Width()
	}
}

// Letter returns the letter that q's meta shows for the column: upper case for
// lists, judged by the first item, and a space where there is no type.
func (v *Vector) Letter() byte {
	elem := v.Elem
	if v.Type == Mixed && len(v.Items) > 0 {
		elem, _ = v.Items[0].(*Vector)
	}
	if elem == nil || elem.Type.Letter() == ' ' {
		return v.Type.Letter()
	}
	return elem.Type.Letter() - 'a' + 'A'
}

// Start returns where item i of a Symbol or List vector begins; i may be Len.
func (v *Vector) Start(i int) int {
	if i == 0 {
		return 0
	}
	return v.Ends[i-1]
}

// HoldsBytes reports whether the vector is a List of strings or of bytes.
func (v *Vector) HoldsBytes() bool {
	return v.Type == List && (v.Elem.Type == Char || v.Elem.Type == Byte)
}

// IsAbsent reports whether item i of a List is (::).
func (v *Vector) IsAbsent(i int) bool { return i < len(v.Absent) && v.Absent[i] }

// Bytes returns item i without copying: a symbol's text, the content of a
// string or byte list, or the bytes of a fixed-width item.
func (v *Vector) Bytes(i int) []byte {
	switch v.Type {
	case Symbol:
		return v.Data[v.Start(i) : v.Ends[i]-1]
	case List:
		return v.Elem.Data[v.Start(i):v.Ends[i]]
	default:
		w := v.Type.Width()
		return v.Data[i*w : (i+1)*w]
	}
}

// NullableBytes returns item i of a List of strings or bytes: nil where it is
// (::), and never where it is empty.
func (v *Vector) NullableBytes(i int) []byte {
	if v.IsAbsent(i) {
		return nil
	}
	return nullableSlice(v.Elem.Data, int64(v.Start(i)), v.Ends[i]-v.Start(i))
}

// Int returns item i of a vector that is stored as integers.
func (v *Vector) Int(i int) int64 { return readInt(v.Bytes(i)) }

// Float returns item i of a vector that is stored as floats.
func (v *Vector) Float(i int) float64 { return readFloat(v.Bytes(i)) }

// At returns item i as a Value. It allocates, so hot loops use Bytes or View.
func (v *Vector) At(i int) Value {
	switch {
	case v.Type == Mixed:
		return v.Items[i]
	case v.Type != List:
		return Atom{v.Type, string(v.Bytes(i))}
	case v.IsAbsent(i):
		return nil
	default:
		return v.Elem.Slice(v.Start(i), v.Ends[i])
	}
}

// AppendInt adds an item to a vector that is stored as integers.
func (v *Vector) AppendInt(n int64) {
	end := len(v.Data) + v.Type.Width()
	v.Data = binary.LittleEndian.AppendUint64(v.Data, uint64(n))[:end]
}

// AppendFloat adds an item to a vector that is stored as floats.
func (v *Vector) AppendFloat(f float64) {
	if v.Type == Real {
		v.AppendInt(int64(math.Float32bits(float32(f))))
	} else {
		v.AppendInt(int64(math.Float64bits(f)))
	}
}

// AppendText adds a symbol, which must hold no NUL, or an item to a List of
// chars or bytes.
func (v *Vector) AppendText(text []byte) {
	if v.Type == Symbol {
		v.Data = append(append(v.Data, text...), 0)
		v.Ends = append(v.Ends, len(v.Data))
	} else {
		v.Elem.Data = append(v.Elem.Data, text...)
		v.Ends = append(v.Ends, len(v.Elem.Data))
	}
}

// EndItem ends an item of a List. The item is all that was added to Elem since the previous one.
func (v *Vector) EndItem() { v.Ends = append(v.Ends, v.Elem.Len()) }

// AppendAbsent adds (::) to a List.
func (v *Vector) AppendAbsent() {
	if len(v.Absent) < len(v.Ends) {
		v.Absent = append(v.Absent, make([]bool, len(v.Ends)-len(v.Absent))...)
	}
	v.Absent = append(v.Absent, true)
	v.Ends = append(v.Ends, v.Start(len(v.Ends)))
}

// AppendNull adds the type's null: an empty item for a List, (::) for Mixed.
func (v *Vector) AppendNull() {
	if v.Masked || v.Type == Bool || v.Type == Byte || v.Type == List {
		v.MarkNull(v.Len(), v.Len()+1)
	}
	switch v.Type {
	case Mixed:
		v.Items = append(v.Items, nil)
	case List:
		v.EndItem()
	case Symbol:
		v.AppendText(nil)
	default:
		v.Data = append(v.Data, nulls[v.Type]...)
	}
}

var nulls = func() (data [List]string) {
	for t := range List {
		if t.Width() > 0 {
			data[t] = t.NullAtom().Data
		}
	}
	return data
}()

// Append adds a value, which must be of the vector's item type.
func (v *Vector) Append(item Value) {
	switch {
	case v.Type == Mixed:
		v.Items = append(v.Items, item)
	case v.Type == Symbol:
		v.AppendText([]byte(item.(Atom).Data))
	case v.Type != List:
		v.Data = append(v.Data, item.(Atom).Data...)
	case item == nil:
		v.AppendAbsent()
	default:
		list := item.(*Vector)
		v.Elem.AppendRange(list, 0, list.Len())
		v.EndItem()
	}
}

// AppendRange adds items [from, to) of src, which must be of the same type.
func (v *Vector) AppendRange(src *Vector, from, to int) {
	if len(src.Nulls) > from || v.Masked != src.Masked {
		v.appendNullsOf(src, from, to)
	}
	switch v.Type {
	case Mixed:
		v.Items = append(v.Items, src.Items[from:to]...)
	case Symbol, List:
		if from < len(src.Absent) {
			v.Absent = append(v.Absent, make([]bool, len(v.Ends)-len(v.Absent))...)
			v.Absent = append(v.Absent, src.Absent[from:min(to, len(src.Absent))]...)
		}
		first, last := src.Start(from), src.Start(to)
		shift := v.Start(len(v.Ends)) - first
		v.Ends = slices.Grow(v.Ends, to-from)
		for _, end := range src.Ends[from:to] {
			v.Ends = append(v.Ends, end+shift)
		}
		if v.Type == Symbol {
			v.Data = append(v.Data, src.Data[first:last]...)
		} else {
			v.Elem.AppendRange(src.Elem, first, last)
		}
	default:
		w := v.Type.Width()
		v.Data = append(v.Data, src.Data[from*w:to*w]...)
	}
}

// Truncate keeps the first n items, and drops any unfinished item of a List.
func (v *Vector) Truncate(n int) {
	v.Nulls = v.Nulls[:min(n, len(v.Nulls))]
	switch v.Type {
	case Mixed:
		v.Items = v.Items[:n]
	case Symbol:
		v.Data, v.Ends = v.Data[:v.Start(n)], v.Ends[:n]
	case List:
		v.Elem.Truncate(v.Start(n))
		v.Ends, v.Absent = v.Ends[:n], v.Absent[:min(n, len(v.Absent))]
	default:
		v.Data = v.Data[:n*v.Type.Width()]
	}
}

// Empty returns a vector of the same type with no items.
func (v *Vector) Empty() *Vector {
	if v.Type == List {
		return &Vector{Type: List, Elem: v.Elem.Empty(), AsSent: v.AsSent}
	}
	return &Vector{Type: v.Type, Masked: v.Masked}
}

// Slice returns a copy of items [from, to).
func (v *Vector) Slice(from, to int) *Vector {
	out := v.Empty()
	out.AppendRange(v, from, to)
	return out
}

// SameType reports whether two vectors hold items of one type, at every depth.
func (v *Vector) SameType(other *Vector) bool {
	return v.Type == other.Type && (v.Type != List || v.Elem.SameType(other.Elem))
}
