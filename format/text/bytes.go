package text

import (
	"encoding/hex"
	"unicode/utf8"

	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/table"
)

// appendTextOrHex appends bytes unchanged if they are UTF-8, and otherwise as 0x and hex
// digits.
func appendTextOrHex(dst, data []byte) []byte {
	if utf8.Valid(data) {
		return append(dst, data...)
	}
	return hex.AppendEncode(append(dst, "0x"...), data)
}

// bytesAsText returns a value in which each byte list, at any depth, is a string.
func bytesAsText(v table.Value) table.Value {
	switch v := v.(type) {
	case *table.Vector:
		if v.Type == table.Byte {
			return &table.Vector{Type: table.Char, Data: appendTextOrHex(nil, v.Data)}
		}
		return itemsAsText(v)
	case *table.Table:
		return tableAsText(v)
	case *table.Dict:
		return dictAsText(v)
	default:
		return v
	}
}

func tableAsText(t *table.Table) *table.Table {
	out := &table.Table{Names: t.Names}
	for _, column := range t.Columns {
		out.Columns = append(out.Columns, itemsAsText(column))
	}
	return out
}

func itemsAsText(v *table.Vector) *table.Vector {
	switch {
	case v.Type == table.Mixed:
		items := make([]table.Value, len(v.Items))
		for i, item := range v.Items {
			items[i] = bytesAsText(item)
		}
		return table.Of(items...)
	case v.Type != table.List, v.AsSent:
		return v
	case v.Elem.Type != table.Byte:
		return &table.Vector{Type: table.List, Ends: v.Ends, Absent: v.Absent, Nulls: v.Nulls, Elem: itemsAsText(v.Elem)}
	}
	texts := table.NewList(table.Char)
	texts.Nulls = v.Nulls
	texts.Absent, texts.Ends, texts.Elem.Data = v.Absent, make([]int, 0, v.Len()), make([]byte, 0, len(v.Elem.Data))
	for i := range v.Len() {
		texts.Elem.Data = appendTextOrHex(texts.Elem.Data, v.Bytes(i))
		texts.EndItem()
	}
	return texts
}

// dictAsText is bytesAsText for a dictionary. If a key repeats, as it may in Kafka
// headers, it returns a list of one-key dictionaries: JSON readers would keep only one of
// the values.
func dictAsText(d *table.Dict) table.Value {
	keys, keysOK := d.Keys.(*table.Vector)
	values, valuesOK := d.Values.(*table.Vector)
	if !keysOK || !valuesOK || keys.Len() != values.Len() {
		return &table.Dict{Keys: bytesAsText(d.Keys), Values: bytesAsText(d.Values)}
	}
	if keys.Len() == 0 {
		return d
	}
	names, seen := table.NewList(table.Char), map[string]bool{}
	for i := range keys.Len() {
		name, ok := cell.ValueText(bytesAsText(keys.At(i)))
		if !ok {
			return d // the encoder reports the bad key
		}
		names.AppendText(appendTextOrHex(nil, []byte(name)))
		seen[string(names.Bytes(i))] = true
	}
	values = itemsAsText(values)
	if len(seen) == keys.Len() {
		return &table.Dict{Keys: names, Values: values}
	}
	entries := table.Of()
	for i := range keys.Len() {
		entries.Append(&table.Dict{Keys: names.Slice(i, i+1), Values: values.Slice(i, i+1)})
	}
	return entries
}
