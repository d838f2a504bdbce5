package records

import (
	"fmt"
	"slices"
)

// quoting is what a file's quotes say about its values.
type quoting int

const (
	unknownQuoting quoting = iota // no header has been read
	asNeeded                      // a field is text if it is quoted, and may be if not
	textQuoted                    // the header is quoted, and so all text should be
	allQuoted                     // quotes say nothing
	nullsBare                     // all but nulls are quoted, so quotes tell only "" from null
)

// quotingOf returns what a file's first line suggests.
func quotingOf(row []field) quoting {
	if slices.ContainsFunc(row, field.isBare) {
		return asNeeded
	}
	return allQuoted
}

// readQuotes learns from a row how the file is quoted.
func (cs *columns) readQuotes(row []field) error {
	for i, f := range row {
		switch {
		case !cs.quoting.isUniform():
			return nil
		case f.isBare():
			return cs.heedQuotes(f)
		case !f.quoted && cs.list[i].name != "" && cs.quoting == allQuoted:
			cs.quoting, cs.retyped = nullsBare, cs.retyped || cs.written
		}
	}
	return nil
}

func (q quoting) isUniform() bool { return q == allQuoted || q == nullsBare }

// meant returns a field without quotes that say nothing.
func (q quoting) meant(f field) field {
	if q == allQuoted || q == nullsBare && len(f.text) > 0 {
		f.quoted = false
	}
	return f
}

// heedQuotes makes text of what was quoted, once a bare field shows that the file quotes only text.
func (cs *columns) heedQuotes(bare field) error {
	cs.quoting, cs.retyped = textQuoted, cs.retyped || cs.written
	for _, c := range cs.list {
		if c.kind == null || c.kind == date || c.kind.isText() {
			continue
		}
		first := c.first[c.kind]
		if c.written && !cs.surveying && !c.kind.isAsWritten() {
			return fmt.Errorf("%.40q has no quotes, so the quoted %.40q on line %d was text, but it has been sent as %s: declare column %s in `types`",
				bare.text, first.text, first.line, kindNames[c.kind], c.name)
		}
		c.kind, c.first[code] = code, first
	}
	return nil
}
