package decode

import (
	"encoding/binary"
	"slices"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/tape"
)

// The fast path reads JSON objects straight into columns, expecting keys in the same order as last
// time. At a new key or any error it gives up. The message is then rolled back and read by the slow
// path, which uses the tape and reports errors.

// chooseFastPath turns the fast path on if the options allow it.
func (d *Decoder) chooseFastPath() {
	o := &d.options
	d.useFastPath = o.Format == "json" && !slices.ContainsFunc(o.path, func(s step) bool { return s.kind != byKey })
	d.useFastPath = d.useFastPath || (o.Format == "avro" || o.Format == "protobuf") && len(o.path) == 0 && d.router == nil && o.nulls.all == nil && o.nulls.byName == nil
	d.ignore = &o.ignore
	if d.router != nil {
		d.useFastPath = d.useFastPath && len(o.route) == 1 && !o.route.positional()
	}
	for _, b := range d.builders {
		if b == nil {
			continue
		}
		if len(b.floatKeys) > 0 || b.takesPayload() || d.router != nil && len(b.records.path)+len(b.positions)+len(b.parents) > 0 {
			d.useFastPath = false
		}
		if len(b.positions)+len(b.parents) > 0 {
			d.useFastPath = d.useFastPath && o.Format == "json" && b.setUpPositions() && b.setUpParents()
		}
		// Under a path, `ignore` looks at the envelope and not at the records.
		if len(o.path) == 0 {
			b.fields.setIgnore(d.ignore)
		}
	}
}

// appendFast appends the message in the tape's Source, and reports whether it read all of it.
func (d *Decoder) appendFast() bool {
	switch p := d.parser.(type) {
	case failedParser:
		return false
	case *protobufParser:
		return p.appendFast(d.builders[0])
	case *avroParser:
		return p.appendFast(d.builders[0])
	}
	src, i := d.tape.Source, 0
	if json.Peek(src, 0) != '{' {
		i = json.Start(src)
	}
	for {
		if len(d.parentForks) > 0 {
			i = d.appendWithParentsFast(src, i)
		} else {
			i = d.appendPathFast(d.records.path, src, i, 1)
		}
		if i >= 0 && i < len(src) {
			i = json.NextLine(src, i)
		}
		if i < 0 || i == len(src) {
			return i >= 0
		}
	}
}

// The methods below return the index where the value at src[i:] ends, or -1 to give up.

// appendPathFast appends the records that a path of keys leads to.
func (d *Decoder) appendPathFast(p path, src []byte, i, depth int) int {
	switch {
	case len(p) > 0:
		return d.appendEnvelopeFast(p, src, i, depth)
	case json.Peek(src, i) == '[' && !d.isPositionalRecord(src, i):
		return d.appendRecordsFast(src, i, depth)
	case d.router != nil:
		return d.routeRecordFast(src, i, depth)
	default:
		return d.builders[0].appendRecordFast(src, i, depth)
	}
}

func (d *Decoder) appendEnvelopeFast(p path, src []byte, i, depth int) int {
	if json.Peek(src, i) != '{' || depth >= tape.MaxDepth {
		return -1
	}
	// An envelope has few keys, so a linear search finds duplicates.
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
			i, found = d.appendPathFast(p[1:], src, i, depth+1), true
		} else {
			i = d.parseEnvelopeMember(key, i, depth)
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

func (d *Decoder) appendRecordsFast(src []byte, i, depth int) int {
	i = json.SkipSpace(src, i+1)
	for more := true; more; i, more = json.NextItem(src, i) {
		if d.router != nil {
			i = d.routeRecordFast(src, i, depth+1)
		} else {
			i = d.builders[0].appendRecordFast(src, i, depth+1)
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

func (b *builder) appendRecordFast(src []byte, i, depth int) int {
	b.filled = false
	if len(b.byPosition) > 0 {
		i = b.appendItemsFast(src, i, depth)
	} else {
		i = b.appendObjectFast(b.fields, src, i, depth)
	}
	if i < 0 || !b.filled || b.endRow() != nil {
		return -1
	}
	return i
}

func (b *builder) appendObjectFast(fs *fields, src []byte, i, depth int) int {
	if json.Peek(src, i) != '{' || depth > tape.MaxDepth {
		return -1
	}
	fs.objectCount++
	f, row, caseClashes := &fs.start, len(b.source), len(b.caseClashes)
	for i++; ; i++ {
		last, next, atMember := fs.appendMembersFast(f, src, json.SkipSpace(src, i), row)
		b.filled = b.filled || last != f
		f, i = last, next
		if atMember {
			f, i = fs.scanKey(f, src, json.SkipSpace(src, i))
			if f == nil || f.lastObject == fs.objectCount {
				return -1
			}
			f.lastObject = fs.objectCount
			i = b.appendValueFast(f, src, json.SkipSpace(src, i), depth)
			if i < 0 {
				return -1
			}
		}
		i = json.SkipSpace(src, i)
		if json.Peek(src, i) != ',' {
			break
		}
	}
	if json.Peek(src, i) != '}' || len(b.caseClashes) > caseClashes && b.checkCase(fs, caseClashes) != nil {
		return -1
	}
	return i + 1
}

// appendValueFast stores a member's value that appendMembersFast did not handle.
func (b *builder) appendValueFast(f *field, src []byte, i, depth int) int {
	if i >= len(src) || f.inIgnoreList && b.ignore.mayMatch(f.key, src, i) {
		return -1
	}
	if c := f.onlyColumn; c != nil && c.shortcut != noShortcut {
		b.filled = true
		if end := b.putShortcut(c, src, i); end != 0 {
			return end
		}
	}
	if f.inner != nil && f.column == nil && f.pathColumns == nil && src[i] == '{' && json.Peek(src, i+1) != '}' {
		return b.appendObjectFast(f.inner, src, i, depth+1)
	}
	if src[i] == '[' {
		if end := b.appendLevelsFast(f, src, i, depth); end != 0 {
			return end
		}
	}
	i = b.parseValue(i, depth)
	if i < 0 || b.appendField(f, 0) != nil {
		return -1
	}
	return i
}

// putShortcut stores the value at src[i:] and returns its end, or returns 0 if the column's shortcut
// does not cover it.
func (b *builder) putShortcut(c *column, src []byte, i int) (end int) {
	row := len(b.source)
	if c.shortcut == takesSent {
		return c.putSent(src, i, row)
	}
	if src[i] != '"' {
		var n tape.Node
		end = json.Scalar(src, i, &n)
		if end > 0 && (n.Kind == tape.Null || c.putScalar(&n, row) || c.putEpoch(&n, row)) {
			return end
		}
		return 0
	}
	if c.shortcut == takesString {
		return c.putQuoted(src, i, row)
	}
	if c.takesQuotedNumbers() {
		var n tape.Node
		end = tape.ScanNumber(src, i+1, &n)
		if json.Peek(src, end) == '"' && (c.putScalar(&n, row) || c.putEpoch(&n, row)) {
			return end + 1
		}
	}
	if stop := json.PlainEnd(src, i+1); json.Peek(src, stop) == '"' && c.putText(src[i+1:stop], row) {
		return stop + 1
	}
	return 0
}

// takesQuotedNumbers reports whether the column reads a number in quotes as it would without them.
func (c *column) takesQuotedNumbers() bool {
	return !c.sniffed && c.nulls == nil && !c.scale.known && (c.shortcut == takesFloat || c.shortcut == takesLong || c.shortcut == takesTimestamp)
}

// epochRangeOf returns the range by which the column reads a value as a timestamp, or nil.
func (c *column) epochRangeOf(n *tape.Node) *cell.EpochRange {
	if c == nil || c.shortcut != takesTimestamp || c.sniffed || n.Kind != tape.Number || n.Flags != 0 || n.Exp != 0 {
		return nil
	}
	return c.convert.EpochRangeOf(n.Bits)
}

// putEpoch stores a number as a timestamp if it is of a usual size, and reports whether it did.
func (c *column) putEpoch(n *tape.Node, row int) bool {
	r := c.epochRangeOf(n)
	if r != nil {
		stored, _ := r.Stored(n.Bits)
		c.putWord(int64(stored), row)
	}
	return r != nil
}

// putQuoted stores the JSON string at src[i:] in a column of strings.
func (c *column) putQuoted(src []byte, i, row int) int {
	c.startRow(row)
	return c.appendQuoted(src, i)
}

func (c *column) appendQuoted(src []byte, i int) int {
	chars := c.vec.Elem
	text, end := new(json.Scanner).AppendText(chars.Data, src, i+1)
	// Reslicing writes no pointer, and so needs no GC write barrier.
	if cap(text) == cap(chars.Data) {
		chars.Data = chars.Data[:len(text)]
	} else {
		chars.Data = text
	}
	c.vec.Ends = append(c.vec.Ends, len(text))
	return end
}

// parseValue clears the tape and parses the value at i onto it.
func (b *batch) parseValue(i, depth int) int {
	b.tape.Clear()
	return b.scanner.Value(&b.tape, i, depth)
}

// plainText returns the text of the scalar at src[i:], as textOf would. It returns nil for a container
// or a string with escapes.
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

// matchesPrefix reports whether 16 bytes of JSON, given as two words, start with the field's prefix.
func (f *field) matchesPrefix(low, high uint64) bool {
	return (low&f.mask[0]^f.prefix[0])|(high&f.mask[1]^f.prefix[1]) == 0
}

// matchesLongKey compares the whole of a key that is longer than its prefix with src[i:].
func (f *field) matchesLongKey(src []byte, i int) bool {
	end := i + 1 + len(f.key)
	return end+1 < len(src) && string(src[i+1:end]) == f.key && src[end] == '"' && src[end+1] == ':'
}

// scanKey reads a key and its colon. The field is nil unless the key is known.
func (fs *fields) scanKey(prev *field, src []byte, i int) (*field, int) {
	if f := prev.next; f != nil && i+16 <= len(src) &&
		f.matchesPrefix(binary.LittleEndian.Uint64(src[i:]), binary.LittleEndian.Uint64(src[i+8:])) &&
		(len(f.key)+len(`"":`) <= 16 || f.matchesLongKey(src, i)) {
		return f, i + len(f.key) + len(`"":`)
	}
	key, end := plainKey(src, i)
	if end < 0 {
		return nil, -1
	}
	return fs.after(prev, key), end
}

// plainKey returns the key at src[i:] and the index after its colon. The index is -1 if the key is
// malformed or has escapes.
func plainKey(src []byte, i int) ([]byte, int) {
	end := json.PlainEnd(src, i+1)
	colon := json.SkipSpace(src, end+1)
	if json.Peek(src, colon) != ':' || src[i] != '"' || src[end] != '"' {
		return nil, -1
	}
	return src[i+1 : end], colon + 1
}
