package arrow

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/table"
)

// integerFormat is an Arrow integer type and the narrowest q type that holds it.
type integerFormat struct {
	target table.Type
	load   func(s *source, slot int) int64
}

var integerFormats = map[string]integerFormat{
	"c": {table.Short, loadInteger[int8]}, "C": {table.Short, loadInteger[uint8]},
	"s": {table.Short, loadInteger[int16]}, "S": {table.Int, loadInteger[uint16]},
	"i": {table.Int, loadInteger[int32]}, "I": {table.Long, loadInteger[uint32]},
	"l": {table.Long, loadInteger[int64]}, "L": {table.Long, loadInteger[uint64]},
}

func loadInteger[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](s *source, slot int) int64 {
	return int64(load[T](s, 1, slot))
}

// bindFlat binds a format that has no children. A tag that does not fit the
// format is ignored, since a consumer's cast can leave a stale one.
func (r *reader) bindFlat() error {
	tagged, _ := table.TypeOfLetter(r.tag)
	integer, isInteger := integerFormats[r.format]
	c, isTime := timeUnitOf(r.format)
	switch {
	case r.format == "b":
		r.bindBool()
	case isTime:
		r.bindTime(c, tagged)
	case r.format == fixedFormats[tagged] && (tagged == table.Byte || tagged == table.GUID || tagged == table.Datetime):
		r.bindCopy(tagged)
	case isInteger:
		r.bindInteger(integer)
	case r.format == "e":
		r.bindHalf()
	case r.format == "f":
		r.bindCopy(table.Real)
	case r.format == "g":
		r.bindCopy(table.Float)
	case strings.HasPrefix(r.format, "d:"):
		return r.bindDecimal()
	default:
		return r.bindText()
	}
	return nil
}

func (r *reader) bindBool() {
	r.empty = table.NewVector(table.Bool)
	r.addValid = func(out *table.Vector, slot int) error {
		var b byte
		if r.bit(1, slot) {
			b = 1
		}
		out.Data = append(out.Data, b)
		return nil
	}
}

func (r *reader) bindCopy(t table.Type) {
	r.empty = table.NewMasked(t)
	r.addValid = func(out *table.Vector, slot int) error {
		out.Data = append(out.Data, r.item(slot, t.Width())...)
		return nil
	}
	r.addAll = func(out *table.Vector, from, to int) bool {
		share(&out.Data, r.bytes(1, from*t.Width(), to*t.Width()))
		return true
	}
}

func (r *reader) bindInteger(format integerFormat) {
	null, unsigned := format.target.Null(), r.format == "L"
	r.empty = table.NewVector(format.target)
	r.addValid = func(out *table.Vector, slot int) error {
		switch n := format.load(r.source, slot); {
		case unsigned && n < 0:
			return fmt.Errorf("%d is too large for a long", uint64(n))
		case n == null:
			return fmt.Errorf("%d would become the null %s", n, format.target)
		default:
			out.AppendInt(n)
			return nil
		}
	}
	if r.format == "l" {
		r.addAll = func(out *table.Vector, from, to int) bool {
			data := r.bytes(1, from*8, to*8)
			if slices.Contains(viewAs[int64](data), null) {
				return false
			}
			share(&out.Data, data)
			return true
		}
	}
}

func (r *reader) bindTime(c timeUnit, tagged table.Type) {
	target := c.defaultType
	if own, _ := timeUnitOf(fixedFormats[tagged]); own == c {
		target = tagged
	}
	convert, count := newConversion(target, c), loadInteger[int64]
	if c.width == 4 {
		count = loadInteger[int32]
	}
	r.empty = table.NewVector(target)
	r.addValid = func(out *table.Vector, slot int) error {
		n, exact := convert.toQ(count(r.source, slot))
		if !exact {
			return fmt.Errorf("no q %s equals %d of Arrow format %q", target, count(r.source, slot), r.format)
		}
		out.AppendInt(n)
		return nil
	}
	if c.width == 8 && target.Width() == 8 {
		r.addAll = func(out *table.Vector, from, to int) bool {
			reserve(out, to-from)
			data := out.Data[:len(out.Data)+8*(to-from)]
			converted := viewAs[int64](data[len(out.Data):])
			for i, n := range viewAs[int64](r.bytes(1, from*8, to*8)) {
				var exact bool
				converted[i], exact = convert.toQ(n)
				if !exact {
					return false
				}
			}
			out.Data = data
			return true
		}
	}
}

func (r *reader) bindHalf() {
	r.empty = table.NewVector(table.Real)
	r.addValid = func(out *table.Vector, slot int) error {
		out.AppendFloat(halfToFloat(load[uint16](r.source, 1, slot)))
		return nil
	}
}

// halfToFloat reads IEEE 754 binary16: a sign, 5 bits of exponent, 10 of fraction.
func halfToFloat(bits uint16) float64 {
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&0x1f), float64(bits&0x3ff)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 0x1f:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return math.Inf(int(sign))
	default:
		return math.Float64frombits(table.NullFloatBits)
	}
}

// bindDecimal reads "d:precision,scale[,bits]" as strings, since no q number holds every
// decimal exactly.
func (r *reader) bindDecimal() error {
	const maxScale = 1000 // a scale costs that many bytes in each row
	parts := append(strings.Split(r.format, ","), "128")
	if len(parts) < 3 {
		return r.unsupported()
	}
	scale, err := strconv.Atoi(parts[1])
	width := map[string]int{"32": 4, "64": 8, "128": 16, "256": 32}[parts[2]]
	if err != nil || width == 0 || scale > maxScale || scale < -maxScale {
		return r.unsupported()
	}
	r.empty = table.NewList(table.Char)
	r.addValid = func(out *table.Vector, slot int) error {
		var text [80]byte
		var buffer [32]byte
		bigEndian := append(buffer[:0], r.item(slot, width)...)
		slices.Reverse(bigEndian)
		out.AppendText(cell.AppendPlainDecimal(text[:0], bigEndian, scale))
		return nil
	}
	return nil
}
