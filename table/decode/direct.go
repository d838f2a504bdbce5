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
	src, i := b.tape.Source, 0
	if json.Peek(src, 0) != '{' {
		i = json.Start(src)
	}
	for {
		if i = b.directPart(b.records.path, src, i, 1); i >= 0 && i < len(src) {
			i = json.NextLine(src, i)
		}
		if i < 0 || i == len(src) {
			return i >= 0
		}
	}
}

// Like the scanner's, these methods return where the value at src[i:] ends, or -1.

// directPart lands the records that a path of keys leads to.
func (b *builder) directPart(p path, src []byte, i, depth int) int {
	switch {
	case len(p) > 0:
		return b.directEnvelope(p, src, i, depth)
	case json.Peek(src, i) == '[':
		return b.directRecords(src, i, depth)
	default:
		return b.directRecord(src, i, depth)
	}
}

func (b *builder) directEnvelope(p path, src []byte, i, depth int) int {
	if json.Peek(src, i) != '{' || depth >= tape.MaxDepth {
		return -1
	}
	// An envelope has few keys, so a repeated one is simply searched for.
	var keys [12]tape.Span
	found := false
	i = json.SkipSpace(src, i+1)
	for n, more := 0, true; more; n++ {
		key, start := plainKey(src, i)
		if start < 0 || n == len(keys) {
			return -1
		}
		for _, earlier := range keys[:n] {
			if string(key) == string(src[earlier.Start:earlier.End]) {
				return -1
			}
		}
		keys[n], i = tape.SourceSpan(i+1, i+1+len(key)), json.SkipSpace(src, start)
		if string(key) == p[0].key {
			i, found = b.directPart(p[1:], src, i, depth+1), true
		} else {
			b.tape.Clear()
			i = b.scanner.Value(&b.tape, i, depth)
		}
		if i < 0 {
			return -1
		}
		i, more = json.NextItem(src, i)
	}
	if !found || json.Peek(src, i) != '}' {
		return -1
	}
	return i + 1
}

func (b *builder) directRecords(src []byte, i, depth int) int {
	i = json.SkipSpace(src, i+1)
	for more := true; more; i, more = json.NextItem(src, i) {
		if i = b.directRecord(src, i, depth+1); i < 0 {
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
	for i++; ; i++ {
		last, next, between := fs.sprint(f, src, json.SkipSpace(src, i), row)
		b.filled = b.filled || last != f
		if f, i = last, next; between {
			if f, i = fs.scanKey(f, src, json.SkipSpace(src, i)); f == nil || f.seen == fs.serial {
				return -1
			}
			f.seen = fs.serial
			if i = b.directValue(f, src, json.SkipSpace(src, i), depth); i < 0 {
				return -1
			}
		}
		if i = json.SkipSpace(src, i); json.Peek(src, i) != ',' {
			break
		}
	}
	if json.Peek(src, i) != '}' || len(b.suspects) > suspects && b.checkCase(fs, suspects) != nil {
		return -1
	}
	return i + 1
}

// directValue lands the value of a member that sprint has left.
func (b *builder) directValue(f *field, src []byte, i, depth int) int {
	if i >= len(src) {
		return -1
	}
	if c := f.direct; c != nil && c.shortcut != noShortcut {
		b.filled = true
		if end := b.directShortcut(c, src, i); end != 0 {
			return end
		}
	}
	if f.inner != nil && f.column == nil && f.picks == nil && src[i] == '{' && json.Peek(src, i+1) != '}' {
		return b.directObject(f.inner, src, i, depth+1)
	}
	b.tape.Clear()
	if i = b.scanner.Value(&b.tape, i, depth); i < 0 || b.landField(f, 0) != nil {
		return -1
	}
	return i
}

// directShortcut returns 0 for a value that the column's shortcut does not cover.
func (b *builder) directShortcut(c *column, src []byte, i int) (end int) {
	row := len(b.source)
	if src[i] != '"' {
		var n tape.Node
		if end = json.Scalar(src, i, &n); end > 0 && (n.Kind == tape.Null || c.putScalar(&n, row)) {
			return end
		}
		return 0
	}
	if c.shortcut == takesString {
		c.reach(row)
		c.vec.Elem.Data, end = b.scanner.AppendText(c.vec.Elem.Data, src, i+1)
		c.vec.Ends = append(c.vec.Ends, len(c.vec.Elem.Data))
		return end
	}
	if stop := json.PlainEnd(src, i+1); json.Peek(src, stop) == '"' && c.putText(src[i+1:stop], row) {
		return stop + 1
	}
	return 0
}

// isSpelled reports whether two words of text start as the field's key does.
func (f *field) isSpelled(low, high uint64) bool {
	return (low&f.mask[0]^f.spelling[0])|(high&f.mask[1]^f.spelling[1]) == 0
}

// endsAt checks the rest of a long key whose start is spelled at src[i:].
func (f *field) endsAt(src []byte, i int) bool {
	end := i + 1 + len(f.key)
	return end+1 < len(src) && string(src[i+1:end]) == f.key && src[end] == '"' && src[end+1] == ':'
}

// scanKey reads a key and its colon. The field is nil unless the key is known.
func (fs *fields) scanKey(prev *field, src []byte, i int) (*field, int) {
	if f := prev.next; f != nil && i+16 <= len(src) &&
		f.isSpelled(binary.LittleEndian.Uint64(src[i:]), binary.LittleEndian.Uint64(src[i+8:])) &&
		(len(f.key)+len(`"":`) <= 16 || f.endsAt(src, i)) {
		return f, i + len(f.key) + len(`"":`)
	}
	key, end := plainKey(src, i)
	if end < 0 {
		return nil, -1
	}
	return fs.after(prev, key), end
}

// plainKey returns a key that has no escapes and the place after its colon, or -1.
func plainKey(src []byte, i int) ([]byte, int) {
	end := json.PlainEnd(src, i+1)
	colon := json.SkipSpace(src, end+1)
	if json.Peek(src, colon) != ':' || src[i] != '"' || src[end] != '"' {
		return nil, -1
	}
	return src[i+1 : end], colon + 1
}
