package decode

import (
	"math/bits"

	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// kinds is the set of the kinds of value seen in a column or an array. A sniffed type depends on
// nothing else, so the order of the values does not matter. The low bits are q's types.
type kinds uint32

const (
	sawWide     kinds = 1 << (table.List + iota) // a long that no float holds exactly
	sawHuge                                      // a whole number that no long holds
	sawNarrow                                    // a date that no timestamp holds
	sawBlank                                     // "", which is null to a date and text otherwise
	sawInfinity                                  // a word for infinity, which is infinite as a date and text otherwise
	sawText
	sawBytes
	sawArray
	sawObject
	sawExact // a value that came with its q type
	sawSent  // a value that is kept as it was sent

	atomKinds   kinds = 1<<table.List - 1
	wholeKinds  kinds = 1<<table.Short | 1<<table.Int | 1<<table.Long
	floatKinds  kinds = 1<<table.Real | 1<<table.Float
	timeKinds   kinds = 1<<table.Date | 1<<table.Timestamp
	parsedKinds kinds = timeKinds | 1<<table.GUID // what text can turn out to be
)

func (k kinds) within(set kinds) bool { return k&^set == 0 }

// wideAsText reports whether there are both floats and longs that no float holds exactly. Those longs
// are then kept as text.
func (k kinds) wideAsText() bool { return k&sawWide != 0 && k&floatKinds != 0 }

// layout is the type of a column.
type layout struct {
	typ, elem  table.Type
	wideAsText bool
	asSent     bool
}

func layoutOf(v *table.Vector) layout {
	if v.Type == table.List {
		return layout{typ: table.List, elem: v.Elem.Type, asSent: v.AsSent}
	}
	return layout{typ: v.Type}
}

func (l layout) vector() *table.Vector {
	if l.typ != table.List {
		return table.NewMasked(l.typ)
	}
	v := table.NewList(l.elem)
	v.AsSent, v.Elem.Masked = l.asSent, l.elem == table.Symbol || l.elem == table.GUID
	return v
}

// layout returns the narrowest type that holds every kind, counting arrays as mixed.
func (k kinds) layout() layout {
	atoms := k & atomKinds
	widest := table.Type(bits.Len32(uint32(atoms)) - 1)
	single := bits.OnesCount32(uint32(atoms)) == 1
	switch {
	case k == 0:
		return layout{}
	case k&sawSent != 0:
		return sentLayout
	case k&sawExact != 0:
		return k.exactLayout()
	case k == sawBytes:
		return layout{typ: table.List, elem: table.Byte}
	case k.within(parsedKinds | sawNarrow | sawBlank | sawInfinity | sawText):
		if k&sawText == 0 && single && (k&sawInfinity == 0 || widest != table.GUID) {
			return layout{typ: widest}
		}
		if k&^(sawBlank|sawInfinity) == timeKinds {
			return layout{typ: table.Timestamp}
		}
		return layout{typ: table.List, elem: table.Char}
	case single && k == atoms, k.within(wholeKinds | sawWide):
		return layout{typ: widest}
	case k.within(wholeKinds | floatKinds):
		return layout{typ: table.Float}
	default:
		return layout{wideAsText: k.wideAsText()}
	}
}

// isListable reports whether items of this type make a typed list.
func (l layout) isListable() bool {
	return l.typ != table.Mixed && l.typ != table.List && l.typ != table.Char
}

// columnKinds is the kinds seen in a column: of its values, and of the items of those that are arrays.
type columnKinds struct{ values, items kinds }

func (s columnKinds) with(other columnKinds) columnKinds {
	return columnKinds{s.values | other.values, s.items | other.items}
}

func (s columnKinds) layout() layout {
	if s.values&^sawExact == sawArray {
		if item := s.items.layout(); item.isListable() {
			return layout{typ: table.List, elem: item.typ}
		}
	}
	return s.values.layout()
}

// parsed returns the date, timestamp or guid type that text is parsed to under l, or Mixed.
func (l layout) parsed() table.Type {
	for _, t := range [...]table.Type{l.typ, l.elem} {
		if parsedKinds&(1<<t) != 0 {
			return t
		}
	}
	return table.Mixed
}

// changesValues reports whether widening would change stored values, as when dates turn back into
// text.
func (l layout) changesValues(wider layout) bool {
	return l.parsed() != table.Mixed && wider.parsed() == table.Mixed && !wider.asSent
}

// columnKindsOf returns the kinds that the value at adds to a column that has already seen known.
func columnKindsOf(t *tape.Tape, at int, known columnKinds, convert *cell.Converter) columnKinds {
	if t.Exact {
		return exactKinds(t, at)
	}
	// Once any other kind has been seen, text cannot become a date or guid, so skip parsing it.
	sniffer := func(seen kinds) *cell.Converter {
		if seen.within(parsedKinds | sawNarrow | sawBlank | sawInfinity) {
			return convert
		}
		return nil
	}
	s := columnKinds{values: kindOf(t, at, sniffer(known.values))}
	if s.values == sawArray {
		s.items = kindsOfItems(t, at, sniffer(known.items))
	}
	if t.Typed {
		return s.with(schemaKinds(&t.Nodes[at]))
	}
	return s
}

func kindsOfItems(t *tape.Tape, at int, sniffer *cell.Converter) (k kinds) {
	if t.Exact {
		k = sawExact
	}
	for i, end := at+1, t.Next(at); i < end; i = t.Next(i) {
		k |= kindOf(t, i, sniffer)
	}
	return k
}

var plainKinds = [...]kinds{tape.Bool: 1 << table.Bool, tape.Text: sawText, tape.String: sawText,
	tape.Bytes: sawBytes, tape.Array: sawArray, tape.Object: sawObject}

// kindOf returns the kind of one value. With no sniffer, all text is text.
func kindOf(t *tape.Tape, at int, sniffer *cell.Converter) kinds {
	switch n := &t.Nodes[at]; {
	case n.Kind == tape.Number:
		if n.Flags&tape.Fraction != 0 {
			return 1 << table.Float
		}
		if long, ok := cell.Long(n); ok {
			return kindOfLong(long)
		}
		return sawHuge
	case n.Kind == tape.Atom:
		if n.Type() == table.Long && cell.Classify(table.Long, n.Bits) == cell.Finite {
			return kindOfLong(int64(n.Bits))
		}
		return 1 << n.Type()
	case isTypedText(t, n):
		return 1 << n.Type()
	case n.Kind == tape.Text && sniffer != nil:
		return kindOfText(t.Text(at), sniffer)
	default:
		return plainKinds[n.Kind]
	}
}

func kindOfLong(n int64) kinds {
	const floatDigits = 53
	if size := uint64(max(n, -n)); bits.Len64(size)-bits.TrailingZeros64(size) > floatDigits {
		return 1<<table.Long | sawWide
	}
	return 1 << table.Long
}

func kindOfText(text []byte, sniffer *cell.Converter) kinds {
	if len(text) == 0 {
		return sawBlank
	}
	switch typ, narrow := sniffer.Sniff(text); {
	case typ == table.Char && cell.IsInfinity(text):
		return sawInfinity
	case typ == table.Char:
		return sawText
	case narrow:
		return 1<<typ | sawNarrow
	default:
		return 1 << typ
	}
}
