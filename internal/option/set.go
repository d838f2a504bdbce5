package option

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/qkafka/qkafka/table"
)

// Set is the options of one call. It keeps the first error for Err, so a parser
// reads every option and checks once. Reading changes it: Clone one that is shared.
type Set struct {
	names  []string
	values map[string]table.Value
	known  []string
	err    error
}

// Of returns a set of typed settings. A later one replaces an earlier one of the same option.
func Of(settings ...Setting) *Set {
	s := &Set{}
	s.Apply(settings...)
	return s
}

// Apply adds settings, replacing the values that their options had.
func (s *Set) Apply(settings ...Setting) {
	for _, setting := range settings {
		s.Put(setting.name, setting.value)
	}
}

// Default adds the settings whose options have not been given.
func (s *Set) Default(settings ...Setting) {
	for _, setting := range settings {
		if !s.Has(setting.name) {
			s.Apply(setting)
		}
	}
}

// Clone returns a copy that no parser has read yet. The copy of nil is empty.
func (s *Set) Clone() *Set {
	if s == nil {
		return &Set{}
	}
	return &Set{names: slices.Clone(s.names), values: maps.Clone(s.values), err: s.err}
}

// From returns the options in a dictionary. (::) and an empty list are none.
func From(dict table.Value) *Set {
	s := &Set{}
	s.putAll(dict)
	return s
}

// putAll is a separate function so that From is inlined, and a set can stay on its caller's stack.
func (s *Set) putAll(dict table.Value) {
	names, values, ok := Entries(dict)
	if !ok {
		s.err = fmt.Errorf("options must be a dictionary with symbol keys, got %s", table.Describe(dict))
	}
	for i, name := range names {
		if s.Has(name) {
			s.fail(name, "given twice")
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

// Get returns an option's value and whether it was given. Err then accepts the name.
func (s *Set) Get(name string) (table.Value, bool) {
	if !slices.Contains(s.known, name) {
		s.known = append(s.known, name)
	}
	value, ok := s.values[name]
	return value, ok
}

// Inherit takes from base those of the options that s lacks.
func (s *Set) Inherit(base *Set, options ...*Option) {
	for _, o := range options {
		if o.Given(base) {
			s.Default(o.IsValue(base.values[o.Name]))
		}
	}
}

// Allow refuses every option outside scope, for a caller that takes only some of
// what the parser it calls would read.
func (s *Set) Allow(scope Scope) {
	var names []string
	for _, o := range All(scope) {
		names = append(names, o.Name)
	}
	s.allowOnly(names)
}

func (s *Set) allowOnly(names []string) {
	for _, name := range s.names {
		if !slices.Contains(names, name) {
			s.fail(name, "not an option here; the options are %s", strings.Join(slices.Sorted(slices.Values(names)), ", "))
			return
		}
	}
}

func (s *Set) fail(name, format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf("option %s: %w", Redacted(name), fmt.Errorf(format, args...))
	}
}

// Err returns the first error found. An option that no parser has read is an error.
func (s *Set) Err() error {
	s.allowOnly(s.known)
	return s.err
}
