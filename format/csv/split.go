// Package csv splits delimited text as RFC 4180 quotes it. Every byte of a field
// is kept, line ends inside quotes too, and a field tells whether it was quoted.
package csv

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"
)

const byteOrderMark = "\xef\xbb\xbf"

// CommonDelimiters are those that spreadsheets and databases write.
var CommonDelimiters = []string{",", ";", "\t", "|"}

// MaxFields is the most fields that a line may have.
const MaxFields = 65_536

// ErrTooWide is the error for a line with more than MaxFields.
var ErrTooWide = fmt.Errorf("more than %d fields, which is the limit", MaxFields)

// ErrUnclosed is the error for text that ends inside quotes. More input may complete the
// field.
var ErrUnclosed = errors.New("a quote is never closed")

var (
	errAfterQuote = errors.New("text follows a closing quote")
	errBareQuote  = errors.New("a quote is inside an unquoted field")
)

// CheckDelimiter returns an error if text cannot be a delimiter.
func CheckDelimiter(text string) error {
	if utf8.RuneCountInString(text) != 1 || text == `"` || text == "\r" || text == "\n" {
		return fmt.Errorf("want one character, not a quote or a line end, got %q", text)
	}
	return nil
}

// Field is the position of one field in the text, without the quotes around it.
type Field struct {
	Start, End int
	Quoted     bool
	Escaped    bool // it holds doubled quotes, so only Append gives its value
}

// Append adds the field's value to dst.
func (f Field) Append(dst, text []byte) []byte {
	rest := text[f.Start:f.End]
	for quote := bytes.IndexByte(rest, '"'); quote >= 0; quote = bytes.IndexByte(rest, '"') {
		dst, rest = append(dst, rest[:quote+1]...), rest[quote+2:]
	}
	return append(dst, rest...)
}

// Splitter splits text into fields, one line at a time, without copying it.
type Splitter struct {
	delimiter string
	stops     [256]bool // the bytes that may end an unquoted field
	text      []byte
	start, at int // the start of the current line, and the next byte to read
	fields    []Field
}

// NewSplitter returns a splitter for a delimiter that CheckDelimiter accepts.
func NewSplitter(delimiter string) *Splitter {
	s := &Splitter{delimiter: delimiter}
	for _, stop := range []byte{delimiter[0], '"', '\r', '\n'} {
		s.stops[stop] = true
	}
	return s
}

// Reset starts splitting text, and skips any byte-order mark.
func (s *Splitter) Reset(text []byte) {
	s.text, s.start, s.at = text, 0, 0
	if s.isAt(byteOrderMark) {
		s.at = len(byteOrderMark)
	}
}

// Next returns the fields of the next line that is not blank, or none at the end of the
// text. They are valid until the next call.
func (s *Splitter) Next() ([]Field, error) {
	for s.at < len(s.text) && s.isAtLineEnd() {
		s.at++
	}
	s.start, s.fields = s.at, s.fields[:0]
	if s.at == len(s.text) {
		return nil, nil
	}
	for len(s.fields) < MaxFields {
		field, err := s.field()
		if err != nil {
			return nil, err
		}
		s.fields = append(s.fields, field)
		switch {
		case s.isAt(s.delimiter):
			s.at += len(s.delimiter)
		case s.isAtLineEnd():
			return s.fields, nil
		case field.Quoted:
			return nil, errAfterQuote
		default:
			return nil, errBareQuote
		}
	}
	return nil, ErrTooWide
}

// Line returns the number, from 1, of the line that Next last began. It counts
// from the start of the text, so it is for errors and not for every line.
func (s *Splitter) Line() int { return 1 + bytes.Count(s.text[:s.start], []byte{'\n'}) }

// Span returns where the current line starts, and how far it has been split.
func (s *Splitter) Span() (start, end int) { return s.start, s.at }

// FittingDelimiter returns a common delimiter that would split the current line into count
// fields, or "".
func (s *Splitter) FittingDelimiter(count int) string {
	if count < 2 {
		return "" // every delimiter that is absent from the line would give one field
	}
	for _, delimiter := range CommonDelimiters {
		other := NewSplitter(delimiter)
		other.text, other.at = s.text, s.start
		if fields, err := other.Next(); err == nil && len(fields) == count {
			return delimiter
		}
	}
	return ""
}

func (s *Splitter) field() (Field, error) {
	if s.isAt(`"`) {
		return s.quotedField()
	}
	for start := s.at; ; s.at++ {
		text, at := s.text, s.at
		for at < len(text) && !s.stops[text[at]] {
			at++
		}
		s.at = at
		if s.isAt(s.delimiter) || s.isAtLineEnd() || s.isAt(`"`) {
			return Field{Start: start, End: at}, nil
		}
	}
}

func (s *Splitter) quotedField() (Field, error) {
	field := Field{Start: s.at + 1, Quoted: true}
	for {
		length := bytes.IndexByte(s.text[s.at+1:], '"')
		if length < 0 {
			return field, ErrUnclosed
		}
		field.End = s.at + 1 + length
		s.at = field.End + 1
		if !s.isAt(`"`) {
			return field, nil
		}
		field.Escaped = true
	}
}

func (s *Splitter) isAt(want string) bool {
	rest := s.text[s.at:]
	return len(rest) >= len(want) && rest[0] == want[0] && (len(want) == 1 || string(rest[:len(want)]) == want)
}

// isAtLineEnd also accepts a CR at the end of the text, which is left when a CRLF file is
// cut at each LF.
func (s *Splitter) isAtLineEnd() bool {
	rest := s.text[s.at:]
	return len(rest) == 0 || rest[0] == '\n' || rest[0] == '\r' && (len(rest) == 1 || rest[1] == '\n')
}
