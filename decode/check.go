package decode

import (
	"cmp"
	"slices"

	"github.com/qkafka/qkafka/table"
)

// Check is the type of Options.Check.

// checkNewColumns checks the names of the columns that the current message has added.
func (d *Decoder) checkNewColumns() error {
	if d.options.Check == nil {
		return nil
	}
	for _, b := range d.pendingBuilders {
		for _, c := range b.columns[b.committed.columns:] {
			named := &table.Table{Names: []string{c.name}, Columns: []*table.Vector{table.Of()}}
			if bad := d.options.Check(named); len(bad) > 0 {
				return bad[0].Err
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
		for _, bad := range d.options.Check(part.Rows) {
			// Names from messages were checked as they came, so this one is from the options.
			if bad.Row != table.NameRow {
				i := int(part.Source[bad.Row])
				rejects = append(rejects, Reject{i, locate(&Error{Column: bad.Column, Err: bad.Err}, ms, i)})
			}
		}
	}
	return rejects
}

// Decode decodes a batch. The result owns its memory.
//
// If messages fail Options.Check, the decoder's state is restored and the batch is decoded again
// without them, so that they leave no column or type behind.
func (d *Decoder) Decode(ms *table.Messages) *Result {
	if d.options.Check == nil {
		return d.decodeExcept(ms, nil)
	}
	restore := d.snapshot()
	var rejected []Reject
	for {
		r := d.decodeExcept(ms, rejected)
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
	type savedColumn struct {
		state     columnState
		delivered layout
	}
	fields, saved := len(b.fields.list), make([]savedColumn, len(b.columns))
	for i, c := range b.columns {
		saved[i] = savedColumn{c.columnState, c.delivered}
	}
	return func() {
		b.fields.truncate(fields)
		b.truncateColumns(len(saved))
		for i, c := range b.columns {
			c.columnState, c.delivered = saved[i].state, saved[i].delivered
		}
	}
}
