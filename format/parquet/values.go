package parquet

import (
	"math"
	"time"

	pq "github.com/parquet-go/parquet-go"

	"github.com/qkafka/qkafka/table"
)

// appendRows appends the values of rows [from, to) of the column with that index.
func appendRows(dst []pq.Value, v *table.Vector, from, to, column int) []pq.Value {
	null := pq.NullValue().Level(0, 0, column)
	// The commonest types have loops of their own.
	switch v.Type {
	case table.Long, table.Timespan, table.Timestamp:
		for _, n := range table.View[int64](v)[from:to] {
			if n == math.MinInt64 {
				dst = append(dst, null)
				continue
			}
			if v.Type == table.Timestamp {
				n, _ = timestampFrom1970(n)
			}
			dst = append(dst, pq.Int64Value(n).Level(0, 1, column))
		}
	case table.Float:
		for _, f := range table.View[float64](v)[from:to] {
			if math.IsNaN(f) {
				dst = append(dst, null)
			} else {
				dst = append(dst, pq.DoubleValue(f).Level(0, 1, column))
			}
		}
	default:
		for row := from; row < to; row++ {
			dst = appendItem(dst, v, row, 0, 0, column)
		}
	}
	return dst
}

// appendItem appends item i of a vector that lies inside depth lists. Each of those
// takes two definition levels: it is not null, and it is not empty.
func appendItem(dst []pq.Value, v *table.Vector, i, depth, repetition, column int) []pq.Value {
	switch {
	case isNull(v, i):
		return append(dst, pq.NullValue().Level(repetition, 2*depth, column))
	case v.Type != table.List || v.HoldsBytes():
		return append(dst, valueOf(v, i).Level(repetition, 2*depth+1, column))
	case v.Start(i) == v.Ends[i]:
		return append(dst, pq.NullValue().Level(repetition, 2*depth+1, column))
	}
	for item := v.Start(i); item < v.Ends[i]; item++ {
		dst = appendItem(dst, v.Elem, item, depth+1, repetition, column)
		repetition = depth + 1
	}
	return dst
}

func isNull(v *table.Vector, i int) bool {
	switch v.Type {
	case table.Bool, table.Byte, table.GUID, table.Char, table.Symbol, table.List:
		return v.IsNull(i)
	case table.Real, table.Float, table.Datetime:
		return math.IsNaN(v.Float(i))
	default:
		return v.Int(i) == v.Type.Null()
	}
}

// valueOf converts an item that is not null, and that Check has passed.
func valueOf(v *table.Vector, i int) pq.Value {
	switch v.Type {
	case table.Char, table.Symbol, table.List:
		return pq.ByteArrayValue(v.Bytes(i))
	case table.Bool:
		return pq.BooleanValue(v.Data[i] != 0)
	case table.GUID:
		return pq.FixedLenByteArrayValue(v.Bytes(i))
	case table.Real:
		return pq.FloatValue(table.View[float32](v)[i])
	case table.Float, table.Datetime:
		return pq.DoubleValue(v.Float(i))
	}
	n, _ := from1970(v.Type, v.Int(i))
	if v.Type.Width() == 8 {
		return pq.Int64Value(n)
	}
	return pq.Int32Value(int32(n))
}

// from1970 moves a point in time to Parquet's epoch, and reports whether Parquet can hold it.
// The largest integer and its negation stay the infinities, as in Arrow and DuckDB.
func from1970(t table.Type, n int64) (int64, bool) {
	switch {
	case t == table.Timestamp:
		return timestampFrom1970(n)
	case t != table.Month && t != table.Date, n == t.Infinity(), n == -t.Infinity():
		return n, true
	case t == table.Month:
		n = time.Date(2000, time.Month(n+1), 1, 0, 0, 0, 0, time.UTC).Unix() / (24 * 60 * 60)
	default:
		n += table.EpochDays
	}
	return n, n > -math.MaxInt32 && n < math.MaxInt32
}

func timestampFrom1970(n int64) (int64, bool) {
	if n == math.MaxInt64 || n == -math.MaxInt64 {
		return n, true
	}
	return n + table.EpochNanos, n < math.MaxInt64-table.EpochNanos
}
