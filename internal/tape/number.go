package tape

import (
	"bytes"
	"math"

	"github.com/qkafka/qkafka/table"
)

// Flags describes a Number, whose value is Bits times ten to the Exp.
type Flags uint8

// The flags of a Number.
const (
	Negative  Flags = 1 << iota
	Fraction        // written with a point or an exponent
	Inexact         // too many digits for Bits and Exp: only Text has the value
	NonFinite       // NaN or an infinity, as a float64 in Bits
	Loose           // a form that JSON forbids: 007, .5 or 5.
)

// maxDigits is the most decimal digits that always fit in Bits.
const maxDigits = 19

// ScanNumber reads the decimal at b[i:] into n's Kind, Flags, Exp and Bits. It
// returns where the number ends, or -1 if there is none.
func ScanNumber(b []byte, i int, n *Node) int {
	var flags Flags
	if i < len(b) && b[i] == '-' {
		flags = Negative
		i++
	}
	start, mantissa, exp := i, uint64(0), 0
	for ; uint(i) < uint(len(b)) && b[i]-'0' < 10; i++ {
		mantissa = mantissa*10 + uint64(b[i]-'0')
	}
	digits := i - start
	if digits == 0 || b[start] == '0' && digits > 1 {
		flags |= Loose
	}
	if i < len(b) && b[i] == '.' {
		i++
		point := i
		for ; uint(i) < uint(len(b)) && b[i]-'0' < 10; i++ {
			mantissa = mantissa*10 + uint64(b[i]-'0')
		}
		flags |= Fraction
		exp = point - i
		if exp == 0 {
			flags |= Loose
		}
		digits -= exp
	}
	n.Kind, n.Flags, n.Exp, n.Bits = Number, flags, int16(exp), mantissa
	if uint(digits-1) >= maxDigits || i < len(b) && b[i]|0x20 == 'e' {
		return scanUnusual(b, start, i, digits, exp, n)
	}
	return i
}

// scanUnusual finishes a number that has no digits, too many, or an exponent.
func scanUnusual(b []byte, start, i, digits, exp int, n *Node) int {
	if digits == 0 {
		return scanNonFinite(b, start, n)
	}
	if digits > maxDigits {
		exp += keepSignificant(b[start:i], n)
	}
	if i < len(b) && b[i]|0x20 == 'e' {
		n.Flags |= Fraction
		sign, power := 1, 0
		i++
		if i < len(b) && (b[i] == '-' || b[i] == '+') {
			if b[i] == '-' {
				sign = -1
			}
			i++
		}
		first := i
		for ; i < len(b) && b[i]-'0' < 10; i++ {
			power = min(power*10+int(b[i]-'0'), 1<<40)
		}
		if i == first {
			return -1
		}
		exp += sign * power
	}
	if n.Bits == 0 {
		exp = 0
	}
	n.Exp = int16(exp)
	if int(n.Exp) != exp {
		n.Flags |= Inexact
	}
	return i
}

// keepSignificant sets n.Bits from digits without their outer zeros, and returns
// how many it cut from the end.
func keepSignificant(digits []byte, n *Node) int {
	kept := bytes.TrimRight(digits, "0.")
	zeros := bytes.Count(digits[len(kept):], []byte("0"))
	n.Bits = 0
	count := 0
	for _, c := range bytes.TrimLeft(kept, "0.") {
		if c == '.' {
			continue
		}
		count++
		if count > maxDigits {
			n.Flags |= Inexact
			break
		}
		n.Bits = n.Bits*10 + uint64(c-'0')
	}
	return zeros
}

func scanNonFinite(b []byte, i int, n *Node) int {
	for _, word := range [...]string{"Infinity", "inf", "Inf", "NaN", "nan"} {
		if len(b)-i < len(word) || string(b[i:i+len(word)]) != word {
			continue
		}
		value := math.Inf(1)
		if word[1] == 'a' {
			value = math.Float64frombits(table.NullFloatBits)
		} else if n.Flags&Negative != 0 {
			value = -value
		}
		n.Flags, n.Bits = NonFinite|Fraction, math.Float64bits(value)
		return i + len(word)
	}
	return -1
}
