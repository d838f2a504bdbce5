package decode

import (
	"encoding/binary"

	"github.com/qkafka/qkafka/table/json"
	"github.com/qkafka/qkafka/table/tape"
)

// The direct path reads JSON objects straight into columns, expecting the keys in
// the order that they last came. It explains nothing: at a new key or any fault
// it gives up, and the message is rolled back and read by way of the tape.

// landDirect reports whether it landed the whole message in the tape's Source.
func (b *builder) landDirect() bool {
	src := b.tape.Source
	for i := json.Start(src); ; {
		if json.Peek(src, i) == '[' {
			i = b.directRecords(src, i)
		} else {
			i = b.directRecord(src, i, 1)
		}
		if i >= 0 && i < len(src) {
			i = json.NextLine(src, i)
		}
		if i < 0 || i == len(src) {
			return i >= 0
		}
	}
}

// Like the scanner's, these methods return where the value at src[i:] ends, or -1.

func (b *builder) directRecords(src []byte, i int) int {
	i = json.SkipSpace(src, i+1)
	for more := true; more; i, more = json.NextItem(src, i) {
		if i = b.directRecord(src, i, 2); i < 0 {
			return -1
		}
	}
	if json.Peek(src, i) != ']' {
		return -1
	}
	return i + 1
}

func (b *builder) directRecord(src []byte, i, depth int) int {
	b.filled = false
	if i = b.directObject(b.fields, src, i, depth); i < 0 || !b.filled || b.endRow() != nil {
		return -1
	}
	return i
}

func (b *builder) directObject(fs *fields, src []byte, i, depth int) int {
	if json.Peek(src, i) != '{' || depth > tape.MaxDepth {
		return -1
	}
	fs.serial++
	f, row, suspects := &fs.start, len(b.source), len(b.suspects)
	for i = json.SkipSpace(src, i+1); ; {
		if next := f.next; next != nil && next.isSpelledAt(src, i) && (len(next.key) <= shortKey || next.endsAt(src, i)) {
			f, i = next, i+len(next.key)+len(`"":`)
		} else if f, i = fs.scanKey(f, src, i); f == nil {
			return -1
		}
		if i = json.SkipSpace(src, i); i >= len(src) || f.seen == fs.serial {
			return -1
		}
		f.seen = fs.serial

		end := -1
		if c := f.direct; c != nil && c.shortcut != noShortcut {
			b.filled = true
			if src[i] != '"' {
				var n tape.Node
				if src[i] <= '9' {
					end = tape.ScanNumber(src, i, &n)
				} else {
					end = json.Scalar(src, i, &n)
				}
				if end >= 0 && n.Kind != tape.Null && (n.Flags&tape.Loose != 0 || !c.putScalar(&n, row)) {
					end = -1
				}
			} else if stop := json.PlainEnd(src, i+1); json.Peek(src, stop) != '"' {
				if c.shortcut == takesString {
					if end = b.directEscaped(c, src, i+1, stop); end < 0 {
						return -1
					}
				}
			} else if c.putText(src[i+1:stop], row) {
				end = stop + 1
			}
		}
		if end < 0 {
			if end = b.directValue(f, src, i, depth); end < 0 {
				return -1
			}
		}

		if i = json.SkipSpace(src, end); json.Peek(src, i) != ',' {
			break
		}
		i = json.SkipSpace(src, i+1)
	}
	if json.Peek(src, i) != '}' || len(b.suspects) > suspects && b.checkCase(fs, suspects) != nil {
		return -1
	}
	return i + 1
}

func (b *builder) directEscaped(c *column, src []byte, start, plainEnd int) (end int) {
	c.reach(len(b.source))
	c.vec.Elem.Data, end = b.scanner.Unescape(c.vec.Elem.Data, src, start, plainEnd)
	c.vec.EndItem()
	return end
}

// directValue lands a value that no shortcut covers.
func (b *builder) directValue(f *field, src []byte, i, depth int) int {
	if f.inner != nil && f.column == nil && f.picks == nil && src[i] == '{' && json.Peek(src, i+1) != '}' {
		return b.directObject(f.inner, src, i, depth+1)
	}
	b.tape.Reset(src)
	if i = b.scanner.Value(&b.tape, i, depth); i < 0 || b.landField(f, 0) != nil {
		return -1
	}
	return i
}

// shortKey is the longest key that a field's spelling holds whole.
const shortKey = 16 - len(`"":`)

// isSpelledAt may read past src, within its capacity.
func (f *field) isSpelledAt(src []byte, i int) bool {
	if i+16 > cap(src) {
		return false
	}
	next := src[i : i+16]
	return binary.LittleEndian.Uint64(next)&f.mask[0] == f.spelling[0] && binary.LittleEndian.Uint64(next[8:])&f.mask[1] == f.spelling[1]
}

// endsAt checks the rest of a long key whose start is spelled at src[i:].
func (f *field) endsAt(src []byte, i int) bool {
	end := i + 1 + len(f.key)
	return end+1 < len(src) && string(src[i+1:end]) == f.key && src[end] == '"' && src[end+1] == ':'
}

// scanKey reads a key and its colon. The field is nil unless the key is known.
func (fs *fields) scanKey(prev *field, src []byte, i int) (*field, int) {
	end := json.PlainEnd(src, i+1)
	colon := json.SkipSpace(src, end+1)
	if json.Peek(src, colon) != ':' || src[i] != '"' || src[end] != '"' {
		return nil, -1
	}
	prev.next = *fs.slot(src[i+1 : end])
	return prev.next, colon + 1
}
