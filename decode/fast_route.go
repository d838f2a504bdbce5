package decode

import "github.com/qkafka/qkafka/format/json"

// routeRecordFast is routeRecord for the fast path. It looks for the route's value only where the slow
// path last found it: in the record, or in a header.
func (d *Decoder) routeRecordFast(src []byte, start, depth int) int {
	var value []byte
	r := d.router
	if r.inRecord {
		value = d.peekMember(r.path[0].key, src, start, depth)
	} else if len(d.records.path) == 0 {
		value = d.routeHeader()
	}
	if value == nil || json.Peek(src, start) != '{' {
		return -1
	}
	b, err := r.pick(value)
	if err != nil {
		return -1
	}
	if b == nil {
		return d.passRecordFast(start, depth)
	}
	end := d.markPending(b).appendRecordFast(src, start, depth)
	// A key in the record takes precedence over a header.
	if !r.inRecord && b.fields.lastHad(r.path[0].key) {
		return -1
	}
	return end
}

// passRecordFast validates and counts a record that its route drops.
func (d *Decoder) passRecordFast(start, depth int) int {
	end := d.parseValue(start, depth-1)
	if end < 0 || !d.router.inRecord || d.ignore.hasRecord(&d.tape, 0) {
		return -1
	}
	d.counts.passed++
	return end
}

// peekMember returns the plain text of a member of the object at src[i:], or nil.
func (d *Decoder) peekMember(name string, src []byte, i, depth int) []byte {
	if json.Peek(src, i) != '{' {
		return nil
	}
	i = json.SkipSpace(src, i+1)
	for more := true; more; i, more = json.NextItem(src, i) {
		key, start := plainKey(src, i)
		if start < 0 {
			return nil
		}
		i = json.SkipSpace(src, start)
		if string(key) == name {
			return plainText(src, i)
		}
		i = d.parseValue(i, depth)
		if i < 0 {
			return nil
		}
	}
	return nil
}
