package decode

import (
	"encoding/base64"
	"fmt"
	"math"
	"time"

	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/table/cell"
	"github.com/qkafka/qkafka/table/tape"
)

// Kafka Connect's JSON may wrap a payload with its schema. The payload's nodes
// are then rewritten where they stand, to what the schema says they mean.

// clock is a logical type that counts time.
type clock struct {
	typ  table.Type
	unit cell.Unit
}

var connectClocks = map[string]clock{
	"org.apache.kafka.connect.data.Date":      {table.Date, cell.Units["d"]},
	"org.apache.kafka.connect.data.Time":      {table.Time, cell.Units["ms"]},
	"org.apache.kafka.connect.data.Timestamp": {table.Timestamp, cell.Units["ms"]},
	"io.debezium.time.Date":                   {table.Date, cell.Units["d"]},
	"io.debezium.time.Time":                   {table.Time, cell.Units["ms"]},
	"io.debezium.time.MicroTime":              {table.Timespan, cell.Units["us"]},
	"io.debezium.time.NanoTime":               {table.Timespan, cell.Units["ns"]},
	"io.debezium.time.MicroDuration":          {table.Timespan, cell.Units["us"]},
	"io.debezium.time.NanoDuration":           {table.Timespan, cell.Units["ns"]},
	"io.debezium.time.Timestamp":              {table.Timestamp, cell.Units["ms"]},
	"io.debezium.time.MicroTimestamp":         {table.Timestamp, cell.Units["us"]},
	"io.debezium.time.NanoTimestamp":          {table.Timestamp, cell.Units["ns"]},
	"io.debezium.time.ZonedTimestamp":         {table.Timestamp, 0},
	"io.debezium.time.IsoTimestamp":           {table.Timestamp, 0},
}

// postgresInfinities is how Debezium writes the two infinite timestamps.
var postgresInfinities = map[string]int64{
	"9223372036825200000": math.MaxInt64, "infinity": math.MaxInt64,
	"-9223372036832400000": -math.MaxInt64, "-infinity": -math.MaxInt64,
}

// openEnvelope returns the payload of the value at, which is that value itself
// if it has no schema half, and whether a schema described it.
func openEnvelope(t *tape.Tape, at int, scales perColumn[scale]) (payload int, described bool, err error) {
	schema, payload := t.Member(at, "schema"), t.Member(at, "payload")
	switch {
	case schema < 0 || payload < 0 || t.Nodes[at].Bits != 2:
		return at, false, nil
	case t.Nodes[schema].Kind == tape.Null:
		return payload, false, nil
	case t.Member(schema, "type") < 0:
		return at, false, nil
	default:
		return payload, true, connectReader{t, scales}.read(schema, payload)
	}
}

type connectReader struct {
	*tape.Tape
	scales perColumn[scale]
}

func (r connectReader) textOf(object int, key string) []byte {
	if at := r.Member(object, key); at >= 0 {
		return r.Text(at)
	}
	return nil
}

func (r connectReader) read(schema, at int) error {
	n := &r.Nodes[at]
	if schema < 0 || n.Kind == tape.Null || isPlaceholder(r.Tape, at) {
		return nil
	}
	name := r.textOf(schema, "name")
	if c, ok := connectClocks[string(name)]; ok {
		return r.readClock(c, at)
	}
	switch kind := string(r.textOf(schema, "type")); {
	case string(name) == "io.debezium.data.VariableScaleDecimal":
		return r.fault(at, readScaledDecimal(r.Tape, at))
	case string(name) == "org.apache.kafka.connect.data.Decimal" && n.Kind == tape.Text:
		return r.fault(at, readDecimal(r.Tape, at, at, r.scaleOf(schema, at)))
	case string(name) == "io.debezium.data.Uuid" && n.Kind == tape.Text:
		id, ok := cell.ParseGUID(r.Text(at))
		if !ok {
			return r.mismatch(at, "guid")
		}
		n.Kind, n.Flags, n.Text = tape.Atom, tape.Flags(table.GUID), r.Store(id[:])
	case kind == "bytes" && n.Kind == tape.Text:
		data, err := base64.StdEncoding.AppendDecode(nil, r.Text(at))
		if err != nil {
			return r.mismatch(at, "base64")
		}
		n.Kind, n.Text = tape.Bytes, r.Store(data)
	case (kind == "float" || kind == "double") && n.Kind == tape.Text:
		return r.fault(at, readNumber(r.Tape, at, r.Text(at))) // NaN and the infinities are quoted
	case n.Kind == tape.Text:
		n.Kind = tape.String
	case kind == "struct" && n.Kind == tape.Object:
		return r.readFields(r.Member(schema, "fields"), at)
	case n.IsContainer():
		return r.readItems(schema, at, kind == "map")
	}
	return nil
}

func (r connectReader) readFields(fields, at int) error {
	if fields < 0 {
		return nil
	}
	var byName map[string]int
	field, end := fields+1, r.Next(fields)
	for i := at + 1; i < r.Next(at); i = r.Next(i) {
		schema := field
		if field < end && string(r.textOf(field, "field")) == string(r.Key(i)) {
			field = r.Next(field)
		} else {
			if byName == nil {
				byName = r.indexFields(fields)
			}
			var ok bool
			if schema, ok = byName[string(r.Key(i))]; !ok {
				continue
			}
		}
		if err := r.read(schema, i); err != nil {
			return err
		}
	}
	return nil
}

// indexFields serves a payload whose members are not in the schema's order.
func (r connectReader) indexFields(fields int) map[string]int {
	byName := map[string]int{}
	for i := fields + 1; i < r.Next(fields); i = r.Next(i) {
		byName[string(r.textOf(i, "field"))] = i
	}
	return byName
}

// readItems reads an array, or a map: an object if its keys are text, else pairs.
func (r connectReader) readItems(schema, at int, isMap bool) error {
	items, keys, values := r.Member(schema, "items"), r.Member(schema, "keys"), r.Member(schema, "values")
	for i := at + 1; i < r.Next(at); i = r.Next(i) {
		var err error
		switch {
		case !isMap:
			err = r.read(items, i)
		case r.Nodes[at].Kind == tape.Object:
			err = r.read(values, i)
		case r.Item(i, 1) >= 0:
			if err = r.read(keys, i+1); err == nil {
				err = r.read(values, r.Item(i, 1))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r connectReader) scaleOf(schema, at int) scale {
	if parameters := r.Member(schema, "parameters"); parameters >= 0 && r.Member(parameters, "scale") >= 0 {
		return parseScale(r.textOf(parameters, "scale"))
	}
	return r.scales.of(string(r.Key(at)))
}

func (r connectReader) readClock(c clock, at int) error {
	n := &r.Nodes[at]
	if infinity, ok := postgresInfinities[string(r.Text(at))]; ok && c.typ == table.Timestamp {
		n.Kind, n.Flags, n.Bits = tape.Atom, tape.Flags(c.typ), uint64(infinity)
		return nil
	}
	var room [8]byte
	v, convert := table.Vector{Type: c.typ, Data: room[:0]}, cell.Converter{Epoch: c.unit}
	err := convert.Append(&v, r.Tape, at)
	count, isWhole := cell.Long(n)
	switch {
	case err == nil:
		n.Kind, n.Flags, n.Exp, n.Bits = tape.Atom, tape.Flags(c.typ), 0, uint64(v.Int(0))
	case n.Kind == tape.Text:
		r.keepAsText(at, c.typ, n.Text)
	case c.typ == table.Timestamp && c.unit > 1 && n.Kind == tape.Number && isWhole:
		// 9999-12-31 is common and beyond q's timestamps. As text, a wider type can take it.
		perSecond := 1e9 / int64(c.unit)
		moment := time.Unix(count/perSecond, count%perSecond*int64(c.unit)).UTC()
		r.keepAsText(at, c.typ, r.Store(moment.AppendFormat(nil, "2006-01-02T15:04:05.999999")))
	default:
		return r.fault(at, err)
	}
	return nil
}

// keepAsText leaves it to the column to take or reject a value that its own type cannot hold.
func (r connectReader) keepAsText(at int, typ table.Type, text tape.Span) {
	n := tape.TypedText(typ, text)
	n.Key = r.Nodes[at].Key
	r.Nodes[at], r.Typed = n, true
}

func (r connectReader) mismatch(at int, want string) error {
	return r.fault(at, &cell.Mismatch{Want: want, Got: cell.Show(r.Tape, at)})
}

func (r connectReader) fault(at int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("field %.100s: %w", r.Key(at), err)
}
