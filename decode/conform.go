package decode

import (
	"slices"

	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// Conform converts the rows of an earlier, unrouted Result to the decoder's current columns and types,
// in place. If that cannot be done exactly, it leaves t alone and returns false. The caller then
// decodes the messages again with this decoder.
func (d *Decoder) Conform(t *table.Table) bool {
	if d.keyed != nil && d.keyed.keysWidenedSinceDeletes() {
		return false
	}
	b := d.builders[0]
	defer b.truncateColumns(len(b.columns))
	b.addDeclared()
	old := make(map[string]*table.Vector, len(t.Names))
	for i, name := range t.Names {
		old[name] = t.Columns[i]
	}
	var conformed table.Table
	for _, c := range b.columns {
		if c.omitted {
			continue
		}
		v := old[c.name]
		if v == nil {
			v = c.layout.nulls(t.Len())
		} else {
			v = widened(v, c.layout, d.options.Undelivered)
		}
		if v == nil {
			return false
		}
		conformed.Add(c.name, v)
	}
	*t = conformed
	return true
}

func (l layout) nulls(count int) *table.Vector {
	v := l.vector()
	appendNulls(v, count)
	return v
}

// convertBlank converts a column of only nulls and empty lists to this type. It returns nil if the
// messages must be decoded again.
func (l layout) convertBlank(v *table.Vector) *table.Vector {
	out := l.nulls(v.Len())
	for i := 0; l.typ == table.List && i < v.Len(); i++ {
		if v.IsNull(i) || v.Type == table.Mixed && v.Items[i] == nil {
			continue
		}
		if l.asSent {
			return nil
		}
		out.Nulls[i] = false
	}
	return out
}

// widened converts v to a wider type, or returns nil if the messages must be decoded again. A mixed
// column tells null from false and 43 from 43.0, and a typed one does not, so with exact set a typed
// column is never converted to mixed.
func widened(v *table.Vector, to layout, exact bool) *table.Vector {
	switch from := layoutOf(v); {
	case from.typ == to.typ && from.elem == to.elem && from.asSent == to.asSent:
		if exact && to.wideAsText && slices.ContainsFunc(v.Items, isWideLong) {
			return nil
		}
		return v
	case isBlank(v) && (to.typ != table.Mixed || v.Len() == 0):
		return to.convertBlank(v)
	case from.changesValues(to):
		return nil
	case to.typ == table.Mixed && !exact:
		return table.Of(v.NullableItems()...)
	case from.isListable() && to.isListable():
		return converted(v, to.typ)
	case from.typ == table.List && to.typ == table.List && to.elem != table.Char:
		if elem := converted(v.Elem, to.elem); elem != nil {
			return &table.Vector{Type: table.List, Ends: v.Ends, Nulls: v.Nulls, Elem: elem}
		}
	}
	return nil
}

func isWideLong(item table.Value) bool {
	atom, ok := item.(table.Atom)
	return ok && atom.Type == table.Long && kindOfLong(atom.Int())&sawWide != 0
}

// isBlank reports whether a column holds only nulls and empty lists.
func isBlank(v *table.Vector) bool {
	if v.Type == table.List {
		return v.Elem.Len() == 0
	}
	return v.Len() == 0 || v.Type == table.Mixed && !slices.ContainsFunc(v.Items, func(item table.Value) bool {
		list, isList := item.(*table.Vector)
		return item != nil && (!isList || list.Len() > 0)
	})
}

// converted returns a vector of numbers or times as another type, or nil.
func converted(v *table.Vector, to table.Type) *table.Vector {
	if width := v.Type.Width(); width == 0 || width > 8 {
		return nil
	}
	var convert cell.Converter
	one, out := tape.Tape{Nodes: make([]tape.Node, 1)}, table.NewVector(to)
	for i := range v.Len() {
		one.Nodes[0] = tape.AtomNode(v.Type, cell.Bits(v.Type, v.Bytes(i)))
		if v.IsNull(i) {
			out.AppendNull()
			continue
		}
		if err := convert.Append(out, &one, 0); err != nil {
			return nil
		}
	}
	return out
}

// Inherit gives a new decoder the columns and types of an old one, so that it can go on filling the
// same table. Types that the new one declares take precedence. Each route inherits from the old route
// with the same value.
func (d *Decoder) Inherit(old *Decoder) {
	if d.router == nil && old.router == nil {
		d.builders[0].inherit(old.builders[0].target)
	}
	if d.router != nil && old.router != nil {
		for value, b := range d.router.byValue {
			if earlier := old.router.byValue[value]; b != nil && earlier != nil {
				b.inherit(earlier.target)
			}
		}
	}
}

func (tg *target) inherit(old *target) {
	for _, earlier := range old.columns {
		c := tg.byName[earlier.name]
		if c == nil && tg.options.Template == nil {
			c = tg.addColumn(earlier.name)
		}
		switch {
		case c == nil || !c.sniffed:
		case !earlier.sniffed:
			c.declare(earlier.layout)
		default:
			c.setKinds(earlier.columnKinds)
			if !tg.options.Undelivered {
				c.delivered = earlier.delivered
			}
		}
	}
}
