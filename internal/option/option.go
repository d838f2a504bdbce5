// Package option declares every option once, in catalog.go, and reads their values.
// Go callers give typed settings, such as Limit.Is(10). q dictionaries, the JSON of
// C hosts and flags give values by name. All become a Set, and are checked alike.
package option

import "github.com/qkafka/qkafka/table"

// Option is what every kind of option declares.
type Option struct {
	Name  string
	Scope Scope
	Form  Form
	// Help is a flag's usage text. A word in backquotes names its argument.
	Help string
	// Default is the value when the option is not given. It is empty if there is none, or if it depends on other options.
	Default string
}

// Scope says where an option applies.
type Scope uint

// The places where an option can apply.
const (
	ForSubscription Scope = 1 << iota
	ForRoute              // one route of a subscription can have its own value
	ForRead
	ForPublish
	ForFile             // reading a file to publish
	Inherited           // a read takes it from its topic's subscription
	InheritedWithFormat // the same, unless the read decodes another format
	PicksRecords        // it decides which records a message holds, or their routes
	ReadFlag            // a flag of qkafka read and qkafka meta
	IngestFlag          // a flag of qkafka ingest
	PubFlag             // a flag of qkafka pub
)

// Form is how an option's value is written in a flag. Those after Switch also take JSON.
type Form int

// The forms of a flag.
const (
	PlainText  Form = iota
	FileName        // the name of a file that holds the text
	Switch          // on or off
	CommaList       // a,b
	DottedPath      // a.b.0
	Pairs           // a=x,b=y, or one value for all
	TextPairs       // a=1,b=y, where 1 is text too
	PathPairs       // a=b.c,d=e
	KeyList         // a,b, and the flag can be repeated
	ValueLists      // a=x,y,b=z, and the flag can be repeated
)

var catalog []*Option

func declare(name string, scope Scope, form Form, help string) *Option {
	o := &Option{Name: name, Scope: scope, Form: form, Help: help}
	catalog = append(catalog, o)
	return o
}

// All returns the options whose Scope includes the whole of scope.
func All(scope Scope) []*Option {
	var found []*Option
	for _, o := range catalog {
		if o.Scope&scope == scope {
			found = append(found, o)
		}
	}
	return found
}

// Setting is an option with a value.
type Setting struct {
	name  string
	value table.Value
}

// IsValue gives the option a value in any form that q could. The value is checked when it is read.
func (o *Option) IsValue(value table.Value) Setting { return Setting{o.Name, value} }

// Given reports whether set has the option.
func (o *Option) Given(set *Set) bool { return set.Has(o.Name) }

// Get returns the option's unchecked value and whether it was given. Set.Err then accepts the option.
func (o *Option) Get(set *Set) (table.Value, bool) { return set.Get(o.Name) }

// Fail records what is wrong with the option, unless set has an error already.
func (o *Option) Fail(set *Set, format string, args ...any) { set.fail(o.Name, format, args...) }

// Want records that the option's value is not of the wanted kind.
func (o *Option) Want(set *Set, kind string) {
	o.Fail(set, "want %s, got %s", kind, table.Describe(set.values[o.Name]))
}
