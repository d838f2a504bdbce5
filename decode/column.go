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

// shortcut names the common values that a column can take with no sniff and no
// general conversion.
type shortcut uint8

const (
	noShortcut shortcut = iota
	takesFloat
	takesLong
	takesSmallLong // a larger one may be the first that no float could hold
	takesBool
	takesString
	takesSymbol
	takesTimestamp
	takesSent
)

// column builds one column of a batch. Nulls are not written when they are met,
// but when a later value or the end of the batch shows the gap.
type column struct {
	columnState
	name      string
	convert   cell.Converter
	sniffed   bool
	asSent    bool   // see Options.AsSent
	hidden    bool   // no result has it, so it checks its values and keeps none
	claimed   bool   // something fills it: a key, a path or the message's own place
	delivered layout // what the user has had of a sniffed column
	// fill, for a message column of its natural type, builds it when a batch ends.
	fill     func(v *table.Vector, ms *table.Messages, indexes []int32)
	lastSize size
	spent    *table.Vector // the last batch's, where its memory is to be used again

	nulls      *nullSet
	scale      scale // unknown under `cdc`, whose events are read by their own rules
	scaleNamed bool  // `scale` names this column
}

// columnState is what a message can change, and a rejected one must put back.
type columnState struct {
	vec      *table.Vector
	rows     int // rows that the column has reached
	shortcut shortcut
	first    int // the row that vec starts at
	nulled   int // up to here, the room beyond vec's Data is filled with nulls
	shape    shape
	layout   layout
	// stale says that rows before first hold values of a narrower type. The batch
	// is then decoded again, so that every value comes straight from its message.
	stale bool
}

func newColumn(name string, o *Options) *column {
	c := &column{name: name, convert: cell.Converter{Epoch: o.epoch.of(name),
		DateFormat: o.dateFormat.of(name), TimestampFormat: o.timestampFormat.of(name)}}
	c.asSent = o.AsSent
	c.hidden = o.Only != nil && name != "offset" && !slices.Contains(o.Only, name)
	if !slices.Contains(o.Meta, name) {
		c.nulls = o.nulls.of(name)
	}
	if o.CDC == "" {
		c.scale, c.scaleNamed = o.scales.of(name), o.scales.byName[name].known
	}
	c.declare(layoutOf(o.declared(name)))
	return c
}

// declare fixes the column's type, or leaves a mixed one to the sniff.
func (c *column) declare(l layout) {
	c.sniffed, c.layout, c.vec = l.typ == table.Mixed, l, l.vector()
	c.chooseShortcut()
}

func (c *column) setShape(s shape) {
	c.shape, c.layout = s, s.layout()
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
	case l.typ == table.Long && c.sniffed && c.shape.values&sawWide == 0:
		c.shortcut = takesSmallLong
	case l.typ == table.Long:
		c.shortcut = takesLong
	case l.typ == table.Bool:
		c.shortcut = takesBool
	case l.typ == table.Timestamp:
		c.shortcut = takesTimestamp
	case l.typ == table.Symbol && !c.sniffed:
		c.shortcut = takesSymbol
	case l.elem == table.Char && (!c.sniffed || c.shape.values&sawText != 0):
		c.shortcut = takesString
	default:
		c.shortcut = noShortcut
	}
}

// reach readies the column for its value in row.
func (c *column) reach(row int) {
	if c.hidden {
		// The vector is scratch for one value, where converting is the check.
		c.vec.Truncate(0)
	} else if c.rows != row {
		appendNulls(c.vec, row-c.rows)
	}
	c.rows = row + 1
}

// putScalar lands a number or boolean if the column's shortcut covers it.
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
		c.reach(row)
		c.vec.Data = append(c.vec.Data, byte(n.Bits))
		return true
	}
	if ok {
		c.putWord(stored, row)
	}
	return ok
}

func (c *column) putWord(stored int64, row int) {
	c.reach(row)
	v := c.vec
	// Appending in place, unlike the library's AppendUint64, stores no pointer.
	v.Data = append(v.Data, 0, 0, 0, 0, 0, 0, 0, 0)
	binary.LittleEndian.PutUint64(v.Data[len(v.Data)-8:], uint64(stored))
}

// putText lands text that holds no NUL if the column's shortcut covers it.
func (c *column) putText(text []byte, row int) bool {
	switch c.shortcut {
	case takesString, takesSymbol:
		c.reach(row)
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

// put lands any value in row. A change to a sniffed type is noted in log.
func (c *column) put(t *tape.Tape, at, row int, log *undoLog) error {
	if c.nulls != nil || c.scale.known {
		var err error
		at, err = c.rewrite(t, at)
		if err != nil {
			return c.fault(err)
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
		if (n.Kind == tape.Number || !t.Typed || n.Exp != tape.Varied) && c.putScalar(n, row) {
			return nil
		}
	case tape.Text:
		if text := t.Bytes(n.Text); (c.shortcut != takesSymbol || bytes.IndexByte(text, 0) < 0) && c.putText(text, row) {
			return nil
		}
	}
	if c.sniffed {
		added := shape{values: sawSent}
		if !c.keepsAsSent(t, at) {
			added = shapeOf(t, at, c.shape, &c.convert)
		}
		if s := c.shape.with(added); s != c.shape {
			if c.delivered.alters(s.layout()) {
				return c.fault(&cell.Mismatch{Want: cell.TypeName(c.vec), Got: cell.Show(t, at),
					Why: "rows have been delivered with that sniffed type; `types` can declare another"})
			}
			c.widen(s, row, log)
		}
	}
	if t.Typed && t.Nodes[at].Kind == tape.Null {
		return nil
	}
	if c.hidden && c.layout.typ == table.Mixed && isSurelyValue(t, at) {
		return nil
	}
	c.reach(row)
	if err := c.append(t, at); err != nil {
		return c.fault(err)
	}
	return nil
}

func (c *column) fault(err error) error { return &Error{Column: c.name, Err: err} }

func (c *column) append(t *tape.Tape, at int) error {
	if c.layout.asSent {
		return c.appendSent(t, at)
	}
	// An array that (::) gathered, for one, was never JSON text.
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

func (c *column) widen(s shape, row int, log *undoLog) {
	*log = append(*log, undo{c, c.columnState})
	narrow := c.layout
	c.setShape(s)
	if c.layout != narrow {
		c.stale = c.stale || c.rows > c.first && !c.hidden
		c.vec, c.first, c.rows, c.nulled = c.layout.vector(), row, row, 0
	}
}

// undoLog holds the columns as they were before one message widened them.
type undoLog []undo

type undo struct {
	column *column
	state  columnState
}

// trim takes back what the vector holds beyond the rows that have been reached.
func (c *column) trim() {
	if c.hidden {
		return
	}
	if c.nulled > 0 {
		written := c.vec.Len()
		c.vec.Truncate(c.rows - c.first)
		appendNulls(c.vec, written-c.vec.Len())
	}
	c.vec.Truncate(c.rows - c.first)
}

// begin starts a batch.
func (c *column) begin(expected room) {
	c.vec = c.spent
	if c.vec != nil && layoutOf(c.vec) == c.layout {
		c.vec.Truncate(0)
	} else {
		c.vec = c.layout.vector()
	}
	c.first, c.rows, c.stale, c.spent = 0, 0, false, nil
	c.nulled = c.lastSize.reserve(c.vec, expected)
}

// finish hands over the column, with so many rows.
func (c *column) finish(rows int) *table.Vector {
	v := c.vec
	if c.first > 0 {
		v = c.layout.vector()
		appendNulls(v, c.first)
		v.AppendRange(c.vec, 0, c.vec.Len())
	}
	appendNulls(v, rows-v.Len())
	c.vec, c.lastSize = nil, sizeOf(v)
	return v
}

// markDelivered keeps later widening from altering what the user now has.
func (c *column) markDelivered() {
	if c.shape.values != 0 && c.shape.values.within(sawBlank|sawInfinity) {
		c.setShape(shape{values: sawText})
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

// appendNulls is AppendNull many times over, which is most of a sparse batch.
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
