package table

// NewMasked returns an empty vector in which an empty symbol, a zero guid or a
// space is a value, though q reads each as null.
func NewMasked(t Type) *Vector { return &Vector{Type: t, Masked: t.nullIsAValue()} }

// nullIsAValue reports whether q's null of the type is a value to other programs.
func (t Type) nullIsAValue() bool { return t == Symbol || t == GUID || t == Char }

// IsNull reports whether item i is null outside q. It does not detect a null
// number or time, which has its own bit pattern, or a null in a Mixed vector.
func (v *Vector) IsNull(i int) bool {
	if i < len(v.Nulls) && v.Nulls[i] || v.IsAbsent(i) {
		return true
	}
	return !v.Masked && v.Type.nullIsAValue() && string(v.Bytes(i)) == nulls[v.Type]
}

// MarkNull makes items [from, to) null outside q.
func (v *Vector) MarkNull(from, to int) {
	if from == to {
		return
	}
	v.Nulls = append(v.Nulls, make([]bool, max(to-len(v.Nulls), 0))...)
	for i := from; i < to; i++ {
		v.Nulls[i] = true
	}
}

// appendNullsOf marks the nulls among items [from, to) of src, which are about to be added.
func (v *Vector) appendNullsOf(src *Vector, from, to int) {
	start := v.Len()
	if src.Masked && !v.Masked {
		v.markNullsOf(v, 0, start, 0)
		v.Masked = true
	}
	if v.Masked && !src.Masked {
		v.markNullsOf(src, from, to, start)
		return
	}
	for i := from; i < min(to, len(src.Nulls)); i++ {
		if src.Nulls[i] {
			v.MarkNull(start+i-from, start+i-from+1)
		}
	}
}

func (v *Vector) markNullsOf(src *Vector, from, to, start int) {
	for i := from; i < to; i++ {
		if src.IsNull(i) {
			v.MarkNull(start+i-from, start+i-from+1)
		}
	}
}

// NullableItems returns the items of a vector, with nil for those marked as null.
func (v *Vector) NullableItems() []Value {
	items, _ := Items(v)
	for i, isNull := range v.Nulls {
		if isNull {
			items[i] = nil
		}
	}
	return items
}
