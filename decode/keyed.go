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

// phase is the part of a message whose values are being stored.
type phase uint8

const (
	inKey phase = iota
	inRow
	inOldRow // an event's before row: only its key columns are stored
)

// keyed appends messages whose key is decoded. Every change, even a delete, is first a row of the
// builder, so that all keys get the same types and rollback works as usual. finish reduces those rows
// to their net effect.
type keyed struct {
	builder   *builder
	debezium  bool // either kind of cdc
	flat      bool
	keySize   int      // of a key that is one of Java's numbers
	keyReader *Decoder // only its parser, schemas and tape are used
	keyLetter byte     // see format.payloadLetter
	rawKey    *column  // the message column msgkey, if it is delivered

	keys         []string
	keysAreFinal bool     // keys is final: it came from the target or from an accepted message
	changes      []change // one for each of the builder's rows
	deletedAs    []layout // the key columns' types when deletes were first returned

	before, now history   // at the start of the batch, and at the current message
	starts      []history // at the start of each recent batch
	large       largeCells

	// The current row.
	position                eventPosition
	cells                   rowCells
	decimalKeys             []string // the key's fields that are decimals of any length
	keyChanged              bool     // an update with no message key has changed the key columns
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
	k := &keyed{builder: b, debezium: o.CDC != "", keyLetter: formats[name].payloadLetter, keys: o.Keys, keysAreFinal: len(o.Keys) > 0}
	k.flat, k.keySize = o.CDC == "flat", javaKeySizes[name]
	k.freeKeyColumn()
	if k.keySize > 0 {
		k.keyReader = &Decoder{}
		return k, nil
	}
	return k, k.setUpKeyReader(name, o)
}

// setUpKeys makes the decoder decode each message's key, if the options ask for it.
func (d *Decoder) setUpKeys() (err error) {
	if d.options.decodesKeys() {
		d.keyed, err = newKeyed(d.builders[0], &d.options)
		d.builders[0].keyed, d.useFastPath = d.keyed, false
	}
	return err
}

// put replaces builder.put. Where the message key and the value both have a column, the key is used.
func (k *keyed) put(c *column, at int) error {
	b := k.builder
	t := &b.tape
	isKey := slices.Contains(k.keys, c.name)
	switch {
	case k.phase == inKey && slices.Contains(k.fromKey, c.name):
		return c.wrapError(errors.New("two fields of the message key fill it"))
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
		k.cacheIfLarge(c, at)
		return k.putEventValue(c, at)
	}
	return k.putCell(c, at)
}

// appendRoot appends one top-level value of the current message.
func (k *keyed) appendRoot(d *Decoder, root int) error {
	b := d.markPending(k.builder)
	if k.debezium {
		return k.appendEvent(d, root)
	}
	key, err := k.readKey()
	if err != nil {
		return err
	}
	return d.records.each(&b.tape, root, func(at int) error {
		if b.options.HasChanges() && isFlaggedDeleted(&b.tape, at) {
			return k.appendDelete(at, key)
		}
		if err := k.appendKey(key); err != nil {
			return err
		}
		rows := len(b.source)
		k.phase = inRow
		if err := d.appendRecord(at); err != nil || len(b.source) == rows {
			k.dropUnendedRow(rows)
			return err
		}
		return k.recordChange(upsertRow, key)
	})
}

// dropUnendedRow removes the key values stored for a record that was then ignored or rejected.
func (k *keyed) dropUnendedRow(rows int) {
	for _, c := range k.builder.columns {
		if c.rows > rows {
			c.rows = rows
			c.trim()
		}
	}
}

// appendTombstone appends a null value as a delete, or as a row that has only its key.
func (k *keyed) appendTombstone(d *Decoder) error {
	d.markPending(k.builder)
	if d.messages.Value(d.index) == nil {
		d.tape.Reset(nil)
	}
	k.position = eventPosition{d.messages.List[d.index].Partition, noLSN}
	key, err := k.readKey()
	if err != nil || key == noKey && k.debezium {
		// With no key there is nothing to do: the delete event before the tombstone removed the row.
		return err
	}
	return k.appendKeyOnly(key)
}

func (k *keyed) appendKeyOnly(key int) error {
	k.large.keep(k.builder.messages.Key(k.builder.index), nil)
	if err := k.appendKey(key); err != nil {
		return err
	}
	if err := k.builder.endRow(); err != nil {
		return err
	}
	return k.recordChange(deleteRow, key)
}

// recordChange records the action of the row just appended. It fails if a key column is missing.
func (k *keyed) recordChange(a action, key int) error {
	b := k.builder
	if !b.options.HasChanges() {
		return nil
	}
	if a != truncateRows {
		err := k.checkKey(key)
		if err != nil && a == moveRow {
			a = noAction // most sources send little or nothing of the old row
		} else if err != nil {
			return err
		}
	}
	k.changes = append(k.changes[:len(b.source)-1], change{action: a, unchanged: k.unchanged, position: k.position})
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

// endMessage keeps the key columns that the current message named, or forgets them if it was rejected.
func (k *keyed) endMessage(keep bool) {
	if b := k.builder; k.debezium {
		m := &b.messages.List[b.index]
		k.now.offsets[m.Partition] = m.Offset
	}
	k.keysAreFinal = k.keysAreFinal || keep && k.keys != nil
	if !k.keysAreFinal {
		k.keys = nil
	}
}

// finish reduces the builder's rows to their net effect, if they are changes.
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

// keysWidenedSinceDeletes reports, once, that a key column of a whole read has widened since deletes
// were returned. Those may not match their rows until they are decoded again.
func (k *keyed) keysWidenedSinceDeletes() bool {
	hasWidened := k.builder.options.Undelivered && k.deletedAs != nil && !slices.Equal(k.deletedAs, k.keyLayouts())
	if hasWidened {
		k.deletedAs = nil
	}
	return hasWidened
}
