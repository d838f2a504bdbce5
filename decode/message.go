package decode

import (
	"cmp"
	"slices"

	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// MessageColumns names, in order, the columns that come from a message's metadata and not from its
// value.
var MessageColumns = []string{"topic", "partition", "offset", "msgtime", "msgkey", "headers"}

type messageColumn struct {
	name   string
	letter byte
	add    func(v *table.Vector, ms *table.Messages, i int)
	// size returns how many bytes add will append. It is set for columns of text or bytes.
	size func(ms *table.Messages, i int) int
}

var messageColumns = []messageColumn{
	{"topic", 's', addTopic, func(ms *table.Messages, i int) int { return len(ms.TopicOf(&ms.List[i])) + 1 }},
	{"partition", 'i', func(v *table.Vector, ms *table.Messages, i int) { v.AppendInt(int64(ms.List[i].Partition)) }, nil},
	{"offset", 'j', func(v *table.Vector, ms *table.Messages, i int) { v.AppendInt(ms.List[i].Offset) }, nil},
	{"msgtime", 'p', func(v *table.Vector, ms *table.Messages, i int) { v.AppendInt(ms.List[i].Timestamp()) }, nil},
	{"msgkey", 'X', addKey, func(ms *table.Messages, i int) int { return max(int(ms.List[i].KeyLen), 0) }},
	{"headers", sniffLetter, func(v *table.Vector, ms *table.Messages, i int) { v.Append(ms.Headers(i).Dict()) }, nil},
}

func addTopic(v *table.Vector, ms *table.Messages, i int) {
	v.AppendText([]byte(ms.TopicOf(&ms.List[i])))
}

func addKey(v *table.Vector, ms *table.Messages, i int)   { appendNullable(v, ms.Key(i)) }
func addValue(v *table.Vector, ms *table.Messages, i int) { appendNullable(v, ms.Value(i)) }

// columnsWithoutHeaders is every message column except headers.
var columnsWithoutHeaders = messageColumns[:len(messageColumns)-1]

func valueColumn(name string) messageColumn {
	return messageColumn{name, 'X', addValue, func(ms *table.Messages, i int) int { return max(int(ms.List[i].ValueLen), 0) }}
}

func appendNullable(v *table.Vector, data []byte) {
	if data == nil {
		v.AppendAbsent()
	} else {
		v.AppendText(data)
	}
}

func (m messageColumn) fill(v *table.Vector, ms *table.Messages, indexes []int32) {
	// Adding an item may write eight bytes, hence the extra capacity.
	if width := v.Type.Width(); width > 0 {
		v.Data = slices.Grow(v.Data, width*len(indexes)+8)
	} else if v.Type == table.Mixed {
		v.Items = slices.Grow(v.Items, len(indexes))
	} else {
		size, text := 0, cmp.Or(v.Elem, v)
		for _, i := range indexes {
			size += m.size(ms, int(i))
		}
		v.Ends, text.Data = slices.Grow(v.Ends, len(indexes)), slices.Grow(text.Data, size)
	}
	for _, i := range indexes {
		m.add(v, ms, int(i))
	}
}

// addMessageCell puts message i's value for a message column on a tape.
func addMessageCell(t *tape.Tape, name string, ms *table.Messages, i int) int {
	switch m := &ms.List[i]; name {
	case "topic":
		return t.Add(tape.Node{Kind: tape.String, Text: t.Store([]byte(ms.TopicOf(m)))})
	case "partition":
		return t.Add(tape.AtomNode(table.Int, uint64(m.Partition)))
	case "offset":
		return t.Add(tape.AtomNode(table.Long, uint64(m.Offset)))
	case "msgtime":
		return t.Add(tape.AtomNode(table.Timestamp, uint64(m.Timestamp())))
	default:
		return t.Add(tape.Node{Kind: tape.Bytes, Text: t.Store(ms.Key(i))})
	}
}

// messageTable returns the columns for count messages, the nth being index(n).
func messageTable(ms *table.Messages, count int, index func(n int) int, columns ...messageColumn) *table.Table {
	indexes := make([]int32, count)
	for n := range indexes {
		indexes[n] = int32(index(n))
	}
	t := &table.Table{}
	for _, m := range columns {
		v := vectorOf(m.letter)
		m.fill(v, ms, indexes)
		t.Add(m.name, v)
	}
	return t
}

// Raw returns the batch undecoded: its message columns, then data. A null key
// or value is (::).
func Raw(ms *table.Messages) *table.Table {
	columns := append(slices.Clone(messageColumns), valueColumn(payloadColumn))
	return messageTable(ms, ms.Len(), func(n int) int { return n }, columns...)
}

// MessageTable returns the topic, partition, offset, msgtime and msgkey of some messages.
func MessageTable(ms *table.Messages, indexes []int) *table.Table {
	return messageTable(ms, len(indexes), func(n int) int { return indexes[n] }, columnsWithoutHeaders...)
}

// RejectsTable returns the columns of MessageTable for each reject, then its
// error and the bytes of its value.
func RejectsTable(ms *table.Messages, rejects []Reject) *table.Table {
	columns := append(slices.Clone(columnsWithoutHeaders), valueColumn("bytes"))
	t := messageTable(ms, len(rejects), func(n int) int { return rejects[n].Index }, columns...)
	texts := table.NewList(table.Char)
	for _, reject := range rejects {
		texts.AppendText([]byte(reject.Err.Error()))
	}
	t.Names, t.Columns = slices.Insert(t.Names, len(columnsWithoutHeaders), "error"), slices.Insert(t.Columns, len(columnsWithoutHeaders), texts)
	return t
}
