package parquet

import (
	"cmp"
	"slices"
	"strings"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/qkafka/qkafka/table"
)

// leafOf returns the Parquet type of a q type. Parquet has no durations, and its times of day
// cannot be negative or pass 24 hours, so those types are counts in q's unit.
func leafOf(t table.Type) pq.Node {
	switch t {
	case table.Bool:
		return pq.Leaf(pq.BooleanType)
	case table.GUID:
		return pq.UUID()
	case table.Byte:
		return pq.Uint(8)
	case table.Short:
		return pq.Int(16)
	case table.Long, table.Timespan:
		return pq.Int(64)
	case table.Real:
		return pq.Leaf(pq.FloatType)
	case table.Float, table.Datetime:
		return pq.Leaf(pq.DoubleType)
	case table.Char, table.Symbol:
		return pq.Encoded(pq.String(), &pq.RLEDictionary)
	case table.Timestamp:
		// DuckDB cuts a timestamp that has a time zone to microseconds.
		return pq.TimestampAdjusted(pq.Nanosecond, false)
	case table.Month, table.Date:
		return pq.Date()
	default:
		return pq.Int(32)
	}
}

// nodeOf returns the Parquet type of a vector's items. Every level is optional.
func nodeOf(v *table.Vector) pq.Node {
	switch {
	case needsJSON(v):
		return pq.Optional(pq.Encoded(pq.JSON(), &pq.Plain))
	case v.Type != table.List:
		return pq.Optional(leafOf(v.Type))
	case v.Elem.Type == table.Char:
		return pq.Optional(leafOf(table.Symbol))
	case v.Elem.Type == table.Byte:
		return pq.Optional(pq.Encoded(pq.Leaf(pq.ByteArrayType), &pq.Plain))
	default:
		return pq.Optional(pq.List(nodeOf(v.Elem)))
	}
}

// needsJSON reports whether a vector's items have no one type.
func needsJSON(v *table.Vector) bool {
	return v.Type == table.Mixed || v.Type == table.List && needsJSON(v.Elem)
}

// letterOf returns the q type letter of a column, or a space where it has none.
func letterOf(v *table.Vector) byte {
	if needsJSON(v) {
		return ' '
	}
	return v.Letter()
}

// orderedGroup is a group whose fields are not sorted by name.
type orderedGroup struct {
	pq.Group
	fields []pq.Field
}

func (g orderedGroup) Fields() []pq.Field { return g.fields }

// nullType is Parquet's type for a column of nulls alone, which readers join with any other.
type nullType struct{ pq.Type }

func (nullType) LogicalType() *format.LogicalType { return pq.NullType.LogicalType() }

func (nullType) ConvertedType() *deprecated.ConvertedType { return nil }

// partNodeOf is nodeOf for a file that is read together with others. It does not use the type
// JSON, since DuckDB would then parse the other files' plain text as JSON, and fail.
func partNodeOf(v *table.Vector, onlyNulls bool) pq.Node {
	switch {
	case onlyNulls:
		return pq.Optional(pq.Leaf(nullType{pq.Int32Type}))
	case needsJSON(v):
		return pq.Optional(pq.Encoded(pq.String(), &pq.Plain))
	default:
		return nodeOf(v)
	}
}

func schemaOf(names []string, nodes []pq.Node) *pq.Schema {
	root := orderedGroup{Group: pq.Group{}}
	for c, name := range names {
		root.Group[name] = nodes[c]
		root.fields = append(root.fields, pq.Group{name: root.Group[name]}.Fields()...)
	}
	return pq.NewSchema("schema", root)
}

// distinctNames adds underscores to each name that equals another, or a reserved one, when case
// is ignored as SQL readers ignore it. Lower case comes first, whatever the order of the columns.
func distinctNames(names, reserved []string) []string {
	taken, order := map[string]bool{}, make([]int, len(names))
	for _, name := range reserved {
		taken[strings.ToLower(name)] = true
	}
	for c := range order {
		order[c] = c
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(names[b], names[a]) })
	distinct := slices.Clone(names)
	for _, c := range order {
		for taken[strings.ToLower(distinct[c])] {
			distinct[c] += "_"
		}
		taken[strings.ToLower(distinct[c])] = true
	}
	return distinct
}
