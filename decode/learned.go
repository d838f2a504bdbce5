package decode

import (
	"maps"
	"slices"
)

// learned is all that earlier batches have taught a decoder and that can change a later result, except
// for the history of `cdc`. Everything else that a decoder keeps is a cache. It is never modified, so
// a Pool's workers share it and compare it by address.
type learned struct {
	tables    []learnedTable // one for each builder
	reported  map[string]bool
	keys      []string
	deletedAs []layout
	// formKnown and framed are those of localSchema.
	formKnown, framed bool
}

type learnedTable struct {
	columns []learnedColumn
	fields  []learnedField // nil with a template, which binds all of its keys at the start
}

type learnedColumn struct {
	name              string
	sniffed, claimed  bool
	kinds             columnKinds
	layout, delivered layout
}

type learnedField struct {
	key, column string
	hasColumn   bool
}

// learnedSince returns what the decoder knows. That is before itself, if it has learned nothing more.
func (d *Decoder) learnedSince(before *learned) *learned {
	l := learned{tables: make([]learnedTable, len(d.builders)), reported: d.reported}
	for i, b := range d.builders {
		if b != nil {
			l.tables[i] = b.learned()
		}
	}
	if d.keyed != nil {
		l.keys, l.deletedAs = d.keyed.keys, d.keyed.deletedAs
	}
	if d.schemas != nil && d.schemas.local != nil {
		l.formKnown, l.framed = d.schemas.local.known, d.schemas.local.framed
	}
	if before != nil && l.equal(before) {
		return before
	}
	l.reported = maps.Clone(l.reported)
	return &l
}

// equal compares l with an earlier state of the same decoder.
func (l *learned) equal(earlier *learned) bool {
	return len(l.reported) == len(earlier.reported) && l.formKnown == earlier.formKnown && l.framed == earlier.framed &&
		slices.Equal(l.keys, earlier.keys) && slices.Equal(l.deletedAs, earlier.deletedAs) &&
		slices.EqualFunc(l.tables, earlier.tables, func(a, b learnedTable) bool {
			return slices.Equal(a.columns, b.columns) && slices.Equal(a.fields, b.fields)
		})
}

func (tg *target) learned() (t learnedTable) {
	t.columns = make([]learnedColumn, len(tg.columns))
	for i, c := range tg.columns {
		t.columns[i] = learnedColumn{c.name, c.sniffed, c.claimed, c.columnKinds, c.layout, c.delivered}
	}
	if tg.options.Template != nil {
		return t
	}
	t.fields = make([]learnedField, len(tg.fields.list))
	for i, f := range tg.fields.list {
		t.fields[i].key = f.key
		if f.column != nil {
			t.fields[i].column, t.fields[i].hasColumn = f.column.name, true
		}
	}
	return t
}

// learn gives a new decoder what another with the same options has learned.
func (d *Decoder) learn(l *learned) {
	for i, b := range d.builders {
		if b != nil {
			b.learn(l.tables[i])
		}
	}
	d.reported = maps.Clone(l.reported)
	if k := d.keyed; k != nil {
		k.keys, k.keysAreFinal, k.deletedAs = l.keys, len(l.keys) > 0, l.deletedAs
	}
	if d.schemas != nil && d.schemas.local != nil {
		d.schemas.local.known, d.schemas.local.framed = l.formKnown, l.framed
	}
}

func (tg *target) learn(t learnedTable) {
	for _, known := range t.columns {
		c := tg.byName[known.name]
		if c == nil {
			c = tg.addColumn(known.name)
		}
		c.sniffed, c.claimed, c.columnKinds, c.layout, c.delivered = known.sniffed, known.claimed, known.kinds, known.layout, known.delivered
		c.chooseShortcut()
	}
	// The first fields come from the options, so this target has them already.
	for _, known := range t.fields[min(len(tg.fields.list), len(t.fields)):] {
		f := &field{key: known.key}
		if known.hasColumn {
			f.column, f.onlyColumn = tg.byName[known.column], tg.byName[known.column]
		}
		tg.fields.add(f)
	}
}
