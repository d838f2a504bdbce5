package pub

import (
	"errors"
	"fmt"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/format/qipc"
	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// rowWriter appends one row as a message's value, or as its key.
type rowWriter func(dst []byte, row int) ([]byte, error)

// Rows makes a batch with one message for each row of a table. schemas may be nil.
// The table must stay as it is until the batch has been published.
func Rows(topic string, rows *table.Table, set *option.Set, schemas *registry.Client) (*Batch, error) {
	opts := parseSendOptions(set, rows.Len())
	keys := namedColumn(set, option.KeyColumn, rows)
	if times := namedColumn(set, option.TimeColumn, rows); times != nil {
		if option.MessageTime.Given(set) {
			option.TimeColumn.Fail(set, "cannot go with msgtime")
		}
		opts.times = parseTimes(set, option.TimeColumn.Option, times)
	}
	format := option.Encode.OrDefault(set)
	subject := parseSubject(set, topic, format, schemas)
	if err := errors.Join(kafka.CheckTopic(topic), set.Err()); err != nil {
		return nil, err
	}
	newWriter := func() (rowWriter, error) { return newRowWriter(format, rows) }
	if format == "avro" {
		schema, err := subject.schemaFor(rows, schemas)
		if err != nil {
			return nil, fmt.Errorf("subject %s: %w", subject.name, err)
		}
		newWriter = func() (rowWriter, error) { return newAvroWriter(schema, rows) }
	}
	encoded := &tableEncoder{topic: topic, rows: rows, keys: keys, options: opts, newWriter: newWriter}
	if format == "json" && encoded.canStream() {
		return &Batch{Wait: opts.wait, unencoded: encoded}, nil
	}
	runs, err := encoded.encodeAll()
	return &Batch{Runs: runs, Wait: opts.wait}, err
}

func namedColumn(set *option.Set, o option.Text, rows *table.Table) *table.Vector {
	column := o.Read(set, "")
	if column != "" && rows.Column(column) == nil {
		o.Fail(set, "the table has no column %s", column)
	}
	return rows.Column(column)
}

func newRowWriter(format string, rows *table.Table) (rowWriter, error) {
	if format == "q" {
		return func(dst []byte, row int) ([]byte, error) {
			one := rows.Slice(row, row+1)
			if holdsFunction(one) {
				return dst, fmt.Errorf("row %d holds a function, which is never published", row)
			}
			return qipc.Append(dst, qipc.Async, one), nil
		}, nil
	}
	encoder, err := json.NewEncoder(rows)
	if err != nil {
		return nil, err
	}
	return encoder.AppendRow, nil
}

func holdsFunction(v table.Value) bool {
	var inner []table.Value
	switch v := v.(type) {
	case table.Function:
		return true
	case *table.Vector:
		inner = v.Items
	case *table.Dict:
		inner = []table.Value{v.Keys, v.Values}
	case *table.Table:
		for _, column := range v.Columns {
			inner = append(inner, column.Items...)
		}
	}
	for _, item := range inner {
		if holdsFunction(item) {
			return true
		}
	}
	return false
}

// appendKey appends a cell as text, and reports false for a null, which is no key.
func appendKey(dst *[]byte, formatter *cell.Formatter, keys *table.Vector, row int) (bool, error) {
	start := len(*dst)
	switch {
	case keys.Type != table.Char && keys.IsNull(row):
		return false, nil
	case keys.HoldsBytes(), keys.Type == table.Symbol:
		*dst = append(*dst, keys.Bytes(row)...)
		return true, nil
	case keys.Type == table.GUID:
		*dst = cell.AppendGUID(*dst, keys.Bytes(row))
	case keys.Type.Width() > 0:
		*dst = formatter.Append(*dst, keys.Type, cell.Bits(keys.Type, keys.Bytes(row)))
	default:
		item := keys.At(row)
		if atom, isAtom := item.(table.Atom); item == nil || isAtom && atom.IsNull() {
			return false, nil
		}
		if text, ok := option.Bytes(item); ok {
			*dst = append(*dst, text...)
		} else if text, ok := cell.ValueText(item); ok {
			*dst = append(*dst, text...)
		} else {
			return false, fmt.Errorf("option keycol: row %d holds %s, which cannot be a key", row, table.Describe(item))
		}
		return true, nil
	}
	return len(*dst) > start, nil
}
