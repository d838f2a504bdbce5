package decode

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/qkafka/qkafka/internal/tape"
)

var errNullKey = errors.New("the message key is null, so nothing says which row changes (a keyed target's key columns can)")

// phase says what the values that reach a column are part of.
type phase uint8

const (
	inKey phase = iota
	inRow
	inOldRow // of which only the key columns count
)

// keyed lands messages whose key is decoded. Every change is first a row of the
// builder, a delete too, so that keys meet one set of types, and a rejected
// message is taken back like any other. The end of the batch folds those rows.
type keyed struct {
	builder   *builder
	debezium  bool // either kind of cdc
	flat      bool
	keySize   int      // of a key that is one of Java's numbers
	keyReader *Decoder // only its parser, schemas and tape are used
	keyLetter byte     // see format.payloadLetter
	rawKey    *column  // the message column msgkey, if it is delivered

	keys      []string
	keysKept  bool     // keys come from the target, or from a message that landed
	changes   []change // one for each of the builder's rows
	deletedAs []layout // the key columns, when deletes were first handed out

	before, now history   // at the start of the batch, and at the message at hand
	starts      []history // of the last batches
	large       largeCells

	// The row at hand.
	place                   place
	cells                   rowCells
	decimalKeys             []string // the key's fields that are decimals of any length
	keyChanged              bool     // by an update with no message key
	phase                   phase
	described, keyDescribed bool // a schema has given the types
	fromKey, fromValue      []string
	unchanged               []string
}

func newKeyed(b *builder, o *Options) (*keyed, error) {
	name := cmp.Or(o.keyFormat, o.Format)
	if name == "csv" && len(o.names) == 0 {
		return nil, errors.New("option keydecode: csv needs `names`")
	}
	for _, key := range o.Keys {
		if o.Template != nil && o.Template.Column(key) == nil {
			return nil, fmt.Errorf("the target has no key column %s", key)
		}
	}
	k := &keyed{builder: b, debezium: o.CDC != "", keyLetter: formats[name].payloadLetter, keys: o.Keys, keysKept: len(o.Keys) > 0}
	k.flat, k.keySize = o.CDC == "flat", javaKeySizes[name]
	k.freeKeyColumn()
	if k.keySize > 0 {
		k.keyReader = &Decoder{}
		return k, nil
	}
	return k, k.planKeyReader(name, o)
}

// planKeys makes the decoder land each message's key, if the options ask for it.
func (d *Decoder) planKeys() (err error) {
	if d.options.decodesKeys() {
		d.keyed, err = newKeyed(d.builders[0], &d.options)
		d.builders[0].keyed, d.direct = d.keyed, false
	}
	return err
}

// put is builder.put: the message key wins over the value.
func (k *keyed) put(c *column, at int) error {
	b := k.builder
	t := &b.tape
	isKey := slices.Contains(k.keys, c.name)
	switch {
	case k.phase == inKey && slices.Contains(k.fromKey, c.name):
		return c.fault(errors.New("two fields of the message key fill it"))
	case k.phase == inKey:
		k.fromKey = append(k.fromKey, c.name)
		if n := &t.Nodes[at]; c.sniffed && n.Kind == tape.Number && slices.Contains(k.decimalKeys, string(t.Key(at))) {
			*n = tape.Node{Kind: tape.String, Size: n.Size, Key: n.Key, Text: n.Text}
		}
	case slices.Contains(k.fromKey, c.name):
		return k.checkTextKey(c, at)
	case k.phase == inOldRow && !isKey:
		return nil
	case k.debezium && isPlaceholder(t, at):
		return k.putUnchanged(c)
	case isKey && t.Nodes[at].Kind != tape.Null:
		k.fromValue = append(k.fromValue, c.name)
	}
	if k.debezium {
		k.noteIfLarge(c, at)
		return k.putEventValue(c, at)
	}
	return k.putCell(c, at)
}

// landRoot lands one top-level value of the message at hand.
func (k *keyed) landRoot(d *Decoder, root int) error {
	b := d.enlist(k.builder)
	if k.debezium {
		return k.landEvent(d, root)
	}
	key, err := k.readKey()
	if err != nil {
		return err
	}
	return d.records.each(&b.tape, root, func(at int) error {
		if b.options.HasChanges() && isFlaggedDeleted(&b.tape, at) {
			return k.landDelete(at, key)
		}
		if err := k.landKey(key); err != nil {
			return err
		}
		rows := len(b.source)
		k.phase = inRow
		if err := d.landRecord(at); err != nil || len(b.source) == rows {
			k.dropUnendedRow(rows)
			return err
		}
		return k.note(upsertRow, key)
	})
}

// dropUnendedRow takes back the key of a record that `ignore` passed by.
func (k *keyed) dropUnendedRow(rows int) {
	for _, c := range k.builder.columns {
		if c.rows > rows {
			c.rows = rows
			c.trim()
		}
	}
}

// landTombstone lands a null value as a delete, or as a row of its key.
func (k *keyed) landTombstone(d *Decoder) error {
	d.enlist(k.builder)
	if d.messages.Value(d.index) == nil {
		d.tape.Reset(nil)
	}
	k.place = place{d.messages.List[d.index].Partition, noPosition}
	key, err := k.readKey()
	if err != nil || key == noKey && k.debezium {
		// With no key, the delete event before the tombstone has said it all.
		return err
	}
	return k.landKeyAlone(key)
}

func (k *keyed) landKeyAlone(key int) error {
	k.large.keep(k.builder.messages.Key(k.builder.index), nil)
	if err := k.landKey(key); err != nil {
		return err
	}
	if err := k.builder.endRow(); err != nil {
		return err
	}
	return k.note(deleteRow, key)
}

// note says what the row just ended stands for, if its key is whole.
func (k *keyed) note(a action, key int) error {
	b := k.builder
	if !b.options.HasChanges() {
		return nil
	}
	if a != truncateRows {
		if err := k.checkKey(key); err != nil && a == moveRow {
			a = noAction // most sources send little or nothing of the old row
		} else if err != nil {
			return err
		}
	}
	k.changes = append(k.changes[:len(b.source)-1], change{action: a, unchanged: k.unchanged, place: k.place})
	return nil
}

func (k *keyed) checkKey(key int) error {
	if len(k.builder.options.Keys) == 0 {
		switch {
		case key == noKey:
			return errNullKey
		case len(k.fromKey) == 0:
			return errors.New("the message key fills no column")
		case k.keys == nil:
			k.keys = slices.Clone(k.fromKey)
		case len(k.fromKey) > len(k.keys):
			return fmt.Errorf("the message key has %s, and earlier ones had %s", strings.Join(k.fromKey, ", "), strings.Join(k.keys, ", "))
		}
	}
	for _, name := range k.keys {
		switch {
		case slices.Contains(k.fromKey, name), name != keyColumn && k.isMessageColumn(name):
		case key != noKey:
			return &Error{Column: name, Err: errors.New("the message key lacks this key column")}
		case !slices.Contains(k.fromValue, name):
			return &Error{Column: name, Err: errors.New("the message key is null, and the value lacks this key column")}
		}
	}
	return nil
}

// settle keeps or forgets the key columns that the message at hand has named.
func (k *keyed) settle(keep bool) {
	if b := k.builder; k.debezium {
		m := &b.messages.List[b.index]
		k.now.offsets[m.Partition] = m.Offset
	}
	k.keysKept = k.keysKept || keep && k.keys != nil
	if !k.keysKept {
		k.keys = nil
	}
}

// finish folds the builder's rows, where they are changes.
func (k *keyed) finish(part Part) Part {
	if !k.builder.options.HasChanges() {
		return part
	}
	part = foldChanges(part, slices.Clone(k.keys), k.changes[:len(part.Source)])
	if k.deletedAs == nil && part.Changes.Deletes.Len() > 0 {
		k.deletedAs = k.keyLayouts()
	}
	return part
}

func (k *keyed) keyLayouts() (layouts []layout) {
	for _, name := range k.keys {
		layouts = append(layouts, k.builder.byName[name].layout)
	}
	return layouts
}

// outgrewDeletes reports, once, that a key column of a whole read has widened
// since keys were deleted. Those may not match their rows until decoded again.
func (k *keyed) outgrewDeletes() bool {
	outgrew := k.builder.options.Undelivered && k.deletedAs != nil && !slices.Equal(k.deletedAs, k.keyLayouts())
	if outgrew {
		k.deletedAs = nil
	}
	return outgrew
}
