package json

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/qkafka/qkafka/table/tape"
)

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// special marks the quotes, backslashes and control characters among eight
// bytes. Only the lowest mark is sure. Flipping bit 1 moves the quote to 0x20,
// beside the control characters, so that one comparison finds both.
func special(word uint64) uint64 {
	return ((word ^ lowBits*2 - lowBits*0x21) | (word ^ lowBits*'\\' - lowBits)) &^ word & highBits
}

// PlainLength returns how many of a word's first bytes a string holds as they are.
func PlainLength(word uint64) int { return bits.TrailingZeros64(special(word)) >> 3 }

// PlainEnd returns the first place from i that holds a quote, a backslash or a
// control character, or len(b). It may read past b, within its capacity.
func PlainEnd(b []byte, i int) int {
	for ; i < len(b) && i+8 <= cap(b); i += 8 {
		if marks := special(binary.LittleEndian.Uint64(b[i : i+8])); marks != 0 {
			return min(i+bits.TrailingZeros64(marks)>>3, len(b))
		}
	}
	for i < len(b) && b[i] >= ' ' && b[i] != '"' && b[i] != '\\' {
		i++
	}
	return min(i, len(b))
}

// appendPlain appends b[i:PlainEnd(b, i)], and returns that end. Copying and
// searching in one loop leaves the processor one length to guess, and not two.
func appendPlain(dst, b []byte, i int) ([]byte, int) {
	const block = 32
	for used := len(dst); i+block <= len(b) && used+block <= cap(dst); used, i = used+block, i+block {
		from, to := (*[block]byte)(b[i:]), (*[block]byte)(dst[used:used+block])
		*(*[16]byte)(to[:]), *(*[16]byte)(to[16:]) = [16]byte(from[:]), [16]byte(from[16:])
		first, second := special(binary.LittleEndian.Uint64(from[:])), special(binary.LittleEndian.Uint64(from[8:]))
		third, fourth := special(binary.LittleEndian.Uint64(from[16:])), special(binary.LittleEndian.Uint64(from[24:]))
		if first|second|third|fourth != 0 {
			n := bits.TrailingZeros64(gather(first) | gather(second)<<8 | gather(third)<<16 | gather(fourth)<<24)
			return dst[:used+n], i + n
		}
		dst = dst[:used+block]
	}
	end := PlainEnd(b, i)
	return append(dst, b[i:end]...), end
}

// gather packs the marks of eight bytes into eight bits.
func gather(marks uint64) uint64 { return marks * 0x0002040810204081 >> 56 }

var unescapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// escaped resolves the string whose text starts at b[start:].
func (s *Scanner) escaped(t *tape.Tape, b []byte, start int) (tape.Span, int) {
	first := len(t.Scratch)
	var end int
	if t.Scratch, end = s.AppendText(t.Scratch, b, start); end < 0 {
		return tape.Span{}, -1
	}
	return t.ScratchFrom(first), end
}

// AppendText appends the text of a string, from b[start:] just inside its quote.
// It returns the place after the closing quote, or -1.
func (s *Scanner) AppendText(dst, b []byte, start int) ([]byte, int) {
	for {
		var i int
		dst, i = appendPlain(dst, b, start)
		if c := Peek(b, i); c == '"' {
			return dst, i + 1
		} else if c != '\\' {
			return dst, s.fail(i, "a closing quote, with control characters escaped")
		}
		if c := unescapes[Peek(b, i+1)]; c != 0 {
			dst, start = append(dst, c), i+2
		} else {
			r := codeUnit(b, i)
			if start = i + 6; r < 0 {
				return dst, s.fail(i, "an escape")
			}
			if utf16.IsSurrogate(r) {
				if r = utf16.DecodeRune(r, codeUnit(b, start)); r == utf8.RuneError {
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
	if !utf8.Valid(text) {
		return dst, false
	}
	dst = append(dst, '"')
	for {
		var end int
		if dst, end = appendPlain(dst, text, 0); end == len(text) {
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
