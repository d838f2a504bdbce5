package pub

import (
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/table/cell"
	"github.com/qkafka/qkafka/table/json"
	"github.com/qkafka/qkafka/table/option"
	"github.com/qkafka/qkafka/table/qipc"
	"github.com/qkafka/qkafka/table/registry"
)

// leastShare is the fewest rows that are worth another core.
const leastShare = 8192

// rowWriter appends one row as a message's value, or as its key.
type rowWriter func(dst []byte, row int) ([]byte, error)

// Rows makes a parcel with one message for each row of a table. schemas may be nil.
func Rows(topic string, rows *table.Table, set *option.Set, schemas *registry.Client) (*Parcel, error) {
	e := parseEnvelope(set, rows.Len())
	keys := namedColumn(set, "keycol", rows)
	if times := namedColumn(set, "timecol", rows); times != nil {
		if set.Has("msgtime") {
			set.Fail("timecol", "cannot go with msgtime")
		}
		e.times = parseTimes(set, "timecol", times)
	}
	format := set.Choice("encode", "json", "json", "q", "avro")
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
	// Nothing is queued until every row is encoded, so all cores do that first.
	shares := make([][]*table.Messages, min(runtime.GOMAXPROCS(0), 1+rows.Len()/leastShare))
	err := table.Spread(len(shares), 8*rows.Cells(), func(i int) error {
		write, err := newWriter()
		if err == nil {
			shares[i], err = encodeRows(topic, rows.Len()*i/len(shares), rows.Len()*(i+1)/len(shares), e, keys, write)
		}
		return err
	})
	return &Parcel{slices.Concat(shares...), e.wait}, err
}

func namedColumn(set *option.Set, name string, rows *table.Table) *table.Vector {
	column := set.Text(name, "")
	if column != "" && rows.Column(column) == nil {
		set.Fail(name, "the table has no column %s", column)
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

// encodeRows writes rows from to to-1 in runs, so that no buffer grows large.
func encodeRows(topic string, from, to int, e *envelope, keys *table.Vector, write rowWriter) ([]*table.Messages, error) {
	var runs []*table.Messages
	var formatter cell.Formatter
	// A short first run shows how much room the others need.
	const firstRows, runBytes = 256, kafka.RunBytes
	for count, room := min(to-from, firstRows), 0; from < to; {
		run := &table.Messages{Topic: topic, List: make([]table.Message, 0, count), Bytes: make([]byte, 0, room+room/16)}
		for ; from < to && run.Len() < count && len(run.Bytes) < runBytes; from++ {
			m := e.place(from)
			m.Start, m.KeyLen = int64(len(run.Bytes)), -1
			if keys != nil {
				present, err := appendKey(&run.Bytes, &formatter, keys, from)
				if err != nil {
					return nil, err
				}
				if present {
					m.KeyLen = int32(len(run.Bytes) - int(m.Start))
				}
			}
			start := len(run.Bytes)
			var err error
			if run.Bytes, err = write(run.Bytes, from); err != nil {
				return nil, err
			}
			if len(run.Bytes)-int(m.Start) > maxField {
				return nil, fmt.Errorf("row %d is too large for Kafka; nothing was queued", from)
			}
			headers := option.Pick(e.headers, from, nil)
			m.ValueLen, m.HeadersLen = int32(len(run.Bytes)-start), int32(len(headers))
			run.Bytes, run.List = append(run.Bytes, headers...), append(run.List, m)
		}
		rowBytes := len(run.Bytes)/run.Len() + 1
		count = min(to-from, runBytes/rowBytes+1)
		runs, room = append(runs, run), count*rowBytes
	}
	return runs, nil
}

// appendKey appends a cell as text, and reports false for a null, which is no key.
func appendKey(dst *[]byte, formatter *cell.Formatter, keys *table.Vector, row int) (bool, error) {
	start := len(*dst)
	switch {
	case keys.HoldsBytes():
		*dst = append(*dst, keys.Bytes(row)...)
		return !keys.IsAbsent(row), nil
	case keys.Type == table.Symbol:
		*dst = append(*dst, keys.Bytes(row)...)
	case keys.Type.Width() > 0 && keys.Type != table.GUID:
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
