package decode

import (
	"encoding/binary"
	"slices"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/internal/tape"
)

// The direct path reads JSON objects straight into columns, expecting the keys in
// the order that they last came. It explains nothing: at a new key or any fault
// it gives up, and the message is rolled back and read by way of the tape.

// planDirect turns the direct path on where the options allow it.
func (d *Decoder) planDirect() {
	o := &d.options
	d.direct = o.Format == "json" && !slices.ContainsFunc(o.path, func(s step) bool { return s.kind != byKey })
	d.direct = d.direct || (o.Format == "avro" || o.Format == "protobuf") && len(o.path) == 0 && d.router == nil && o.nulls.all == nil && o.nulls.byName == nil
	d.ignore = &o.ignore
	if d.router != nil {
		d.direct = d.direct && len(o.route) == 1 && !o.route.positional()
	}
	for _, b := range d.builders {
		if b == nil {
			continue
		}
		if len(b.positions)+len(b.parents)+len(b.floatKeys) > 0 || b.takesPayload() || d.router != nil && len(b.records.path) > 0 {
			d.direct = false
		}
		// Under a path, `ignore` looks at the envelope and not at the records.
		if len(o.path) == 0 {
			b.fields.watch(d.ignore)
		}
	}
}

// landDirect reports whether it landed the whole message in the tape's Source.
func (d *Decoder) landDirect() bool {
	switch p := d.parser.(type) {
	case failedParser:
		return false
	case *protobufParser:
		return p.landDirect(d.builders[0])
	case *avroParser:
		return p.landDirect(d.builders[0])
	}
	src, i := d.tape.Source, 0
	if json.Peek(src, 0) != '{' {
		i = json.Start(src)
	}
	for {
		i = d.directPart(d.records.path, src, i, 1)
		if i >= 0 && i < len(src) {
			i = json.NextLine(src, i)
		}
		if i < 0 || i == len(src) {
			return i >= 0
		}
	}
}

// Like the scanner's, these methods return where the value at src[i:] ends, or -1.

// directPart lands the records that a path of keys leads to.
func (d *Decoder) directPart(p path, src []byte, i, depth int) int {
	switch {
	case len(p) > 0:
		return d.directEnvelope(p, src, i, depth)
	case json.Peek(src, i) == '[':
		return d.directRecords(src, i, depth)
	case d.router != nil:
		return d.directRoute(src, i, depth)
	default:
		return d.builders[0].directRecord(src, i, depth)
	}
}

func (d *Decoder) directEnvelope(p path, src []byte, i, depth int) int {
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
		if depth == 1 && d.options.ignore.mayMatch(string(key), src, i) {
			return -1
		}
		if string(key) == p[0].key {
			i, found = d.directPart(p[1:], src, i, depth+1), true
		} else {
			i = d.parseAlone(i, depth)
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

func (d *Decoder) directRecords(src []byte, i, depth int) int {
	i = json.SkipSpace(src, i+1)
	for more := true; more; i, more = json.NextItem(src, i) {
		if d.router != nil {
			i = d.directRoute(src, i, depth+1)
		} else {
			i = d.builders[0].directRecord(src, i, depth+1)
		}
		if i < 0 {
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
	i = b.directObject(b.fields, src, i, depth)
	if i < 0 || !b.filled || b.endRow() != nil {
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
		f, i = last, next
		if between {
			f, i = fs.scanKey(f, src, json.SkipSpace(src, i))
			if f == nil || f.seen == fs.serial {
				return -1
			}
			f.seen = fs.serial
			i = b.directValue(f, src, json.SkipSpace(src, i), depth)
			if i < 0 {
				return -1
			}
		}
		i = json.SkipSpace(src, i)
		if json.Peek(src, i) != ',' {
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
	if i >= len(src) || f.watched && b.ignore.mayMatch(f.key, src, i) {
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
	i = b.parseAlone(i, depth)
	if i < 0 || b.landField(f, 0) != nil {
		return -1
	}
	return i
}

// directShortcut returns 0 for a value that the column's shortcut does not cover.
func (b *builder) directShortcut(c *column, src []byte, i int) (end int) {
	row := len(b.source)
	if c.shortcut == takesSent {
		return c.putSent(src, i, row)
	}
	if src[i] != '"' {
		var n tape.Node
		end = json.Scalar(src, i, &n)
		if end > 0 && (n.Kind == tape.Null || c.putScalar(&n, row)) {
			return end
		}
		return 0
	}
	if c.shortcut == takesString {
		return c.putQuoted(src, i, row)
	}
	if stop := json.PlainEnd(src, i+1); json.Peek(src, stop) == '"' && c.putText(src[i+1:stop], row) {
		return stop + 1
	}
	return 0
}

// putQuoted lands the JSON string at src[i:] in a column that takes strings.
func (c *column) putQuoted(src []byte, i, row int) int {
	c.reach(row)
	return c.appendQuoted(src, i)
}

func (c *column) appendQuoted(src []byte, i int) int {
	chars := c.vec.Elem
	text, end := new(json.Scanner).AppendText(chars.Data, src, i+1)
	// Reslicing stores no pointer, and so costs nothing while the collector runs.
	if cap(text) == cap(chars.Data) {
		chars.Data = chars.Data[:len(text)]
	} else {
		chars.Data = text
	}
	c.vec.Ends = append(c.vec.Ends, len(text))
	return end
}

// parseAlone makes the value at i the only one on the tape.
func (b *batch) parseAlone(i, depth int) int {
	b.tape.Clear()
	return b.scanner.Value(&b.tape, i, depth)
}

// plainText returns what textOf would for a scalar with no escapes, or else nil.
func plainText(src []byte, i int) []byte {
	if json.Peek(src, i) == '"' {
		if end := json.PlainEnd(src, i+1); json.Peek(src, end) == '"' {
			return src[i+1 : end]
		}
		return nil
	}
	var n tape.Node
	if end := json.Scalar(src, i, &n); end > 0 {
		return src[i:end]
	}
	return nil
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
