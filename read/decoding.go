package read

import (
	"slices"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

// Decoding is how a subscription decodes its topic, for a read to do the same.
type Decoding struct {
	options  *option.Set
	template *table.Table
	keys     []string
	// each, unless nil, replaces the above with the decoding of each of topics.
	topics []string
	each   []*Decoding
}

// NewDecoding returns the decoding of a subscription with these options, and a table with these columns and keys.
func NewDecoding(options table.Value, template *table.Table, keys []string) *Decoding {
	return &Decoding{options: option.From(options), template: template, keys: keys}
}

// readColumns are the message columns that every read starts with.
var readColumns = table.New("sijpX", "topic", "partition", "offset", "msgtime", "msgkey")

// readDecoding reads a read's decode options, with those of the subscription as defaults.
func readDecoding(set *option.Set, inherited *Decoding, onlyNamedMeta bool) decode.Options {
	if inherited != nil {
		inherited.applyDefaults(set)
	}
	options := decode.ParseOptions(set)
	if inherited != nil {
		options.Keys = inherited.keys
	}
	if option.Route.Given(set) {
		option.Route.Fail(set, "is for subscriptions; a read gives one table")
	}
	if onlyNamedMeta {
		return options
	}
	meta := readColumns.Slice(0, 0)
	if slices.Contains(options.Meta, "headers") {
		meta.Add("headers", table.Of())
	}
	options.Meta = slices.Clone(meta.Names)
	if given := options.Template; given != nil {
		options.Template = meta
		for i, name := range given.Names {
			if at := slices.Index(meta.Names, name); at >= 0 {
				meta.Columns[at] = given.Columns[i]
			} else {
				meta.Add(name, given.Columns[i])
			}
		}
	}
	return options
}

// applyDefaults adds to a read's options those that it inherits from the subscription.
func (d *Decoding) applyDefaults(set *option.Set) {
	if d.each != nil {
		d.applyCommonDefaults(set)
		return
	}
	set.Inherit(d.options, option.All(option.Inherited)...)
	if format := option.Decode.OrDefault(d.options); option.Decode.Read(set, format) != format {
		return // the other options are for another format
	}
	// Types merge by column. The target's table gives its types but is not used as
	// a template, since a read has no way to report the keys that a template drops.
	types := option.From(nil)
	if d.template != nil && !option.Template.Given(set) {
		for i, name := range d.template.Names {
			if letter := d.template.Columns[i].Letter(); letter != ' ' && !slices.Contains(decode.MessageColumns, name) {
				types.Put(name, table.String(string(letter)))
			}
		}
	}
	for _, layer := range []*option.Set{d.options, set} {
		value, _ := option.Types.Get(layer)
		names, letters, ok := option.Entries(value)
		if !ok {
			return // ParseOptions says why
		}
		for i, name := range names {
			types.Put(name, letters[i])
		}
	}
	set.Apply(option.Types.IsValue(types.Dict()))
	set.Inherit(d.options, option.All(option.InheritedWithFormat)...)
}
