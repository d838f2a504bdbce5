package arrow

import (
	"fmt"
	"math"

	"github.com/qkafka/qkafka/table"
)

// fixedFormats holds the Arrow format of each fixed-width type. q's times of day
// can be negative or pass 24 hours, which Arrow's cannot, so they are durations.
// No Arrow time holds every datetime, so that stays a float.
var fixedFormats = map[table.Type]string{
	table.Bool: "b", table.GUID: "w:16", table.Byte: "C",
	table.Short: "s", table.Int: "i", table.Long: "l",
	table.Real: "f", table.Float: "g", table.Datetime: "g",
	table.Timestamp: "tsn:", table.Month: "tdD", table.Date: "tdD",
	table.Timespan: "tDn", table.Minute: "tDs", table.Second: "tDs", table.Time: "tDm",
}

func prepareFixed(v *table.Vector) (*pendingArray, error) {
	format, values := fixedFormats[v.Type], copyOf(v.Data)
	var err error
	switch c, isTime := timeUnitOf(format); {
	case v.Type == table.Bool:
		values = packedBits(v.Data)
	case !isTime || v.Type == table.Timespan:
	case v.Type.Width() == 8:
		values, err = convertedTimes[int64, int64](v, c)
	case c.width == 8:
		values, err = convertedTimes[int32, int64](v, c)
	default:
		values, err = convertedTimes[int32, int32](v, c)
	}
	return newPendingArray(format, nullsOf(v), values), err
}

func packedBits(bools []byte) buffer {
	return buffer{(len(bools) + 7) / 8, func(dst []byte) {
		clear(dst)
		for i, b := range bools {
			dst[i/8] |= min(b, 1) << (i % 8)
		}
	}}
}

func convertedTimes[Q, Arrow int32 | int64](v *table.Vector, c timeUnit) (buffer, error) {
	counts, null, convert := table.View[Q](v), Q(v.Type.Null()), newConversion(v.Type, c)
	// The conversion keeps order, so if the finite extremes fit, everything does.
	var least, most Q
	for _, n := range counts {
		if n > null+1 && n < -(null+1) {
			least, most = min(least, n), max(most, n)
		}
	}
	_, leastFits := convert.toArrow(int64(least))
	_, mostFits := convert.toArrow(int64(most))
	for i := 0; !leastFits || !mostFits; i++ {
		if _, fits := convert.toArrow(int64(counts[i])); !fits && counts[i] != null {
			return buffer{}, &ValueError{Row: i, Err: fmt.Errorf("the %s is outside Arrow's range", v.Type)}
		}
	}
	return buffer{len(counts) * c.width, func(dst []byte) {
		out := viewAs[Arrow](dst)
		for i, n := range counts {
			var converted int64
			if n != null {
				converted, _ = convert.toArrow(int64(n))
			}
			out[i] = Arrow(converted)
		}
	}}, nil
}

// nullsOf finds the nulls of a fixed-width vector.
func nullsOf(v *table.Vector) validity {
	switch t := v.Type; {
	case t == table.Bool || t == table.Byte || v.Masked:
		return findMarked(v.Len(), v.Nulls)
	case t == table.Char:
		return findEqual(v.Data, ' ')
	case t == table.GUID:
		return findEqual(viewAs[[16]byte](v.Data), [16]byte{})
	case t == table.Real:
		return findNaNs(table.View[float32](v))
	case t.IsFloat():
		return findNaNs(table.View[float64](v))
	case t.Width() == 2:
		return findEqual(table.View[int16](v), int16(t.Null()))
	case t.Width() == 4:
		return findEqual(table.View[int32](v), int32(t.Null()))
	default:
		return findEqual(table.View[int64](v), t.Null())
	}
}

// findMarked finds the items that any of the lists marks.
func findMarked(length int, lists ...[]bool) validity {
	valid := validity{length: length}
	for _, marks := range lists {
		for i, marked := range marks {
			if marked {
				valid.setNull(i)
			}
		}
	}
	return valid
}

func findEqual[T comparable](items []T, null T) validity {
	valid := validity{length: len(items)}
	for i, item := range items {
		if item == null {
			valid.setNull(i)
		}
	}
	return valid
}

func findNaNs[T float32 | float64](items []T) validity {
	valid := validity{length: len(items)}
	for i, item := range items {
		if math.IsNaN(float64(item)) {
			valid.setNull(i)
		}
	}
	return valid
}
