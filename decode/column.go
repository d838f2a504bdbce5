package decode

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// shortcut is the kind of value that a column can store with no sniffing and no general conversion.
type shortcut uint8

const (
	noShortcut shortcut = iota
	takesFloat
	takesLong
	takesSmallLong // up to 2^53: a larger long may change what the column can widen to
	takesBool
	takesString
	takesSymbol
	takesTimestamp
	takesSent
)

// column builds one column of a batch. Nulls are written late: it catches up on them when it gets a
// later value, or when the batch ends.
type column struct {
	columnState
	name      string
	convert   cell.Converter
	sniffed   bool
	asSent    bool   // see Options.AsSent
	omitted   bool   // left out of results by Options.Only
	hidden    bool   // omitted, and no filter tests it: its values are checked but not stored
	claimed   bool   // a key, a path or the option meta fills it
	delivered layout // the sniffed type that the user last received
	// fill, if set, builds the whole column when the batch ends. It is for message columns that need
	// no conversion.
	fill     func(v *table.Vector, ms *table.Messages, indexes []int32)
	lastSize vectorSize
	spare    columnMemory // from a released result, for the batch about to begin
	planned  int          // the rows that plans have written since the batch began

	nulls      *nullSet
	scale      scale // unknown under `cdc`, whose events are read by their own rules
	scaleNamed bool  // `scale` names this column
}

// columnState is the part of a column that a message can change, and that rollback restores.
type columnState struct {
	vec         *table.Vector
	rows        int // one past the last row that has a value
	shortcut    shortcut
	first       int // the row that vec starts at
	nullsUntil  int // vec.Data's capacity is prefilled with nulls up to this byte
	columnKinds columnKinds
	layout      layout
	// needsRedecode is set when the type widened after rows were stored. The batch is then decoded
	// again, so that no value is converted twice.
	needsRedecode bool
}

func (o *Options) converterFor(name string) cell.Converter {
	return cell.Converter{Epoch: o.epoch.of(name), DateFormat: o.dateFormat.of(name), TimestampFormat: o.timestampFormat.of(name)}
}

func newColumn(name string, o *Options) *column {
	c := &column{name: name, convert: o.converterFor(name)}
	c.asSent = o.AsSent
	c.omitted = o.Only != nil && name != "offset" && !slices.Contains(o.Only, name)
	c.hidden = c.omitted && !o.Filter.tests(name)
	if !slices.Contains(o.Meta, name) {
		c.nulls = o.nulls.of(name)
	}
	if o.CDC == "" {
		c.scale, c.scaleNamed = o.scales.of(name), o.scales.byName[name].known
	}
	c.declare(layoutOf(o.declared(name)))
	return c
}

// declare fixes the column's type. A mixed type means that it is sniffed.
func (c *column) declare(l layout) {
	c.sniffed, c.layout, c.vec = l.typ == table.Mixed, l, l.vector()
	c.chooseShortcut()
}

func (c *column) setKinds(s columnKinds) {
	c.columnKinds, c.layout = s, s.layout()
	c.chooseShortcut()
}

func (c *column) chooseShortcut() {
	switch l := c.layout; {
	case c.scaleNamed, c.nulls != nil && (c.nulls.scalars || l.typ > table.Float):
		c.shortcut = noShortcut // each value must be looked at
	case l.asSent && c.hasPattern():
		c.shortcut = noShortcut
	case l.asSent:
		c.shortcut = takesSent
	case l.typ == table.Float:
		c.shortcut = takesFloat
	case l.typ == table.Long && c.sniffed && c.columnKinds.values&sawWide == 0:
		c.shortcut = takesSmallLong
	case l.typ == table.Long:
		c.shortcut = takesLong
	case l.typ == table.Bool:
		c.shortcut = takesBool
	case l.typ == table.Timestamp:
		c.shortcut = takesTimestamp
	case l.typ == table.Symbol && !c.sniffed:
		c.shortcut = takesSymbol
	case l.elem == table.Char && (!c.sniffed || c.columnKinds.values&sawText != 0):
		c.shortcut = takesString
	default:
		c.shortcut = noShortcut
	}
}

// startRow prepares the column for a value in row, appending nulls for the rows that it missed.
func (c *column) startRow(row int) {
	if c.hidden {
		// The value is converted only to check it, so the vector holds one at a time.
		c.vec.Truncate(0)
	} else if c.rows != row {
		appendNulls(c.vec, row-c.rows)
	}
	c.rows = row + 1
}

// putScalar stores a number or boolean if the column's shortcut covers it, and reports whether it did.
func (c *column) putScalar(n *tape.Node, row int) bool {
	var stored int64
	ok := false
	switch {
	case n.Kind == tape.Number && c.shortcut == takesFloat:
		var f float64
		f, ok = cell.ShortFloat(n)
		stored = int64(math.Float64bits(f))
	case n.Kind == tape.Number:
		stored, ok = cell.Long(n)
		ok = ok && (c.shortcut == takesLong || c.shortcut == takesSmallLong && n.Bits <= 1<<53)
	case n.Kind == tape.Bool && c.shortcut == takesBool:
		c.startRow(row)
		c.vec.Data = append(c.vec.Data, byte(n.Bits))
		return true
	}
	if ok {
		c.putWord(stored, row)
	}
	return ok
}

func (c *column) putWord(stored int64, row int) {
	c.startRow(row)
	v := c.vec
	// Unlike binary.AppendUint64, appending in place writes no pointer, and so needs no GC write
	// barrier.
	v.Data = append(v.Data, 0, 0, 0, 0, 0, 0, 0, 0)
	binary.LittleEndian.PutUint64(v.Data[len(v.Data)-8:], uint64(stored))
}

// putText stores text if the column's shortcut covers it, and reports whether it did. Text for a
// symbol must hold no NUL.
func (c *column) putText(text []byte, row int) bool {
	switch c.shortcut {
	case takesString, takesSymbol:
		c.startRow(row)
		c.vec.AppendText(text)
		return true
	case takesTimestamp:
		stored, ok := c.convert.Timestamp(text)
		if ok {
			c.putWord(stored, row)
		}
		return ok
	default:
		return false
	}
}

// put stores any value in row. If that widens a sniffed type, the old state is added to log.
func (c *column) put(t *tape.Tape, at, row int, log *undoLog) error {
	if c.nulls != nil || c.scale.known {
		var err error
		at, err = c.rewrite(t, at)
		if err != nil {
			return c.wrapError(err)
		}
		if t.Exact && c.nulls != nil && t.Nodes[at].Kind == tape.Null {
			return nil
		}
	}
	switch n := &t.Nodes[at]; n.Kind {
	case tape.Null:
		if !t.Exact && !t.Typed || !c.sniffed {
			return nil
		}
	case tape.Number, tape.Bool:
		if (n.Kind == tape.Number || !t.Typed || n.Exp != tape.Union) && c.putScalar(n, row) {
			return nil
		}
	case tape.Text:
		if text := t.Bytes(n.Text); (c.shortcut != takesSymbol || bytes.IndexByte(text, 0) < 0) && c.putText(text, row) {
			return nil
		}
	}
	if c.sniffed {
		added := columnKinds{values: sawSent}
		if !c.keepsAsSent(t, at) {
			added = columnKindsOf(t, at, c.columnKinds, &c.convert)
		}
		if s := c.columnKinds.with(added); s != c.columnKinds {
			if c.delivered.changesValues(s.layout()) {
				return c.wrapError(&cell.Mismatch{Want: cell.TypeName(c.vec), Got: cell.Show(t, at),
					Why: "rows have been delivered with that sniffed type; `types` can declare another"})
			}
			c.widen(s, row, log)
		}
	}
	if t.Typed && t.Nodes[at].Kind == tape.Null {
		return nil
	}
	if c.hidden && c.layout.typ == table.Mixed && cannotFailAsValue(t, at) {
		return nil
	}
	c.startRow(row)
	if err := c.append(t, at); err != nil {
		return c.wrapError(err)
	}
	return nil
}

func (c *column) wrapError(err error) error { return &Error{Column: c.name, Err: err} }

func (c *column) append(t *tape.Tape, at int) error {
	if c.layout.asSent {
		return c.appendSent(t, at)
	}
	// Some containers have no JSON text to copy, such as an array that a path with (::) collected.
	n := &t.Nodes[at]
	lacksText := c.layout.elem == table.Char && n.IsContainer() && n.Text == tape.Span{}
	if c.layout.typ != table.Mixed && !lacksText {
		return c.convert.Append(c.vec, t, at)
	}
	value, err := valueOf(t, at, c.layout.wideAsText, &c.convert)
	if err != nil {
		return err
	}
	if !lacksText {
		c.vec.Append(value)
		return nil
	}
	c.vec.Elem.Data, err = json.AppendValue(c.vec.Elem.Data, value)
	if err != nil {
		return fmt.Errorf("want string: %w", err)
	}
	c.vec.EndItem()
	return nil
}

func (c *column) widen(s columnKinds, row int, log *undoLog) {
	*log = append(*log, undo{c, c.columnState})
	narrow := c.layout
	c.setKinds(s)
	if c.layout != narrow {
		c.needsRedecode = c.needsRedecode || c.rows > c.first && !c.hidden
		c.vec, c.first, c.rows, c.nullsUntil = c.layout.vector(), row, row, 0
	}
}

// undoLog holds the columns as they were before one message widened them.
type undoLog []undo

type undo struct {
	column *column
	state  columnState
}

// trim removes the vector's values from c.rows on, and restores any prefilled nulls.
func (c *column) trim() {
	if c.hidden {
		return
	}
	if c.nullsUntil > 0 {
		written := c.vec.Len()
		c.vec.Truncate(c.rows - c.first)
		appendNulls(c.vec, written-c.vec.Len())
	}
	c.vec.Truncate(c.rows - c.first)
}

// begin starts a batch.
func (c *column) begin(hint sizeHint) {
	c.vec, c.first, c.rows, c.needsRedecode = c.layout.vector(), 0, 0, false
	c.spare.moveTo(c.vec)
	// Plans write every row, so prefilled nulls would be wasted on a column that they mostly fill.
	sparse := 8*c.planned < c.lastSize.data*7/8
	c.nullsUntil, c.planned = c.lastSize.reserve(c.vec, hint, sparse), 0
}

// pad adds the nulls that the column's vector lacks, to make it the given length.
func (c *column) pad(rows int) {
	v := c.vec
	if c.first > 0 {
		v = c.layout.vector()
		appendNulls(v, c.first)
		v.AppendRange(c.vec, 0, c.vec.Len())
	}
	appendNulls(v, rows-v.Len())
	c.vec, c.first = v, 0
}

// finish returns the column's vector, padded to the given length.
func (c *column) finish(rows int) *table.Vector {
	c.pad(rows)
	v := c.vec
	c.vec, c.lastSize = nil, sizeOf(v)
	return v
}

// markDelivered records the type that the user has received, so that widening cannot contradict those
// values.
func (c *column) markDelivered() {
	if c.columnKinds.values != 0 && c.columnKinds.values.within(sawBlank|sawInfinity) {
		c.setKinds(columnKinds{values: sawText})
	}
	c.delivered = c.layout
}

// nullOf returns the null of an eight-byte type.
func nullOf(t table.Type) uint64 {
	if t.IsFloat() {
		return table.NullFloatBits
	}
	return 1 << 63
}

// appendNulls appends count nulls. It is optimized because it is most of the work of a sparse batch.
func appendNulls(v *table.Vector, count int) {
	switch {
	case v.Type.Width() == 8:
		null, start := nullOf(v.Type), len(v.Data)
		v.Data = slices.Grow(v.Data, 8*count)[:start+8*count]
		for rest := v.Data[start:]; len(rest) >= 8; rest = rest[8:] {
			binary.LittleEndian.PutUint64(rest, null)
		}
	case v.Type == table.List:
		start, end := len(v.Ends), v.Start(len(v.Ends))
		v.MarkNull(start, start+count)
		v.Ends = slices.Grow(v.Ends, count)[:start+count]
		for i := range v.Ends[start:] {
			v.Ends[start+i] = end
		}
	default:
		for range count {
			v.AppendNull()
		}
	}
}
