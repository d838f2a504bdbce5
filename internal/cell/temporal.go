package cell

import (
	"bytes"
	"math"
	"math/bits"

	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// Unit is the nanoseconds that a number counts in a temporal column. Zero is no
// unit: a timestamp's unit is then inferred from its number of digits.
type Unit int64

// Daytime makes a time column take the time of day of a timestamp.
const Daytime Unit = -1

// Units holds each unit under the name that the `epoch` option gives it.
var Units = map[string]Unit{"d": daySeconds * 1e9, "s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1, "daytime": Daytime}

const (
	daySeconds   = 86400
	epochSeconds = table.EpochDays * daySeconds
	// MaxDays is the furthest that a date lies from 2000.
	MaxDays = math.MaxInt32
)

// moment is a time since 2000, or a span of time. It has the range of every q
// type and the precision of the finest. nanos is never negative.
type moment struct{ seconds, nanos int64 }

func (m moment) negated() moment {
	if m.nanos == 0 {
		return moment{-m.seconds, 0}
	}
	return moment{-m.seconds - 1, 1e9 - m.nanos}
}

func floorDivide(n, by int64) (quotient, rest int64) {
	quotient, rest = n/by, n%by
	if rest < 0 {
		return quotient - 1, rest + by
	}
	return quotient, rest
}

func (c *Converter) temporal(t table.Type, n *tape.Node, text []byte) (int64, refusal) {
	var quoted tape.Node
	number := asNumber(n, text, &quoted)
	if number != nil && number.Flags&tape.NonFinite != 0 {
		return nonFiniteBits(t, number)
	}
	if number != nil && t < table.Timespan {
		if sign := numberSign(number, c.Epoch); sign != 0 {
			return infinityBits(t, sign), accepted
		}
	}
	var m moment
	var why refusal
	switch {
	case t >= table.Timespan:
		m, why = c.duration(number, text)
	case t == table.Date || t == table.Month:
		m, why = c.date(t, number, text)
	default:
		m, why = c.instant(number, text)
	}
	switch {
	case why != accepted && isZeroDate(text):
		return nullBits(t), accepted
	case why != accepted:
		return 0, why
	case t >= table.Timespan:
		return m.toBits(t)
	default:
		return m.instantBits(t, text)
	}
}

func (c *Converter) instant(number *tape.Node, text []byte) (moment, refusal) {
	if c.hasPattern() {
		for _, pattern := range [...]string{c.TimestampFormat, c.DateFormat} {
			if m, why := parsePattern(text, pattern); why != wrongKind {
				return m, why
			}
		}
	}
	if number != nil {
		return unixTime(number, max(c.Epoch, 0))
	}
	m, why := c.parseInstant(text)
	if why == wrongKind {
		why = needsTimestampFormat
	}
	return m, why
}

func (c *Converter) hasPattern() bool { return c.TimestampFormat != "" || c.DateFormat != "" }

func (c *Converter) date(t table.Type, number *tape.Node, text []byte) (moment, refusal) {
	if m, why := parsePattern(text, c.DateFormat); why != wrongKind {
		return m, why
	}
	if number != nil && c.Epoch > 0 {
		return unixTime(number, c.Epoch)
	}
	if m, why := parseShortDate(text, t == table.Month); why != wrongKind {
		return m, why
	}
	if number != nil {
		return moment{}, needsEpoch
	}
	m, why := c.instant(nil, text)
	if why == needsTimestampFormat {
		why = needsDateFormat
	}
	return m, why
}

func (c *Converter) duration(number *tape.Node, text []byte) (moment, refusal) {
	if number != nil && c.Epoch > 0 {
		return durationOf(number, c.Epoch)
	}
	if m, why := parseDuration(text); why != wrongKind {
		return m, why
	}
	m, why := c.instant(number, text)
	switch {
	case c.Epoch == Daytime:
		_, m.seconds = floorDivide(m.seconds, daySeconds)
		return m, why
	case number != nil:
		return m, needsEpoch
	case why == accepted:
		return m, needsDaytime
	default:
		return m, wrongKind
	}
}

// unixTime reads a number of units since 1970.
func unixTime(n *tape.Node, unit Unit) (moment, refusal) {
	if unit == 0 {
		switch whole, fraction, _, why := splitNumber(n); {
		case why != accepted:
			return moment{}, why
		case whole >= 1e9 && whole < 1e10, whole == 0 && fraction == 0:
			unit = 1e9
		case whole >= 1e12 && whole < 1e13:
			unit = 1e6
		case whole >= 1e15 && whole < 1e16:
			unit = 1e3
		case whole >= 1e18 && whole < 1e19:
			unit = 1
		default:
			return moment{}, needsEpoch
		}
	}
	m, why := durationOf(n, unit)
	m.seconds -= epochSeconds
	return m, why
}

// durationOf reads a number of units as a duration. It uses integers, so a fraction is exact.
func durationOf(n *tape.Node, unit Unit) (moment, refusal) {
	whole, fraction, scale, why := splitNumber(n)
	if why != accepted {
		return moment{}, why
	}
	hi, lo := bits.Mul64(whole, uint64(unit))
	if hi >= 1e7 {
		return moment{}, outOfRange
	}
	seconds, nanos := lo/1e9, lo%1e9
	if hi != 0 {
		seconds, nanos = bits.Div64(hi, lo, 1e9)
	}
	if fraction != 0 {
		hi, lo = bits.Mul64(fraction, uint64(unit))
		more, lost := bits.Div64(hi, lo, scale)
		if lost != 0 {
			return moment{}, losesDigits
		}
		nanos += more
	}
	m := moment{int64(seconds + nanos/1e9), int64(nanos % 1e9)}
	if n.Flags&tape.Negative != 0 {
		m = m.negated()
	}
	return m, accepted
}

// toBits returns the bits that a temporal type stores for the moment.
func (m moment) toBits(t table.Type) (int64, refusal) {
	n, rest := m.seconds, m.nanos
	switch t {
	case table.Timestamp, table.Timespan:
		return m.nanoseconds()
	case table.Datetime:
		if m.seconds > MaxDays*daySeconds || m.seconds < -MaxDays*daySeconds {
			return 0, outOfRange
		}
		return int64(math.Float64bits(m.datetime())), accepted
	case table.Date, table.Month:
		n, rest = floorDivide(m.seconds, daySeconds)
		if rest != 0 || m.nanos != 0 {
			return 0, notMidnight
		}
		if t == table.Month {
			year, month, day := calendarDate(n)
			n = (year-2000)*12 + month - 1
			if day != 1 {
				return 0, notFirstDay
			}
		}
	case table.Minute:
		n, rest = m.seconds/60, m.seconds%60|m.nanos
	case table.Time:
		n, rest = max(min(m.seconds, math.MaxInt32), math.MinInt32)*1e3+m.nanos/1e6, m.nanos%1e6
	}
	switch {
	case rest != 0:
		return 0, losesDigits
	case n >= math.MaxInt32 || n <= -math.MaxInt32:
		return 0, outOfRange
	default:
		return n, accepted
	}
}

func (m moment) nanoseconds() (int64, refusal) {
	const most, mostNanos = math.MaxInt64 / 1_000_000_000, math.MaxInt64 % 1_000_000_000
	size := m
	if m.seconds < 0 {
		size = m.negated()
	}
	if size.seconds > most || size.seconds == most && size.nanos >= mostNanos {
		return 0, outOfRange
	}
	return m.seconds*1e9 + m.nanos, accepted
}

// datetime returns the moment as fractional days.
func (m moment) datetime() float64 {
	if m.nanos%1e6 == 0 {
		return float64(m.seconds*1e3+m.nanos/1e6) / (daySeconds * 1e3)
	}
	days, seconds := m.seconds/daySeconds, m.seconds%daySeconds
	return float64(days) + float64(seconds*1e9+m.nanos)/(daySeconds*1e9)
}

// Timestamp reads text in a usual layout as a timestamp, as Append would. It
// reports false for any other text, which is left to Append. It may read past text, within
// its capacity.
func (c *Converter) Timestamp(text []byte) (int64, bool) {
	if cap(text) >= 32 {
		if n, length := c.LeadingTimestamp((*[32]byte)(text[:32])); length == len(text) && length > 0 {
			return n, true
		}
	}
	m, why := c.parseInstant(text)
	if why != accepted || c.hasPattern() {
		return 0, false
	}
	n, why := m.nanoseconds()
	return n, why == accepted
}

// Sniff returns Date, Timestamp or GUID for text that can only be that, and Char
// for any other. dateOnly is set for a date that no timestamp can hold.
func (c *Converter) Sniff(text []byte) (t table.Type, dateOnly bool) {
	if _, ok := ParseGUID(text); ok && len(text) == 36 {
		return table.GUID, false
	}
	m, why := parsePattern(text, c.DateFormat)
	isDate := why == accepted
	if why == wrongKind {
		m, why = parsePattern(text, c.TimestampFormat)
	}
	if why == wrongKind && len(text) >= dateLen && text[0]-'0' < 10 {
		m, why = c.parseInstant(text)
		isDate = len(bytes.TrimSuffix(text, []byte("Z"))) == dateLen
	}
	switch {
	case why != accepted && !isZeroDate(text):
		return table.Char, false
	case why != accepted && len(text) == dateLen:
		return table.Date, false
	case why != accepted:
		return table.Timestamp, false
	}
	_, asTimestamp := m.instantBits(table.Timestamp, text)
	if _, asDate := m.toBits(table.Date); isDate && asDate == accepted {
		return table.Date, asTimestamp != accepted
	}
	if asTimestamp == accepted {
		return table.Timestamp, false
	}
	return table.Char, false
}
