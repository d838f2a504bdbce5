package read

import (
	"reflect"
	"slices"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

// DecodingOf returns the decoding for a read of topics. each has that of each topic's
// subscription, or nil where there is none.
func DecodingOf(topics []string, each []*Decoding) *Decoding {
	if len(each) == 1 || !slices.ContainsFunc(each, func(d *Decoding) bool { return d != nil }) {
		return each[0]
	}
	return &Decoding{topics: topics, each: each}
}

// applyCommonDefaults is applyDefaults for several topics. One decoder reads them all,
// so what each would inherit alone must agree. Types need only agree column by column.
func (d *Decoding) applyCommonDefaults(set *option.Set) {
	const advice = "the subscriptions of %s and %s give it different values: give it in this read, or read them one at a time"
	alone, types, typedBy := make([]*option.Set, len(d.each)), option.From(nil), map[string]string{}
	for i, inherited := range d.each {
		alone[i] = set.Clone()
		if inherited != nil {
			inherited.applyDefaults(alone[i])
		}
		alone[i].Default(option.Decode.Is("json"))
		value, _ := option.Types.Get(alone[i])
		names, letters, ok := option.Entries(value)
		if !ok {
			return // ParseOptions says why
		}
		for c, name := range names {
			if other, has := types.Get(name); has && !isSame(other, letters[c]) {
				option.Types.Fail(set, "column %s: "+advice, name, typedBy[name], d.topics[i])
			}
			types.Put(name, letters[c])
			typedBy[name] = d.topics[i]
		}
	}
	set.Apply(option.Types.IsValue(types.Dict()))
	for _, o := range slices.Concat(option.All(option.Inherited), option.All(option.InheritedWithFormat)) {
		first, _ := o.Get(alone[0])
		for i, other := range alone {
			if value, _ := o.Get(other); o != option.Types.Option && !isSame(first, value) {
				o.Fail(set, advice, d.topics[0], d.topics[i])
			}
		}
		if first != nil && (o != option.Decode.Option || !isSame(first, table.Sym("json"))) {
			set.Default(o.IsValue(first))
		}
	}
}

// isSame takes a symbol and a string with the same text for the same value.
func isSame(a, b table.Value) bool {
	textA, isTextA := table.Text(a)
	textB, isTextB := table.Text(b)
	return isTextA && isTextB && textA == textB || reflect.DeepEqual(a, b)
}
