package option

import (
	"regexp"
	"strings"

	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// Timestamp returns a timestamp, date or datetime as a q timestamp. Hosts
// without those types give text, in any form that a message could.
func Timestamp(v table.Value) (int64, bool) {
	atom, _ := v.(table.Atom)
	_, isText := table.Text(v)
	switch {
	case v == nil:
		return table.Timestamp.Null(), true
	case atom.Type == table.Timestamp:
		return atom.Int(), true
	case atom.Type == table.Symbol, !isText && atom.Type != table.Date && atom.Type != table.Datetime:
		return 0, false
	}
	text, _ := cell.ValueText(v)
	var source tape.Tape
	source.Add(tape.Node{Kind: tape.Text, Text: source.Store([]byte(text))})
	stamps := table.NewVector(table.Timestamp)
	if new(cell.Converter).Append(stamps, &source, 0) != nil {
		return 0, false
	}
	// A message means null by the year 1, but a bound that is null would be no bound.
	return stamps.Int(0), !strings.HasPrefix(text, "000")
}

var dateText = regexp.MustCompile(`^\s*\d{4}[-./]\d\d?[-./]\d\d?\s*$`)

// isDate reports whether a value that Timestamp takes has no time of day.
func isDate(v table.Value) bool {
	atom, _ := v.(table.Atom)
	text, _ := table.Text(v)
	return atom.Type == table.Date || dateText.MatchString(text)
}

// Timestamps returns one timestamp, or a list of them, as a list.
func Timestamps(v table.Value) ([]int64, bool) {
	list, isList := v.(*table.Vector)
	if !isList || list.Type == table.Char {
		stamp, ok := Timestamp(v)
		return []int64{stamp}, ok
	}
	if list.Type == table.Timestamp {
		return table.View[int64](list), true
	}
	stamps, ok := make([]int64, list.Len()), true
	for i := 0; ok && i < len(stamps); i++ {
		stamps[i], ok = Timestamp(list.At(i))
	}
	return stamps, ok
}
