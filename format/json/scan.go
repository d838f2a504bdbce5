// Package json parses JSON onto a tape and writes rows as JSON. It changes no value:
// numbers keep their digits, text keeps its bytes, and anything else is an error.
package json

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/qkafka/qkafka/internal/tape"
)

// Scanner parses JSON onto a tape. It also accepts NaN and Infinity without quotes, as
// Python writes them. It rejects an object that repeats a key. The zero value is ready to
// use.
type Scanner struct {
	keys []int32 // hash set of one object's members, for finding a repeated key
	// The last failure. It is formatted only on request, so that a failed Value allocates
	// nothing.
	failure  string
	failedAt int
	key      []byte
}

const byteOrderMark = "\xef\xbb\xbf"

// Start returns where the first value of a message begins.
func Start(b []byte) int {
	if len(b) >= len(byteOrderMark) && string(b[:len(byteOrderMark)]) == byteOrderMark {
		return SkipSpace(b, len(byteOrderMark))
	}
	return SkipSpace(b, 0)
}

// SkipSpace returns the first index from i that is not white space.
func SkipSpace(b []byte, i int) int {
	for uint(i) < uint(len(b)) && b[i] <= ' ' && (b[i] == ' ' || b[i] == '\n' || b[i] == '\t' || b[i] == '\r') {
		i++
	}
	return i
}

// Peek returns b[i], or 0 past the end.
func Peek(b []byte, i int) byte {
	if uint(i) < uint(len(b)) {
		return b[i]
	}
	return 0
}

// NextLine returns where the value after the one that ends at i begins: len(b)
// if there is none, and -1 if more follows on the same line.
func NextLine(b []byte, i int) int {
	next := SkipSpace(b, i)
	if next < len(b) && bytes.IndexByte(b[i:next], '\n') < 0 {
		return -1
	}
	return next
}

// Parse adds each value of t.Source to t: one, or one for each JSON line.
func (s *Scanner) Parse(t *tape.Tape) error {
	b := t.Source
	i := Start(b)
	if i == len(b) {
		return errors.New("the value is empty, which is not JSON (`ignore` passes known payloads by)")
	}
	for i < len(b) {
		end := s.Value(t, i, 0)
		if end < 0 {
			return s.failureError(b)
		}
		i = NextLine(b, end)
		if i < 0 {
			s.fail(SkipSpace(b, end), "the end of the line")
			return s.failureError(b)
		}
	}
	return nil
}

// Value adds the value at t.Source[i:], which lies inside depth containers. It
// returns where the value ends, or -1 if it is not valid.
func (s *Scanner) Value(t *tape.Tape, i, depth int) int {
	return s.value(t, t.Source, i, depth, tape.Span{})
}

func (s *Scanner) value(t *tape.Tape, b []byte, i, depth int, key tape.Span) int {
	t.Nodes = append(t.Nodes, tape.Node{})
	n := &t.Nodes[len(t.Nodes)-1]
	n.Size, n.Key = 1, key
	var end int
	switch Peek(b, i) {
	case '"':
		n.Kind = tape.Text
		end = PlainEnd(b, i+1)
		if Peek(b, end) == '"' {
			n.Text = tape.SourceSpan(i+1, end)
			return end + 1
		}
		n.Text, end = s.unescape(t, b, i+1)
		return end
	case '{':
		n.Kind = tape.Object
		return s.object(t, b, i, depth+1)
	case '[':
		n.Kind = tape.Array
		return s.array(t, b, i, depth+1)
	default:
		end = Scalar(b, i, n)
		if end < 0 {
			return s.fail(i, "a value")
		}
		n.Text = tape.SourceSpan(i, end)
		return end
	}
}

// Scalar reads the number, boolean or null at b[i:] into n, without setting n.Text. It
// returns the index after the value, or -1 if there is none.
func Scalar(b []byte, i int, n *tape.Node) int {
	if rest := b[i:]; len(rest) >= 4 && rest[0] >= 'f' {
		switch {
		case string(rest[:4]) == "null":
			n.Kind = tape.Null
			return i + 4
		case string(rest[:4]) == "true":
			n.Kind, n.Bits = tape.Bool, 1
			return i + 4
		case len(rest) >= 5 && string(rest[:5]) == "false":
			n.Kind, n.Bits = tape.Bool, 0
			return i + 5
		}
	}
	if end := tape.ScanNumber(b, i, n); n.Flags&tape.Loose == 0 {
		return end
	}
	return -1
}

func (s *Scanner) array(t *tape.Tape, b []byte, start, depth int) int {
	if depth > tape.MaxDepth {
		return s.fail(start, tooDeep)
	}
	at, count := len(t.Nodes)-1, 0
	i := SkipSpace(b, start+1)
	for more := Peek(b, i) != ']'; more; count++ {
		i = s.value(t, b, i, depth, tape.Span{})
		if i < 0 {
			return -1
		}
		i, more = NextItem(b, i)
		if !more && Peek(b, i) != ']' {
			return s.fail(i, "a comma or ]")
		}
	}
	t.Close(at, count)
	t.Nodes[at].Text = tape.SourceSpan(start, i+1)
	return i + 1
}

// NextItem skips the comma after a value, and reports whether there was one.
func NextItem(b []byte, i int) (int, bool) {
	if uint(i+1) < uint(len(b)) && b[i] == ',' && b[i+1] > ' ' {
		return i + 1, true
	}
	i = SkipSpace(b, i)
	if Peek(b, i) != ',' {
		return i, false
	}
	return SkipSpace(b, i+1), true
}

func (s *Scanner) object(t *tape.Tape, b []byte, start, depth int) int {
	if depth > tape.MaxDepth {
		return s.fail(start, tooDeep)
	}
	at, count := len(t.Nodes)-1, 0
	// A 128-bit Bloom filter over each key's length and first and last bytes. Most small
	// objects have no collision in it, and so skip the exact check for repeated keys.
	var filter1, filter2 uint64
	mayRepeat := false
	i := SkipSpace(b, start+1)
	for more := Peek(b, i) != '}'; more; count++ {
		if Peek(b, i) != '"' {
			return s.fail(i, "a key")
		}
		end := PlainEnd(b, i+1)
		key := tape.SourceSpan(i+1, end)
		if Peek(b, end) == '"' {
			hash := (uint32(b[i+1]) | uint32(b[end-1])<<8 | uint32(end-i)<<16) * 0x9e3779b1
			bit1, bit2 := uint64(1)<<(hash>>26), uint64(1)<<(hash>>20&63)
			mayRepeat = mayRepeat || filter1&bit1 != 0 && filter2&bit2 != 0
			filter1, filter2 = filter1|bit1, filter2|bit2
			end++
		} else {
			key, end = s.unescape(t, b, i+1)
			if end < 0 {
				return -1
			}
			mayRepeat = true
		}
		i = SkipSpace(b, end)
		if Peek(b, i) != ':' {
			return s.fail(i, "a colon")
		}
		i = s.value(t, b, SkipSpace(b, i+1), depth, key)
		if i < 0 {
			return -1
		}
		i, more = NextItem(b, i)
		if !more && Peek(b, i) != '}' {
			return s.fail(i, "a comma or }")
		}
	}
	t.Close(at, count)
	t.Nodes[at].Text = tape.SourceSpan(start, i+1)
	if mayRepeat && s.repeatsKey(t, at) {
		return s.fail(start, repeated)
	}
	return i + 1
}

func (s *Scanner) repeatsKey(t *tape.Tape, at int) bool {
	size := 2 << bits.Len64(t.Nodes[at].Bits)
	s.keys = slices.Grow(s.keys[:0], size)[:size]
	clear(s.keys)
	for i, end := at+1, t.Next(at); i < end; i = t.Next(i) {
		key := t.Key(i)
		slot := int(tape.Hash(key)) & (size - 1)
		for ; s.keys[slot] != 0; slot = (slot + 1) & (size - 1) {
			if bytes.Equal(key, t.Key(int(s.keys[slot]))) {
				s.key = key
				return true
			}
		}
		s.keys[slot] = int32(i)
	}
	return false
}

// Values of Scanner.failure. Any other value names the token that was expected.
const (
	tooDeep  = "too deep"
	repeated = "repeated"
)

func (s *Scanner) fail(at int, want string) int {
	s.failure, s.failedAt = want, at
	return -1
}

func (s *Scanner) failureError(b []byte) error {
	switch {
	case s.failure == tooDeep:
		return fmt.Errorf("JSON nested more than %d levels deep", tape.MaxDepth)
	case s.failure == repeated:
		return fmt.Errorf("key %.60q comes twice in one object", s.key)
	case s.failedAt >= len(b):
		return fmt.Errorf("JSON cut off after %d bytes: want %s", len(b), s.failure)
	default:
		return fmt.Errorf("bad JSON at byte %d: want %s, got %.24q", s.failedAt, s.failure, b[s.failedAt:])
	}
}
