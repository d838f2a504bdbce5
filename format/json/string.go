package json

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"

	"github.com/qkafka/qkafka/internal/tape"
)

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// specialBytes sets the top bit of each quote, backslash and control character in a word
// of eight bytes. Only the lowest bit set is reliable, because a carry can disturb later
// bytes. Flipping bit 1 moves the quote to 0x20, beside the control characters, so that
// one comparison finds both. All other bytes are called plain: a JSON string holds them
// without an escape.
func specialBytes(word uint64) uint64 {
	return ^masks{quoteFlip, quoteCarry, backslashFlip, lowBits}.plain(word) & highBits
}

const (
	quoteFlip, quoteCarry = ^uint64(lowBits * 2), lowBits * 0x21
	backslashFlip         = ^uint64(lowBits * '\\')
)

// masks holds the constants of specialBytes. Loops read them from masksInMemory, so that
// the compiler keeps them in registers and does not rebuild each one for every word.
type masks struct{ quoteFlip, quoteCarry, backslashFlip, backslashCarry uint64 }

var masksInMemory = masks{quoteFlip, quoteCarry, backslashFlip, lowBits}

// plain sets the top bit of each byte that needs no escape.
func (k masks) plain(word uint64) uint64 {
	return (word^k.quoteFlip+k.quoteCarry)&(word^k.backslashFlip+k.backslashCarry) | word
}

// PlainPrefix zeroes a word from its first quote, backslash or control character onwards.
// It reports true if the word has none.
func PlainPrefix(word uint64) (uint64, bool) {
	marks := specialBytes(word)
	return word & (marks&-marks>>7 - 1), marks == 0
}

// PlainLength returns the number of bytes in a word before its first quote, backslash or
// control character.
func PlainLength(word uint64) int { return bits.TrailingZeros64(specialBytes(word)) >> 3 }

// PlainEnd returns the first index from i that holds a quote, a backslash or a control
// character, or len(b). It may read past b, within its capacity.
func PlainEnd(b []byte, i int) int {
	for ; i < len(b) && i+8 <= cap(b); i += 8 {
		if marks := specialBytes(binary.LittleEndian.Uint64(b[i : i+8])); marks != 0 {
			return min(i+bits.TrailingZeros64(marks)>>3, len(b))
		}
	}
	for i < len(b) && b[i] >= ' ' && b[i] != '"' && b[i] != '\\' {
		i++
	}
	return min(i, len(b))
}

// appendPlain appends b[i:PlainEnd(b, i)], and returns that end. It copies and searches in
// one loop, so that there is one loop exit to mispredict instead of two.
func appendPlain(dst, b []byte, i int) ([]byte, int) {
	used := len(dst)
	n, found := copyPlain(dst[used:cap(dst)], b[i:])
	dst, i = dst[:used+n], i+n
	if found {
		return dst, i
	}
	end := PlainEnd(b, i)
	return append(dst, b[i:end]...), end
}

// block is how many bytes copyPlain takes at once.
const block = 32

// copyPlain copies whole blocks while both slices have one left. It returns the number of
// plain bytes copied, and whether it stopped at a byte that is not plain.
func copyPlain(to, from []byte) (n int, found bool) {
	src, dst := unsafe.Pointer(unsafe.SliceData(from)), unsafe.Pointer(unsafe.SliceData(to))
	k := masksInMemory
	// Bounds checks would take a third of this loop's time. The limit last makes them
	// unnecessary.
	for last := min(len(from), len(to)) - block; n <= last; n += block {
		text := (*[block]byte)(unsafe.Add(src, n))
		a, b := k.plain(binary.LittleEndian.Uint64(text[:])), k.plain(binary.LittleEndian.Uint64(text[8:]))
		c, d := k.plain(binary.LittleEndian.Uint64(text[16:])), k.plain(binary.LittleEndian.Uint64(text[24:]))
		*(*[16]byte)(unsafe.Add(dst, n)) = [16]byte(text[:])
		*(*[16]byte)(unsafe.Add(dst, n+16)) = [16]byte(text[16:])
		if ^(a&b&c&d)&highBits != 0 {
			return n + bits.TrailingZeros32(clearTopBits(a)|clearTopBits(b)<<8|clearTopBits(c)<<16|clearTopBits(d)<<24), true
		}
	}
	return n, false
}

// clearTopBits returns a bitmap of the bytes in word whose top bit is clear.
func clearTopBits(word uint64) uint32 { return uint32(^word & highBits * 0x0002040810204081 >> 56) }

var unescapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unescape stores in t.Scratch the text of the string that starts at b[start:]. It returns
// the text's span and the index after the closing quote, or -1.
func (s *Scanner) unescape(t *tape.Tape, b []byte, start int) (tape.Span, int) {
	first := len(t.Scratch)
	var end int
	t.Scratch, end = s.AppendText(t.Scratch, b, start)
	if end < 0 {
		return tape.Span{}, -1
	}
	return t.ScratchFrom(first), end
}

// AppendText appends the unescaped text of a string, where start is the index after its
// opening quote. It returns the index after the closing quote, or -1. It may read past b,
// within its capacity.
func (s *Scanner) AppendText(dst, b []byte, start int) ([]byte, int) {
	padded := b[:min(len(b)+block, cap(b))]
	for {
		// With padding, even a message's last string is copied by blocks.
		n, found := copyPlain(dst[len(dst):cap(dst)], padded[start:])
		i := start + n
		if found && i < len(b) {
			dst = dst[:len(dst)+n]
		} else {
			dst, i = appendPlain(dst, b, start)
		}
		if c := Peek(b, i); c == '"' {
			return dst, i + 1
		} else if c != '\\' {
			return dst, s.fail(i, "a closing quote, with control characters escaped")
		}
		if c := unescapes[Peek(b, i+1)]; c != 0 {
			dst, start = append(dst, c), i+2
		} else {
			r := codeUnit(b, i)
			start = i + 6
			if r < 0 {
				return dst, s.fail(i, "an escape")
			}
			if utf16.IsSurrogate(r) {
				r = utf16.DecodeRune(r, codeUnit(b, start))
				if r == utf8.RuneError {
					return dst, s.fail(i, "both halves of a surrogate pair")
				}
				start += 6
			}
			dst = utf8.AppendRune(dst, r)
		}
	}
}

// codeUnit returns the value of the \uXXXX at b[i:], or -1.
func codeUnit(b []byte, i int) rune {
	if i+6 > len(b) || b[i] != '\\' || b[i+1] != 'u' {
		return -1
	}
	var r rune
	for _, c := range b[i+2 : i+6] {
		switch {
		case c-'0' < 10:
			r = r<<4 | rune(c-'0')
		case c|0x20-'a' < 6:
			r = r<<4 | rune(c|0x20-'a'+10)
		default:
			return -1
		}
	}
	return r
}

// appendString appends text as a JSON string. It reports false if that is not UTF-8.
func appendString(dst, text []byte) ([]byte, bool) {
	if n := len(text); n < 8 && cap(text) >= 8 {
		// Most symbols are one word of plain ASCII.
		word := binary.LittleEndian.Uint64(text[:8])
		if (specialBytes(word)|word&highBits)&(1<<(8*n)-1) == 0 {
			return append(binary.LittleEndian.AppendUint64(append(dst, '"'), word)[:len(dst)+1+n], '"'), true
		}
	}
	if !utf8.Valid(text) {
		return dst, false
	}
	dst = append(dst, '"')
	for {
		var end int
		dst, end = appendPlain(dst, text, 0)
		if end == len(text) {
			return append(dst, '"'), true
		}
		const hex = "0123456789abcdef"
		if c := text[end]; escapes[c] != 0 {
			dst = append(dst, '\\', escapes[c])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
		text = text[end+1:]
	}
}

var escapes = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}
