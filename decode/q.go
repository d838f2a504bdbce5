package decode

import (
	"bytes"
	"fmt"

	"github.com/qkafka/qkafka/format/qipc"
	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

const (
	// maxQName limits a name's length, to keep time linear: a table sends each name once, but it is
	// compared for every row.
	maxQName = 1024
	// maxQValues limits the tape, since a small compressed message can hold very many values.
	maxQValues = tape.MaxOriginals
)

// qParser puts a serialized q value on the tape. It keeps its first error.
type qParser struct {
	tape *tape.Tape
	keys map[*table.Vector][]tape.Span // the rows of a nested table share theirs
	err  error
}

func (p *qParser) Parse(t *tape.Tape) error {
	// Cells share memory with what they are decoded from, and outlive the batch.
	v, err := qipc.DecodeData(bytes.Clone(t.Source))
	if err != nil {
		return err
	}
	clear(t.Originals)
	t.Exact, t.Originals = true, t.Originals[:0]
	*p = qParser{tape: t, keys: map[*table.Vector][]tape.Span{}}
	p.add(tape.Span{}, v)
	return p.err
}

func (p *qParser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
}

func (p *qParser) canContinue() bool {
	if len(p.tape.Nodes) >= maxQValues {
		p.fail("the message holds more than %d values", maxQValues)
	}
	return p.err == nil
}

func (p *qParser) add(key tape.Span, v table.Value) {
	if rows, ok := table.Unkeyed(v); ok {
		p.addTable(key, rows, v)
		return
	}
	switch v := v.(type) {
	case table.Atom:
		p.addAtom(key, v.Type, []byte(v.Data))
	case *table.Vector:
		p.addVector(key, v)
	case *table.Dict:
		p.addDict(key, v)
	default:
		p.tape.Add(tape.Node{Kind: tape.Null, Key: key})
	}
}

func (p *qParser) addAtom(key tape.Span, typ table.Type, data []byte) {
	n := tape.AtomNode(typ, 0)
	n.Key = key
	if typ == table.Symbol || typ == table.GUID {
		n.Text = p.tape.Store(data)
	} else {
		n.Bits = cell.Bits(typ, data)
	}
	p.tape.Add(n)
}

// addItem adds item i of a list. Unlike add, it does not allocate for an atom.
func (p *qParser) addItem(key tape.Span, v *table.Vector, i int) {
	switch {
	case !p.canContinue():
	case v.Type == table.Mixed || v.Type == table.List:
		p.add(key, v.At(i))
	default:
		p.addAtom(key, v.Type, v.Bytes(i))
	}
}

func (p *qParser) addVector(key tape.Span, v *table.Vector) {
	switch t := p.tape; v.Type {
	case table.Char:
		t.Add(tape.Node{Kind: tape.String, Key: key, Text: t.Store(v.Data)})
	case table.Byte:
		t.Add(tape.Node{Kind: tape.Bytes, Key: key, Text: t.Store(v.Data)})
	default:
		array := t.AddOriginal(tape.Node{Kind: tape.Array, Key: key}, v)
		for i := range v.Len() {
			p.addItem(tape.Span{}, v, i)
		}
		t.Close(array, v.Len())
	}
}

func (p *qParser) addTable(key tape.Span, rows *table.Table, original table.Value) {
	t, keys := p.tape, p.storeKeys(table.Symbols(rows.Names...))
	array := t.AddOriginal(tape.Node{Kind: tape.Array, Key: key}, original)
	for i := 0; i < rows.Len() && p.canContinue(); i++ {
		p.addRecord(tape.Span{}, keys, rows, i)
	}
	t.Close(array, rows.Len())
}

// addDict adds a dictionary. Only one with text keys gets members on the tape; any other can still be
// stored whole, as one cell.
func (p *qParser) addDict(key tape.Span, dict *table.Dict) {
	var keys []tape.Span
	if names, ok := dict.Keys.(*table.Vector); ok && (names.Type == table.Symbol || layoutOf(names).elem == table.Char) {
		keys = p.keys[names]
		if keys == nil {
			keys = p.storeKeys(names)
			p.keys[names] = keys
		}
	}
	object := p.tape.AddOriginal(tape.Node{Kind: tape.Object, Key: key}, dict)
	switch values := dict.Values.(type) {
	case *table.Vector:
		for i, key := range keys {
			p.addItem(key, values, i)
		}
	case *table.Table: // q holds a list of conforming dictionaries as a table
		columns := p.storeKeys(table.Symbols(values.Names...))
		for i := 0; i < len(keys) && p.canContinue(); i++ {
			p.addRecord(keys[i], columns, values, i)
		}
	}
	p.tape.Close(object, len(keys))
}

func (p *qParser) addRecord(key tape.Span, keys []tape.Span, rows *table.Table, i int) {
	record := p.tape.Add(tape.Node{Kind: tape.Object, Key: key})
	for c, column := range rows.Columns {
		p.addItem(keys[c], column, i)
	}
	p.tape.Close(record, len(keys))
}

func (p *qParser) storeKeys(names *table.Vector) []tape.Span {
	keys, seen := make([]tape.Span, names.Len()), map[string]bool{}
	for i := range keys {
		name := names.Bytes(i)
		if len(name) > maxQName {
			p.fail("key %.60q is longer than %d bytes", name, maxQName)
		} else if seen[string(name)] {
			p.fail("key %.60q comes twice", name)
		}
		keys[i], seen[string(name)] = p.tape.Store(name), true
	}
	return keys
}
