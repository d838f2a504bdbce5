package arrow

import (
	"math"
	"time"

	"github.com/qkafka/qkafka/table"
)

const (
	second = int64(time.Second)
	day    = 24 * int64(time.Hour)
)

// timeUnit describes how a temporal type counts time.
type timeUnit struct {
	tick        int64 // nanoseconds per count
	calendar    bool  // a point in time, from 1970 in Arrow and from 2000 in q; otherwise a duration or time of day
	width       int
	defaultType table.Type // the q type that an untagged Arrow array becomes
}

var arrowUnits = map[string]timeUnit{
	"tdD": {day, true, 4, table.Date},
	"tdm": {1e6, true, 8, table.Date},
	"tss": {second, true, 8, table.Timestamp},
	"tsm": {1e6, true, 8, table.Timestamp},
	"tsu": {1e3, true, 8, table.Timestamp},
	"tsn": {1, true, 8, table.Timestamp},
	"tts": {second, false, 4, table.Second},
	"ttm": {1e6, false, 4, table.Time},
	"ttu": {1e3, false, 8, table.Timespan},
	"ttn": {1, false, 8, table.Timespan},
	"tDs": {second, false, 8, table.Timespan},
	"tDm": {1e6, false, 8, table.Timespan},
	"tDu": {1e3, false, 8, table.Timespan},
	"tDn": {1, false, 8, table.Timespan},
}

// qUnits holds the unit of each q type. A month is converted by way of its first day.
var qUnits = map[table.Type]timeUnit{
	table.Timestamp: {tick: 1, calendar: true},
	table.Month:     {tick: day, calendar: true},
	table.Date:      {tick: day, calendar: true},
	table.Timespan:  {tick: 1},
	table.Minute:    {tick: 60 * second},
	table.Second:    {tick: second},
	table.Time:      {tick: 1e6},
}

// timeUnitOf returns the unit of an Arrow format. It ignores a time zone, which does not
// affect the stored values.
func timeUnitOf(format string) (timeUnit, bool) {
	if len(format) > 3 && format[:2] == "ts" && format[3] == ':' {
		format = format[:3]
	}
	c, ok := arrowUnits[format]
	return c, ok
}

// conversion converts between a q temporal type and an Arrow one. On both sides, the
// largest integer and its negation are the infinities.
type conversion struct {
	months             bool
	qTick, tick        int64 // in lowest terms, so one of them is 1
	epoch              int64 // 2000-01-01 in the Arrow unit
	qLimit, arrowLimit int64
}

func newConversion(t table.Type, c timeUnit) conversion {
	qTick := qUnits[t].tick
	unit := min(qTick, c.tick)
	v := conversion{
		months: t == table.Month, qTick: qTick / unit, tick: c.tick / unit,
		qLimit: t.Infinity(), arrowLimit: math.MaxInt64 >> (64 - 8*c.width),
	}
	if c.calendar {
		v.epoch = table.EpochNanos / c.tick
	}
	return v
}

// toArrow converts a count that is not null. The Arrow unit must be one that Export uses:
// at least as fine as q's, and wide enough that the multiplication cannot overflow.
func (v *conversion) toArrow(n int64) (int64, bool) {
	if n == v.qLimit || n == -v.qLimit {
		return infinity(n, v.arrowLimit), true
	}
	if v.months {
		n = time.Date(2000, time.Month(n+1), 1, 0, 0, 0, 0, time.UTC).Unix()/(day/second) - table.EpochDays
	}
	n *= v.qTick
	return n + v.epoch, n < v.arrowLimit-v.epoch && n+v.epoch > -v.arrowLimit
}

// toQ reports false for a count that q cannot hold exactly.
func (v *conversion) toQ(n int64) (int64, bool) {
	if n == v.arrowLimit || n == -v.arrowLimit {
		return infinity(n, v.qLimit), true
	}
	if n < math.MinInt64+v.epoch {
		return 0, false
	}
	n -= v.epoch
	switch {
	case v.tick > 1:
		if limit := v.qLimit / v.tick; n > limit || n < -limit {
			return 0, false
		}
		n *= v.tick
	case v.qTick > 1:
		if n%v.qTick != 0 {
			return 0, false
		}
		n /= v.qTick
	}
	if v.months {
		year, month, dayOfMonth := time.Date(2000, time.January, int(n+1), 0, 0, 0, 0, time.UTC).Date()
		return int64(year-2000)*12 + int64(month-1), dayOfMonth == 1
	}
	return n, n < v.qLimit && n > -v.qLimit
}

func infinity(sign, limit int64) int64 {
	if sign < 0 {
		return -limit
	}
	return limit
}
