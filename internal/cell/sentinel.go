package cell

import (
	"bytes"
	"math"

	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// Databases and languages send infinity and null as special words, numbers and dates.
// This file recognises them.

// nonFiniteWords holds PostgreSQL's and Debezium's spellings, each with the one that ScanNumber reads.
var nonFiniteWords = map[string][]byte{
	"infinity": []byte("inf"), "+infinity": []byte("inf"), "POSITIVE_INFINITY": []byte("inf"),
	"-infinity": []byte("-inf"), "NEGATIVE_INFINITY": []byte("-inf"), "NAN": []byte("nan"),
}

// IsInfinity reports whether text is a word for either infinity.
func IsInfinity(text []byte) bool {
	var n tape.Node
	return asNumber(&n, text, &n) != nil && n.Flags&tape.NonFinite != 0 && !math.IsNaN(math.Float64frombits(n.Bits))
}

// What PostgreSQL's driver sends for infinity, in milliseconds and in days since 1970.
const (
	lastMillis, firstMillis = 9223372036825200000, -9223372036832400000
	LastDay                 = 2146033979
	FirstDay                = -2147472691
)

// InfinitySign returns 1 or -1 for a count since 1970 that stands for an infinity, and else 0.
func InfinitySign(count int64, days bool) int64 {
	switch {
	case count == math.MaxInt64, count == lastMillis, days && (count == LastDay || count == math.MaxInt32):
		return 1
	case count <= -math.MaxInt64, count == firstMillis, days && (count == FirstDay || count == FirstDay-1 || count == math.MinInt32):
		return -1
	default:
		return 0
	}
}

// numberSign is InfinitySign for a Number that counts a unit.
func numberSign(n *tape.Node, unit Unit) int64 {
	switch {
	case n.Flags&^tape.Negative != 0 || n.Exp != 0 || n.Bits < LastDay || n.Bits > 1<<63:
		return 0
	case n.Flags == 0 && n.Bits < 1<<63:
		return InfinitySign(int64(n.Bits), unit == daySeconds*1e9)
	case n.Flags == 0, n.Bits == 1<<63 && unit == 1: // in nanoseconds, pandas and q mean null by the smallest long
		return 0
	default:
		return InfinitySign(-int64(n.Bits), unit == daySeconds*1e9)
	}
}

// infinitySign is InfinitySign for PostgreSQL's infinities when they come as date text.
func (m moment) infinitySign() int64 {
	switch m.seconds + epochSeconds {
	case lastMillis / 1000, LastDay * daySeconds:
		return 1
	case firstMillis / 1000, FirstDay * daySeconds, (FirstDay - 1) * daySeconds:
		return -1
	default:
		return 0
	}
}

func infinityBits(t table.Type, sign int64) int64 {
	if t == table.Datetime {
		return int64(math.Float64bits(math.Inf(int(sign))))
	}
	return sign * t.Infinity()
}

func nullBits(t table.Type) int64 {
	if t == table.Datetime {
		return int64(math.Float64bits(math.Float64frombits(table.NullFloatBits)))
	}
	return -t.Infinity() - 1
}

// isFirstInstant reports whether a moment is the start of year 1, in UTC or in the zone of its text.
func (m moment) isFirstInstant(text []byte) bool {
	const first = -62135596800 - epochSeconds
	return m.nanos == 0 && (m.seconds == first ||
		bytes.HasPrefix(text, []byte("0001-01-01")) && bytes.HasPrefix(text[min(dateLen+1, len(text)):], []byte("00:00:00")))
}

// isLastDay reports whether a moment is on 9999-12-31, in UTC or in the zone of its text.
func (m moment) isLastDay(text []byte) bool {
	const start = 253402214400 - epochSeconds
	return m.seconds >= start && m.seconds < start+daySeconds || bytes.HasPrefix(text, []byte("9999-12-31"))
}

// isZeroDate reports whether text is MySQL's 0000-00-00, perhaps with a time of all zeros.
func isZeroDate(text []byte) bool {
	rest, ok := bytes.CutPrefix(text, []byte("0000-00-00"))
	return ok && len(bytes.Trim(rest, "0 T:.Z+")) == 0
}

// instantBits is toBits for a date or timestamp that was parsed from text. If the
// type cannot hold them, 0001-01-01 becomes null and 9999-12-31 becomes infinity.
func (m moment) instantBits(t table.Type, text []byte) (int64, refusal) {
	if sign := m.infinitySign(); sign != 0 {
		return infinityBits(t, sign), accepted
	}
	switch stored, why := m.toBits(t); {
	case why != accepted && m.isFirstInstant(text):
		return nullBits(t), accepted
	case why != accepted && m.isLastDay(text):
		return infinityBits(t, 1), accepted
	default:
		return stored, why
	}
}
