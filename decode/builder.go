package decode

import (
	"errors"
	"fmt"
	"slices"

	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

var errFillsNothing = errors.New("the record fills no column (`path` or `columns` can reach into it, `ignore` can pass it by)")

// builder makes one table of a batch. What a message adds is provisional until
// commit, and rollback leaves no trace of it.
type builder struct {
	*target
	*batch
	keyed     *keyed  // nil unless message keys are decoded
	source    []int32 // each row's message
	floatKeys []string
	leftOut   int
	filled    bool // the record at hand has matched a column
	undo      undoLog
	kept      extent
	pending   bool // the message at hand has been routed here

	suspects     []*field // unused keys of the record that have twins
	parentValues []int    // where each of parents is on the tape
	parentsOf    uint64   // the root that they were found for
	lastRows     int
}

// extent is how far a builder had come at its last commit.
type extent struct{ rows, columns, fields, leftOut int }

func newBuilder(o Options, shared *batch) (*builder, error) {
	if o.Format != "" && formats[o.Format].parser == nil {
		return nil, fmt.Errorf("option decode: no format %q", o.Format)
	}
	if formats[o.Format].payloadLetter != 0 {
		o.path, o.columns, o.parent = nil, nil, nil
	}
	tg, err := newTarget(o)
	if err != nil {
		return nil, err
	}
	return &builder{target: tg, batch: shared, floatKeys: floatKeys(&o), parentValues: make([]int, len(tg.parents))}, nil
}

func (b *builder) begin(expected room) {
	for _, c := range b.columns {
		c.begin(expected)
	}
	b.source, b.leftOut = make([]int32, 0, (int(float64(b.lastRows)*expected.scale)+1)*expected.shares), 0
	b.kept = extent{columns: len(b.columns), fields: len(b.fields.list)}
}

func (b *builder) commit() {
	if len(b.fields.list) > b.kept.fields {
		b.reportNewKeys()
	}
	b.kept = extent{len(b.source), len(b.columns), len(b.fields.list), b.leftOut}
	b.undo = b.undo[:0]
}

func (b *builder) reportNewKeys() {
	for _, f := range b.fields.list[b.kept.fields:] {
		if f.leftOut && b.reports(f.key) {
			b.newKeys = append(b.newKeys, NewKey{b.index, f.key})
		}
	}
}

func (b *builder) rollback() {
	for _, u := range slices.Backward(b.undo) {
		u.column.columnState = u.state
		u.column.trim()
	}
	b.fields.truncate(b.kept.fields)
	b.truncateColumns(b.kept.columns)
	for _, c := range b.columns {
		if c.rows > b.kept.rows {
			c.rows = b.kept.rows
			c.trim()
		}
	}
	b.source, b.leftOut, b.undo, b.suspects = b.source[:b.kept.rows], b.kept.leftOut, b.undo[:0], b.suspects[:0]
}

func (b *builder) put(c *column, at int) error {
	b.filled = true
	if b.keyed != nil {
		return b.keyed.put(c, at)
	}
	if len(b.floatKeys) > 0 && slices.Contains(b.floatKeys, c.name) {
		return b.putKey(c, at)
	}
	return c.put(&b.tape, at, len(b.source), &b.undo)
}

// landRecord adds the record at as a row.
func (b *builder) landRecord(at int) error {
	b.filled = false
	if err := b.landMembers(b.fields, at); err != nil {
		return err
	}
	if err := b.landPicks(b.positions, at); err != nil {
		return err
	}
	if !b.filled {
		return errFillsNothing
	}
	if err := b.landParents(); err != nil {
		return err
	}
	return b.endRow()
}

func (b *builder) landMembers(fs *fields, at int) error {
	t := &b.tape
	if t.Nodes[at].Kind != tape.Object {
		return b.checkPositional(at)
	}
	fs.serial++
	prev, suspects := &fs.start, len(b.suspects)
	for i, end := at+1, t.Next(at); i < end; i = t.Next(i) {
		f := fs.after(prev, t.Key(i))
		var err error
		if f == nil && fs != b.fields {
			f = fs.addUnused(string(t.Key(i)), false)
		} else if f == nil {
			f, err = b.admit(t.Key(i))
			if err != nil {
				return err
			}
		}
		f.seen, prev = fs.serial, f
		if f.direct != nil {
			err = b.put(f.direct, i)
		} else {
			err = b.landField(f, i)
		}
		if err != nil {
			return err
		}
	}
	return b.checkCase(fs, suspects)
}

// checkPositional refuses a record that is an array if a path of `columns` starts with a key.
func (b *builder) checkPositional(at int) error {
	for _, m := range b.options.columns {
		if len(m.path) > 0 && !m.path.positional() && !b.options.drops(m.name) {
			_, err := enter(&b.tape, at, tape.Object)
			return &Error{Column: m.name, Err: err}
		}
	}
	return nil
}

func (b *builder) landField(f *field, at int) error {
	if f.leftOut {
		b.leftOut++
	}
	if f.twins != nil {
		b.suspects = append(b.suspects, f)
	}
	if f.column != nil {
		if err := b.put(f.column, at); err != nil {
			return err
		}
	}
	if f.inner != nil {
		if err := b.landInner(f.inner, at); err != nil {
			return err
		}
	}
	return b.landPicks(f.picks, at)
}

// landInner lands the members of a value that `columns` reaches into.
func (b *builder) landInner(fs *fields, at int) error {
	if b.isUnchanged(at) {
		for _, f := range fs.list {
			if f.feeds == "" {
				continue
			}
			if err := b.landField(f, at); err != nil {
				return err
			}
		}
		return nil
	}
	object, err := enter(&b.tape, at, tape.Object)
	if err != nil {
		return &Error{Column: fs.list[0].feeds, Err: err}
	}
	if object < 0 {
		return nil
	}
	return b.landMembers(fs, object)
}

// isUnchanged reports whether a value is Debezium's placeholder, which then stands for each of its parts too.
func (b *builder) isUnchanged(at int) bool {
	return b.keyed != nil && b.keyed.debezium && isPlaceholder(&b.tape, at)
}

func (b *builder) landPicks(picks []pick, at int) error {
	for _, p := range picks {
		found, err := at, error(nil)
		if !b.isUnchanged(at) {
			found, err = p.path.find(&b.tape, at)
		}
		if err != nil {
			return p.column.fault(err)
		}
		if found >= 0 {
			if err := b.put(p.column, found); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *builder) landParents() error {
	for i, p := range b.parents {
		// Searching once for each root keeps a message of many rows linear.
		if b.parentsOf != b.roots {
			found, err := p.path.find(&b.tape, b.root)
			if err != nil {
				return p.column.fault(err)
			}
			b.parentValues[i] = found
		}
		if at := b.parentValues[i]; at >= 0 {
			if err := b.put(p.column, at); err != nil {
				return err
			}
		}
	}
	b.parentsOf = b.roots
	return nil
}

// checkCase refuses an object that lacks a key, yet holds it in another case.
// The object's own suspects are those from first on.
func (b *builder) checkCase(fs *fields, first int) error {
	for _, f := range b.suspects[first:] {
		for _, twin := range f.twins {
			if twin.seen != fs.serial {
				return &Error{Column: twin.feeds, Err: fmt.Errorf(
					"key %q is missing, and key %q differs from it only by case (`columns` can map it, `types` \" \" can drop it)", twin.key, f.key)}
			}
		}
	}
	b.suspects = b.suspects[:first]
	return nil
}

func (b *builder) endRow() error {
	for _, c := range b.converted {
		b.spare.Reset(nil)
		if err := c.put(&b.spare, addMessageCell(&b.spare, c.name, b.messages, b.index), len(b.source), &b.undo); err != nil {
			return err
		}
	}
	b.source = append(b.source, int32(b.index))
	return nil
}

func (b *builder) isStale() bool {
	return slices.ContainsFunc(b.columns, func(c *column) bool { return c.stale })
}

func (b *builder) finish() Part {
	part, seen := Part{Rows: &table.Table{}, Source: b.source}, len(b.columns)
	b.addDeclared()
	for _, c := range b.columns {
		if c.sniffed && !b.options.Undelivered {
			c.markDelivered()
		}
		if c.hidden {
			c.vec = nil
			continue
		}
		if c.fill != nil {
			c.fill(c.vec, b.messages, b.source)
		}
		v := c.finish(len(b.source))
		part.Rows.Add(c.name, v)
		if c.sniffed {
			part.Sniffed = append(part.Sniffed, c.name)
		}
		if b.lends {
			c.spent = v
		}
	}
	if len(b.source) == 0 {
		// With no row to go by, the order of the columns is still open.
		b.truncateColumns(seen)
	}
	b.lastRows, b.source = len(b.source), nil
	if b.keyed != nil {
		return b.keyed.finish(part)
	}
	return part
}
