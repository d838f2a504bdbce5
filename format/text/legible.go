package text

import (
	"encoding/hex"
	"unicode/utf8"

	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/table"
)

// appendLegible appends bytes as they are if they are UTF-8, and else as 0x and hex.
func appendLegible(dst, data []byte) []byte {
	if utf8.Valid(data) {
		return append(dst, data...)
	}
	return hex.AppendEncode(append(dst, "0x"...), data)
}

// legible returns a value with its byte lists, at any depth, made strings.
func legible(v table.Value) table.Value {
	switch v := v.(type) {
	case *table.Vector:
		if v.Type == table.Byte {
			return &table.Vector{Type: table.Char, Data: appendLegible(nil, v.Data)}
		}
		return legibleItems(v)
	case *table.Table:
		return legibleTable(v)
	case *table.Dict:
		return legibleDict(v)
	default:
		return v
	}
}

func legibleTable(t *table.Table) *table.Table {
	out := &table.Table{Names: t.Names}
	for _, column := range t.Columns {
		out.Columns = append(out.Columns, legibleItems(column))
	}
	return out
}

func legibleItems(v *table.Vector) *table.Vector {
	switch {
	case v.Type == table.Mixed:
		items := make([]table.Value, len(v.Items))
		for i, item := range v.Items {
			items[i] = legible(item)
		}
		return table.Of(items...)
	case v.Type != table.List, v.AsSent:
		return v
	case v.Elem.Type != table.Byte:
		return &table.Vector{Type: table.List, Ends: v.Ends, Absent: v.Absent, Nulls: v.Nulls, Elem: legibleItems(v.Elem)}
	}
	texts := table.NewList(table.Char)
	texts.Nulls = v.Nulls
	texts.Absent, texts.Ends, texts.Elem.Data = v.Absent, make([]int, 0, v.Len()), make([]byte, 0, len(v.Elem.Data))
	for i := range v.Len() {
		texts.Elem.Data = appendLegible(texts.Elem.Data, v.Bytes(i))
		texts.EndItem()
	}
	return texts
}

// legibleDict makes a dictionary that repeats a key, as headers may, a list of
// one-key dictionaries: readers of JSON would keep only one of the values.
func legibleDict(d *table.Dict) table.Value {
	keys, listed := d.Keys.(*table.Vector)
	values, valued := d.Values.(*table.Vector)
	if !listed || !valued || keys.Len() != values.Len() {
		return &table.Dict{Keys: legible(d.Keys), Values: legible(d.Values)}
	}
	if keys.Len() == 0 {
		return d
	}
	names, seen := table.NewList(table.Char), map[string]bool{}
	for i := range keys.Len() {
		name, ok := cell.ValueText(legible(keys.At(i)))
		if !ok {
			return d // the encoder says why not
		}
		names.AppendText(appendLegible(nil, []byte(name)))
		seen[string(names.Bytes(i))] = true
	}
	values = legibleItems(values)
	if len(seen) == keys.Len() {
		return &table.Dict{Keys: names, Values: values}
	}
	entries := table.Of()
	for i := range keys.Len() {
		entries.Append(&table.Dict{Keys: names.Slice(i, i+1), Values: values.Slice(i, i+1)})
	}
	return entries
}
