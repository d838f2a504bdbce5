package option

import (
	"slices"
	"strings"
	"time"

	"github.com/qkafka/qkafka/table"
)

// Each kind of option has Is, which makes a Setting of a Go value. The simple
// kinds also have Read, which checks the value and leaves any error for Set.Err.

// Bool is an option that is on or off.
type Bool struct{ *Option }

func boolean(name string, scope Scope, help string) Bool {
	return Bool{declare(name, scope, Switch, help)}
}

// Is sets the option.
func (o Bool) Is(on bool) Setting { return o.IsValue(table.BoolAtom(on)) }

// Read returns the option's value, or otherwise if it was not given.
func (o Bool) Read(set *Set, otherwise bool) bool {
	value, given := o.Get(set)
	if atom, ok := value.(table.Atom); ok && atom.Type == table.Bool {
		return atom.Int() != 0
	}
	if given {
		o.Want(set, "a boolean")
	}
	return otherwise
}

// Int is an option that is a whole number with a lower limit.
type Int struct {
	*Option
	least int64
}

func whole(name string, scope Scope, least int64, help string) Int {
	return Int{declare(name, scope, Pairs, help), least}
}

// Is sets the option.
func (o Int) Is(n int64) Setting { return o.IsValue(long(n)) }

// Read returns the option's value, or otherwise if it was not given.
func (o Int) Read(set *Set, otherwise int64) int64 {
	value, given := o.Get(set)
	n, ok := table.Whole(value)
	switch {
	case !given:
	case !ok:
		o.Want(set, "a whole number")
	case n < o.least:
		o.Fail(set, "want %d or more", o.least)
	default:
		return n
	}
	return otherwise
}

// Duration is an option that hosts give in whole milliseconds.
type Duration struct {
	*Option
	longest time.Duration
}

func millis(name string, scope Scope, longest time.Duration, help string) Duration {
	return Duration{declare(name, scope, Pairs, help), longest}
}

// Is sets the option.
func (o Duration) Is(d time.Duration) Setting { return o.IsValue(long(d.Milliseconds())) }

// Read returns the option's value, cut to the longest it can be, or otherwise if it was not given.
func (o Duration) Read(set *Set, otherwise time.Duration) time.Duration {
	ms := Int{Option: o.Option}.Read(set, -1)
	if ms < 0 {
		return otherwise
	}
	return time.Duration(min(ms, o.longest.Milliseconds())) * time.Millisecond
}

// Text is an option that is a symbol or a string, and not empty.
type Text struct {
	*Option
	choices []string // nil allows any text
}

func text(name string, scope Scope, help string, choices ...string) Text {
	return Text{declare(name, scope, PlainText, help), choices}
}

func (o Text) withDefault(value string) Text {
	o.Default = value
	return o
}

// OrDefault returns the option's value, or its Default if it was not given.
func (o Text) OrDefault(set *Set) string { return o.Read(set, o.Default) }

// Is sets the option.
func (o Text) Is(text string) Setting { return o.IsValue(table.String(text)) }

// Read returns the option's value, or otherwise if it was not given.
func (o Text) Read(set *Set, otherwise string) string { return o.ReadOneOf(set, otherwise, o.choices) }

// ReadOneOf is Read for an option whose choices only its reader knows.
func (o Text) ReadOneOf(set *Set, otherwise string, choices []string) string {
	value, given := o.Get(set)
	text, ok := table.Text(value)
	switch {
	case !given:
	case !ok:
		o.Want(set, "a symbol or a string")
	case text == "":
		o.Fail(set, "is empty")
	case choices != nil && !slices.Contains(choices, text):
		o.Fail(set, "want one of %s, got %q", strings.Join(choices, ", "), Redacted(text))
	default:
		return text
	}
	return otherwise
}

// Time is an option that is a point in time.
type Time struct{ *Option }

func timestamp(name string, scope Scope, help string) Time {
	return Time{declare(name, scope, PlainText, help)}
}

// Is sets the option.
func (o Time) Is(t time.Time) Setting { return o.IsValue(timeValue(t)) }

// Read returns the option as a q timestamp. A null counts as not given.
func (o Time) Read(set *Set) (stamp int64, given bool) {
	value, _ := o.Get(set)
	stamp, ok := Timestamp(value)
	if !ok {
		o.Want(set, "a timestamp")
	}
	return stamp, ok && stamp != table.Timestamp.Null()
}

// ReadEnd is Read for the end of a range, where a date means the last moment of that day.
func (o Time) ReadEnd(set *Set) (stamp int64, given bool) {
	const restOfDay = int64(24*time.Hour - 1)
	stamp, given = o.Read(set)
	if value, _ := o.Get(set); given && isDate(value) {
		stamp = min(stamp, table.Timestamp.Infinity()-restOfDay) + restOfDay
	}
	return stamp, given
}

// Callback is an option that asks to be told of an event. In q its value is the
// function to call, which the q host keeps. Other callers only turn it on.
type Callback struct{ *Option }

// wanted is a Callback's value from Go. It is no q boolean, as q must give a function.
type wanted bool

func callback(name, help string) Callback {
	return Callback{declare(name, ForSubscription, Switch, help)}
}

// Is sets the option.
func (o Callback) Is(on bool) Setting { return o.IsValue(wanted(on)) }

// Read reports whether the caller wants to be told.
func (o Callback) Read(set *Set) bool {
	value, given := o.Get(set)
	switch value := value.(type) {
	case wanted:
		return bool(value)
	case table.Function:
		return true
	}
	if given {
		o.Want(set, "a function")
	}
	return false
}

// Typed is an option that Go callers give as a T. Hosts can give it in several
// forms, so the package that uses it parses what Get returns.
type Typed[T any] struct {
	*Option
	toValue func(T) table.Value
}

func typed[T any](name string, scope Scope, form Form, toValue func(T) table.Value, help string) Typed[T] {
	return Typed[T]{declare(name, scope, form, help), toValue}
}

// Is sets the option.
func (o Typed[T]) Is(value T) Setting { return o.IsValue(o.toValue(value)) }

// PerColumn is a decoding option with one value for all columns, or a value for each.
type PerColumn[T any] struct{ Typed[T] }

func perColumn[T any](name string, form Form, toValue func(T) table.Value, help string) PerColumn[T] {
	return PerColumn[T]{typed(name, columnOption, form, toValue, help)}
}

// ByColumn sets the option for the named columns only.
func (o PerColumn[T]) ByColumn(values map[string]T) Setting {
	return o.IsValue(dictOf(values, o.toValue))
}
