package decode

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/table/cell"
	"github.com/qkafka/qkafka/table/registry"
	"github.com/qkafka/qkafka/table/tape"
)

// placeholder is what Debezium sends for a large value that an update left alone.
const placeholder = "__debezium_unavailable_value"

var placeholderBase64 = base64.StdEncoding.EncodeToString([]byte(placeholder))

// eventSchemas reads framed events as JSON or Avro, whichever their schema is.
func eventSchemas() *schemaFormat {
	compile := func(schema *registry.Schema, selector []byte, o *Options, t *tape.Tape) (parser, error) {
		format := formats[strings.ToLower(schema.Kind)].schemas
		if format == nil {
			return nil, fmt.Errorf("no format reads %s", schema.Kind)
		}
		return format.compile(schema, selector, o, t)
	}
	return &schemaFormat{kind: registry.JSON, otherKind: registry.Avro, compile: compile}
}

// landEvent lands one of Debezium's change events.
func (k *keyed) landEvent(d *Decoder, root int) error {
	b := k.builder
	t := &b.tape
	event, described, err := openEnvelope(t, root, b.options.scales)
	if err != nil {
		return err
	}
	if t.Nodes[event].Kind == tape.Null {
		return d.landTombstone()
	}
	b.root, k.described = event, described
	op, isHeartbeat := "", t.Nodes[event].Bits == 1 && t.Member(event, "ts_ms") >= 0
	if at := t.Member(event, "op"); at >= 0 {
		op = string(t.Text(at))
	}
	switch {
	case op == "m" || op == "h" || isHeartbeat:
		d.counts.passed++
		return nil
	case op == "t":
		k.unchanged = nil
		if err := b.endRow(); err != nil {
			return err
		}
		return k.note(truncateRows, noKey)
	case op == "c" || op == "r" || op == "u" || op == "d":
		return k.landRowEvent(event, op)
	default:
		return fmt.Errorf("want a Debezium event whose op is c, r, u, d, t or m, got %s", cell.Show(t, event))
	}
}

func (k *keyed) landRowEvent(event int, op string) error {
	t := &k.builder.tape
	key, err := k.readKey()
	switch {
	case err != nil:
		return err
	case key == noKey && len(k.builder.options.Keys) == 0:
		return errNullKey
	case op == "d" && key != noKey:
		return k.landKeyAlone(key)
	case op == "d":
		return k.landImage(event, "before", key, deleteRow)
	}
	// With no message key, an update of the key columns is not split in two.
	if before := t.Member(event, "before"); op == "u" && key == noKey && before >= 0 && t.Nodes[before].Kind == tape.Object {
		if err := k.landImage(event, "before", key, moveRow); err != nil {
			return err
		}
	}
	return k.landImage(event, "after", key, upsertRow)
}

// landImage lands the row as it was before or after the event.
func (k *keyed) landImage(event int, side string, key int, a action) error {
	b := k.builder
	at := b.tape.Member(event, side)
	if at < 0 || b.tape.Nodes[at].Kind != tape.Object {
		return fmt.Errorf("want an object in the event's %s, got %s", side, cell.Show(&b.tape, event))
	}
	if err := k.landKey(key); err != nil {
		return err
	}
	if k.phase = inRow; a != upsertRow {
		k.phase = inOldRow
		defer func(leftOut int) { b.leftOut = leftOut }(b.leftOut)
	}
	err := b.landRecord(at)
	if a == moveRow && errors.Is(err, errFillsNothing) {
		return nil
	}
	if err != nil {
		return err
	}
	return k.note(a, key)
}

// isPlaceholder knows it as text, bytes or base64, alone or as all that an array
// or map holds, and spelt out in an array of numbers.
func isPlaceholder(t *tape.Tape, at int) bool {
	n := &t.Nodes[at]
	switch {
	case !n.IsContainer():
		return string(t.Text(at)) == placeholder || string(t.Text(at)) == placeholderBase64
	case n.Size == 2:
		return (n.Kind == tape.Array || string(t.Key(at+1)) == placeholder) && isPlaceholder(t, at+1)
	case n.Kind != tape.Array || int(n.Size) != 1+len(placeholder):
		return false
	}
	for i, item := range t.Nodes[at+1 : t.Next(at)] {
		if item.Kind != tape.Number && item.Kind != tape.Atom || item.Bits != uint64(placeholder[i]) ||
			item.Kind == tape.Number && (item.Flags != 0 || item.Exp != 0) {
			return false
		}
	}
	return true
}

// putEventValue lands a value, reading by its column what no schema has explained.
func (k *keyed) putEventValue(c *column, at int) error {
	b := k.builder
	t, o := &b.tape, &b.options
	described := k.described
	if k.phase == inKey {
		described = k.keyDescribed
	}
	typ := c.layout.typ
	if typ == table.List {
		typ = c.layout.elem
	}
	_, hasScale := o.scales.byName[c.name]
	_, hasUnit := o.epoch.byName[c.name]
	switch kind := t.Nodes[at].Kind; {
	case described || kind == tape.Null:
	case kind != tape.Number && (hasScale || !c.sniffed && typ >= table.Short && typ <= table.Float):
		// Another column may take the same value as it stands.
		from := at
		at, t.Nodes = len(t.Nodes), append(t.Nodes, t.Nodes[from:t.Next(from)]...)
		if err := readBareDecimals(t, at, o.scales.of(c.name), hasScale); err != nil {
			return c.fault(err)
		}
	case typ == table.Date && !c.sniffed && !hasUnit && (kind == tape.Number || kind == tape.Array):
		defer func(unit cell.Unit) { c.convert.Epoch = unit }(c.convert.Epoch)
		c.convert.Epoch = cell.Units["d"]
	}
	return c.put(t, at, len(b.source), &b.undo)
}
