package decode

import (
	"maps"
	"slices"
	"strings"

	"github.com/qkafka/qkafka/format/csv"
	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/table"
)

// Options says how messages become rows. The zero value reads JSON and sniffs its types.
type Options struct {
	Format     string // json, csv, q, bytes or string; "" is json
	Tombstones string // row, skip, reject or delete; "" is row, or delete under CDC
	CDC        string // "", debezium or flat
	// Keys names a keyed target's key columns. Nil leaves them to the message key.
	Keys []string

	// The caller acts on these. A Decoder reports every message that fails.
	IgnoreErrors, StoreRejects bool
	RejectsTable               string

	// Meta names the message columns to deliver. They come first, in the order
	// of MessageColumns, unless Template fixes the order.
	Meta []string
	// Template fixes the columns, their order and their types.
	Template *table.Table
	// Only, unless nil, names the columns to return beside offset. The others
	// are still checked.
	Only []string
	// Filter drops the rows that it does not take, and counts them as passed.
	Filter Filter
	// Undelivered says that no result has reached the user yet, so that a
	// sniffed type may widen even where that alters earlier rows.
	Undelivered bool
	// AsSent keeps the values of a column that has no declared type as they were
	// sent, in place of sniffing one. Only the text writers can read such a column.
	AsSent bool
	// MaxCells, unless 0, makes Decode stop after the message that brings the
	// result to so many cells. Result.Taken says how many messages it decoded.
	MaxCells int
	// Routes sends each record to a part by the value of the `route` option.
	Routes []Route
	// Registry, unless nil, has the schemas of framed messages.
	Registry *registry.Client
	// Check, unless nil, rejects the messages whose rows cannot be written.
	Check table.Check

	types           []declaration
	letters         map[string]byte // the letters in types, by column
	path, route     path
	columns, parent []mapping
	ignore          ignoreList
	epoch           perColumn[cell.Unit]
	dateFormat      perColumn[string]
	timestampFormat perColumn[string]
	keyFormat       string
	scales          perColumn[scale]
	nulls           perColumn[*nullSet]
	names           []string // of a CSV line's fields; "" drops one
	delimiter       string   // "" is a comma
	schema          string   // of messages that have no registry frame
	message         string   // the Protobuf message's name in schema
	serializer      string   // java or go, which number the messages in a Protobuf frame differently
	idHeader        string   // the header that may hold a frame; "" is the value's
}

// BatchCells is the MaxCells that keeps a batch of wide or sparse rows small.
const BatchCells = 2 << 20

// Route is where the records with one value go. Column options that it does
// not set come from the Options that hold the route.
type Route struct {
	Value   string // "" takes every value that no other route does
	Pass    bool   // count the records and drop them
	Options Options
}

// Letters that `types` takes beside q's own.
const (
	sniffLetter = '*'
	dropLetter  = ' '
)

type declaration struct {
	name   string
	letter byte
}

type mapping struct {
	name string
	path path
}

// perColumn is an option given once for all columns, or as a dict by column.
type perColumn[T comparable] struct {
	all    T
	byName map[string]T
}

func (p perColumn[T]) of(name string) T {
	if value, ok := p.byName[name]; ok {
		return value
	}
	return p.all
}

func (p perColumn[T]) or(base perColumn[T]) perColumn[T] {
	var none T
	if p.all == none && p.byName == nil {
		return base
	}
	return p
}

// ParseOptions reads the decoding options. Errors are left in set for set.Err.
func ParseOptions(set *option.Set) Options {
	format := option.Decode.ReadOneOf(set, option.Decode.Default, slices.Sorted(maps.Keys(formats)))
	types := parseTypes(set, option.Types.Option)
	return Options{
		Format:       format,
		Tombstones:   option.Tombstones.Read(set, ""),
		CDC:          option.CDC.Read(set, ""),
		IgnoreErrors: option.IgnoreErrors.Read(set, false),
		StoreRejects: option.StoreRejects.Read(set, option.RejectsTable.Given(set)),
		RejectsTable: option.RejectsTable.Read(set, "reject_errors"),
		Meta:         parseMeta(set),
		Template:     parseTemplate(set),
		Filter:       parseFilter(set),

		types:           types,
		letters:         lettersOf(types),
		path:            parsePathOption(set, option.Path.Option),
		route:           parsePathOption(set, option.Route.Option),
		columns:         parseMappings(set, option.Columns.Option),
		parent:          parseMappings(set, option.Parent.Option),
		ignore:          parseIgnore(set),
		epoch:           parsePerColumn(set, option.Epoch.Option, parseUnit),
		dateFormat:      parsePerColumn(set, option.DateFormat.Option, parsePattern),
		timestampFormat: parsePerColumn(set, option.TimestampFormat.Option, parsePattern),
		names:           parseNames(set, format == "csv"),
		delimiter:       parseDelimiter(set),
		schema:          option.Schema.Read(set, ""),
		message:         option.Message.Read(set, ""),
		serializer:      option.Serializer.Read(set, ""),
		keyFormat:       parseKeyFormat(set),
		scales:          parseScales(set),
		nulls:           parseNulls(set),
	}
}

func parseNames(set *option.Set, required bool) []string {
	value, _ := option.Names.Get(set)
	items, ok := table.Items(value)
	if _, isOne := table.Text(value); isOne {
		items = []table.Value{value}
	} else if !ok && value != nil {
		option.Names.Want(set, "a list of column names")
	}
	var names []string
	seen := map[string]bool{}
	for _, item := range items {
		name, ok := table.Text(item)
		names = append(names, name)
		switch {
		case !ok && item != nil:
			option.Names.Fail(set, "want a symbol or a string for each field, got %s", table.Describe(item))
		case name != "":
			checkColumn(set, option.Names.Option, name, seen)
		}
	}
	if required && len(seen) == 0 {
		option.Names.Fail(set, "decode csv needs a name for each field of a line, and one at least that is not null")
	}
	return names
}

func parseDelimiter(set *option.Set) string {
	delimiter := option.Delimiter.Read(set, "")
	if err := csv.CheckDelimiter(delimiter); err != nil && delimiter != "" {
		option.Delimiter.Fail(set, "%w", err)
	}
	return delimiter
}

// checkColumn refuses a column name that no symbol can hold, or that has been seen.
func checkColumn(set *option.Set, o *option.Option, column string, seen map[string]bool) {
	if seen[column] {
		o.Fail(set, "column %s is given twice", column)
	}
	if strings.ContainsRune(column, 0) {
		o.Fail(set, "column name %q holds NUL", column)
	}
	seen[column] = true
}

// entries returns the entries of an option that is a dictionary by column.
func entries(set *option.Set, o *option.Option, kind string) ([]string, []table.Value) {
	value, _ := o.Get(set)
	names, values, ok := option.Entries(value)
	if !ok {
		o.Want(set, "a dictionary of column to "+kind)
	}
	seen := map[string]bool{}
	for _, column := range names {
		checkColumn(set, o, column, seen)
	}
	return names, values
}

func parseMeta(set *option.Set) []string {
	value, _ := option.Meta.Get(set)
	names, ok := option.Texts(value)
	if !ok && value != nil {
		option.Meta.Want(set, "the names of message columns")
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
	for _, name := range names {
		if !slices.Contains(MessageColumns, name) {
			option.Meta.Fail(set, "want some of %s, got %q", strings.Join(MessageColumns, ", "), name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return names
}

func parseTypes(set *option.Set, o *option.Option) []declaration {
	var types []declaration
	names, values := entries(set, o, "type letter")
	for i, column := range names {
		text, ok := table.Text(values[i])
		if !ok {
			o.Fail(set, "column %s: want a type letter, got %s", column, table.Describe(values[i]))
		} else if len(text) != 1 || text != " " && text != "*" && vectorOf(text[0]).Type == table.Mixed {
			o.Fail(set, `column %s: want one of bgxhijefcspmdznuvt, its upper case, "*" or " ", got %q`, column, text)
		} else {
			types = append(types, declaration{column, text[0]})
		}
	}
	return types
}

// vectorOf returns an empty vector of a type letter, mixed if it names no type.
func vectorOf(letter byte) *table.Vector {
	return table.New(string([]byte{letter})).Columns[0]
}

func parseTemplate(set *option.Set) *table.Table {
	value, _ := option.Template.Get(set)
	if t, ok := table.Unkeyed(value); ok {
		return t
	}
	if _, _, ok := option.Entries(value); !ok {
		option.Template.Want(set, "a table, or a dictionary of column to type letter")
	}
	types := parseTypes(set, option.Template.Option)
	if len(types) == 0 {
		return nil
	}
	t := &table.Table{}
	for _, d := range types {
		t.Add(d.name, vectorOf(d.letter))
	}
	return t
}

func parsePathOption(set *option.Set, o *option.Option) path {
	value, _ := o.Get(set)
	if value == nil {
		return nil
	}
	p, ok := parsePath(value)
	if !ok {
		o.Want(set, "a key, or a list of keys and indexes")
	}
	return p
}

func parseMappings(set *option.Set, o *option.Option) []mapping {
	var mappings []mapping
	names, values := entries(set, o, "key or path")
	for i, column := range names {
		p, ok := parsePath(values[i])
		if !ok {
			o.Fail(set, "column %s: want a key, or a list of keys and indexes, got %s", column, table.Describe(values[i]))
		}
		mappings = append(mappings, mapping{column, p})
	}
	return mappings
}

func parsePerColumn[T comparable](set *option.Set, o *option.Option, parse func(set *option.Set, o *option.Option, text string) T) perColumn[T] {
	value, _ := o.Get(set)
	if text, ok := table.Text(value); ok {
		return perColumn[T]{all: parse(set, o, text)}
	}
	names, values := entries(set, o, "text, or one text for all columns")
	if len(names) == 0 {
		return perColumn[T]{}
	}
	byName := map[string]T{}
	for i, column := range names {
		text, ok := table.Text(values[i])
		if !ok {
			o.Fail(set, "column %s: want a symbol or a string, got %s", column, table.Describe(values[i]))
		}
		byName[column] = parse(set, o, text)
	}
	return perColumn[T]{byName: byName}
}

func parseUnit(set *option.Set, o *option.Option, text string) cell.Unit {
	unit, ok := cell.Units[text]
	if !ok {
		o.Fail(set, "want one of d, s, ms, us, ns, daytime, got %q", text)
	}
	return unit
}

func parsePattern(set *option.Set, o *option.Option, text string) string {
	if !strings.Contains(text, "%") {
		o.Fail(set, "want a strptime pattern such as %%d/%%m/%%Y, got %q", text)
		return text
	}
	if err := cell.CheckPattern(text); err != nil {
		o.Fail(set, "%w", err)
	}
	return text
}

// withDefaults returns a route's options, taking those that it does not set from base.
func (o Options) withDefaults(base *Options) Options {
	o.types = slices.Clone(o.types)
	for _, d := range base.types {
		if _, ok := o.letterOf(d.name); !ok {
			o.types = append(o.types, d)
		}
	}
	o.letters = lettersOf(o.types)
	// The base's path has been followed by the time a record is routed.
	if slices.Equal(o.path, base.path) {
		o.path = nil
	}
	if o.Meta == nil {
		o.Meta = base.Meta
	}
	o.columns, o.parent = o.mappingsOr(o.columns, base.columns), o.mappingsOr(o.parent, base.parent)
	o.epoch, o.scales, o.nulls = o.epoch.or(base.epoch), o.scales.or(base.scales), o.nulls.or(base.nulls)
	o.dateFormat, o.timestampFormat = o.dateFormat.or(base.dateFormat), o.timestampFormat.or(base.timestampFormat)
	o.AsSent = base.AsSent
	o.Undelivered, o.route = base.Undelivered, base.route
	return o
}

// mappingsOr returns own, or else those of shared whose column is in the template.
func (o *Options) mappingsOr(own, shared []mapping) []mapping {
	if own != nil {
		return own
	}
	return slices.DeleteFunc(slices.Clone(shared), func(m mapping) bool {
		return o.Template != nil && o.Template.Column(m.name) == nil
	})
}

func lettersOf(types []declaration) map[string]byte {
	if len(types) == 0 {
		return nil
	}
	letters := make(map[string]byte, len(types))
	for _, d := range types {
		letters[d.name] = d.letter
	}
	return letters
}

// letterOf returns the letter that `types` gives a column.
func (o *Options) letterOf(name string) (byte, bool) {
	letter, ok := o.letters[name]
	return letter, ok
}

func (o *Options) drops(name string) bool {
	letter, _ := o.letterOf(name)
	return letter == dropLetter
}

// declared returns an empty vector of the column's declared type, or a mixed
// one if its type is to be sniffed.
func (o *Options) declared(name string) *table.Vector {
	if letter, ok := o.letterOf(name); ok && letter != dropLetter {
		return vectorOf(letter)
	}
	if o.Template != nil {
		if v := vectorOf(o.Template.Column(name).Letter()); v.Type != table.Mixed {
			return v
		}
	}
	// Naming a column's unit says that it holds times.
	switch unit, ok := o.epoch.byName[name]; {
	case !ok:
		return vectorOf(sniffLetter)
	case unit == cell.Daytime:
		return vectorOf('n')
	case unit == cell.Units["d"]:
		return vectorOf('d')
	default:
		return vectorOf('p')
	}
}
