package qipc

import (
	"cmp"
	"errors"

	"github.com/qkafka/qkafka/table"
)

const (
	maxDepth = 200
	// cellsPerByte limits the cells created when a column that is a table is expanded into
	// rows. Each level of such nesting creates its cells again from the same bytes.
	cellsPerByte = 4
)

// Decode returns the value in a whole message of either byte order, compressed
// or not. A q error comes back as an Error.
//
// Attributes are dropped. A general list of vectors of one simple type, with or
// without (::) among them, becomes a table.List. A column that is itself a table
// becomes a mixed column of its rows. Code becomes table.Function.
//
// Fixed-width vectors share memory with message where it is aligned for them,
// so message must stay alive and unchanged while the value is in use.
func Decode(message []byte) (table.Value, error) { return decode(message, false) }

// DecodeData is Decode, but refuses a message that holds code anywhere.
func DecodeData(message []byte) (table.Value, error) {
	v, err := decode(message, true)
	if signal, ok := errors.AsType[Error](err); ok {
		return nil, malformed("the message is the error %.60q", string(signal))
	}
	return v, err
}

func decode(message []byte, dataOnly bool) (table.Value, error) {
	length, _, err := Length(message)
	if err != nil {
		return nil, err
	}
	if length != len(message) {
		return nil, malformed("the header says %d bytes, but there are %d", length, len(message))
	}
	d := decoder{reader: reader{bigEndian: isBigEndian(message)}, dataOnly: dataOnly}
	if message[atCompressed] != 0 {
		message, err = decompress(message)
		if err != nil {
			return nil, err
		}
	}
	d.rest, d.cellsLeft = message[HeaderSize:], cellsPerByte*len(message)
	v := d.value()
	if len(d.rest) > 0 {
		d.fail(malformed("%d bytes follow the value", len(d.rest)))
	}
	if d.err != nil {
		return nil, d.err
	}
	return v, nil
}

type decoder struct {
	reader
	depth     int
	cellsLeft int
	dataOnly  bool
}

func (d *decoder) value() table.Value {
	if d.depth > maxDepth {
		d.fail(malformed("values nest deeper than %d", maxDepth))
	}
	if d.absent() {
		return nil
	}
	code := d.code()
	if d.err != nil {
		return nil
	}
	d.depth++
	v := d.valueOf(code)
	d.depth--
	return v
}

func (d *decoder) valueOf(code int) table.Value {
	switch {
	case isSimple(code):
		return d.vector(table.Type(code))
	case isSimple(-code):
		return d.atom(table.Type(-code))
	case code == int(table.Mixed):
		n := d.listCount()
		if list := d.compactList(n); list != nil {
			return list
		}
		return table.Of(d.values(n)...)
	case code == codeDict || code == codeSortedDict:
		return d.dict()
	case code == codeTable:
		return d.table()
	case code >= codeLambda && code <= codeLastAdverb:
		if d.dataOnly {
			d.fail(malformed("the message holds a function, which is never run or kept"))
		}
		d.skipFunction(code)
		return table.Function{}
	case code == codeError:
		d.fail(Error(d.symbol()))
	case max(code, -code) >= codeFirstEnum && max(code, -code) <= codeLastEnum:
		d.fail(malformed("type %d is an enumeration: apply value to it first", code))
	default:
		d.fail(malformed("unknown type %d", code))
	}
	return nil
}

// values reads n values. It does not preallocate, since n is untrusted.
func (d *decoder) values(n int) (items []table.Value) {
	for len(items) < n && d.err == nil {
		items = append(items, d.value())
	}
	return items
}

func (d *decoder) skipFunction(code int) {
	switch code {
	case codeLambda:
		d.symbol() // the namespace, before the source
		d.value()
	case codeUnary, codeBinary, codeIterator:
		d.take(1)
	case codeProjection, codeComposition:
		d.values(d.count())
	default:
		d.value() // the function that the adverb modifies
	}
}

func (d *decoder) dict() *table.Dict {
	type list interface{ Len() int }
	dict := &table.Dict{Keys: d.value(), Values: d.value()}
	keys, keysOK := dict.Keys.(list)
	values, valuesOK := dict.Values.(list)
	if !keysOK || !valuesOK {
		d.fail(malformed("a dictionary needs lists or tables, got %s and %s",
			table.Describe(dict.Keys), table.Describe(dict.Values)))
	} else if keys.Len() != values.Len() {
		d.fail(malformed("a dictionary has %d keys and %d values", keys.Len(), values.Len()))
	}
	return dict
}

func (d *decoder) table() *table.Table {
	d.take(1) // the attribute
	if code := d.code(); code != codeDict && code != codeSortedDict {
		d.fail(malformed("a table holds type %d in place of a dictionary", code))
	}
	if d.code() != int(table.Symbol) {
		d.fail(malformed("a table's column names are not symbols"))
	}
	names := d.vector(table.Symbol)
	if d.code() != int(table.Mixed) || d.listCount() != names.Len() {
		d.fail(malformed("a table with %d names does not have %[1]d columns", names.Len()))
	}
	t := &table.Table{}
	for c := 0; c < names.Len() && d.err == nil; c++ {
		name := string(names.Bytes(c))
		t.Add(name, d.column(name))
		if rows := t.Columns[c].Len(); rows != t.Len() {
			d.fail(malformed("column %s has %d rows, but column %s has %d", name, rows, t.Names[0], t.Len()))
		}
	}
	return t
}

func (d *decoder) column(name string) *table.Vector {
	switch v := d.value().(type) {
	case *table.Vector:
		return v
	case *table.Table:
		return d.rows(v)
	default:
		d.fail(malformed("column %s is %s, not a list", name, table.Describe(v)))
		return table.Of()
	}
}

// rows expands a table into a list of dictionaries. q stores a column of dictionaries with
// the same keys as a table.
func (d *decoder) rows(t *table.Table) *table.Vector {
	d.cellsLeft -= t.Len() * len(t.Columns)
	if d.cellsLeft < 0 {
		d.fail(malformed("too many tables are nested in columns"))
	}
	rows, keys := table.Of(), table.Symbols(t.Names...)
	for i := 0; i < t.Len() && d.err == nil; i++ {
		cells := make([]table.Value, len(t.Columns))
		for c, column := range t.Columns {
			cells[c] = column.At(i)
		}
		rows.Append(&table.Dict{Keys: keys, Values: typedIfUniform(cells)})
	}
	return rows
}

// typedIfUniform returns atoms of one type as a typed list, as q does, and any other cells
// as a general list.
func typedIfUniform(cells []table.Value) *table.Vector {
	var typed *table.Vector
	for _, cell := range cells {
		atom, ok := cell.(table.Atom)
		if !ok || typed != nil && typed.Type != atom.Type {
			return table.Of(cells...)
		}
		if typed == nil {
			typed = table.NewVector(atom.Type)
		}
		typed.Append(atom)
	}
	return cmp.Or(typed, table.Of())
}
