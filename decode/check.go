package decode

import (
	"cmp"
	"slices"

	"github.com/qkafka/qkafka/table"
)

// Check returns the cells of rows that their destination cannot write. Several
// goroutines may call it at once.
type Check func(rows *table.Table) []Unwritable

// Unwritable is a cell that a destination cannot write, or the name of a column.
type Unwritable struct {
	Row    int // NameRow if it is the name
	Column string
	Err    error
}

// NameRow is the Row of an Unwritable column name.
const NameRow = -1

// checkNewColumns checks the names of the columns that the message at hand has added.
func (d *Decoder) checkNewColumns() error {
	if d.options.Check == nil {
		return nil
	}
	for _, b := range d.enlisted {
		for _, c := range b.columns[b.kept.columns:] {
			named := &table.Table{Names: []string{c.name}, Columns: []*table.Vector{table.Of()}}
			if faults := d.options.Check(named); len(faults) > 0 {
				return faults[0].Err
			}
		}
	}
	return nil
}

// unwritable returns a reject for each message that has a row which fails the check.
func (d *Decoder) unwritable(ms *table.Messages, parts []Part) (rejects []Reject) {
	for _, part := range parts {
		if part.Rows == nil {
			continue
		}
		for _, fault := range d.options.Check(part.Rows) {
			// A bad name that is left came from the options, and is no message's fault.
			if fault.Row != NameRow {
				i := int(part.Source[fault.Row])
				rejects = append(rejects, Reject{i, locate(&Error{Column: fault.Column, Err: fault.Err}, ms, i)})
			}
		}
	}
	return rejects
}

// decodeChecked decodes a batch again without the messages that fail the check,
// from the state it began in, so that they leave no column or type behind.
func (d *Decoder) decodeChecked(ms *table.Messages, size, shares int) *Result {
	if d.options.Check == nil {
		return d.decodeAlone(ms, size, shares, nil)
	}
	restore := d.snapshot()
	var rejected []Reject
	for {
		r := d.decodeAlone(ms, size, shares, rejected)
		more := d.unwritable(ms, r.Parts)
		if len(more) == 0 {
			return r
		}
		rejected = append(rejected, more...)
		slices.SortStableFunc(rejected, func(a, b Reject) int { return cmp.Compare(a.Index, b.Index) })
		rejected = slices.CompactFunc(rejected, func(a, b Reject) bool { return a.Index == b.Index })
		restore()
		ms, d.newKeys = ms.Slice(0, r.Taken), r.NewKeys
	}
}

// snapshot returns a function that puts back the columns and types that the decoder has now.
func (d *Decoder) snapshot() (restore func()) {
	var restores []func()
	for _, b := range d.builders {
		if b != nil {
			restores = append(restores, b.snapshot())
		}
	}
	return func() {
		for _, restore := range restores {
			restore()
		}
	}
}

func (b *builder) snapshot() (restore func()) {
	type sniff struct {
		state     columnState
		delivered layout
	}
	fields, sniffs := len(b.fields.list), make([]sniff, len(b.columns))
	for i, c := range b.columns {
		sniffs[i] = sniff{c.columnState, c.delivered}
	}
	return func() {
		b.fields.truncate(fields)
		b.truncateColumns(len(sniffs))
		for i, c := range b.columns {
			c.columnState, c.delivered = sniffs[i].state, sniffs[i].delivered
		}
	}
}
