package decode

import (
	"errors"
	"fmt"
	"slices"

	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/internal/tape"
)

const (
	keyColumn   = "msgkey"
	keyIDHeader = "__key_schema_id"
	noKey       = -1
)

// setUpKeyReader chooses the parser for keys. The option schema applies only to values.
func (k *keyed) setUpKeyReader(name string, o *Options) error {
	r := &Decoder{options: Options{Format: name, CDC: o.CDC, Registry: o.Registry, idHeader: keyIDHeader, names: o.names, delimiter: o.delimiter, serializer: o.serializer}}
	r.parser, k.keyReader = formats[name].parser(&r.options), r
	if r.parser != nil || o.Registry != nil {
		return r.setUpSchemas()
	}
	err := fmt.Errorf("%s keys need %s in cfg", name, registry.URLKey)
	if o.keyFormat != "" {
		return fmt.Errorf("option keydecode: %w", err)
	}
	r.parser = failedParser{err} // the keys may all be null
	return nil
}

// freeKeyColumn lets a decoded scalar key, not the raw bytes, fill the message column msgkey.
func (k *keyed) freeKeyColumn() {
	b := k.builder
	if !slices.Contains(b.options.Meta, keyColumn) {
		return
	}
	c := b.byName[keyColumn]
	c.fill, k.rawKey = nil, c
	b.converted = slices.DeleteFunc(b.converted, func(other *column) bool { return other == c })
	c.declare(layoutOf(b.options.declared(keyColumn)))
}

// readKey parses the message's key onto the value's tape, and returns its index or noKey.
func (k *keyed) readKey() (int, error) {
	b := k.builder
	t, data := &b.tape, b.messages.Key(b.index)
	switch {
	case data == nil:
		return noKey, nil
	case k.keySize > 0:
		return addJavaKey(t, data, k.keySize)
	case k.keyLetter == 'C':
		return t.Add(tape.Node{Kind: tape.String, Text: t.Store(data)}), nil
	case k.keyLetter == 'X':
		return t.Add(tape.Node{Kind: tape.Bytes, Text: t.Store(data)}), nil
	}
	r := k.keyReader
	parsed := &r.tape
	parsed.Reset(data)
	r.messages, r.index = b.messages, b.index
	defer func() { r.messages, parsed.Source = nil, nil }()
	if r.schemas != nil {
		if err := r.unframe(); err != nil {
			return noKey, err
		}
	}
	if err := r.parser.Parse(parsed); err != nil {
		return noKey, keyError(explainJavaKey(r.explainFrame(err), data))
	}
	if len(parsed.Nodes) == 0 || parsed.Next(0) != len(parsed.Nodes) {
		return noKey, keyError(errors.New("want one value"))
	}
	k.decimalKeys = unboundedDecimals(k.decimalKeys[:0], r.parser, parsed)
	at, described := 0, false
	if k.debezium {
		var err error
		at, described, err = openEnvelope(parsed, 0, b.options.scales)
		if err != nil {
			return noKey, keyError(err)
		}
	}
	k.keyDescribed = described
	if parsed.Nodes[at].Kind == tape.Null {
		return noKey, nil
	}
	return copyValue(t, parsed, at), nil
}

func keyError(err error) error {
	return fmt.Errorf("the message key (`keydecode` names its format): %w", err)
}

// copyValue adds a value of another tape to t.
func copyValue(t, from *tape.Tape, at int) int {
	start := len(t.Nodes)
	t.Typed = t.Typed || from.Typed
	for _, n := range from.Nodes[at:from.Next(at)] {
		n.Key = t.Store(from.Bytes(n.Key))
		if n.Text != (tape.Span{}) {
			n.Text = t.Store(from.Bytes(n.Text))
		}
		if from.Exact && n.IsContainer() {
			n.Flags, n.Exp = 0, 0 // they index the other tape's Originals
		}
		t.Nodes = append(t.Nodes, n)
	}
	return start
}

// appendKey starts a row with the key at, and records which columns it fills.
func (k *keyed) appendKey(at int) error {
	b := k.builder
	k.fromKey, k.fromValue, k.unchanged, k.phase = k.fromKey[:0], k.fromValue[:0], nil, inKey
	k.cells = nil
	var err error
	switch {
	case at == noKey:
		return nil
	case b.tape.Nodes[at].Kind == tape.Object:
		err = k.appendKeyFields(at)
	default:
		err = k.appendScalarKey(at)
	}
	if err != nil || k.rawKey == nil || slices.Contains(k.fromKey, keyColumn) {
		return err
	}
	b.scratchTape.Reset(nil)
	return k.rawKey.put(&b.scratchTape, addMessageCell(&b.scratchTape, keyColumn, b.messages, b.index), len(b.source), &b.undo)
}

func (k *keyed) appendKeyFields(at int) error {
	b := k.builder
	t := &b.tape
	for i, end := at+1, t.Next(at); i < end; i = t.Next(i) {
		f, c := *b.fields.slot(t.Key(i)), b.byName[string(t.Key(i))]
		var err error
		// A column that `columns` fills from elsewhere still takes the key of its name.
		if c != nil && (f == nil || f.columnName == "" && f.column == nil) && !k.isMessageColumn(c.name) && !b.options.drops(c.name) {
			err = b.put(c, i)
		} else {
			if f == nil {
				f, err = b.addField(t.Key(i))
			}
			if err == nil {
				err = b.appendField(f, i)
			}
		}
		if err != nil {
			return err
		}
	}
	b.caseClashes = b.caseClashes[:0]
	return nil
}

func (k *keyed) appendScalarKey(at int) error {
	b, name := k.builder, keyColumn
	if len(b.options.Keys) == 1 {
		name = b.options.Keys[0]
	}
	c := b.byName[name]
	switch {
	case c == nil && b.options.Template == nil:
		c = b.addColumn(name)
	case c == nil || c != k.rawKey && k.isMessageColumn(name):
		return fmt.Errorf("the message key is %s, which needs a target with one key column, or a column %s", cell.Show(&b.tape, at), keyColumn)
	}
	return b.put(c, at)
}

func (k *keyed) isMessageColumn(name string) bool {
	return slices.Contains(k.builder.options.Meta, name)
}
