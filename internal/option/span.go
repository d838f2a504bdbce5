package option

import (
	"strconv"
	"strings"
	"time"

	"github.com/qkafka/qkafka/table"
)

// Span is an option that is a length of time: whole milliseconds, a q timespan, minute,
// second or time, or text such as 5s.
type Span struct{ *Option }

func span(name string, scope Scope, help string) Span {
	return Span{declare(name, scope, PlainText, help)}
}

// Is sets the option.
func (o Span) Is(d time.Duration) Setting { return o.IsValue(table.IntAtom(table.Timespan, int64(d))) }

var spanUnits = map[table.Type]time.Duration{
	table.Short: time.Millisecond, table.Int: time.Millisecond, table.Long: time.Millisecond,
	table.Timespan: time.Nanosecond, table.Minute: time.Minute, table.Second: time.Second, table.Time: time.Millisecond,
}

// Read returns the option's value, or otherwise if it was not given.
func (o Span) Read(set *Set, otherwise time.Duration) time.Duration {
	value, given := o.Get(set)
	if !given {
		return otherwise
	}
	if atom, isAtom := value.(table.Atom); isAtom && spanUnits[atom.Type] != 0 && atom.Int() >= 0 {
		unit := spanUnits[atom.Type]
		return min(time.Duration(atom.Int()), longestWait/unit) * unit
	}
	text, _ := table.Text(value)
	d, ok := ParseSpan(text)
	if !ok {
		o.Fail(set, "want a length of time of 0 or more: milliseconds, a timespan, or text such as 5s")
	}
	return d
}

// ParseSpan reads a length of time such as 90s, 1h30m or 2d.
func ParseSpan(text string) (time.Duration, bool) {
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		days, err := strconv.ParseUint(number, 10, 16)
		return time.Duration(days) * 24 * time.Hour, err == nil
	}
	d, err := time.ParseDuration(text)
	return d, err == nil && d >= 0
}
