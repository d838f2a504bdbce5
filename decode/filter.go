package decode

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

// A filter is applied to a batch's finished columns. So every format keeps its fast path, and the
// columns, types and rejects are those of an unfiltered batch. A row that is dropped is never given
// its message columns, and its memory is used again by the next batch.

// Filter takes the rows that meet all of its conditions.
type Filter []condition

// condition is a column, and the values that it may have.
type condition struct {
	column string
	values []table.Value // each is nil, an atom, a string or bytes
	// isHint says that q will test the rows again, so a row passes unless q is sure to drop it.
	isHint bool
}

// parseFilter returns nil only if the option is not given.
func parseFilter(set *option.Set) Filter {
	names, given := entries(set, option.Filter.Option, "value or list of values")
	if !option.Filter.Given(set) {
		return nil
	}
	filter := Filter{}
	for i, column := range names {
		values, ok := scalarsOf(given[i])
		if !ok {
			option.Filter.Fail(set, "column %s: want a value or a list of values, got %s", column, table.Describe(given[i]))
		}
		filter = append(filter, condition{column: column, values: values})
	}
	return filter
}

// ParseHints reads the options filter and key as constraints that the caller will apply anyway.
// It leaves out whatever it cannot use, and never fails.
func ParseHints(set *option.Set) (hints Filter) {
	filter, _ := option.Filter.Get(set)
	names, given, _ := option.Entries(filter)
	// Other keys' messages are decoded too, since they can decide the columns and their types.
	if keys, ok := option.MessageKeys.Get(set); ok {
		names, given = append(names, keyColumn), append(slices.Clip(given), keys)
	}
	for i, column := range names {
		if values, ok := scalarsOf(given[i]); ok {
			hints = append(hints, condition{column, values, true})
		}
	}
	return hints
}

// scalarsOf returns one value, or a list of them, as a list. A string or bytes is one value.
func scalarsOf(v table.Value) ([]table.Value, bool) {
	isScalar := func(v table.Value) bool {
		_, isAtom := v.(table.Atom)
		_, isText := option.Bytes(v)
		return isAtom || isText
	}
	if isScalar(v) {
		return []table.Value{v}, true
	}
	items, ok := table.Items(v)
	return items, ok && !slices.ContainsFunc(items, func(item table.Value) bool { return !isScalar(item) })
}

func (f Filter) tests(column string) bool {
	return slices.ContainsFunc(f, func(c condition) bool { return c.column == column })
}

// Outside returns a column that the filter tests and keys lacks, or "".
func (f Filter) Outside(keys []string) string {
	for _, c := range f {
		if !slices.Contains(keys, c.column) {
			return c.column
		}
	}
	return ""
}

// Apply returns the rows of a finished table that the filter takes.
func (f Filter) Apply(rows *table.Table) (*table.Table, error) {
	if len(f) == 0 || rows.Len() == 0 {
		return rows, nil
	}
	kept, err := matchRows(f.matchers(&Options{}), nil, rows.Len(), rows.Column, func() []string { return rows.Names })
	taken := &table.Table{}
	for i, v := range rows.Columns {
		taken.Add(rows.Names[i], takeRows(v, kept))
	}
	return taken, err
}

func (f Filter) matchers(o *Options) (all []*matcher) {
	for _, c := range f {
		all = append(all, newMatcher(c, o.converterFor(c.column)))
	}
	return all
}

// matchRows returns the rows that every matcher takes, in the memory of kept. The error names a column
// that is missing or cannot hold a value; the rows are right all the same.
func matchRows(matchers []*matcher, kept []int, count int, columnOf func(string) *table.Vector, names func() []string) (_ []int, misfit error) {
	kept = slices.Grow(kept[:0], count)[:count]
	for row := range kept {
		kept[row] = row
	}
	for _, m := range matchers {
		switch v := columnOf(m.column); {
		case v != nil:
			kept = m.keep(v, kept)
			if err := m.valuesFor(layoutOf(v)).misfit; err != nil {
				misfit = errors.Join(misfit, fmt.Errorf("%w (`types` can declare another type)", err))
			}
		case !m.isHint:
			misfit = errors.Join(misfit, fmt.Errorf("option filter: no message has had a column %s, only %.300s (`types` can declare one that is rare)",
				m.column, strings.Join(names(), ", ")))
			if !m.wantsNull {
				kept = kept[:0]
			}
		}
	}
	return kept, misfit
}

// setUpFilter refuses a filter that the options already show to be wrong.
func (b *builder) setUpFilter() error {
	o := &b.options
	b.matchers = o.Filter.matchers(o)
	for _, m := range b.matchers {
		c := b.byName[m.column]
		switch {
		case m.isHint:
			continue
		case c == nil && o.Template != nil:
			return fmt.Errorf("option filter: the target has no column %s", m.column)
		case c == nil && b.takesPayload() && !o.decodesKeys():
			return fmt.Errorf("option filter: each payload is kept whole, so there is no column %s, only %s", m.column, strings.Join(b.columnNames(), ", "))
		case c == nil:
			c = newColumn(m.column, o)
		}
		if err := m.valuesFor(c.layout).misfit; err != nil {
			return err
		}
	}
	if column := o.Filter.Outside(o.Keys); column != "" && o.CDC != "" {
		return fmt.Errorf("option filter: under `cdc` it can test only a keyed target's key columns, and %s is not one: "+
			"an update that brings a row into the filter may lack its unchanged values", column)
	}
	return nil
}

// filterRows sets kept to the rows of the batch that the filter takes, and reports whether the
// others are to be dropped.
func (b *builder) filterRows() bool {
	b.passed, b.misfit = 0, nil
	if len(b.matchers) == 0 || len(b.source) == 0 {
		return false
	}
	b.kept, b.misfit = matchRows(b.matchers, b.kept, len(b.source), b.wholeColumn, b.columnNames)
	if b.options.HasChanges() {
		b.filterChanges()
		return false
	}
	b.passed = len(b.source) - len(b.kept)
	return b.passed > 0
}

// filterChanges turns an upsert that the filter does not take into a delete, as the target may
// hold an earlier version of the row. It cannot if the filter tests only keys.
func (b *builder) filterChanges() {
	instead, kept := deleteRow, b.kept
	if b.options.Filter.Outside(b.keyed.keys) == "" {
		instead = noAction
	}
	for row := range b.source {
		if len(kept) > 0 && kept[0] == row {
			kept = kept[1:]
		} else if c := &b.keyed.changes[row]; c.action == upsertRow {
			c.action = instead
			b.passed++
		}
	}
}

// wholeColumn returns a column with an item for every row of the batch, or nil.
func (b *builder) wholeColumn(name string) *table.Vector {
	c := b.byName[name]
	switch {
	case c == nil:
		return nil
	case c.fill != nil:
		v := c.layout.vector()
		c.fill(v, b.messages, b.source)
		return v
	default:
		c.pad(len(b.source))
		return c.vec
	}
}

func (b *builder) columnNames() (names []string) {
	for _, c := range b.columns {
		names = append(names, c.name)
	}
	return names
}

func misfitError(column string, value table.Value, v *table.Vector) error {
	text, ok := cell.ValueText(value)
	if !ok {
		text = table.Describe(value)
	}
	return fmt.Errorf("option filter: column %s is of type %s, and cannot be %.60q", column, cell.TypeName(v), text)
}
