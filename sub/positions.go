package sub

import (
	"fmt"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// isListOfRows reports whether a value is a table, or a list of dictionaries,
// which is what a table is in JSON.
func isListOfRows(v table.Value) bool {
	_, isTable := table.Unkeyed(v)
	list, isList := v.(*table.Vector)
	return isTable || isList && list.Type == table.Mixed
}

// columnsOf returns a function that gives the cells of one column of some rows, or nil.
func columnsOf(v table.Value) func(name string) table.Value {
	cells := func(string) table.Value { return nil }
	if t, ok := table.Unkeyed(v); ok {
		cells = func(name string) table.Value {
			if column := t.Column(name); column != nil {
				return column
			}
			return nil
		}
	} else if rows, ok := table.Items(v); ok {
		cells = func(name string) table.Value {
			column := table.Of()
			for _, row := range rows {
				value, _ := option.From(row).Get(name)
				column.Append(value)
			}
			return column
		}
	}
	return cells
}

// parseCursors reads a checkpoint: positions, and perhaps a column topicid.
func parseCursors(v table.Value, needOffsets bool) (kafka.Cursors, error) {
	positions, err := parsePositions(v, needOffsets)
	if err != nil {
		return nil, err
	}
	ids, _ := table.Items(columnsOf(v)("topicid"))
	cursors := kafka.Cursors{}
	for i, p := range positions {
		cursor := kafka.Cursor{Offset: p.Offset}
		if i < len(ids) && ids[i] != nil {
			var isText bool
			cursor.TopicID, isText = table.Text(ids[i])
			if !isText {
				return nil, table.TypeErrorf("row %d: topicid must be text, got %s", i, table.Describe(ids[i]))
			}
		}
		cursors[p.Partition] = cursor
	}
	return cursors, nil
}

// parsePositions reads rows of topic, partition and offset. Unless needOffsets
// is set, offsets may be null or left out.
func parsePositions(v table.Value, needOffsets bool) ([]kafka.Position, error) {
	cells := columnsOf(v)
	topics, hasTopics := option.Texts(cells("topic"))
	partitions, hasPartitions := option.Wholes(cells("partition"))
	offsets, hasOffsets := option.Wholes(cells("offset"))
	if !hasTopics || !hasPartitions || !hasOffsets && (needOffsets || cells("offset") != nil) {
		return nil, table.TypeErrorf("want a table with a topic column and whole-number partition and offset columns, got %s without them", table.Describe(v))
	}
	positions := make([]kafka.Position, len(topics))
	for i := range positions {
		offset := table.Long.Null()
		if hasOffsets {
			offset = offsets[i]
		}
		if offset == table.Long.Null() && !needOffsets {
			offset = kafka.NoOffset
		} else if offset < 0 || offset == table.Long.Infinity() {
			return nil, fmt.Errorf("row %d: the offset is null, infinite or below 0", i)
		}
		id, err := kafka.PartitionID(partitions[i])
		if err != nil {
			return nil, fmt.Errorf("row %d: %w", i, err)
		}
		positions[i] = kafka.Position{Partition: kafka.Partition{Topic: topics[i], ID: id}, Offset: offset}
	}
	return positions, nil
}

// ParseProcessed reads what a target hands to commit: its rows, or the misc of
// a batch from one partition.
func ParseProcessed(v table.Value) ([]kafka.Position, error) {
	if isListOfRows(v) {
		return parsePositions(v, true)
	}
	misc := option.From(v)
	get := func(name string) table.Value {
		value, _ := misc.Get(name)
		return value
	}
	topic, hasTopic := table.Text(get("topic"))
	partitions, _ := option.Wholes(get("partitions"))
	offsets, _ := option.Wholes(get("offsets"))
	switch {
	case !hasTopic || len(partitions) == 0 || len(offsets) == 0:
		return nil, table.TypeErrorf("commit takes rows with topic, partition and offset, or a batch's misc; got %s", table.Describe(v))
	case len(partitions) > 1:
		return nil, table.TypeErrorf("this misc covers %d partitions and cannot say where each ends; commit the rows", len(partitions))
	}
	row := table.New("sjj", "topic", "partition", "offset")
	row.AppendRow(topic, partitions[0], offsets[len(offsets)-1])
	return parsePositions(row, true)
}

// parseAssignment reads a dictionary of topic to partitions, a table of
// positions, or (::) for none.
func parseAssignment(v table.Value) (kafka.Cursors, error) {
	if isListOfRows(v) {
		return parseCursors(v, false)
	}
	if word, _ := table.Text(v); word == "::" {
		return nil, nil
	}
	topics, lists, ok := option.Entries(v)
	rows := table.New("sj", "topic", "partition")
	for i := 0; ok && i < len(topics); i++ {
		var ids []int64
		ids, ok = option.Wholes(lists[i])
		for _, id := range ids {
			rows.AppendRow(topics[i], id)
		}
	}
	if !ok {
		return nil, table.TypeErrorf("assign takes a dictionary of topic to partitions, a table of topic and partition, or ::; got %s", table.Describe(v))
	}
	return parseCursors(rows, false)
}
