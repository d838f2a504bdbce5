package cell

import (
	"bytes"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"unsafe"

	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

var powers = &tape.Powers

// Each of these is exact as a float64.
var floatPowers = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10,
	1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22}

// asNumber returns n if it is a Number. If n is text that spells a number, it parses
// that into quoted and returns quoted. Otherwise it returns nil.
func asNumber(n *tape.Node, text []byte, quoted *tape.Node) *tape.Node {
	if n.Kind == tape.Number {
		return n
	}
	start := 0
	if len(text) > 1 && text[0] == '+' && text[1] != '-' {
		start = 1
	}
	if tape.ScanNumber(text, start, quoted) == len(text) {
		return quoted
	}
	word, ok := nonFiniteWords[string(text)]
	if !ok {
		return nil
	}
	tape.ScanNumber(word, 0, quoted)
	return quoted
}

// ShortFloat returns a Number as a float where one division gives it, correctly
// rounded, because both its digits and its power of ten are exact floats.
func ShortFloat(n *tape.Node) (float64, bool) {
	scale := uint(-int(n.Exp))
	if n.Bits > 1<<53 || scale >= uint(len(floatPowers)) || n.Flags&(tape.Inexact|tape.NonFinite) != 0 {
		return 0, false
	}
	f := float64(int64(n.Bits)) / floatPowers[scale]
	if n.Flags&tape.Negative != 0 {
		f = -f
	}
	return f, true
}

// Long returns a Number as a long where it is written as a whole number and is
// neither q's null nor an infinity.
func Long(n *tape.Node) (int64, bool) {
	if n.Flags&^tape.Negative != 0 || n.Exp != 0 || n.Bits >= math.MaxInt64 {
		return 0, false
	}
	if n.Flags != 0 {
		return -int64(n.Bits), true
	}
	return int64(n.Bits), true
}

func floatBits(t table.Type, n *tape.Node, text []byte) (int64, refusal) {
	f, ok := ShortFloat(n)
	// Rounding to a float and then to a real is safe only if both operands are exact as reals.
	ok = ok && (t != table.Real || n.Bits <= 1<<24 && n.Exp >= -10)
	if n.Flags&tape.NonFinite != 0 {
		f = math.Float64frombits(n.Bits)
	} else if !ok {
		var err error
		text = shortenWholePart(text)
		f, err = strconv.ParseFloat(unsafe.String(unsafe.SliceData(text), len(text)), 8*t.Width())
		if err != nil {
			return 0, outOfRange
		}
	}
	if t == table.Real {
		return int64(math.Float32bits(float32(f))), accepted
	}
	return int64(math.Float64bits(f)), accepted
}

// shortenWholePart returns a number with few digits before its point. ParseFloat
// can lose count of those beyond 800, and then gives a value that is far too small.
func shortenWholePart(text []byte) []byte {
	const safe = 700
	if len(text) <= safe {
		return text
	}
	mantissa, power, _ := bytes.Cut(bytes.ToLower(text), []byte("e"))
	whole, fraction, _ := bytes.Cut(mantissa, []byte("."))
	if len(whole) <= safe {
		return text
	}
	exp, _ := strconv.ParseInt(string(power), 10, 40) // 0 if there is none, and the limit if beyond it
	return fmt.Appendf(nil, "%s.%s%se%d", whole[:safe], whole[safe:], fraction, exp+int64(len(whole)-safe))
}

func intBits(t table.Type, n *tape.Node) (int64, refusal) {
	if n.Flags&tape.NonFinite != 0 {
		return nonFiniteBits(t, n)
	}
	whole, fraction, _, why := splitNumber(n)
	negative := n.Flags&tape.Negative != 0 && whole != 0
	switch limit := uint64(t.Infinity()); {
	case why == losesDigits || fraction != 0:
		return 0, notWhole
	case why != accepted:
		return 0, why
	case t == table.Byte:
		if negative || whole > math.MaxUint8 {
			return 0, outOfRange
		}
	case whole == limit || negative && whole == limit+1:
		return 0, reserved
	case whole > limit:
		return 0, outOfRange
	}
	if negative {
		return -int64(whole), accepted
	}
	return int64(whole), accepted
}

func nonFiniteBits(t table.Type, n *tape.Node) (int64, refusal) {
	switch f := math.Float64frombits(n.Bits); {
	case math.IsNaN(f) || t == table.Byte:
		return 0, wrongKind
	case t == table.Datetime:
		return int64(n.Bits), accepted
	case f < 0:
		return -t.Infinity(), accepted
	default:
		return t.Infinity(), accepted
	}
}

// splitNumber returns the absolute value of a finite Number as whole + fraction/scale.
func splitNumber(n *tape.Node) (whole, fraction, scale uint64, why refusal) {
	mantissa, exp := n.Bits, int(n.Exp)
	for exp <= -len(powers) && mantissa%10 == 0 {
		mantissa, exp = mantissa/10, exp+1
	}
	switch {
	case exp < 0 && n.Flags&tape.Inexact != 0 || exp <= -len(powers):
		return 0, 0, 1, losesDigits
	case n.Flags&tape.Inexact != 0 || exp >= len(powers):
		return 0, 0, 1, outOfRange
	case exp < 0:
		scale = powers[-exp]
		return mantissa / scale, mantissa % scale, scale, accepted
	}
	overflow, whole := bits.Mul64(mantissa, powers[exp])
	if overflow != 0 {
		return 0, 0, 1, outOfRange
	}
	return whole, 0, 1, accepted
}
