package decode

import (
	"errors"
	"fmt"
	"slices"

	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

var errFillsNothing = errors.New("the record fills no column (`path` or `columns` can reach into it, `ignore` can pass it by)")

// builder builds one table from a batch. What a message adds is provisional until commit; rollback
// removes all of it.
type builder struct {
	*target
	*batch
	keyed     *keyed  // nil unless message keys are decoded
	source    []int32 // the index of each row's message
	floatKeys []string
	leftOut   int
	filled    bool // the current record has matched a column
	undo      undoLog
	committed checkpoint
	pending   bool // the current message has been routed here

	caseClashes  []*field // the record's unused keys that differ only by case from a used one
	parentValues []int    // the tape index of each of parents
	parentsOf    uint64   // the value of roots when parentValues were found
	lastRows     int

	matchers []*matcher // one for each condition of the filter
	// What the filter made of the last batch: see Result.
	kept   []int
	passed int
	misfit error
}

// checkpoint is a builder's counts at its last commit.
type checkpoint struct{ rows, columns, fields, leftOut int }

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
	b := &builder{target: tg, batch: shared, floatKeys: floatKeys(&o), parentValues: make([]int, len(tg.parents))}
	return b, b.setUpFilter()
}

func (b *builder) begin(hint sizeHint) {
	for _, c := range b.columns {
		c.begin(hint)
	}
	b.source, b.leftOut = make([]int32, 0, int(float64(b.lastRows)*hint.ratio)+1), 0
	b.committed = checkpoint{columns: len(b.columns), fields: len(b.fields.list)}
}

func (b *builder) commit() {
	if len(b.fields.list) > b.committed.fields {
		b.reportNewKeys()
	}
	b.committed = checkpoint{len(b.source), len(b.columns), len(b.fields.list), b.leftOut}
	b.undo = b.undo[:0]
}

func (b *builder) reportNewKeys() {
	for _, f := range b.fields.list[b.committed.fields:] {
		if f.leftOut && b.shouldReport(f.key) {
			b.newKeys = append(b.newKeys, NewKey{b.index, f.key})
		}
	}
}

// shouldReport records a key that the target lacks, and returns true the first time, up to maxNewKeys.
func (b *batch) shouldReport(key string) bool {
	if len(b.reported) >= maxNewKeys || b.reported[key] {
		return false
	}
	b.reported[key] = true
	return true
}

func (b *builder) rollback() {
	for _, u := range slices.Backward(b.undo) {
		u.column.columnState = u.state
		u.column.trim()
	}
	b.fields.truncate(b.committed.fields)
	b.truncateColumns(b.committed.columns)
	for _, c := range b.columns {
		if c.rows > b.committed.rows {
			c.rows = b.committed.rows
			c.trim()
		}
	}
	b.source, b.leftOut, b.undo, b.caseClashes = b.source[:b.committed.rows], b.committed.leftOut, b.undo[:0], b.caseClashes[:0]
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

// appendRecord appends the record at a tape index as a row.
func (b *builder) appendRecord(at int) error {
	b.filled = false
	if err := b.appendMembers(b.fields, at); err != nil {
		return err
	}
	if err := b.appendPathColumns(b.positions, at); err != nil {
		return err
	}
	if !b.filled {
		return errFillsNothing
	}
	if err := b.appendParents(); err != nil {
		return err
	}
	return b.endRow()
}

func (b *builder) appendMembers(fs *fields, at int) error {
	t := &b.tape
	if t.Nodes[at].Kind != tape.Object {
		return b.checkPositional(at)
	}
	fs.objectCount++
	prev, caseClashes := &fs.start, len(b.caseClashes)
	for i, end := at+1, t.Next(at); i < end; i = t.Next(i) {
		f := fs.after(prev, t.Key(i))
		var err error
		if f == nil && fs != b.fields {
			f = fs.addUnused(string(t.Key(i)), false)
		} else if f == nil {
			f, err = b.addField(t.Key(i))
			if err != nil {
				return err
			}
		}
		f.lastObject, prev = fs.objectCount, f
		if f.onlyColumn != nil {
			err = b.put(f.onlyColumn, i)
		} else {
			err = b.appendField(f, i)
		}
		if err != nil {
			return err
		}
	}
	return b.checkCase(fs, caseClashes)
}

// checkPositional refuses a record that is an array if a path of `columns` starts with a key.
func (b *builder) checkPositional(at int) error {
	for _, m := range b.options.columns {
		if len(m.path) > 0 && !m.path.positional() && !b.options.drops(m.name) {
			_, err := openContainer(&b.tape, at, tape.Object)
			return &Error{Column: m.name, Err: err}
		}
	}
	return nil
}

func (b *builder) appendField(f *field, at int) error {
	if f.leftOut {
		b.leftOut++
	}
	if f.caseVariants != nil {
		b.caseClashes = append(b.caseClashes, f)
	}
	if f.column != nil {
		if err := b.put(f.column, at); err != nil {
			return err
		}
	}
	if f.inner != nil {
		if err := b.appendInner(f.inner, at); err != nil {
			return err
		}
	}
	return b.appendPathColumns(f.pathColumns, at)
}

// appendInner stores the members of a nested object that the option columns has paths into.
func (b *builder) appendInner(fs *fields, at int) error {
	if b.isUnchanged(at) {
		for _, f := range fs.list {
			if f.columnName == "" {
				continue
			}
			if err := b.appendField(f, at); err != nil {
				return err
			}
		}
		return nil
	}
	object, err := openContainer(&b.tape, at, tape.Object)
	if err != nil {
		return &Error{Column: fs.list[0].columnName, Err: err}
	}
	if object < 0 {
		return nil
	}
	return b.appendMembers(fs, object)
}

// isUnchanged reports whether a value is Debezium's placeholder for an unchanged value. Every path
// into such a value is unchanged too.
func (b *builder) isUnchanged(at int) bool {
	return b.keyed != nil && b.keyed.debezium && isPlaceholder(&b.tape, at)
}

func (b *builder) appendPathColumns(pathColumns []pathColumn, at int) error {
	for _, p := range pathColumns {
		found, err := at, error(nil)
		if !b.isUnchanged(at) {
			found, err = p.path.find(&b.tape, at)
		}
		if err != nil {
			return p.column.wrapError(err)
		}
		if found >= 0 {
			if err := b.put(p.column, found); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *builder) appendParents() error {
	for i, p := range b.parents {
		// Search once for each top-level value, not for each row, so that time stays linear.
		if b.parentsOf != b.roots {
			found, err := p.path.find(&b.tape, b.root)
			if err != nil {
				return p.column.wrapError(err)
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

// checkCase rejects an object that lacks a wanted key but has it in another letter case. The object's
// entries in caseClashes start at first.
func (b *builder) checkCase(fs *fields, first int) error {
	for _, f := range b.caseClashes[first:] {
		for _, variant := range f.caseVariants {
			if variant.lastObject != fs.objectCount {
				return &Error{Column: variant.columnName, Err: fmt.Errorf(
					"key %q is missing, and key %q differs from it only by case (`columns` can map it, `types` \" \" can drop it)", variant.key, f.key)}
			}
		}
	}
	b.caseClashes = b.caseClashes[:first]
	return nil
}

func (b *builder) endRow() error {
	for _, c := range b.converted {
		b.scratchTape.Reset(nil)
		if err := c.put(&b.scratchTape, addMessageCell(&b.scratchTape, c.name, b.messages, b.index), len(b.source), &b.undo); err != nil {
			return err
		}
	}
	b.source = append(b.source, int32(b.index))
	return nil
}

func (b *builder) needsRedecode() bool {
	return slices.ContainsFunc(b.columns, func(c *column) bool { return c.needsRedecode })
}

func (b *builder) finish() Part {
	part, seen := Part{Rows: &table.Table{}, Source: b.source}, len(b.columns)
	b.addDeclared()
	dropsRows := b.filterRows()
	if dropsRows {
		part.Source = make([]int32, len(b.kept))
		for i, row := range b.kept {
			part.Source[i] = b.source[row]
		}
	}
	for _, c := range b.columns {
		if c.sniffed && !b.options.Undelivered {
			c.markDelivered()
		}
		if c.hidden {
			c.vec = nil
			continue
		}
		rows := len(b.source)
		if c.fill != nil {
			c.fill(c.vec, b.messages, part.Source)
			rows = len(part.Source)
		}
		v := c.finish(rows)
		switch {
		case c.omitted:
			c.spare = c.memoryOf(v)
			continue
		case dropsRows && c.fill == nil:
			c.spare, v = c.memoryOf(v), takeRows(v, b.kept)
		case b.keyed == nil:
			b.memory.add(c, v)
		}
		part.Rows.Add(c.name, v)
		if c.sniffed {
			part.Sniffed = append(part.Sniffed, c.name)
		}
	}
	if len(b.source) == 0 {
		// No row has fixed the order of the columns yet, so forget those that addDeclared added.
		b.truncateColumns(seen)
	}
	b.lastRows, b.source = len(b.source), nil
	if b.keyed != nil {
		return b.keyed.finish(part)
	}
	return part
}
