package decode

import (
	"encoding/binary"
	"strconv"

	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

// KeySet is the message keys that the option key takes. Nil takes every message.
type KeySet struct {
	keys byteSet
	null bool
}

// ParseKeys reads the option key. o is the decoding options beside it.
func ParseKeys(set *option.Set, o *Options) *KeySet {
	given, ok := option.MessageKeys.Get(set)
	if !ok {
		return nil
	}
	values, ok := scalarsOf(given)
	if !ok {
		option.MessageKeys.Want(set, "a symbol, a string or bytes, or a list of them")
		return nil
	}
	if o.CDC != "" {
		option.MessageKeys.Fail(set, "cannot go with `cdc`, where an event with no key can empty the table; `filter` can test the key columns")
	}
	s := &KeySet{}
	for _, value := range values {
		if key := keyBytes(value, javaKeySizes[o.keyFormat]); key == nil {
			s.null = true
		} else {
			s.keys.add(key)
		}
	}
	return s
}

// keyBytes returns a key as it is sent, or nil for none. Other atoms are text, as keycol writes them,
// but whole numbers are binary where keydecode gives them a size.
func keyBytes(value table.Value, javaSize int) []byte {
	key, isText := option.Key(value)
	text, hasText := cell.ValueText(value)
	if n, err := strconv.ParseInt(text, 10, max(8*javaSize, 8)); hasText && javaSize > 0 && err == nil {
		return binary.BigEndian.AppendUint64(nil, uint64(n))[8-javaSize:]
	}
	switch {
	case isText:
		return key
	case isNullValue(value):
		return nil
	default:
		return []byte(text)
	}
}

func (s *KeySet) has(ms *table.Messages, m *table.Message) bool {
	if m.KeyLen < 0 {
		return s.null
	}
	return s.keys.has(ms.Bytes[m.Start : m.Start+int64(m.KeyLen)])
}

// Pick returns the messages that have one of the keys, sharing the buffer.
func (s *KeySet) Pick(ms *table.Messages) *table.Messages {
	if s == nil {
		return ms
	}
	return ms.Filter(func(m *table.Message) bool { return s.has(ms, m) })
}

// Decode calls decode with the messages that have one of the keys. The result counts
// the others as passed, and its indexes are those of ms.
func (s *KeySet) Decode(ms *table.Messages, decode func(*table.Messages) *Result) *Result {
	if s == nil {
		return decode(ms)
	}
	picked := &table.Messages{Topic: ms.Topic, Bytes: ms.Bytes, Topics: ms.Topics}
	var indexes []int
	for i := range ms.List {
		if s.has(ms, &ms.List[i]) {
			picked.List, indexes = append(picked.List, ms.List[i]), append(indexes, i)
		}
	}
	indexes = append(indexes, ms.Len())
	r := decode(picked)
	r.Passed += indexes[r.Taken] - r.Taken
	r.Taken = indexes[r.Taken]
	for _, part := range r.Parts {
		for row, i := range part.Source {
			part.Source[row] = int32(indexes[i])
		}
	}
	for n := range r.Rejects {
		r.Rejects[n].Index = indexes[r.Rejects[n].Index]
	}
	for n := range r.NewKeys {
		r.NewKeys[n].Index = indexes[r.NewKeys[n].Index]
	}
	for n, i := range r.Tombstones {
		r.Tombstones[n] = indexes[i]
	}
	return r
}
