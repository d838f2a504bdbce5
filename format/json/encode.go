package json

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

var (
	errFunction = errors.New("a function cannot be published")
	errNotUTF8  = errors.New("text is not UTF-8")
	errTooDeep  = fmt.Errorf("nested more than %d levels deep", tape.MaxDepth)
)

// Encoder writes the rows of one table as JSON objects, one goroutine at a time.
type Encoder struct {
	columns []encodedColumn
}

type encodedColumn struct {
	name   string
	prefix []byte // all that comes before the value: {"name": or ,"name":
	// prefixWords is the first 16 bytes of prefix. Storing two words is faster than a call to
	// copy.
	prefixWords [2]uint64
	values      *table.Vector
	words       []int64 // the values, if they are eight bytes wide
	writer      writer  // one per column, because it caches the last date that it formatted
}

// NewEncoder returns an encoder for the rows of t. It refuses a table that holds
// a function, or whose column names cannot be the keys of one object.
func NewEncoder(t *table.Table) (*Encoder, error) {
	e := &Encoder{columns: make([]encodedColumn, len(t.Columns))}
	seen := make(map[string]bool, 8)
	// A table may have one row, so the prefixes share their memory.
	prefixes, opener := make([]byte, 0, 16*len(t.Names)), byte('{')
	for c, name := range t.Names {
		start, ok := len(prefixes), false
		prefixes, ok = appendString(append(prefixes, opener), []byte(name))
		if !ok {
			return nil, fmt.Errorf("column name %q: %w", name, errNotUTF8)
		}
		if seen[name] {
			return nil, fmt.Errorf("column %s comes twice", name)
		}
		for row, item := range t.Columns[c].Items {
			if _, isFunction := item.(table.Function); isFunction {
				return nil, cellError(row, name, errFunction)
			}
		}
		prefixes = append(prefixes, ':')
		e.columns[c] = newEncodedColumn(name, prefixes[start:], t.Columns[c])
		seen[name], opener = true, ','
	}
	return e, nil
}

func newEncodedColumn(name string, prefix []byte, values *table.Vector) encodedColumn {
	var prefixWords [16]byte
	copy(prefixWords[:], prefix)
	c := encodedColumn{name: name, prefix: prefix, values: values}
	c.prefixWords = [2]uint64{binary.LittleEndian.Uint64(prefixWords[:]), binary.LittleEndian.Uint64(prefixWords[8:])}
	if values.Type.Width() == 8 {
		c.words = table.View[int64](values)
	}
	return c
}

func cellError(row int, column string, err error) error {
	return fmt.Errorf("row %d column %s: %w", row, column, err)
}

// AppendRow appends one row as an object. On an error dst comes back as it was.
func (e *Encoder) AppendRow(dst []byte, row int) ([]byte, error) {
	if len(e.columns) == 0 {
		return append(dst, "{}"...), nil
	}
	start := len(dst)
	for i := range e.columns {
		c := &e.columns[i]
		if n := len(dst); len(c.prefix) <= 16 && n+16 <= cap(dst) {
			binary.LittleEndian.PutUint64(dst[n:n+8], c.prefixWords[0])
			binary.LittleEndian.PutUint64(dst[n+8:n+16], c.prefixWords[1])
			dst = dst[:n+len(c.prefix)]
		} else {
			dst = append(dst, c.prefix...)
		}
		// Handle the most common types inline, which saves four calls per cell.
		switch t := c.values.Type; {
		case t == table.Float && math.Abs(math.Float64frombits(uint64(c.words[row]))) <= math.MaxFloat64:
			dst = cell.AppendFloat(dst, math.Float64frombits(uint64(c.words[row])), 64)
		case t == table.Long && isFinite(c.words[row]):
			dst = cell.AppendWhole(dst, c.words[row])
		case t == table.Timestamp && isFinite(c.words[row]):
			dst = append(c.writer.format.AppendTimestamp(append(dst, '"'), c.words[row]), '"')
		case c.values.AsSent && isSentJSON(c.values.Bytes(row)):
			dst = append(dst, c.values.Bytes(row)...)
		default:
			dst = c.writer.item(dst, c.values, row, 1)
			if err := c.writer.err; err != nil {
				c.writer.err = nil
				return dst[:start], cellError(row, c.name, err)
			}
		}
	}
	return append(dst, '}'), nil
}

// isSentJSON reports whether an item of an AsSent vector is JSON text that can be copied
// as it is. Nulls and strings are not.
func isSentJSON(sent []byte) bool { return len(sent) > 0 && sent[0] != table.SentText }

func isFinite(n int64) bool { return n > -math.MaxInt64 && n < math.MaxInt64 }

// AppendValue appends any value as JSON.
func AppendValue(dst []byte, v table.Value) ([]byte, error) {
	var w writer
	dst = w.value(dst, v, 0)
	return dst, w.err
}

// AppendCell appends one item of a column, as an Encoder does within a row.
func AppendCell(dst []byte, column *table.Vector, row int) ([]byte, error) {
	var w writer
	dst = w.item(dst, column, row, 1)
	return dst, w.err
}

// writer appends values as JSON. It records any error in err, so that the caller checks
// only once.
type writer struct {
	format cell.Formatter
	err    error
}

// item appends item i of v, which lies inside depth containers.
func (w *writer) item(dst []byte, v *table.Vector, i, depth int) []byte {
	switch {
	case v.Type == table.Mixed:
		return w.value(dst, v.Items[i], depth)
	case v.IsNull(i):
		return append(dst, "null"...)
	case v.AsSent:
		sent := v.Bytes(i)
		if sent[0] == table.SentText {
			return w.text(dst, sent[1:])
		}
		return append(dst, sent...)
	case v.Type == table.List:
		return w.list(dst, v.Elem, v.Start(i), v.Ends[i], depth)
	default:
		return w.atom(dst, v.Type, v.Bytes(i))
	}
}

func (w *writer) atom(dst []byte, t table.Type, data []byte) []byte {
	switch t {
	case table.Symbol, table.Char:
		return w.text(dst, data)
	case table.GUID:
		return append(cell.AppendGUID(append(dst, '"'), data), '"')
	default:
		return w.numeric(dst, t, cell.Bits(t, data))
	}
}

// numeric appends a number, a boolean or a time, given the bits that q stores for it.
func (w *writer) numeric(dst []byte, t table.Type, bits uint64) []byte {
	switch class := cell.Classify(t, bits); {
	case class == cell.Null:
		return append(dst, "null"...)
	case class == cell.Finite && t < table.Timestamp:
		return w.format.Append(dst, t, bits)
	case t == table.Datetime && class == cell.Finite && math.Abs(math.Float64frombits(bits)) > cell.MaxDays:
		w.err = errors.New("the datetime is beyond any date")
		return dst
	default:
		return append(w.format.Append(append(dst, '"'), t, bits), '"')
	}
}

func (w *writer) text(dst, text []byte) []byte {
	dst, ok := appendString(dst, text)
	if !ok {
		w.err = errNotUTF8
	}
	return dst
}

func (w *writer) value(dst []byte, v table.Value, depth int) []byte {
	if rows, ok := table.Unkeyed(v); ok {
		return w.sequence(dst, "[]", rows.Len(), depth, func(dst []byte, i int) []byte {
			return w.value(dst, rows.At(i), depth+1)
		})
	}
	switch v := v.(type) {
	case nil:
		return append(dst, "null"...)
	case table.Atom:
		if v.IsNull() {
			return append(dst, "null"...)
		}
		return w.atom(dst, v.Type, []byte(v.Data))
	case *table.Vector:
		return w.list(dst, v, 0, v.Len(), depth)
	case *table.Dict:
		return w.dict(dst, v, depth)
	default:
		w.err = errFunction
		return dst
	}
}

func (w *writer) list(dst []byte, v *table.Vector, from, to, depth int) []byte {
	if v.Type == table.Char {
		return w.text(dst, v.Data[from:to])
	}
	return w.sequence(dst, "[]", to-from, depth, func(dst []byte, i int) []byte {
		return w.item(dst, v, from+i, depth+1)
	})
}

// sequence appends count items between a pair of brackets.
func (w *writer) sequence(dst []byte, brackets string, count, depth int, item func([]byte, int) []byte) []byte {
	if depth >= tape.MaxDepth {
		w.err = errTooDeep
	}
	dst = append(dst, brackets[0])
	for i := 0; i < count && w.err == nil; i++ {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = item(dst, i)
	}
	return append(dst, brackets[1])
}

func (w *writer) dict(dst []byte, d *table.Dict, depth int) []byte {
	keys, _ := table.Items(d.Keys)
	values, _ := table.Items(d.Values)
	list, isVector := d.Values.(*table.Vector)
	if len(keys) != len(values) {
		w.err = errors.New("a dictionary's keys and values differ in length")
		return dst
	}
	seen := make(map[string]bool, len(keys))
	return w.sequence(dst, "{}", len(keys), depth, func(dst []byte, i int) []byte {
		key, ok := cell.ValueText(keys[i])
		if !ok {
			w.err = fmt.Errorf("a dictionary's key is %s, which JSON cannot hold", table.Describe(keys[i]))
		} else if seen[key] {
			w.err = fmt.Errorf("a dictionary has the key %.60q twice", key)
		}
		seen[key] = true
		dst = append(w.text(dst, []byte(key)), ':')
		if isVector {
			return w.item(dst, list, i, depth+1)
		}
		return w.value(dst, values[i], depth+1)
	})
}
