package load

import (
	"bytes"
	"errors"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/load/records"
	"github.com/qkafka/qkafka/table"
)

// RawLines says how the format raw makes a message of a line.
type RawLines struct {
	// KeyDelimiter, unless empty, ends the key. A line without it has no key.
	KeyDelimiter string
	// EmptyIsNull sends an empty key or value as null.
	EmptyIsNull bool
}

// check refuses the options that do not go with the file's format.
func (r RawLines) check(format string, publishing *option.Set) error {
	if format != records.Raw {
		if r != (RawLines{}) {
			return errors.New("-K and -Z are for --format raw; --key names the key's column in JSON or CSV")
		}
		return nil
	}
	for _, o := range []*option.Option{option.KeyColumn.Option, option.TimeColumn.Option, option.Encode.Option} {
		if _, given := o.Get(publishing); given {
			return errors.New("raw lines have no columns, so --key, --timecol and --encode do not apply; -K splits a key from each line")
		}
	}
	return nil
}

func (r RawLines) encode(topic string, lines *table.Vector, set *option.Set) (*handle.Outgoing, error) {
	delimiter := []byte(r.KeyDelimiter)
	return handle.EncodeMessages(topic, lines.Len(), func(i int) (key, value []byte) {
		key, value, found := bytes.Cut(lines.Bytes(i), delimiter)
		if !found || len(delimiter) == 0 {
			return nil, lines.Bytes(i)
		}
		return r.orNull(key), r.orNull(value)
	}, set)
}

func (r RawLines) orNull(field []byte) []byte {
	if r.EmptyIsNull && len(field) == 0 {
		return nil
	}
	return field
}
