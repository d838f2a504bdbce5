package qhost

import (
	"fmt"
	"strings"
	"time"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

func oneLine(err error) string {
	return strings.NewReplacer("\n", "; ", "\x00", `\0`).Replace(err.Error())
}

func long(n int64) table.Atom { return table.IntAtom(table.Long, n) }

// millisOf reads a wait in milliseconds. An infinite one is a year.
func millisOf(name string, value table.Value) (time.Duration, error) {
	const year = 365 * 24 * time.Hour
	n, ok := table.Whole(value)
	if !ok {
		return 0, table.TypeErrorf("%s must be a whole number of milliseconds, got %s", name, table.Describe(value))
	}
	if n < 0 {
		return 0, fmt.Errorf("%s must not be null or below 0", name)
	}
	return time.Duration(min(n, year.Milliseconds())) * time.Millisecond, nil
}

func topicOf(value table.Value) (string, error) {
	topic, ok := table.Text(value)
	if !ok {
		return "", table.TypeErrorf("topic must be a symbol, got %s", table.Describe(value))
	}
	return topic, nil
}

// specOf reads a topic, or (topic;opts).
func specOf(value table.Value) (topic string, options table.Value, err error) {
	value, options = splitSpec(value)
	topic, err = topicOf(value)
	return topic, options, err
}

func splitSpec(spec table.Value) (topics, options table.Value) {
	if pair, ok := spec.(*table.Vector); ok && pair.Type == table.Mixed && pair.Len() == 2 {
		return pair.Items[0], pair.Items[1]
	}
	return spec, nil
}

// readSpecOf is specOf for a read, which also takes a list of topics. It puts commas between them.
func readSpecOf(value table.Value) (topics string, options table.Value, err error) {
	if _, areTexts := option.Texts(value); !areTexts {
		value, options = splitSpec(value)
	}
	names, ok := option.Texts(value)
	if !ok || len(names) == 0 {
		return "", nil, table.TypeErrorf("topic must be a symbol, or a list of one or more, got %s", table.Describe(value))
	}
	return strings.Join(names, ","), options, nil
}

// rowsOf reads a table, a keyed table, or a dictionary that is one row.
func rowsOf(value table.Value) (*table.Table, error) {
	if rows, ok := table.Unkeyed(value); ok {
		return rows, nil
	}
	if _, isDict := value.(*table.Dict); isDict {
		if names, cells, ok := option.Entries(value); ok {
			row := &table.Table{}
			for i, name := range names {
				row.Add(name, table.Of(cells[i]))
			}
			return row, nil
		}
	}
	return nil, table.TypeErrorf("rows must be a table, got %s", table.Describe(value))
}

// field returns an entry of a dictionary that kafka.q built, or nil if it has none.
func field(dict table.Value, name string) table.Value {
	value, _ := option.From(dict).Get(name)
	return value
}

func isSet(value table.Value) bool { return value == table.BoolAtom(true) }
