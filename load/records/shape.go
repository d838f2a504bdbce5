package records

import (
	"bytes"

	"github.com/qkafka/qkafka/format/json"
)

// shape is a valid record with its strings and numbers cut out. Another record that differs only
// in those is valid too, and comparing the two is much faster than parsing it.
type shape struct {
	parts []shapePart
	tail  []byte // empty if there is no shape
}

// shapePart is some fixed text, and then a number or the inside of a string.
type shapePart struct {
	before   []byte
	isString bool
}

// learn takes the shape of a valid record, which must stay as it is. One with
// an escape, an exponent or an infinity below zero has no shape.
func (s *shape) learn(record []byte) {
	s.parts, s.tail = s.parts[:0], nil
	fixed := 0
	for i := 0; i < len(record); i++ {
		switch c := record[i]; {
		case c == '"':
			end := json.PlainEnd(record, i+1)
			if json.Peek(record, end) != '"' {
				return
			}
			if isKey := json.Peek(record, json.SkipSpace(record, end+1)) == ':'; !isKey {
				s.parts, fixed = append(s.parts, shapePart{record[fixed : i+1], true}), end
			}
			i = end
		case c == '-' || isDigitByte(c):
			end := plainNumberEnd(record, i)
			if end < 0 || bytes.IndexByte([]byte(",}] "), json.Peek(record, end)) < 0 {
				return
			}
			s.parts, fixed = append(s.parts, shapePart{record[fixed:i], false}), end
			i = end - 1
		}
	}
	s.tail = record[fixed:]
}

// matches reports whether a record has the shape. It does not check for UTF-8.
func (s *shape) matches(record []byte) bool {
	if len(s.tail) == 0 {
		return false
	}
	at := 0
	for i := range s.parts {
		part := &s.parts[i]
		if !bytes.HasPrefix(record[at:], part.before) {
			return false
		}
		at += len(part.before)
		if part.isString {
			at = json.PlainEnd(record, at)
		} else {
			at = plainNumberEnd(record, at)
		}
		if at < 0 {
			return false
		}
	}
	return bytes.Equal(record[at:], s.tail)
}

// plainNumberEnd returns the end of a JSON number, short of any exponent, or -1 if none starts at i.
func plainNumberEnd(text []byte, i int) int {
	if json.Peek(text, i) == '-' {
		i++
	}
	end := digitsEnd(text, i)
	if end == i || text[i] == '0' && end > i+1 {
		return -1
	}
	if json.Peek(text, end) != '.' {
		return end
	}
	if fraction := digitsEnd(text, end+1); fraction > end+1 {
		return fraction
	}
	return -1
}

func digitsEnd(text []byte, i int) int {
	for i < len(text) && isDigitByte(text[i]) {
		i++
	}
	return i
}

func isDigitByte(c byte) bool { return c-'0' <= 9 }
