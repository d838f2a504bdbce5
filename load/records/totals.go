package records

import (
	"bytes"
	"regexp"
	"slices"
)

var (
	anyTotal = regexp.MustCompile(`^(?i)(grand |sub[- ]?)?totals?:?$`)
	// plainTotal may be a name or a category, so it counts only in the last row.
	plainTotal = regexp.MustCompile(`^(?i)totals?$`)
)

// totalLabel returns the word that starts a row of totals, or nil for any other row.
func (p *csvParser) totalLabel(row []field) []byte {
	first := slices.IndexFunc(row, field.isFilled)
	if first < 0 || p.rows == 0 || p.options.Totals == "keep" {
		return nil
	}
	label := bytes.TrimSpace(row[first].text)
	hasDigit := func(f field) bool { return bytes.ContainsAny(f.text, "0123456789") }
	if len(label) < len("total") || !mayStartTotal[label[0]] || !anyTotal.Match(label) || !slices.ContainsFunc(row, hasDigit) {
		return nil
	}
	return label
}

// mayStartTotal lets most rows skip the regular expression.
var mayStartTotal = [256]bool{'T': true, 't': true, 'G': true, 'g': true, 'S': true, 's': true}
