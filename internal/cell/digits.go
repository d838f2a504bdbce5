package cell

import (
	"encoding/binary"
	"math/bits"
	"strconv"
)

// These write up to eight digits at once, as a little-endian word. strconv takes
// twice as long, and numbers are most of what is published.

const zeros = 0x3030303030303030

// fourDigits holds the digits of each number below 1e4, as bytes of 0 to 9.
var fourDigits = func() (all [1e4]uint32) {
	for n := range uint32(len(all)) {
		all[n] = n/1000 | n/100%10<<8 | n/10%10<<16 | n%10<<24
	}
	return all
}()

// eightDigits is fourDigits for a number below 1e8.
func eightDigits(n uint64) uint64 {
	high := uint32(n) / 1e4
	return uint64(fourDigits[high]) | uint64(fourDigits[uint32(n)-high*1e4])<<32
}

// appendWord appends the first count bytes of a word.
func appendWord(dst []byte, word uint64, count int) []byte {
	return binary.LittleEndian.AppendUint64(dst, word)[:len(dst)+count]
}

// AppendWhole appends a whole number.
func AppendWhole(dst []byte, n int64) []byte {
	size := uint64(n)
	switch {
	case n >= 1e16 || n <= -1e16:
		return strconv.AppendInt(dst, n, 10)
	case n < 0:
		dst, size = append(dst, '-'), -size
	}
	if size < 1e8 {
		return appendSmall(dst, size)
	}
	return appendWord(appendSmall(dst, size/1e8), eightDigits(size%1e8)|zeros, 8)
}

// appendSmall appends a number below 1e8.
func appendSmall(dst []byte, n uint64) []byte {
	word := eightDigits(n)
	leading := bits.TrailingZeros64(word|1<<56) &^ 7
	return appendWord(dst, (word|zeros)>>leading, 8-leading>>3)
}

// appendMillionths appends a point and up to six places, without trailing zeros but with at least one digit.
func appendMillionths(dst []byte, millionths uint64) []byte {
	word := eightDigits(millionths) >> 8
	return appendWord(dst, (word|zeros)&^0xff|'.', 8-bits.LeadingZeros64(word|1<<8)>>3)
}

// timeOfDay returns the text hh:mm:ss of fewer seconds than a day has.
func timeOfDay(seconds uint64) uint64 {
	const colons = (':'-'0')<<16 | (':'-'0')<<40
	return eightDigits(seconds/3600*1e6+seconds/60%60*1e3+seconds%60) | zeros | colons
}

// appendNanos appends a point and 3 or 9 places of a second.
func appendNanos(dst []byte, nanos uint64, places int) []byte {
	return appendWord(append(dst, '.', '0'+byte(nanos/1e8)), eightDigits(nanos%1e8)|zeros, places-1)
}
