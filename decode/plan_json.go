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
	end := j.object(d.builders[0].fields, d.records.path, json.SkipSpace(j.src, 0))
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

// object plans an envelope while there is a path to follow, and then a record. fs is nil for an
// object that no column reads.
func (j *jsonPlanner) object(fs *fields, p path, i int) int {
	if json.Peek(j.src, i) != '{' {
		return -1
	}
	i = json.SkipSpace(j.src, i+1)
	for more := true; more; i, more = json.NextItem(j.src, i) {
		key, start := plainKey(j.src, i)
		if start < 0 {
			return -1
		}
		i = json.SkipSpace(j.src, start)
		switch {
		case len(p) > 0 && j.ignore.names(string(key)):
			return -1
		case len(p) > 0 && string(key) == p[0].key:
			i = j.object(fs, p[1:], i)
		case len(p) > 0 || fs == nil:
			i = j.value(nil, i)
		default:
			i = j.member(*fs.slot(key), i)
		}
		if i < 0 {
			return -1
		}
	}
	return i + 1
}

func (j *jsonPlanner) member(f *field, i int) int {
	if f != nil && f.inner != nil && f.column == nil && f.pathColumns == nil && !f.inIgnoreList {
		return j.object(f.inner, nil, i)
	}
	c, ok := j.plan.columnOf(f)
	if !ok || c != nil && (c.shortcut == noShortcut || c.shortcut == takesSent) {
		return -1
	}
	return j.value(c, i)
}

// value plans a value that goes to c, or nowhere if c is nil.
func (j *jsonPlanner) value(c *column, i int) int {
	if j.src[i] == '{' && c == nil {
		return j.object(nil, nil, i)
	}
	if j.src[i] == '"' {
		return j.text(c, i+1)
	}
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
	case c == nil && n.Bits > 1<<53, c != nil && c.takes(takesLong, takesSmallLong):
		e = jsonLong
	case c.takes(takesFloat):
		e = jsonFloat
	default:
		return -1
	}
	j.fixUntil(i)
	j.plan.add(e, c)
	j.planned = end
	return end
}

// text plans the string whose opening quote comes before src[i]. Both quotes are fixed bytes.
func (j *jsonPlanner) text(c *column, i int) int {
	end := json.PlainEnd(j.src, i)
	if json.Peek(j.src, end) != '"' {
		return -1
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
