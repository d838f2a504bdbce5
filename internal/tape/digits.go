package tape

import "math/bits"

// These read eight bytes of text at once, as a little-endian word, with no
// branches to mispredict.

// NonDigits sets the top bit of each byte of a word that is not a digit. After a
// byte that is not ASCII, a digit may be marked too.
func NonDigits(word uint64) uint64 {
	word ^= 0x3030303030303030
	return (word + 0x7676767676767676 | word) & 0x8080808080808080
}

// CountDigits returns how many of a word's first bytes are digits.
func CountDigits(word uint64) int { return bits.TrailingZeros64(NonDigits(word)) >> 3 }

// Digits returns the number that a word's first count bytes spell, 1 to 8 of them.
func Digits(word uint64, count int) uint64 {
	word = word << ((64 - 8*uint(count)) & 63) & 0x0f0f0f0f0f0f0f0f
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32
}

// Powers holds the powers of ten that fit in a uint64.
var Powers = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10,
	1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19}
