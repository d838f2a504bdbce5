package decode

import (
	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/internal/tape"
)

// jsonPlanner makes the plan of a JSON message that the fast path has accepted, so the text is valid.
type jsonPlanner struct {
	*Decoder
	src     []byte
	planned int // the steps so far cover src up to here
}

// addJSONSteps adds the steps of the message in the tape's Source, if it is one record.
func (d *Decoder) addJSONSteps() bool {
	j := jsonPlanner{Decoder: d, src: d.tape.Source}
	end := j.records(d.records.path, d.builders[0].parents, json.SkipSpace(j.src, 0))
	if end < 0 || json.SkipSpace(j.src, end) != len(j.src) {
		return false
	}
	j.fixUntil(len(j.src))
	return true
}

func (j *jsonPlanner) fixUntil(i int) {
	j.plan.fixed, j.planned = append(j.plan.fixed, j.src[j.planned:i]...), i
}

// The methods below return the index where the value at src[i:] ends, or -1 if it can have no plan.

// records plans the value that holds the message's record, at the end of a path.
func (j *jsonPlanner) records(p path, parents []pathColumn, i int) int {
	switch {
	case len(p) > 0:
		return j.envelope(p, parents, i)
	case json.Peek(j.src, i) != '[' || j.isPositionalRecord(j.src, i):
		return j.record(i)
	}
	// A plan writes one row for each message, so a list must have only one record.
	i = j.record(json.SkipSpace(j.src, i+1))
	if i < 0 || json.Peek(j.src, json.SkipSpace(j.src, i)) != ']' {
		return -1
	}
	return json.SkipSpace(j.src, i) + 1
}

func (j *jsonPlanner) record(i int) int {
	if len(j.byPosition) > 0 {
		return j.array(j.byPosition, i)
	}
	return j.object(j.builders[0].fields, i)
}

// members plans an object, with a function that plans each member's value.
func (j *jsonPlanner) members(i int, value func(key []byte, i int) int) int {
	if json.Peek(j.src, i) != '{' {
		return -1
	}
	i = json.SkipSpace(j.src, i+1)
	for more := true; more; i, more = json.NextItem(j.src, i) {
		key, start := plainKey(j.src, i)
		if start < 0 {
			return -1
		}
		i = value(key, json.SkipSpace(j.src, start))
		if i < 0 {
			return -1
		}
	}
	return i + 1
}

// envelope plans an object that is no part of the record. p is the path from it to the record, if there
// is one, and the paths of parents start from it too.
func (j *jsonPlanner) envelope(p path, parents []pathColumn, i int) int {
	return j.members(i, func(key []byte, i int) int {
		inside, ok := parentsUnder(parents, key)
		switch {
		case !ok || len(p) > 0 && j.ignore.names(string(key)):
			return -1
		case len(p) > 0 && string(key) == p[0].key:
			return j.records(p[1:], inside, i)
		case len(inside) == 0:
			return j.value(nil, i)
		case len(inside) == 1 && len(inside[0].path) == 0:
			return j.value(inside[0].column, i)
		default:
			return j.envelope(nil, inside, i)
		}
	})
}

// parentsUnder returns the parents whose path starts with a key, less that step. It returns false if a
// path does not start with any key.
func parentsUnder(parents []pathColumn, key []byte) (inside []pathColumn, ok bool) {
	for _, p := range parents {
		if len(p.path) == 0 || p.path.positional() {
			return nil, false
		}
		if p.path[0].key == string(key) {
			inside = append(inside, pathColumn{p.column, p.path[1:]})
		}
	}
	return inside, true
}

func (j *jsonPlanner) object(fs *fields, i int) int {
	return j.members(i, func(key []byte, i int) int { return j.member(*fs.slot(key), i) })
}

// array plans the array at src[i:], whose items go to columns by position.
func (j *jsonPlanner) array(columns []*column, i int) int {
	i = json.SkipSpace(j.src, i+1)
	for n, more := 0, true; more; n++ {
		i = j.value(columnAt(columns, n), i)
		if i < 0 {
			return -1
		}
		i, more = json.NextItem(j.src, i)
	}
	return i + 1
}

func (j *jsonPlanner) member(f *field, i int) int {
	if f != nil && f.inner != nil && f.column == nil && f.pathColumns == nil && !f.inIgnoreList {
		return j.object(f.inner, i)
	}
	c, ok := j.plan.columnOf(f)
	if !ok {
		return -1
	}
	return j.value(c, i)
}

// value plans a value that goes to c, or nowhere if c is nil.
func (j *jsonPlanner) value(c *column, i int) int {
	if c != nil && (c.shortcut == noShortcut || c.shortcut == takesSent) {
		return -1
	}
	if j.src[i] == '{' && c == nil {
		return j.envelope(nil, nil, i)
	}
	if j.src[i] == '"' {
		return j.text(c, i+1)
	}
	return j.scalar(c, i)
}

func (j *jsonPlanner) scalar(c *column, i int) int {
	var n tape.Node
	var e encoding
	end := json.Scalar(j.src, i, &n)
	switch {
	case end <= 0:
		return -1
	case n.Kind == tape.Null:
		return end // it stores nothing, so it counts as fixed bytes
	case n.Kind == tape.Bool && c.takes(takesBool):
		e = jsonBool
	case n.Kind != tape.Number:
		return -1
	case c == nil && n.Bits > 1<<53, c != nil && c.takes(takesLong, takesSmallLong), c.epochRangeOf(&n) != nil:
		e = jsonLong
	case c.takes(takesFloat):
		e = jsonFloat
	default:
		return -1
	}
	j.fixUntil(i)
	j.plan.add(e, c).epochs = c.epochRangeOf(&n)
	j.planned = end
	return end
}

// text plans the string whose opening quote comes before src[i]. Both quotes are fixed bytes.
func (j *jsonPlanner) text(c *column, i int) int {
	end := json.PlainEnd(j.src, i)
	if json.Peek(j.src, end) != '"' {
		return -1
	}
	if c != nil && c.takesQuotedNumbers() && tape.ScanNumber(j.src, i, new(tape.Node)) == end {
		if j.scalar(c, i) != end {
			return -1
		}
		return end + 1
	}
	j.fixUntil(i)
	j.planned = end
	switch {
	case c.takes(takesString, takesSymbol):
		j.plan.add(jsonText, c)
	case c.shortcut == takesTimestamp:
		var text [32]byte
		copy(text[:], j.src[i:])
		if _, size := j.plan.add(jsonTimestamp, c).readNewMinute(&text); size == 0 {
			return -1
		}
	default:
		return -1
	}
	return end + 1
}
