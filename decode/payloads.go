package decode

import (
	"cmp"
	"slices"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

// Payloads decodes messages that the caller supplies: one payload, a list of them, or a table with a
// column bytes or data, such as the rejects table or a raw batch. Like a read, it fails at the first
// bad message unless ignore_errors or store_rejects is set. rejects is nil unless store_rejects has
// kept some.
func Payloads(payloads table.Value, o Options) (rows, rejects *table.Table, err error) {
	batches, err := batchesOf(payloads)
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
		var misfit error
		for _, ms := range batches {
			result := d.Decode(ms)
			switch {
			case result.Err != nil:
				return nil, nil, result.Err
			case len(result.Rejects) > 0 && o.StoreRejects:
				failed = append(failed, RejectsTable(ms, result.Rejects))
			case len(result.Rejects) > 0 && !o.IgnoreErrors:
				return nil, nil, result.Rejects[0].Err
			}
			parts, misfit = append(parts, result.Parts[0]), result.MisfitAfter(misfit)
		}
		if misfit != nil {
			return nil, nil, misfit
		}
		if len(parts) == 1 || !slices.ContainsFunc(parts, func(p Part) bool { return !d.Conform(p.Rows) }) {
			rows, err = State(parts)
			return rows, table.Concat(failed), err
		}
	}
}

// batchesOf returns payloads as one or more batches, each of one topic. A table's message columns, if
// it has them, supply each message's metadata.
func batchesOf(payloads table.Value) ([]*table.Messages, error) {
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
	values, ok := option.ByteListOf(payloads, option.Payload)
	if !ok || isTable && values.Len() != source.Len() {
		return nil, table.TypeErrorf("payloads must be a string, bytes, :: or a list of them, got %s", table.Describe(payloads))
	}
	topics := readMessageColumn(source, "topic", option.Texts)
	partitions, offsets := readMessageColumn(source, "partition", option.Wholes), readMessageColumn(source, "offset", option.Wholes)
	times, headers := readMessageColumn(source, "msgtime", option.Timestamps), readMessageColumn(source, "headers", option.HeaderList)
	var keys option.ByteList
	if column := source.Column("msgkey"); column != nil {
		if list, ok := option.ByteListOf(column, option.Key); ok && list.Len() == source.Len() {
			keys = list
		}
	}

	batches := []*table.Messages{{Topic: option.Pick(topics, 0, "")}}
	for i := range values.Len() {
		if topic := option.Pick(topics, i, ""); topic != batches[len(batches)-1].Topic {
			batches = append(batches, &table.Messages{Topic: topic})
		}
		message := table.Message{Partition: int32(option.Pick(partitions, i, 0)), Offset: option.Pick(offsets, i, int64(i)), Time: table.NoTime}
		if stamp := option.Pick(times, i, table.Timestamp.Null()); stamp != table.Timestamp.Null() {
			message.Time = table.UnixMillis(stamp)
		}
		batches[len(batches)-1].Append(message, keys.At(i), values.At(i), option.Pick(headers, i, nil))
	}
	return batches, nil
}

// readMessageColumn reads a message column. It returns nil if the column is missing or has another
// type.
func readMessageColumn[T any](t *table.Table, name string, read func(table.Value) ([]T, bool)) []T {
	if column := t.Column(name); column != nil {
		if items, ok := read(column); ok && len(items) == t.Len() {
			return items
		}
	}
	return nil
}
