package records

import (
	"fmt"
	"slices"
)

// quoting is a file's quoting style, which decides whether quotes mark a value as text.
type quoting int

const (
	unknownQuoting    quoting = iota // no header has been read
	asNeeded                         // a quoted field is text; an unquoted one may be any type
	textQuoted                       // the header and all text are quoted, and other values are not
	allQuoted                        // every field is quoted, so quotes do not imply text
	allButNullsQuoted                // every field but a null is quoted, so quotes only distinguish "" from null
)

// quotingOf guesses the quoting style from a file's first line.
func quotingOf(row []field) quoting {
	if slices.ContainsFunc(row, field.isUnquotedValue) {
		return asNeeded
	}
	return allQuoted
}

// updateQuoting revises the quoting style from a data row.
func (cs *columns) updateQuoting(row []field) error {
	for i, f := range row {
		switch {
		case !cs.quoting.isUniform():
			return nil
		case f.isUnquotedValue():
			return cs.retypeQuotedAsText(f)
		case !f.quoted && cs.list[i].name != "" && cs.quoting == allQuoted:
			cs.quoting, cs.retyped = allButNullsQuoted, cs.retyped || cs.written
		}
	}
	return nil
}

func (q quoting) isUniform() bool { return q == allQuoted || q == allButNullsQuoted }

// normalize clears f.quoted if, in this quoting style, quotes do not imply text.
func (q quoting) normalize(f field) field {
	if q == allQuoted || q == allButNullsQuoted && len(f.text) > 0 {
		f.quoted = false
	}
	return f
}

// retypeQuotedAsText changes the columns seen so far to text. It is called when an
// unquoted value shows that the file quotes only text.
func (cs *columns) retypeQuotedAsText(bare field) error {
	cs.quoting, cs.retyped = textQuoted, cs.retyped || cs.written
	for _, c := range cs.list {
		if c.kind == null || c.kind == date || c.kind.isText() {
			continue
		}
		first := c.first[c.kind]
		if c.written && !cs.firstPass && !c.kind.isWrittenAsText() {
			return fmt.Errorf("%.40q has no quotes, so the quoted %.40q on line %d was text, but it has been sent as %s: declare column %s in `types`",
				bare.text, first.text, first.line, kindNames[c.kind], c.name)
		}
		c.kind, c.first[digitText] = digitText, first
	}
	return nil
}
