package option

import (
	"maps"
	"slices"
	"time"

	"github.com/qkafka/qkafka/table"
)

// This file turns the Go values that settings take into the values that parsers read.

// Steps is a path into a record. A step is a key (string), an index (int), or nil for every item.
type Steps []any

func (s Steps) value() table.Value {
	return listOf(s, func(step any) table.Value {
		switch step := step.(type) {
		case string:
			return table.String(step)
		case int:
			return long(int64(step))
		default:
			return step // nil, or something that the parser refuses
		}
	})
}

// ColumnPath says where a column's value is.
type ColumnPath struct {
	Column string
	Path   Steps
}

func columnPaths(columns []ColumnPath) table.Value {
	names, paths := make([]string, len(columns)), make([]table.Value, len(columns))
	for i, c := range columns {
		names[i], paths[i] = c.Column, c.Path.value()
	}
	return table.NewDict(names, paths...)
}

// Position is where a subscription starts.
type Position struct{ at table.Value }

// The positions that have names.
var (
	Beginning = Position{table.Sym("beginning")}
	End       = Position{table.Sym("end")}
	Stored    = Position{table.Sym("stored")} // the group's committed offsets
)

// AtTime is the position of the first message at or after t.
func AtTime(t time.Time) Position { return Position{timeValue(t)} }

// AtCheckpoint is the position in a table with the columns topic, partition and offset.
func AtCheckpoint(rows *table.Table) Position { return Position{rows} }

func (p Position) value() table.Value { return p.at }

// OffsetRange is the offsets from First to Last, both included.
type OffsetRange struct{ First, Last int64 }

func (r OffsetRange) value() table.Value { return table.Of(long(r.First), long(r.Last)) }

func asValue[T any](v T) table.Value      { return v }
func long(n int64) table.Value            { return table.IntAtom(table.Long, n) }
func stringValue(text string) table.Value { return table.String(text) }

// timeValue gives text, so that a time which no q timestamp can hold is refused when it is read.
func timeValue(t time.Time) table.Value { return table.String(t.UTC().Format(time.RFC3339Nano)) }

func symbolList(names []string) table.Value       { return table.Symbols(names...) }
func stringList(texts []string) table.Value       { return listOf(texts, stringValue) }
func timestampList(times []time.Time) table.Value { return listOf(times, timeValue) }

func partitionList(ids []int32) table.Value {
	return listOf(ids, func(id int32) table.Value { return long(int64(id)) })
}

func typeLetters(letters map[string]byte) table.Value {
	return dictOf(letters, func(letter byte) table.Value { return table.String(string(letter)) })
}

func valueLists(values map[string][]string) table.Value { return dictOf(values, stringList) }

func headerDict(headers map[string]string) table.Value { return dictOf(headers, stringValue) }

func listOf[T any](items []T, toValue func(T) table.Value) table.Value {
	values := make([]table.Value, len(items))
	for i, item := range items {
		values[i] = toValue(item)
	}
	return table.Of(values...)
}

// dictOf returns a dictionary in the order of its keys.
func dictOf[T any](entries map[string]T, toValue func(T) table.Value) table.Value {
	names := slices.Sorted(maps.Keys(entries))
	return &table.Dict{Keys: table.Symbols(names...), Values: listOf(names, func(name string) table.Value { return toValue(entries[name]) })}
}
