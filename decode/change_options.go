package decode

import (
	"errors"
	"maps"
	"slices"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

// maxScale limits a decimal's scale in both directions, since its text can have that many digits.
const maxScale = 16383

// scale is how many of a decimal's digits follow its point.
type scale struct {
	digits int
	known  bool
	isText bool // decimals are plain text, not base64, so digits is not known
}

// HasChanges reports whether messages can remove rows, so that each Part has Changes.
func (o *Options) HasChanges() bool { return o.Tombstones == "delete" || o.CDC != "" }

// decodesKeys reports whether the message key becomes columns.
func (o *Options) decodesKeys() bool { return o.keyFormat != "" || o.HasChanges() }

func parseKeyFormat(set *option.Set) string {
	return option.KeyDecode.ReadOneOf(set, "", append(slices.Sorted(maps.Keys(formats)), slices.Sorted(maps.Keys(javaKeySizes))...))
}

func parseScales(set *option.Set) perColumn[scale] {
	parse := func(value table.Value) scale {
		if text, ok := table.Text(value); ok && text == "text" {
			return scale{isText: true}
		}
		digits, ok := table.Whole(value)
		if !ok || digits < -maxScale || digits > maxScale {
			option.Scale.Fail(set, "want text, for decimals that are plain text, or a whole number from %d to %d", -maxScale, maxScale)
		}
		return scale{digits: int(digits), known: true}
	}
	value, _ := option.Scale.Get(set)
	_, isText := table.Text(value)
	if _, isAtom := value.(table.Atom); isAtom || isText {
		return perColumn[scale]{all: parse(value)}
	}
	var scales perColumn[scale]
	names, values := entries(set, option.Scale.Option, "whole number or the word text, or one of those for all columns")
	for i, column := range names {
		if scales.byName == nil {
			scales.byName = map[string]scale{}
		}
		scales.byName[column] = parse(values[i])
	}
	return scales
}

// checkChanges returns an error if the options for keys and changes contradict the others.
func (o *Options) checkChanges() error {
	routed := len(o.Routes) > 0 || len(o.route) > 0
	switch {
	case routed && (o.decodesKeys() || slices.ContainsFunc(o.Routes, func(r Route) bool { return r.Options.decodesKeys() })):
		return errors.New("option route: cannot go with keydecode, cdc or tombstones delete; give each table a topic of its own")
	case o.CDC == "" && o.Tombstones == "delete" && o.keyFormat == "":
		return errors.New("option tombstones: delete needs `keydecode`, to tell which row a key stands for")
	case o.CDC == "":
		return nil
	case o.Tombstones == "row":
		return errors.New("option tombstones: under `cdc` a tombstone cannot be a row")
	case len(o.path) > 0:
		return errors.New("option path: under `cdc` the row is the event's after (`columns` and `parent` reach other parts)")
	case formats[o.Format].payloadLetter != 0 || o.Format == "csv":
		return errors.New("option cdc: decode " + o.Format + " cannot hold a change event")
	default:
		return nil
	}
}
