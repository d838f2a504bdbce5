package decode

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// placeholder is what Debezium sends for a large value that an update left alone.
const placeholder = "__debezium_unavailable_value"

// placeholderUUID is the placeholder in an array of uuids.
const placeholderUUID = "b68a35a7-17ad-35b3-af2a-ae46edb4545a"

// deletedFlag marks the last state of a deleted row in a flattened event.
const deletedFlag = "__deleted"

// maxSeconds is the limit below which a time column would guess that a number counts seconds.
const maxSeconds = 1e11

var placeholderGUID, _ = cell.ParseGUID([]byte(placeholderUUID))

// placeholderMap is the placeholder for an hstore, which comes as JSON in a string by default.
const placeholderMap = `{"` + placeholder + `":"` + placeholder + `"}`

var placeholderHex = hex.EncodeToString([]byte(placeholder))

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

// appendEvent appends one Debezium change event.
func (k *keyed) appendEvent(d *Decoder, root int) error {
	b := k.builder
	t := &b.tape
	event, described, err := openEnvelope(t, root, b.options.scales)
	if err != nil {
		return err
	}
	if t.Nodes[event].Kind == tape.Null {
		return d.appendTombstone()
	}
	b.root, k.described, k.keyChanged = event, described, false
	k.position = eventPosition{b.messages.List[b.index].Partition, noLSN}
	if k.flat {
		k.position.lsn = lsnAt(t, max(t.Member(event, "__lsn"), t.Member(event, "__source_lsn")))
		return k.appendFlat(event)
	}
	if source := t.Member(event, "source"); source >= 0 {
		k.position.lsn = lsnAt(t, t.Member(source, "lsn"))
	}
	op, isHeartbeat := "", t.Nodes[event].Bits == 1 && t.Member(event, "ts_ms") >= 0
	if at := t.Member(event, "op"); at >= 0 {
		op = string(t.Text(at))
	}
	switch {
	case op == "m" || op == "h" || isHeartbeat:
		d.counts.passed++
		return nil
	case op == "t":
		return k.appendTruncate()
	case op == "c" || op == "r" || op == "u" || op == "d":
		return k.appendRowEvent(d, event, op)
	default:
		return fmt.Errorf("want a Debezium event whose op is c, r, u, d, t or m, got %s (`cdc` flat reads the rows of ExtractNewRecordState)", cell.Show(t, event))
	}
}

func (k *keyed) appendRowEvent(d *Decoder, event int, op string) error {
	b := k.builder
	t := &b.tape
	key, err := k.readEventKey()
	if err != nil {
		return err
	}
	if op == "d" && key != noKey {
		if k.hasHeader(newKeyHeader) {
			k.large.move(b.messages.Key(b.index), k.position.lsn)
		}
		return k.appendKeyOnly(key)
	}
	truncated, err := k.isTruncated()
	if err != nil {
		return err
	}
	if truncated {
		d.counts.passed++
		return nil
	}
	side := "after"
	if op == "d" {
		side = "before"
	}
	row, err := k.image(event, side)
	if err != nil {
		return err
	}
	if op == "d" {
		return k.appendDelete(row, key)
	}
	// With no message key, Debezium sends a change of key as an update, not as a delete and a create.
	if before := t.Member(event, "before"); op == "u" && key == noKey && before >= 0 && t.Nodes[before].Kind == tape.Object {
		k.keyChanged = k.keysDiffer(before, row)
		if err := k.appendImage(before, key, moveRow); err != nil {
			return err
		}
	}
	source := t.Member(event, "source")
	return k.appendUpsert(row, key, source >= 0 && t.Member(source, "connector") >= 0 && t.Member(source, "collection") < 0)
}

// appendUpsert appends an inserted or updated row. hasAllColumns is set for a relational table, where
// a missing column has been dropped.
func (k *keyed) appendUpsert(row, key int, hasAllColumns bool) error {
	b := k.builder
	hasAllColumns = hasAllColumns && k.isInOrder()
	if hasAllColumns {
		k.nullDroppedFields(row)
	}
	if err := k.appendImage(row, key, upsertRow); err != nil {
		return err
	}
	if hasAllColumns {
		k.changes[len(k.changes)-1].dropped = k.droppedColumns(row)
	}
	k.now.latest[k.position.partition] = max(k.now.latest[k.position.partition], k.position.lsn)
	if key != noKey {
		k.large.keep(b.messages.Key(b.index), k.cells)
	}
	return nil
}

func (k *keyed) readEventKey() (int, error) {
	key, err := k.readKey()
	if err == nil && key == noKey && len(k.builder.options.Keys) == 0 {
		return noKey, errNullKey
	}
	return key, err
}

func (k *keyed) keysDiffer(before, after int) bool {
	t := &k.builder.tape
	return slices.ContainsFunc(k.keys, func(name string) bool {
		a, b := t.Member(before, name), t.Member(after, name)
		return a >= 0 && b >= 0 && t.Nodes[a].Kind != tape.Null && cell.Show(t, a) != cell.Show(t, b)
	})
}

// image finds the row as it was before or after the event. MongoDB's is JSON in a string.
func (k *keyed) image(event int, side string) (int, error) {
	t := &k.builder.tape
	at := t.Member(event, side)
	if at >= 0 {
		document, err := openEmbedded(t, at)
		if err != nil {
			return 0, fmt.Errorf("the event's %s: %w", side, err)
		}
		at, k.described = document, k.described || document != at
	}
	if at < 0 || t.Nodes[at].Kind != tape.Object {
		return 0, fmt.Errorf("want an object in the event's %s, got %s", side, cell.Show(t, event))
	}
	return at, nil
}

// appendFlat appends a row that ExtractNewRecordState has taken out of its event.
func (k *keyed) appendFlat(row int) error {
	t := &k.builder.tape
	key, err := k.readEventKey()
	switch {
	case err != nil:
		return err
	case t.Nodes[row].Kind != tape.Object:
		return fmt.Errorf("want a row, got %s", cell.Show(t, row))
	case t.Member(row, "op") >= 0 && t.Member(row, "before") >= 0 && t.Member(row, "after") >= 0 && t.Member(row, "source") >= 0:
		return errors.New("want a row, got a whole event (`cdc` debezium reads those)")
	case isFlaggedDeleted(t, row):
		return k.appendDelete(row, key)
	}
	if flag := t.Member(row, deletedFlag); flag >= 0 && k.builder.byName[deletedFlag] == nil {
		rest := len(t.Nodes)
		t.Nodes = append(append(t.Nodes, t.Nodes[row:flag]...), t.Nodes[t.Next(flag):t.Next(row)]...)
		t.Close(rest, int(t.Nodes[row].Bits)-1)
		row = rest
	}
	return k.appendUpsert(row, key, t.Member(row, "_id") < 0) // MongoDB's documents differ in their fields
}

func isFlaggedDeleted(t *tape.Tape, row int) bool {
	at := t.Member(row, deletedFlag)
	return at >= 0 && (t.Nodes[at].Kind == tape.Bool && t.Nodes[at].Bits == 1 || string(t.Text(at)) == "true")
}

// appendDelete appends a delete of the message's key or, if that is null, of the row's key columns.
func (k *keyed) appendDelete(row, key int) error {
	if key != noKey {
		return k.appendKeyOnly(key)
	}
	return k.appendImage(row, key, deleteRow)
}

// appendImage appends an event's before or after row.
func (k *keyed) appendImage(at, key int, a action) error {
	b := k.builder
	if err := k.appendKey(key); err != nil {
		return err
	}
	k.phase = inRow
	if a != upsertRow {
		k.phase = inOldRow
		defer func(leftOut int) { b.leftOut = leftOut }(b.leftOut)
	}
	err := b.appendRecord(at)
	if a == moveRow && errors.Is(err, errFillsNothing) {
		return nil
	}
	if err != nil {
		return err
	}
	return k.recordChange(a, key)
}

// isPlaceholder reports whether a value is the placeholder in any of its forms: text, bytes, base64 or
// hex; the only item of an array or map; or its bytes as an array of numbers.
func isPlaceholder(t *tape.Tape, at int) bool {
	n := &t.Nodes[at]
	switch {
	case !n.IsContainer():
		text := string(t.Text(at))
		return text == placeholder || text == placeholderBase64 || text == placeholderHex || text == placeholderMap
	case n.Size == 2 && n.Kind == tape.Array && (string(t.Text(at+1)) == placeholderUUID || string(t.Text(at+1)) == string(placeholderGUID[:])):
		return true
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

// putEventValue stores a value of a change event. With no schema, the column's type says how to read
// decimals and times.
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
	hasScale := o.scales.byName[c.name].known
	_, hasUnit := o.epoch.byName[c.name]
	switch kind := t.Nodes[at].Kind; {
	case described || kind == tape.Null:
	case kind != tape.Number && (hasScale || !c.sniffed && typ >= table.Short && typ <= table.Float):
		// Rewrite a copy, since another column may need the original.
		from := at
		at, t.Nodes = len(t.Nodes), append(t.Nodes, t.Nodes[from:t.Next(from)]...)
		if err := readBareDecimals(t, at, o.scales.of(c.name), hasScale); err != nil {
			return c.wrapError(err)
		}
	case typ == table.Date && !c.sniffed && !hasUnit && (kind == tape.Number || kind == tape.Array):
		defer func(unit cell.Unit) { c.convert.Epoch = unit }(c.convert.Epoch)
		c.convert.Epoch = cell.Units["d"]
	case (typ == table.Timestamp || typ == table.Datetime) && c.convert.Epoch <= 0 && !c.sniffed:
		for i := at; i < t.Next(at); i++ {
			if count, ok := wholeOf(&t.Nodes[i]); ok && count != 0 && count > -maxSeconds && count < maxSeconds {
				return c.wrapError(fmt.Errorf("the unit of %d is unknown, since Debezium does not count seconds (`epoch` gives it)", count))
			}
		}
	}
	return k.putCell(c, at)
}
