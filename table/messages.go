package table

import (
	"encoding/binary"
	"iter"
)

// NoTime is the Time of a message that has none.
const NoTime = -1

// Message locates one message in Messages.Bytes, where its key, value and
// headers lie end to end. It holds no pointer, because C fills and reads it.
type Message struct {
	Offset     int64
	Time       int64 // Unix milliseconds, or NoTime
	Start      int64
	Partition  int32
	KeyLen     int32 // -1 for a null key
	ValueLen   int32 // -1 for a null value
	HeadersLen int32
}

// Messages is some messages in one buffer, of one topic unless Topics is set. Other packages call it a run.
type Messages struct {
	Topic string
	List  []Message
	Bytes []byte
	// Topics, unless nil, replaces Topic. The four bytes before each message are then its index here.
	Topics []string
}

const topicIndexBytes = 4

// TopicOf returns the topic of one of the messages.
func (ms *Messages) TopicOf(m *Message) string {
	if ms.Topics == nil {
		return ms.Topic
	}
	return ms.Topics[binary.LittleEndian.Uint32(ms.Bytes[m.Start-topicIndexBytes:])]
}

// AppendEach adds copies of messages that lie in bytes. If ms has Topics, they are of the one at that index.
func (ms *Messages) AppendEach(list []Message, bytes []byte, topic int) {
	for i := range list {
		m := &list[i]
		if ms.Topics != nil {
			ms.Bytes = binary.LittleEndian.AppendUint32(ms.Bytes, uint32(topic))
		}
		ms.List = append(ms.List, *m)
		ms.List[len(ms.List)-1].Start = int64(len(ms.Bytes))
		ms.Bytes = append(ms.Bytes, bytes[m.Start:][:m.Size()]...)
	}
}

// Size returns the bytes that the message takes in its buffer.
func (m *Message) Size() int {
	return int(max(m.KeyLen, 0)) + int(max(m.ValueLen, 0)) + int(m.HeadersLen)
}

// Timestamp returns the message's time as a q timestamp, null where it has none
// or q cannot hold it.
func (m *Message) Timestamp() int64 {
	const maxMillis = (1<<63 - 1) / 1_000_000
	if m.Time < 0 || m.Time-epochMillis > maxMillis {
		return Timestamp.Null()
	}
	return (m.Time - epochMillis) * 1_000_000
}

const epochMillis = EpochNanos / 1_000_000

// UnixMillis returns the Unix millisecond in which a q timestamp falls.
func UnixMillis(timestamp int64) int64 {
	millis := timestamp / 1_000_000
	if timestamp%1_000_000 < 0 {
		millis--
	}
	return millis + epochMillis
}

// FirstMillis returns the earliest message time that is not before a q timestamp.
func FirstMillis(timestamp int64) int64 { return max(UnixMillis(timestamp-1)+1, 0) }

// Len returns the number of messages.
func (ms *Messages) Len() int { return len(ms.List) }

// Key returns the key of message i: nil where it is null, never where it is empty.
func (ms *Messages) Key(i int) []byte {
	m := &ms.List[i]
	return nullableSlice(ms.Bytes, m.Start, m.KeyLen)
}

// Value returns the value of message i: nil where it is null, never where it is empty.
func (ms *Messages) Value(i int) []byte {
	m := &ms.List[i]
	return nullableSlice(ms.Bytes, m.Start+int64(max(m.KeyLen, 0)), m.ValueLen)
}

// Headers returns the headers of message i.
func (ms *Messages) Headers(i int) Headers {
	m := &ms.List[i]
	return nullableSlice(ms.Bytes, m.Start+int64(m.Size())-int64(m.HeadersLen), m.HeadersLen)
}

func nullableSlice[N int | int32](b []byte, start int64, n N) []byte {
	switch {
	case n < 0:
		return nil
	case n == 0:
		return []byte{}
	default:
		end := start + int64(n)
		return b[start:end:end]
	}
}

// Append adds a message with the offset, time and partition of m. A nil key
// or value is a null one.
func (ms *Messages) Append(m Message, key, value []byte, headers Headers) {
	m.Start = int64(len(ms.Bytes))
	m.KeyLen, m.ValueLen, m.HeadersLen = nullableLen(key), nullableLen(value), int32(len(headers))
	ms.Bytes = append(append(append(ms.Bytes, key...), value...), headers...)
	ms.List = append(ms.List, m)
}

// AppendFrom adds a copy of message i of src.
func (ms *Messages) AppendFrom(src *Messages, i int) {
	ms.Append(src.List[i], src.Key(i), src.Value(i), src.Headers(i))
}

// Size returns the bytes of the messages, without any gaps between them.
func (ms *Messages) Size() (size int) {
	for i := range ms.List {
		size += ms.List[i].Size()
	}
	return size
}

// SizeWithGaps returns the bytes from the first message's start to the last one's end.
func (ms *Messages) SizeWithGaps() int {
	if ms.Len() == 0 {
		return 0
	}
	last := &ms.List[ms.Len()-1]
	return int(last.Start-ms.List[0].Start) + last.Size()
}

// AppendAll adds copies of src's messages, which must lie in its buffer in order.
func (ms *Messages) AppendAll(src *Messages) {
	if src.Len() == 0 {
		return
	}
	first := src.List[0].Start
	shift, from := int64(len(ms.Bytes))-first, ms.Len()
	ms.Bytes = append(ms.Bytes, src.Bytes[first:][:src.SizeWithGaps()]...)
	ms.List = append(ms.List, src.List...)
	for i := from; i < ms.Len(); i++ {
		ms.List[i].Start += shift
	}
}

// Slice returns messages [from, to), sharing the buffer.
func (ms *Messages) Slice(from, to int) *Messages {
	return &Messages{ms.Topic, ms.List[from:to:to], ms.Bytes, ms.Topics}
}

// LeadingPartition returns how many messages, from the first, share its partition.
func LeadingPartition(messages []Message) int {
	n := 1
	for n < len(messages) && messages[n].Partition == messages[0].Partition {
		n++
	}
	return n
}

// Filter returns the messages that pass a test, sharing the buffer.
func (ms *Messages) Filter(test func(*Message) bool) *Messages {
	kept := &Messages{Topic: ms.Topic, Bytes: ms.Bytes, Topics: ms.Topics}
	for i := range ms.List {
		if test(&ms.List[i]) {
			kept.List = append(kept.List, ms.List[i])
		}
	}
	return kept
}

func nullableLen(b []byte) int32 {
	if b == nil {
		return -1
	}
	return int32(len(b))
}

// Headers is a message's headers in order, as a Kafka record holds them: each name
// and each value follows its length, a zigzag varint that is -1 for a null value.
type Headers []byte

// Append adds a header. A nil value is a null one.
func (h Headers) Append(name string, value []byte) Headers {
	h = append(binary.AppendVarint(h, int64(len(name))), name...)
	return append(binary.AppendVarint(h, int64(nullableLen(value))), value...)
}

// cut returns the name or value that h starts with, and what follows it.
func (h Headers) cut() ([]byte, Headers) {
	length, size := binary.Varint(h)
	return nullableSlice(h, int64(size), int32(length)), h[size+int(max(length, 0)):]
}

// All yields each header's name and value. Names can repeat.
func (h Headers) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for rest := h; len(rest) > 0; {
			var name, value []byte
			name, rest = rest.cut()
			value, rest = rest.cut()
			if !yield(name, value) {
				return
			}
		}
	}
}

// Dict returns the headers as a dictionary of symbol to bytes, with (::) for a
// null value.
func (h Headers) Dict() *Dict {
	if len(h) == 0 {
		return noHeaders
	}
	count, nameBytes, valueBytes := 0, 0, 0
	for name, value := range h.All() {
		count, nameBytes, valueBytes = count+1, nameBytes+len(name)+1, valueBytes+len(value)
	}
	// Allocating is most of the work, so the vectors share three allocations and never grow.
	vectors, data, ends := &[3]Vector{}, make([]byte, nameBytes+valueBytes), make([]int, 2*count)
	names, values := &vectors[0], &vectors[1]
	names.Type, names.Data, names.Ends = Symbol, data[:0:nameBytes], ends[:0:count]
	values.Type, values.Elem, values.Ends = List, &vectors[2], ends[count:count]
	values.Elem.Type = Byte
	if valueBytes > 0 {
		values.Elem.Data = data[nameBytes:nameBytes]
	}
	for name, value := range h.All() {
		names.AppendText(name)
		if value == nil {
			values.AppendAbsent()
		} else {
			values.AppendText(value)
		}
	}
	return &Dict{names, values}
}

var noHeaders = &Dict{NewVector(Symbol), NewList(Byte)}
