package cell

import (
	"bytes"
	"math/big"
	"slices"
	"strconv"
)

const (
	// MaxDecimalBytes limits the size of a decimal, as printing one takes more than linear time.
	MaxDecimalBytes = 1024
	// maxPlaces keeps a huge scale in a bad message from being written out as zeros.
	maxPlaces = 100
)

// AppendDecimal appends the exact text of a big-endian two's complement number with
// so many places. It writes an exponent if the places are negative or very many.
func AppendDecimal(dst, unscaled []byte, places int) []byte {
	if places >= 0 && places <= maxPlaces {
		return AppendPlainDecimal(dst, unscaled, places)
	}
	start := len(dst)
	dst = AppendPlainDecimal(dst, unscaled, 0)
	// Debezium gives numeric(5,-2) 2046 places, all of them zeros.
	if zeros := len(dst) - start - len(bytes.TrimRight(dst[start:], "0")); places > 0 && zeros >= places {
		return dst[:len(dst)-places]
	}
	return strconv.AppendInt(append(dst, 'e'), -int64(places), 10)
}

// AppendPlainDecimal is AppendDecimal but writes zeros in place of an exponent. The caller must limit places.
func AppendPlainDecimal(dst, unscaled []byte, places int) []byte {
	start := len(dst)
	// Strip the sign padding of fixed-width values. Most then fit in 64 bits.
	for len(unscaled) > 8 && int8(unscaled[0]) == int8(unscaled[1])>>7 {
		unscaled = unscaled[1:]
	}
	if len(unscaled) <= 8 {
		n := int64(int8(unscaled[0]))
		for _, b := range unscaled[1:] {
			n = n<<8 | int64(b)
		}
		dst = strconv.AppendInt(dst, n, 10)
	} else {
		n := new(big.Int).SetBytes(unscaled)
		if unscaled[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
		}
		dst = n.Append(dst, 10)
	}
	switch {
	case places == 0, places < 0 && dst[start] == '0':
		return dst
	case places < 0:
		return insertZeros(dst, len(dst), -places)
	case dst[start] == '-':
		start++
	}
	if digits := len(dst) - start; digits <= places {
		dst = insertZeros(dst, start, places+1-digits)
	}
	return slices.Insert(dst, len(dst)-places, '.')
}

func insertZeros(text []byte, at, count int) []byte {
	text = slices.Grow(text, count)[:len(text)+count]
	copy(text[at+count:], text[at:])
	for i := range count {
		text[at+i] = '0'
	}
	return text
}
