// Package option reads named options. q dictionaries, the JSON that C hosts pass
// and command-line flags all become one Set, so each option is checked once.
package option

import (
	"fmt"
	"slices"
	"strings"

	"github.com/qkafka/qkafka/table"
)

// Set is options being read. Its getters keep the first fault for Err, so a
// parser reads every option and checks once.
type Set struct {
	names  []string
	values map[string]table.Value
	known  []string
	err    error
}

// From returns the options in a dictionary. (::) and an empty list are none.
func From(dict table.Value) *Set {
	s := &Set{}
	s.putAll(dict)
	return s
}

// putAll stands apart so that From is inlined, and a set can stay on its caller's stack.
func (s *Set) putAll(dict table.Value) {
	names, values, ok := Entries(dict)
	if !ok {
		s.err = fmt.Errorf("options must be a dictionary with symbol keys, got %s", table.Describe(dict))
	}
	for i, name := range names {
		if s.Has(name) {
			s.Fail(name, "given twice")
		}
		s.Put(name, values[i])
	}
}

// Entries returns the keys and values of a dictionary whose keys are text.
func Entries(v table.Value) (names []string, values []table.Value, ok bool) {
	dict, isDict := v.(*table.Dict)
	if !isDict {
		list, isList := v.(*table.Vector)
		return nil, nil, v == nil || isList && list.Len() == 0
	}
	names, ok = Texts(dict.Keys)
	if !ok {
		return nil, nil, false
	}
	values, ok = table.Items(dict.Values)
	if !ok || len(values) != len(names) {
		return nil, nil, false
	}
	return names, values, true
}

// Texts returns one text, or a list of them, as a list.
func Texts(v table.Value) ([]string, bool) { return TextsBy(v, table.Text) }

// TextsBy is Texts, with asText deciding which values count as a text.
func TextsBy(v table.Value, asText func(table.Value) (string, bool)) ([]string, bool) {
	if text, ok := asText(v); ok {
		return []string{text}, true
	}
	items, ok := table.Items(v)
	texts := make([]string, len(items))
	for i := 0; ok && i < len(items); i++ {
		texts[i], ok = asText(items[i])
	}
	return texts, ok
}

// Wholes returns one whole number, or a list of them, as a list.
func Wholes(v table.Value) ([]int64, bool) {
	if n, ok := table.Whole(v); ok {
		return []int64{n}, true
	}
	items, ok := table.Items(v)
	numbers := make([]int64, len(items))
	for i := 0; ok && i < len(items); i++ {
		numbers[i] = table.Long.Null()
		if items[i] != nil {
			numbers[i], ok = table.Whole(items[i])
		}
	}
	return numbers, ok
}

// Put gives an option a value, replacing any that it had.
func (s *Set) Put(name string, value table.Value) {
	if !s.Has(name) {
		s.names = append(s.names, name)
	}
	if s.values == nil {
		s.values = map[string]table.Value{}
	}
	s.values[name] = value
}

// Dict returns the options as a dictionary.
func (s *Set) Dict() *table.Dict {
	values := make([]table.Value, len(s.names))
	for i, name := range s.names {
		values[i] = s.values[name]
	}
	return table.NewDict(s.names, values...)
}

// Delete takes an option away, if it was given.
func (s *Set) Delete(name string) {
	delete(s.values, name)
	s.names = slices.DeleteFunc(s.names, func(given string) bool { return given == name })
}

// IsEmpty reports whether no option was given.
func (s *Set) IsEmpty() bool { return len(s.names) == 0 }

// Has reports whether the option was given.
func (s *Set) Has(name string) bool {
	_, ok := s.values[name]
	return ok
}

// Get returns an option's value and whether it was given. Asking makes the
// name a known one.
func (s *Set) Get(name string) (table.Value, bool) {
	if !slices.Contains(s.known, name) {
		s.known = append(s.known, name)
	}
	value, ok := s.values[name]
	return value, ok
}

// Inherit takes from base those of the named options that s lacks.
func (s *Set) Inherit(base *Set, names ...string) {
	for _, name := range names {
		if base.Has(name) && !s.Has(name) {
			s.Put(name, base.values[name])
		}
	}
}

// Allow refuses every given option but those named, for a caller that takes
// only some of what the parser it calls would read.
func (s *Set) Allow(names ...string) {
	for _, name := range s.names {
		if !slices.Contains(names, name) {
			s.Fail(name, "not an option here; the options are %s", strings.Join(slices.Sorted(slices.Values(names)), ", "))
			return
		}
	}
}

// Fail records what is wrong with an option, unless a fault is already known.
func (s *Set) Fail(name, format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf("option %s: %w", Redacted(name), fmt.Errorf(format, args...))
	}
}

// Want records that an option's value is not of the wanted kind.
func (s *Set) Want(name, kind string) {
	s.Fail(name, "want %s, got %s", kind, table.Describe(s.values[name]))
}

// Bool returns a boolean option.
func (s *Set) Bool(name string, otherwise bool) bool {
	value, given := s.Get(name)
	if atom, ok := value.(table.Atom); ok && atom.Type == table.Bool {
		return atom.Int() != 0
	}
	if given {
		s.Want(name, "a boolean")
	}
	return otherwise
}

// Int returns a whole-number option, which must be at least least.
func (s *Set) Int(name string, least, otherwise int64) int64 {
	value, given := s.Get(name)
	n, ok := table.Whole(value)
	switch {
	case !given:
	case !ok:
		s.Want(name, "a whole number")
	case n < least:
		s.Fail(name, "want %d or more", least)
	default:
		return n
	}
	return otherwise
}

// Text returns an option that is a symbol or a string, and not empty.
func (s *Set) Text(name, otherwise string) string {
	value, given := s.Get(name)
	text, ok := table.Text(value)
	switch {
	case !given:
	case !ok:
		s.Want(name, "a symbol or a string")
	case text == "":
		s.Fail(name, "is empty")
	default:
		return text
	}
	return otherwise
}

// Choice returns an option that must be one of choices.
func (s *Set) Choice(name, otherwise string, choices ...string) string {
	text := s.Text(name, otherwise)
	if s.Has(name) && !slices.Contains(choices, text) {
		s.Fail(name, "want one of %s, got %q", strings.Join(choices, ", "), Redacted(text))
		return otherwise
	}
	return text
}

// Err returns the first fault, which may be an option that nothing asked for.
func (s *Set) Err() error {
	s.Allow(s.known...)
	return s.err
}
