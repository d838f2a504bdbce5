package avro

import (
	"bytes"
	"errors"
	"math/big"
	"slices"
	"strconv"

	"github.com/qkafka/qkafka/table/tape"
)

const (
	// maxDecimalBytes keeps time linear, which printing a long number is not.
	maxDecimalBytes = 1024
	// maxPlaces keeps a scale that lies from costing its zeros.
	maxPlaces = 100
)

// AppendDecimal appends the exact text of a two's complement number with so many places.
func AppendDecimal(dst, unscaled []byte, places int) []byte {
	start := len(dst)
	if len(unscaled) <= 8 {
		n := int64(int8(unscaled[0]))
		for _, b := range unscaled[1:] {
			n = n<<8 | int64(b)
		}
		dst = strconv.AppendInt(dst, n, 10)
	} else {
		n := new(big.Int).SetBytes(unscaled)
		if unscaled[0] >= 0x80 {
			n.Sub(n, powerOfTwo(8*len(unscaled)))
		}
		dst = n.Append(dst, 10)
	}
	switch {
	case places == 0:
		return dst
	case places < 0 || places > maxPlaces:
		return strconv.AppendInt(append(dst, 'e'), -int64(places), 10)
	case dst[start] == '-':
		start++
	}
	for len(dst)-start <= places {
		dst = slices.Insert(dst, start, '0')
	}
	return slices.Insert(dst, len(dst)-places, '.')
}

func powerOfTwo(n int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(n)) }

// unscaled returns a decimal's text as t's two's complement bytes.
func (t *Type) unscaled(text []byte) ([]byte, error) {
	var scanned tape.Node
	if tape.ScanNumber(text, 0, &scanned) != len(text) || scanned.Flags&tape.NonFinite != 0 {
		return nil, errWrongKind
	}
	value, ok := new(big.Rat).SetString(string(text))
	shift, shiftOK := new(big.Rat).SetString("1e" + strconv.Itoa(t.places))
	if !ok || !shiftOK {
		return nil, errRange
	}
	if !value.Mul(value, shift).IsInt() {
		return nil, errDigits
	}
	n := value.Num()
	if t.precision > 0 && len(bytes.TrimPrefix(n.Append(nil, 10), []byte("-"))) > t.precision {
		return nil, errors.New("it has more digits than the precision")
	}
	magnitude := n
	if n.Sign() < 0 {
		magnitude = new(big.Int).Not(n)
	}
	size := magnitude.BitLen()/8 + 1
	if t.Kind == Fixed {
		if size > t.size {
			return nil, errRange
		}
		size = t.size
	}
	return n.Mod(n, powerOfTwo(8*size)).FillBytes(make([]byte, size)), nil
}
