package decode

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// Kafka Connect's JSON may wrap a payload in an envelope with its schema. The payload's nodes are then
// rewritten in place to the types that the schema gives.

// connectPrimitives maps Connect's types that have no logical name. q's byte is unsigned, so int8 is a
// short.
var connectPrimitives = map[string]layout{
	"boolean": {typ: table.Bool}, "int8": {typ: table.Short}, "int16": {typ: table.Short}, "int32": {typ: table.Int},
	"int64": {typ: table.Long}, "float": {typ: table.Real}, "double": {typ: table.Float},
	"string": stringLayout, "bytes": {typ: table.List, elem: table.Byte},
}

var errNoEnvelope = errors.New("want Kafka Connect's object of schema and payload (the format `json` reads JSON without them)")

// connectParser leaves only the payloads on the tape.
type connectParser struct {
	json.Scanner
	scales perColumn[scale]
	isKey  bool
}

func newConnectParser(o *Options) parser {
	if o.CDC != "" {
		return &json.Scanner{} // appendEvent opens the envelope
	}
	return &connectParser{scales: o.scales, isKey: o.idHeader == keyIDHeader}
}

func (p *connectParser) Parse(t *tape.Tape) error {
	if err := p.Scanner.Parse(t); err != nil {
		return err
	}
	kept := 0
	for root := 0; root < len(t.Nodes); {
		next := t.Next(root)
		payload, _, err := openEnvelope(t, root, p.scales)
		if err != nil {
			return err
		}
		n := &t.Nodes[payload]
		if payload == root && n.Kind != tape.Null {
			return errNoEnvelope
		}
		if !p.isKey && !n.IsContainer() && n.Kind != tape.Null {
			n.Key = t.Store([]byte(payloadColumn))
			t.Nodes[kept] = tape.Node{Kind: tape.Object, Size: 1 + n.Size, Bits: 1}
			kept++
		}
		kept += copy(t.Nodes[kept:], t.Nodes[payload:t.Next(payload)])
		root = next
	}
	t.Nodes = t.Nodes[:kept]
	return nil
}

// openEnvelope returns the tape index of an envelope's payload, and whether a schema described it. A
// value that is not an envelope is its own payload.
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
		t.Typed = true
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

// layoutOf returns the column type for a schema.
func (r connectReader) layoutOf(schema int) layout {
	if schema < 0 {
		return layout{}
	}
	name, kind := r.textOf(schema, "name"), r.textOf(schema, "type")
	switch named := cell.ConnectTypes[string(name)]; {
	case named.Type != table.Mixed:
		return layout{typ: named.Type}
	case string(name) == cell.VariableDecimal:
		return layout{typ: table.Float}
	case string(name) == cell.ConnectDecimal:
		typ, elem := cell.DecimalType(string(r.parameter(schema, cell.PrecisionParameter)), parseScale(r.parameter(schema, "scale")).digits)
		return layout{typ: typ, elem: elem}
	case string(kind) == "array":
		if item := r.layoutOf(r.Member(schema, "items")); item.isListable() {
			return layout{typ: table.List, elem: item.typ}
		}
	}
	return connectPrimitives[string(kind)]
}

func (r connectReader) parameter(schema int, key string) []byte {
	if parameters := r.Member(schema, "parameters"); parameters >= 0 {
		return r.textOf(parameters, key)
	}
	return nil
}

func (r connectReader) read(schema, at int) error {
	if schema < 0 || isPlaceholder(r.Tape, at) {
		return nil
	}
	n, name, column := &r.Nodes[at], r.textOf(schema, "name"), r.layoutOf(schema)
	switch named, kind := cell.ConnectTypes[string(name)], r.textOf(schema, "type"); {
	case n.Kind == tape.Null:
		r.replace(at, tape.TypedNull(column.typ, column.elem))
	case named.Type != table.Mixed && n.Kind == tape.Text:
		r.replace(at, tape.TypedText(named.Type, n.Text))
	case named.Type != table.Mixed:
		return r.wrapError(at, r.readCount(named, at))
	case string(name) == cell.VariableDecimal:
		if err := readScaledDecimal(r.Tape, at); err != nil {
			return r.wrapError(at, err)
		}
		return r.wrapError(at, r.readNumberAs(column.typ, at))
	case string(name) == cell.ConnectDecimal && n.Kind == tape.Text:
		if err := readDecimal(r.Tape, at, at, r.scaleOf(schema, at)); err != nil {
			return r.wrapError(at, err)
		}
		return r.read(schema, at) // as a number
	case n.Kind == tape.Number && column.elem == table.Char:
		*n = tape.Node{Kind: tape.String, Size: 1, Key: n.Key, Text: n.Text}
	case string(kind) == "bytes" && n.Kind == tape.Text:
		data, err := base64.StdEncoding.AppendDecode(nil, r.Text(at))
		if err != nil {
			return r.mismatch(at, "base64")
		}
		n.Kind, n.Text = tape.Bytes, r.Store(data)
	case n.Kind == tape.Number, column.typ.IsFloat() && n.Kind == tape.Text: // NaN and the infinities are quoted
		return r.wrapError(at, r.readNumberAs(column.typ, at))
	case n.Kind == tape.Text:
		n.Kind = tape.String
	case string(kind) == "struct" && n.Kind == tape.Object:
		return r.readFields(r.Member(schema, "fields"), at)
	case n.IsContainer():
		if n.Kind == tape.Array {
			n.Exp = tape.TypedArray(column.elem).Exp
		}
		return r.readItems(schema, at, string(kind) == "map")
	}
	return nil
}

// readNumberAs gives a number the type that its schema declares.
func (r connectReader) readNumberAs(typ table.Type, at int) error {
	n := &r.Nodes[at]
	whole, isLong := cell.Long(n)
	switch {
	case typ == table.Real, typ == table.Long && !isLong:
		r.replace(at, tape.TypedText(typ, n.Text))
	case n.Kind == tape.Text:
		return readNumber(r.Tape, at, r.Text(at))
	case typ == table.Float:
		n.Flags |= tape.Fraction
	case (typ == table.Short || typ == table.Int) && isLong:
		r.replace(at, cell.WholeNode(typ, whole))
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
			schema, ok = byName[string(r.Key(i))]
			if !ok {
				continue
			}
		}
		if err := r.read(schema, i); err != nil {
			return err
		}
	}
	return nil
}

// indexFields maps names to field schemas, for a payload whose members are not in the schema's order.
func (r connectReader) indexFields(fields int) map[string]int {
	byName := map[string]int{}
	for i := fields + 1; i < r.Next(fields); i = r.Next(i) {
		byName[string(r.textOf(i, "field"))] = i
	}
	return byName
}

// readItems reads an array or a map. A map is an object if its keys are text, and otherwise an array
// of pairs.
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
			err = r.read(keys, i+1)
			if err == nil {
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
	if digits := r.parameter(schema, "scale"); digits != nil {
		return parseScale(digits)
	}
	return r.scales.of(string(r.Key(at)))
}

// readCount reads a date or time that comes as a number.
func (r connectReader) readCount(c cell.ConnectType, at int) error {
	count, err := strconv.ParseInt(string(r.Text(at)), 10, 64)
	isWhole := err == nil && r.Nodes[at].Kind == tape.Number
	if sign := cell.InfinitySign(count, c.Type == table.Date); isWhole && sign != 0 && (c.Type == table.Date || c.Type == table.Timestamp) {
		r.replace(at, tape.AtomNode(c.Type, uint64(sign*c.Type.Infinity())))
		return nil
	}
	var buf [8]byte
	v, convert := table.Vector{Type: c.Type, Data: buf[:0]}, cell.Converter{Epoch: c.Unit}
	err = convert.Append(&v, r.Tape, at)
	switch {
	case err == nil && cell.Classify(c.Type, uint64(v.Int(0))) == cell.Finite:
		r.replace(at, tape.AtomNode(c.Type, uint64(v.Int(0))))
	case c.Type == table.Timestamp && c.Unit > 0 && isWhole:
		// It is outside the range of q's timestamps. Keep it as text, which a column of another type
		// can convert.
		perSecond := 1e9 / int64(c.Unit)
		moment := time.Unix(count/perSecond, count%perSecond*int64(c.Unit)).UTC()
		r.replace(at, tape.TypedText(c.Type, r.Store(moment.AppendFormat(nil, "2006-01-02T15:04:05.999999999"))))
	default:
		return &cell.Mismatch{Want: c.Type.String(), Got: cell.Show(r.Tape, at)}
	}
	return nil
}

// replace overwrites the node at with n, keeping its key and size.
func (r connectReader) replace(at int, n tape.Node) {
	n.Key, n.Size = r.Nodes[at].Key, r.Nodes[at].Size
	r.Nodes[at] = n
}

func (r connectReader) mismatch(at int, want string) error {
	return r.wrapError(at, &cell.Mismatch{Want: want, Got: cell.Show(r.Tape, at)})
}

func (r connectReader) wrapError(at int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("field %.100s: %w", r.Key(at), err)
}
