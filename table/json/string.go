package json

import (
	"bytes"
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
	for start := i; i < len(b) && i+8 <= cap(b); i += 8 {
		if i-start == longText {
			if i = skipLongText(b, i); i+8 > cap(b) {
				break
			}
		}
		if marks := special(binary.LittleEndian.Uint64(b[i : i+8])); marks != 0 {
			return min(i+bits.TrailingZeros64(marks)>>3, len(b))
		}
	}
	for i < len(b) && b[i] >= ' ' && b[i] != '"' && b[i] != '\\' {
		i++
	}
	return min(i, len(b))
}

// longText is the length from which a string is likely to go on for long.
const longText = 32

// skipLongText returns a place from i, at or shortly before the end of the plain
// text. The library's searches use vector instructions, which leaves only control
// characters to look for here.
func skipLongText(b []byte, i int) int {
	// A bounded stretch keeps text with many escapes linear.
	const stretch = 512
	for {
		text := b[i:min(i+stretch, len(b))]
		if end := bytes.IndexByte(text, '"'); end >= 0 {
			text = text[:end]
		}
		if end := bytes.IndexByte(text, '\\'); end >= 0 {
			text = text[:end]
		}
		var controls uint64
		rest := text
		for ; len(rest) >= 32; rest = rest[32:] {
			controls |= belowSpace(rest) | belowSpace(rest[8:]) | belowSpace(rest[16:]) | belowSpace(rest[24:])
		}
		if len(text) >= 32 {
			rest = text[len(text)-32:]
			controls |= belowSpace(rest) | belowSpace(rest[8:]) | belowSpace(rest[16:]) | belowSpace(rest[24:])
		}
		if controls&highBits != 0 || len(text) < 32 {
			return i
		}
		if i += len(text); len(text) < stretch {
			return i
		}
	}
}

func belowSpace(text []byte) uint64 {
	word := binary.LittleEndian.Uint64(text)
	return (word - lowBits*' ') &^ word
}

var unescapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// escaped resolves the string that starts at b[start:] and is plain up to i.
func (s *Scanner) escaped(t *tape.Tape, b []byte, start, i int) (tape.Span, int) {
	first := len(t.Scratch)
	var end int
	if t.Scratch, end = s.Unescape(t.Scratch, b, start, i); end < 0 {
		return tape.Span{}, -1
	}
	return t.ScratchFrom(first), end
}

// Unescape appends the text of the string that starts at b[start:] and is plain
// up to i. It returns the place after the closing quote, or -1.
func (s *Scanner) Unescape(dst, b []byte, start, i int) ([]byte, int) {
	for {
		dst = append(dst, b[start:i]...)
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
		i = PlainEnd(b, start)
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
		end := PlainEnd(text, 0)
		if dst = append(dst, text[:end]...); end == len(text) {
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
