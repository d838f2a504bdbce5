package cell

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"
	"strconv"

	"github.com/qkafka/qkafka/table"
)

// Class says whether a value is null, infinite or neither.
type Class uint8

// The classes of value.
const (
	Finite Class = iota
	Null
	Infinite
)

// Bits returns a stored item of up to eight bytes in the form of tape.AtomNode.
func Bits(t table.Type, data []byte) uint64 {
	switch {
	case len(data) == 8:
		return binary.LittleEndian.Uint64(data)
	case t == table.Real:
		return math.Float64bits(float64(math.Float32frombits(binary.LittleEndian.Uint32(data))))
	default:
		return uint64(table.Atom{Type: t, Data: string(data)}.Int())
	}
}

// Classify returns the class of a value given as Bits.
func Classify(t table.Type, bits uint64) Class {
	switch {
	case t.IsFloat():
		if f := math.Float64frombits(bits); math.IsNaN(f) {
			return Null
		} else if math.IsInf(f, 0) {
			return Infinite
		}
	case t.Width() > 1:
		if n, infinity := int64(bits), t.Infinity(); n < -infinity {
			return Null
		} else if n == infinity || n == -infinity {
			return Infinite
		}
	}
	return Finite
}

// ValueText returns the text of an atom or a string, and false for other values.
func ValueText(v table.Value) (string, bool) {
	atom, isAtom := v.(table.Atom)
	if text, ok := table.Text(v); ok || !isAtom {
		return text, ok
	}
	if atom.Type == table.GUID {
		return string(AppendGUID(nil, []byte(atom.Data))), true
	}
	var f Formatter
	return string(f.Append(nil, atom.Type, Bits(atom.Type, []byte(atom.Data)))), true
}

// AppendGUID appends a guid's sixteen bytes as a UUID.
func AppendGUID(dst, id []byte) []byte {
	dst = hex.AppendEncode(dst, id[:4])
	for _, group := range [...][]byte{id[4:6], id[6:8], id[8:10], id[10:]} {
		dst = hex.AppendEncode(append(dst, '-'), group)
	}
	return dst
}

// Formatter writes values as text that a Converter reads back to the same value.
// The zero value is ready.
type Formatter struct {
	// Neighbouring rows mostly share their date.
	lastDate [dateLen]byte
	lastDays int64
}

// Append appends a value given as Bits, with no quotes. A null is no text.
func (f *Formatter) Append(dst []byte, t table.Type, bits uint64) []byte {
	n := int64(bits)
	if class := Classify(t, bits); class == Null {
		return dst
	} else if class == Infinite {
		if n < 0 {
			dst = append(dst, '-')
		}
		return append(dst, "Infinity"...)
	}
	switch t {
	case table.Bool:
		return strconv.AppendBool(dst, n != 0)
	case table.Char:
		return append(dst, byte(n))
	case table.Real, table.Float:
		return AppendFloat(dst, math.Float64frombits(bits), 8*t.Width())
	case table.Timestamp:
		return f.AppendTimestamp(dst, n)
	case table.Datetime:
		return f.appendDatetime(dst, math.Float64frombits(bits))
	case table.Date:
		return f.appendDate(dst, n)
	case table.Month:
		years, month := floorDivide(n, 12)
		return appendYearMonth(dst, 2000+years, month+1)
	case table.Timespan, table.Minute, table.Second, table.Time:
		return appendDuration(dst, t, n)
	default:
		return AppendWhole(dst, n)
	}
}

// AppendTimestamp appends a finite timestamp.
func (f *Formatter) AppendTimestamp(dst []byte, n int64) []byte {
	seconds, nanos := floorDivide(n, 1e9)
	return f.appendInstant(dst, moment{seconds, nanos}, 9)
}

// AppendFloat appends a finite number of 32 or 64 bits, always with a point or an exponent.
func AppendFloat(dst []byte, f float64, width int) []byte {
	size := math.Abs(f)
	// A decimal of up to 15 digits that reads back as f is the only one of its
	// length to do so, and so without its last zeros is the shortest.
	if micros := int64(size*1e6 + 0.5); width == 64 && size < 1e8 && float64(micros)/1e6 == size {
		if math.Signbit(f) {
			dst = append(dst, '-')
		}
		whole := uint64(micros) / 1e6
		return appendMillionths(appendSmall(dst, whole), uint64(micros)-whole*1e6)
	}
	if size != 0 && size < 1e-6 || size >= 1e16 {
		return strconv.AppendFloat(dst, f, 'e', -1, width)
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, f, 'f', -1, width)
	if !slices.Contains(dst[start:], '.') {
		dst = append(dst, ".0"...)
	}
	return dst
}

func appendTwoDigits(dst []byte, n int64) []byte {
	tens := uint32(n) / 10
	return append(dst, '0'+byte(tens), '0'+byte(uint32(n)-10*tens))
}

// appendPadded appends n, which is not negative, with at least width digits.
func appendPadded(dst []byte, n int64, width int) []byte {
	for ; width > 1 && uint64(n) < powers[width-1]; width-- {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, n, 10)
}

func appendYearMonth(dst []byte, year, month int64) []byte {
	if year < 0 {
		dst, year = append(dst, '-'), -year
	} else if year > 9999 {
		dst = append(dst, '+')
	}
	return appendTwoDigits(append(appendPadded(dst, year, 4), '-'), month)
}

func (f *Formatter) appendDate(dst []byte, days int64) []byte {
	if days == f.lastDays && f.lastDate[0] != 0 {
		return appendWord(appendWord(dst, binary.LittleEndian.Uint64(f.lastDate[:]), 8), uint64(binary.LittleEndian.Uint16(f.lastDate[8:])), 2)
	}
	start := len(dst)
	year, month, day := calendarDate(days)
	dst = appendTwoDigits(append(appendYearMonth(dst, year, month), '-'), day)
	if len(dst)-start == dateLen {
		f.lastDate, f.lastDays = [dateLen]byte(dst[start:]), days
	}
	return dst
}

func (f *Formatter) appendInstant(dst []byte, m moment, places int) []byte {
	days, seconds := floorDivide(m.seconds, daySeconds)
	dst = appendWord(append(f.appendDate(dst, days), 'T'), timeOfDay(uint64(seconds)), 8)
	return appendNanos(dst, uint64(m.nanos), places)
}

// appendDatetime writes milliseconds, as q does, unless the value is finer.
func (f *Formatter) appendDatetime(dst []byte, days float64) []byte {
	seconds, millis := floorDivide(int64(math.Round(days*daySeconds*1e3)), 1e3)
	if m := (moment{seconds, millis * 1e6}); m.datetime() == days {
		return f.appendInstant(dst, m, 3)
	}
	whole, fraction := math.Modf(days)
	seconds, nanos := floorDivide(int64(math.Round(fraction*daySeconds*1e9)), 1e9)
	return f.appendInstant(dst, moment{int64(whole)*daySeconds + seconds, nanos}, 9)
}

// appendClock appends what follows the hours, with 0, 3 or 9 decimal places.
func appendClock(dst []byte, seconds, nanos int64, places int) []byte {
	dst = appendWord(dst, timeOfDay(uint64(seconds))>>16, len(":mm:ss"))
	if places > 0 {
		return appendNanos(dst, uint64(nanos), places)
	}
	return dst
}

func appendDuration(dst []byte, t table.Type, n int64) []byte {
	if n < 0 {
		dst, n = append(dst, '-'), -n
	}
	switch t {
	case table.Minute:
		return appendTwoDigits(append(appendPadded(dst, n/60, 2), ':'), n%60)
	case table.Second:
		return appendClock(appendPadded(dst, n/3600, 2), n%3600, 0, 0)
	case table.Time:
		return appendClock(appendPadded(dst, n/3600e3, 2), n/1e3%3600, n%1e3*1e6, 3)
	default:
		seconds := n / 1e9
		dst = append(strconv.AppendInt(dst, seconds/daySeconds, 10), 'D')
		return appendClock(appendTwoDigits(dst, seconds/3600%24), seconds%3600, n%1e9, 9)
	}
}
