package decode

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// matcher tests one condition. Its values are converted to the column's type as a message's would be,
// once for each type that the column takes.
type matcher struct {
	condition
	convert   cell.Converter
	wantsNull bool
	// parsed has Timestamp or GUID if a value is one, which text that is kept as sent can spell in several ways.
	parsed   []*table.Vector
	byLayout map[layout]*wanted
	scratch  tape.Tape
}

// wanted is a condition's values as one type stores them.
type wanted struct {
	byteSet
	// misfit, unless nil, names a value that is of another kind altogether.
	misfit error
	// For a hint: all says that no row can be judged, and numbers, in order, replaces byteSet.
	all     bool
	numbers []float64
}

func newMatcher(c condition, convert cell.Converter) *matcher {
	m := &matcher{condition: c, convert: convert, wantsNull: slices.ContainsFunc(c.values, isNullValue), byLayout: map[layout]*wanted{}}
	for _, typ := range []table.Type{table.Timestamp, table.GUID} {
		if slices.ContainsFunc(c.values, func(value table.Value) bool {
			text, _ := cell.ValueText(value)
			sniffed, _ := convert.Sniff([]byte(text))
			return sniffed == typ || sniffed == table.Date && typ == table.Timestamp
		}) {
			m.parsed = append(m.parsed, table.NewVector(typ))
		}
	}
	return m
}

func isNullValue(value table.Value) bool {
	if text, isText := option.Bytes(value); isText {
		return len(text) == 0
	}
	return value.(table.Atom).IsNull()
}

// keep removes from rows those whose item of v does not match.
func (m *matcher) keep(v *table.Vector, rows []int) []int {
	w := m.valuesFor(layoutOf(v))
	var matches func(row int) bool
	switch {
	case w.all:
		return rows
	case v.Type == table.Mixed:
		matches = func(row int) bool { return m.matchesItem(v.Items[row]) }
	case v.AsSent:
		as := sentValues{m.valuesFor(stringLayout), m.valuesFor(layout{typ: table.Long}), m.valuesFor(layout{typ: table.Float})}
		matches = func(row int) bool { return m.matchesSent(v.Bytes(row), &as) }
	case len(w.numbers) > 0:
		matches = func(row int) bool { return w.isNear(v, row) }
	case len(w.index) > 0:
		matches = func(row int) bool { return w.has(v.Bytes(row)) }
	default:
		matches = func(int) bool { return false }
	}
	kept := rows[:0]
	for _, row := range rows {
		if matches(row) || m.wantsNull && isNullItem(v, row) {
			kept = append(kept, row)
		}
	}
	return kept
}

func isNullItem(v *table.Vector, row int) bool {
	switch {
	case v.Type == table.Mixed:
		atom, isAtom := v.Items[row].(table.Atom)
		return v.Items[row] == nil || isAtom && atom.IsNull()
	case v.Type.Width() == 0:
		return v.IsNull(row)
	default:
		return v.IsNull(row) || table.Atom{Type: v.Type, Data: string(v.Bytes(row))}.IsNull()
	}
}

func (m *matcher) matchesItem(item table.Value) bool {
	if atom, ok := item.(table.Atom); ok {
		return m.valuesFor(layout{typ: atom.Type}).has([]byte(atom.Data))
	}
	text, ok := option.Bytes(item)
	return ok && item != nil && m.valuesFor(stringLayout).has(text)
}

// sentValues is a condition's values as the commonest types that JSON has.
type sentValues struct{ text, long, float *wanted }

// matchesSent tests an item of a column that is kept as sent, as the type that it would have had.
func (m *matcher) matchesSent(item []byte, as *sentValues) bool {
	if len(item) == 0 {
		return false
	}
	if item[0] == table.SentText {
		text := item[1:]
		return as.text.has(text) || slices.ContainsFunc(m.parsed, func(v *table.Vector) bool {
			return len(text) > 0 && m.store(v, tape.Node{Kind: tape.String}, text) && m.valuesFor(layoutOf(v)).has(v.Data)
		})
	}
	if as.text.has(item) {
		return true
	}
	switch item[0] {
	case '{', '[':
		return false
	case 't', 'f':
		return m.matchesItem(table.BoolAtom(item[0] == 't'))
	}
	var stored [8]byte
	if !slices.ContainsFunc(item, func(c byte) bool { return c == '.' || c|0x20 == 'e' }) {
		n, err := strconv.ParseInt(string(item), 10, 64)
		return err == nil && as.long.has(binary.LittleEndian.AppendUint64(stored[:0], uint64(n)))
	}
	f, err := strconv.ParseFloat(string(item), 64)
	return err == nil && as.float.has(binary.LittleEndian.AppendUint64(stored[:0], math.Float64bits(f)))
}

// store makes a value the only item of v, and reports whether v's type holds it.
func (m *matcher) store(v *table.Vector, n tape.Node, text []byte) bool {
	v.Truncate(0)
	m.scratch.Reset(nil)
	n.Text = m.scratch.Store(text)
	return m.convert.Append(v, &m.scratch, m.scratch.Add(n)) == nil
}

// storeValue is store for one of the condition's values.
func (m *matcher) storeValue(v *table.Vector, value table.Value) bool {
	if text, isText := option.Bytes(value); isText && (v.Type != table.Byte || len(text) != 1) {
		if v.Type == table.List && v.Elem.Type == table.Byte {
			return m.store(v, tape.Node{Kind: tape.Bytes}, text)
		}
		return m.store(v, tape.Node{Kind: tape.String}, text)
	}
	if atom, ok := value.(table.Atom); ok && atom.Type == v.Type {
		v.Data = []byte(atom.Data)
		return true
	}
	text, ok := cell.ValueText(value)
	if v.HoldsBytes() {
		return ok && m.storeValue(v, table.String(text))
	}
	return ok && m.store(v, tape.Node{Kind: tape.String}, []byte(text))
}

func (m *matcher) valuesFor(l layout) *wanted {
	w := m.byLayout[l]
	if w != nil {
		return w
	}
	w = &wanted{}
	m.byLayout[l] = w
	switch {
	case m.isHint:
		m.addHints(w, l)
	case l.typ != table.Mixed && !l.asSent:
		m.addValues(w, l)
	}
	return w
}

func (m *matcher) addValues(w *wanted, l layout) {
	v := l.vector()
	isText := v.Type == table.Symbol || v.HoldsBytes()
	for _, value := range m.values {
		items := []table.Value{value}
		// To a column of chars or of bytes, a string or bytes is a list of values.
		if list, ok := value.(*table.Vector); ok && list.Type == l.typ {
			items, _ = table.Items(list)
		}
		for _, item := range items {
			switch {
			case item == nil, !isText && isNullValue(item):
			case m.storeValue(v, item):
				w.add(v.Bytes(0))
				if v.Type.IsFloat() && v.Float(0) == 0 {
					w.add([]byte(table.FloatAtom(v.Type, -v.Float(0)).Data))
				}
			case w.misfit == nil && !m.fitsWider(l.typ, item):
				w.misfit = misfitError(m.column, item, v)
			}
		}
	}
}

// fitsWider reports whether a value is of a type's kind, as 2.5 is to a long. It then just matches no row.
func (m *matcher) fitsWider(t table.Type, value table.Value) bool {
	switch {
	case isNumber(t):
		return m.storeValue(table.NewVector(table.Float), value)
	case t >= table.Timestamp && t <= table.Datetime:
		return m.storeValue(table.NewVector(table.Timestamp), value)
	default:
		return t >= table.Timespan && t <= table.Time && m.storeValue(table.NewVector(table.Timespan), value)
	}
}

func isNumber(t table.Type) bool { return t >= table.Short && t <= table.Float }

// addHints converts nothing: q has its own rules for unlike types, so those rows are left to it.
func (m *matcher) addHints(w *wanted, l layout) {
	isText := l.typ == table.Symbol || l.vector().HoldsBytes()
	w.all = l.typ == table.Mixed || l.asSent
	for _, value := range m.values {
		atom, isAtom := value.(table.Atom)
		switch {
		case isText && (!isAtom || atom.Type == table.Symbol):
			text, _ := option.Bytes(value)
			w.add(text)
		case isNumber(l.typ) && isNumber(atom.Type):
			class := cell.Classify(atom.Type, cell.Bits(atom.Type, []byte(atom.Data)))
			if class == cell.Finite {
				w.numbers = append(w.numbers, numberAt(&table.Vector{Type: atom.Type, Data: []byte(atom.Data)}, 0))
			}
			w.all = w.all || class == cell.Infinite
		case isAtom && atom.Type == l.typ && l.typ != table.Datetime:
			w.add([]byte(atom.Data))
		default:
			w.all = true
		}
	}
	slices.Sort(w.numbers)
}

func numberAt(v *table.Vector, row int) float64 {
	if v.Type.IsFloat() {
		return v.Float(row)
	}
	return float64(v.Int(row))
}

// isNear allows for more than q's tolerance when it compares floats, and for a real's rounding.
func (w *wanted) isNear(v *table.Vector, row int) bool {
	n, tolerance := numberAt(v, row), 1e-12
	if v.Type == table.Real {
		tolerance = 1e-6
	}
	margin := math.Abs(n) * tolerance
	i, _ := slices.BinarySearch(w.numbers, n-margin)
	return i < len(w.numbers) && w.numbers[i] <= n+margin
}

// byteSet is a set of byte strings that is quick to say no.
type byteSet struct {
	index map[string]bool
	// hashes has a bit for each item's length and its first and last bytes.
	hashes [64]uint64
}

func quickHash(item []byte) uint {
	if len(item) == 0 {
		return 0
	}
	return (uint(item[0])*131 + uint(item[len(item)-1])*17 + uint(len(item))) & 4095
}

func (s *byteSet) add(item []byte) {
	if s.index == nil {
		s.index = map[string]bool{}
	}
	hash := quickHash(item)
	s.index[string(item)] = true
	s.hashes[hash/64] |= 1 << (hash % 64)
}

func (s *byteSet) has(item []byte) bool {
	hash := quickHash(item)
	return s.hashes[hash/64]&(1<<(hash%64)) != 0 && s.index[string(item)]
}
