package decode

import (
	"cmp"
	"slices"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

// Payloads decodes messages that are in hand: one payload, a list of them, or a
// table with a column bytes or data, such as the rejects table or a raw batch.
// It is as strict as a read. rejects is nil unless store_rejects has kept some.
func Payloads(payloads table.Value, o Options) (rows, rejects *table.Table, err error) {
	runs, err := runsOf(payloads)
	if err != nil {
		return nil, nil, err
	}
	o.Undelivered = true
	d, err := New(o)
	if err != nil {
		return nil, nil, err
	}
	for {
		var parts []Part
		var failed []*table.Table
		for _, ms := range runs {
			result := d.Decode(ms)
			switch {
			case result.Err != nil:
				return nil, nil, result.Err
			case len(result.Rejects) > 0 && o.StoreRejects:
				failed = append(failed, RejectsTable(ms, result.Rejects))
			case len(result.Rejects) > 0 && !o.IgnoreErrors:
				return nil, nil, result.Rejects[0].Err
			}
			parts = append(parts, result.Parts[0])
		}
		if len(parts) == 1 || !slices.ContainsFunc(parts, func(p Part) bool { return !d.Conform(p.Rows) }) {
			rows, err = State(parts)
			return rows, table.Concat(failed), err
		}
	}
}

// runsOf returns payloads as messages, in at least one run, since a run has one
// topic. A table's message columns, where it has them, give each its place.
func runsOf(payloads table.Value) ([]*table.Messages, error) {
	source, isTable := table.Unkeyed(payloads)
	if isTable {
		column := cmp.Or(source.Column("bytes"), source.Column(payloadColumn))
		if column == nil {
			return nil, table.TypeError("a table of payloads needs a column bytes or data")
		}
		payloads = column
	} else {
		source = &table.Table{}
	}
	values, ok := option.ByteList(payloads, option.Payload)
	if !ok || isTable && len(values) != source.Len() {
		return nil, table.TypeErrorf("payloads must be a string, bytes, :: or a list of them, got %s", table.Describe(payloads))
	}
	topics := placeColumn(source, "topic", option.Texts)
	partitions, offsets := placeColumn(source, "partition", option.Wholes), placeColumn(source, "offset", option.Wholes)
	times, headers := placeColumn(source, "msgtime", option.Timestamps), placeColumn(source, "headers", option.HeaderList)
	keys := placeColumn(source, "msgkey", func(v table.Value) ([][]byte, bool) { return option.ByteList(v, option.Key) })

	runs := []*table.Messages{{Topic: option.Pick(topics, 0, "")}}
	for i, value := range values {
		if topic := option.Pick(topics, i, ""); topic != runs[len(runs)-1].Topic {
			runs = append(runs, &table.Messages{Topic: topic})
		}
		place := table.Message{Partition: int32(option.Pick(partitions, i, 0)), Offset: option.Pick(offsets, i, int64(i)), Time: table.NoTime}
		if stamp := option.Pick(times, i, table.Timestamp.Null()); stamp != table.Timestamp.Null() {
			place.Time = table.UnixMillis(stamp)
		}
		runs[len(runs)-1].Append(place, option.Pick(keys, i, nil), value, option.Pick(headers, i, nil))
	}
	return runs, nil
}

// placeColumn reads a message column. One that is absent, or is something else
// under that name, gives nothing.
func placeColumn[T any](t *table.Table, name string, read func(table.Value) ([]T, bool)) []T {
	if column := t.Column(name); column != nil {
		if items, ok := read(column); ok && len(items) == t.Len() {
			return items
		}
	}
	return nil
}
