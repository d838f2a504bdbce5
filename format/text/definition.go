package text

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/qkafka/qkafka/table"
)

var (
	plainName = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_]*$`)
	notInName = regexp.MustCompile(`[^a-zA-Z0-9_]`)

	// reserved is .Q.res and the names in .q, which q refuses to assign.
	reserved = strings.Fields(`abs acos aj aj0 ajf ajf0 all and any asc asin asof atan attr avg avgs bin binr by ceiling cols
		cor cos count cov cross csv cut delete deltas desc dev differ distinct div do dsave each ej ema enlist eval except exec
		exit exp fby fills first fkeys flip floor from get getenv group gtime hclose hcount hdel hopen hsym iasc idesc if ij ijf
		in insert inter inv key keys last like lj ljf load log lower lsq ltime ltrim mavg max maxs mcount md5 mdev med meta min
		mins mmax mmin mmu mod msum neg next not null or over parse peach pj prd prds prev prior rand rank ratios raze read0
		read1 reciprocal reval reverse rlike rload rotate rsave rtrim save scan scov sdev select set setenv show signum sin sqrt ss
		ssr string sublist sum sums sv svar system tables tan til trim type uj ujf ungroup union update upper upsert use value
		var view views vs wavg where while within wj wj1 wsum ww xasc xbar xcol xcols xdesc xexp xgroup xkey xlog xprev xrank`)
)

func assignable(name string) bool {
	return plainName.MatchString(name) && !slices.Contains(reserved, name)
}

// Definition returns a line of q that defines an empty table with t's columns,
// under their exact names. The table's own name is made one that q can assign.
func Definition(name string, t *table.Table) string {
	name = notInName.ReplaceAllString(name, "_")
	if !assignable(name) {
		name = "t_" + name
	}
	var literal, names, empties []string
	for c, column := range t.Columns {
		empty := "()"
		switch {
		case column.Type == table.GUID:
			empty = "0#0Ng" // peachq has no `guid$()
		case column.Type != table.Mixed && column.Type != table.List:
			empty = "`" + column.Type.String() + "$()"
		}
		literal, empties = append(literal, t.Names[c]+":"+empty), append(empties, empty)
		names = append(names, "`$"+qString(t.Names[c]))
	}
	if !slices.ContainsFunc(t.Names, func(name string) bool { return !assignable(name) }) {
		return fmt.Sprintf("%s:([] %s)", name, strings.Join(literal, "; "))
	}
	return fmt.Sprintf("%s:flip %s!%s", name, qList(names), qList(empties))
}

// SuitsSymbols reports whether a column is of short strings that repeat. q never frees
// a symbol, so text that is mostly distinct, such as an order id, should stay strings.
func SuitsSymbols(column *table.Vector) bool {
	const longest = 64
	if !column.HoldsBytes() || column.Elem.Type != table.Char {
		return false
	}
	distinct, filled := map[string]bool{}, 0
	for i := range column.Len() {
		text := column.Bytes(i)
		if len(text) > longest || slices.Contains(text, 0) {
			return false
		}
		if len(text) > 0 {
			distinct[string(text)] = true
			filled++
		}
	}
	return filled > 0 && 2*len(distinct) <= filled
}

func qList(items []string) string {
	if len(items) == 1 {
		return "(enlist " + items[0] + ")"
	}
	return "(" + strings.Join(items, ";") + ")"
}

// qString escapes in octal all that could end the string or act on a terminal.
func qString(text string) string {
	quoted := []byte{'"'}
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted = fmt.Appendf(quoted, `\%03o`, c)
		} else {
			quoted = append(quoted, c)
		}
	}
	return string(append(quoted, '"'))
}
