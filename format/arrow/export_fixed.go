package arrow

import (
	"fmt"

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
	case v.Type == table.Timestamp && allOrdinary(table.View[int64](v)):
		return newPendingArray(format, validity{length: v.Len()}, from1970(table.View[int64](v))), nil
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

// allOrdinary reports whether no timestamp is null, infinite or near the end of Arrow's
// range. It accepts those within 146 years of 2000, which takes one test for them all.
func allOrdinary(stamps []int64) bool {
	const half = 1 << 62
	var signs int64
	for ; len(stamps) >= 4; stamps = stamps[4:] {
		signs |= (stamps[0] + half) | (stamps[1] + half) | (stamps[2] + half) | (stamps[3] + half)
	}
	for _, n := range stamps {
		signs |= n + half
	}
	return signs >= 0
}

func from1970(stamps []int64) buffer {
	return buffer{len(stamps) * sizeOf[int64](), func(dst []byte) {
		out := viewAs[int64](dst)[:len(stamps)]
		for i, n := range stamps {
			out[i] = n + table.EpochNanos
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
