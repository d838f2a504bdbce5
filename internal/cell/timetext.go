package cell

import (
	"bytes"
	"encoding/binary"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/qkafka/qkafka/internal/tape"
)

// The parsers here return wrongKind for text that is not in their layout at all,
// so that the caller can try another.

const dateLen = len("2024-01-02")

// digits reads up to most digits at text[i:], and returns where they end.
func digits(text []byte, i, most int) (n int64, end int) {
	for end = i; end < len(text) && end-i < most && text[end]-'0' < 10; end++ {
		n = n*10 + int64(text[end]-'0')
	}
	return n, end
}

// twoDigits returns the two digits at text[i:] as a number, or -1.
func twoDigits(text []byte, i int) int64 {
	if i+1 >= len(text) || text[i]-'0' > 9 || text[i+1]-'0' > 9 {
		return -1
	}
	return int64(text[i]-'0')*10 + int64(text[i+1]-'0')
}

func hasByteAt(text []byte, i int, c byte) bool { return i < len(text) && text[i] == c }

// calendarDate returns the calendar date of a day counted from 2000.
func calendarDate(days int64) (year, month, day int64) {
	y, m, d := time.Unix(days*daySeconds+epochSeconds, 0).UTC().Date()
	return int64(y), int64(m), int64(d)
}

func daysOf(year, month, day int64) (int64, refusal) {
	date := time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC)
	if month < 1 || month > 12 || day < 1 || day > 28 && int64(date.Day()) != day {
		return 0, noSuchDate
	}
	return (date.Unix() - epochSeconds) / daySeconds, accepted
}

// parseYearMonth reads 2024-01, 2024.01 or 2024/01. As in ISO 8601, a year with
// a sign may be longer. end is 0 if there is none of these.
func parseYearMonth(text []byte) (year, month int64, end int) {
	start, most := 0, 4
	if hasByteAt(text, 0, '-') || hasByteAt(text, 0, '+') {
		start, most = 1, 9
	}
	year, end = digits(text, start, most)
	month = twoDigits(text, end+1)
	if end-start < 4 || month < 0 || strings.IndexByte("-./", text[end]) < 0 {
		return 0, 0, 0
	}
	if text[0] == '-' {
		year = -year
	}
	return year, month, end + 3
}

// parseShortDate reads 20240102, and if months is set 2024-01 or q's 2024.01m.
func parseShortDate(text []byte, months bool) (moment, refusal) {
	year, month, end := parseYearMonth(text)
	day := int64(1)
	if n, last := digits(text, 0, 8); last == 8 && len(text) == 8 {
		year, month, day = n/10000, n/100%100, n%100
	} else if !months || end == 0 || end != len(text) && string(text[end:]) != "m" {
		return moment{}, wrongKind
	}
	days, why := daysOf(year, month, day)
	return moment{seconds: days * daySeconds}, why
}

// fixDateLen is the length of the date in FIX's 20240102-10:57:42.
const fixDateLen = len("20240102")

func (c *Converter) parseDate(text []byte) (days int64, end int, why refusal) {
	if n, last := digits(text, 0, fixDateLen); last == fixDateLen && hasByteAt(text, last, '-') && hasByteAt(text, last+3, ':') {
		days, why = daysOf(n/10000, n/100%100, n%100)
		return days, last, why
	}
	year, month, end := parseYearMonth(text)
	day := twoDigits(text, end+1)
	if end == 0 || day < 0 || text[end] != text[end-3] {
		return 0, 0, wrongKind
	}
	days, why = daysOf(year, month, day)
	if why == accepted && end+3 == dateLen {
		c.lastDate, c.lastDays = [dateLen]byte(text), days
	}
	return days, end + 3, why
}

// parseInstant reads a date, and then perhaps a time and a zone.
func (c *Converter) parseInstant(text []byte) (moment, refusal) {
	days, i := c.lastDays, dateLen
	if len(text) < dateLen || string(text[:dateLen]) != string(c.lastDate[:]) || text[0] == 0 {
		var why refusal
		days, i, why = c.parseDate(text)
		if why != accepted {
			return moment{}, why
		}
	}
	if i == len(text) || i == len(text)-1 && text[i] == 'Z' {
		return moment{seconds: days * daySeconds}, accepted
	}
	if sep := text[i]; sep != 'T' && sep != 'D' && sep != ' ' && sep != 't' && i != fixDateLen {
		return moment{}, wrongKind
	}
	hour := twoDigits(text, i+1)
	if hour < 0 {
		return moment{}, wrongKind
	}
	m, i, why := parseClock(text, i+3)
	if why != accepted {
		return m, why
	}
	if hour > 23 {
		return m, noSuchDate
	}
	m.seconds += days*daySeconds + hour*3600
	if i == len(text) || i == len(text)-1 && text[i] == 'Z' {
		return m, accepted
	}
	offset, why := parseZone(text[i:])
	m.seconds -= offset
	return m, why
}

// parseClock reads what follows the hours: :mm, :mm:ss or :mm:ss.fraction.
func parseClock(text []byte, i int) (m moment, end int, why refusal) {
	minute, second := twoDigits(text, i+1), int64(0)
	if minute < 0 || text[i] != ':' {
		return m, 0, wrongKind
	}
	i += 3
	if hasByteAt(text, i, ':') {
		second = twoDigits(text, i+1)
		if second < 0 {
			return m, 0, wrongKind
		}
		i += 3
		if hasByteAt(text, i, '.') || hasByteAt(text, i, ',') {
			m.nanos, i, why = parseNanos(text, i+1)
			if why != accepted {
				return m, 0, why
			}
		}
	}
	if minute > 59 || second > 59 {
		return m, 0, noSuchDate
	}
	m.seconds = minute*60 + second
	return m, i, accepted
}

// parseNanos reads the digits of a fraction of a second.
func parseNanos(text []byte, start int) (nanos int64, end int, why refusal) {
	nanos, end = digits(text, start, 9)
	if end == start {
		return 0, 0, wrongKind
	}
	nanos *= int64(powers[9-(end-start)])
	for ; end < len(text) && text[end]-'0' < 10; end++ {
		if text[end] != '0' {
			return 0, 0, losesDigits
		}
	}
	return nanos, end, accepted
}

// LeadingTimestamp is Timestamp for the commonest layout, at the start of text:
// the date last read, hh:mm:ss, and perhaps a fraction and a Z. It returns the
// length of that, or 0. The caller must check that nothing more follows.
func (c *Converter) LeadingTimestamp(text *[32]byte) (stored int64, length int) {
	const colons, zeros, safeDays = 0x0000ff0000ff0000, 0x30303a30303a3030, 106_000
	clock := binary.LittleEndian.Uint64(text[11:]) ^ zeros
	if [dateLen]byte(text[:]) != c.lastDate || text[0] == 0 || text[10] != 'T' && text[10] != ' ' || clock&colons != 0 ||
		tape.CountDigits(clock^0x3030303030303030) != 8 || c.lastDays > safeDays || c.lastDays < -safeDays || c.hasPattern() {
		return 0, 0
	}
	clock = clock*10 + clock>>8
	hour, minute, second := int64(byte(clock)), int64(byte(clock>>24)), int64(byte(clock>>48))
	if hour > 23 || minute > 59 || second > 59 {
		return 0, 0
	}
	stored, length = (c.lastDays*daySeconds+hour*3600+minute*60+second)*1e9, len("2024-01-02T10:57:42")
	word := binary.LittleEndian.Uint64(text[20:])
	if places := tape.CountDigits(word); text[19] == '.' && places > 0 {
		stored, length = stored+int64(tape.Digits(word, places)*powers[9-places]), 20+places
		if ninth := text[28] - '0'; places == 8 && ninth < 10 {
			stored, length = stored+int64(ninth), 29
		}
	}
	if text[length] == 'Z' {
		length++
	}
	return stored, length
}

// parseZone returns the seconds by which a zone is ahead of UTC.
func parseZone(zone []byte) (int64, refusal) {
	// Java writes the region after the offset, which alone fixes the instant.
	if open := bytes.IndexByte(zone, '['); open > 0 && bytes.IndexByte(zone, ']') == len(zone)-1 {
		zone = zone[:open]
	}
	zone = bytes.TrimPrefix(zone, []byte(" "))
	switch string(zone) {
	case "Z", "z", "UTC":
		return 0, accepted
	}
	hours, minutes := twoDigits(zone, 1), int64(-1)
	switch {
	case len(zone) == 3:
		minutes = 0
	case len(zone) == 5 || len(zone) == 6 && zone[3] == ':':
		minutes = twoDigits(zone, len(zone)-2)
	}
	if hours < 0 || hours > 23 || minutes < 0 || minutes > 59 || zone[0] != '+' && zone[0] != '-' {
		return 0, unknownZone
	}
	if zone[0] == '-' {
		return -hours*3600 - minutes*60, accepted
	}
	return hours*3600 + minutes*60, accepted
}

// parseDuration reads a time of day or a length of time, such as 10:57 or -1D02:03:04.5.
// A time of day with a zone becomes that of UTC.
func parseDuration(text []byte) (moment, refusal) {
	text, negative := bytes.CutPrefix(text, []byte("-"))
	hours, i := digits(text, 0, 9)
	if i == 0 {
		return moment{}, wrongKind
	}
	if hasByteAt(text, i, 'D') {
		hour := twoDigits(text, i+1)
		if hour < 0 || hour > 23 {
			return moment{}, wrongKind
		}
		hours, i = hours*24+hour, i+3
	}
	m, i, why := parseClock(text, i)
	m.seconds += hours * 3600
	if why == accepted && i < len(text) {
		offset, zoneRefusal := parseZone(text[i:])
		if zoneRefusal != accepted || negative || m.seconds > daySeconds {
			return m, wrongKind
		}
		if offset != 0 {
			_, m.seconds = floorDivide(m.seconds-offset, daySeconds)
		}
	}
	if negative {
		m = m.negated()
	}
	return m, why
}

// parsePattern reads text by a strptime pattern, which may be empty.
func parsePattern(text []byte, pattern string) (moment, refusal) {
	if pattern == "" {
		return moment{}, wrongKind
	}
	t, err := timefmt.ParseInLocation(string(text), pattern, time.UTC)
	if err != nil {
		return moment{}, wrongKind
	}
	// timefmt turns 30 February into March, and second 60 into the next minute. To detect
	// that, parse again with the month forced to January and the second to 0, and compare.
	if t.Day() <= 3 || t.Second() == 0 {
		written, err := timefmt.ParseInLocation(string(text)+"|01|00", pattern+"|%m|%S", time.UTC)
		if err == nil && (written.Day() != t.Day() || written.Minute() != t.Minute()) {
			return moment{}, noSuchDate
		}
	}
	// timefmt also takes a zone name that it does not know for UTC.
	if name, offset := t.Zone(); offset == 0 && name != "" && name != "UTC" && name != "GMT" && !strings.Contains(pattern, "z") {
		return moment{}, unknownZone
	}
	return moment{t.Unix() - epochSeconds, int64(t.Nanosecond())}, accepted
}

// CheckPattern returns what is wrong with a strptime pattern, if anything is.
func CheckPattern(pattern string) error {
	sample := time.Date(2024, time.November, 23, 10, 57, 42, 0, time.UTC)
	_, err := timefmt.ParseInLocation(timefmt.Format(sample, pattern), pattern, time.UTC)
	return err
}
