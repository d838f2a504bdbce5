package pub

import (
	"errors"
	"fmt"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/table/option"
)

// Parcel is the messages of one call, ready to queue.
type Parcel struct {
	Runs []*table.Messages
	// Wait bounds the wait for room in the queue. Below zero, the call waits
	// for as long as deliveries make progress.
	Wait time.Duration
}

// ParcelOf returns a parcel of messages that are already made.
func ParcelOf(ms *table.Messages) *Parcel { return &Parcel{Runs: []*table.Messages{ms}, Wait: -1} }

// Bytes makes a parcel of one message, or of one for each item of data. key is
// one key for all, or a list as long as data.
func Bytes(topic string, key, data table.Value, set *option.Set) (*Parcel, error) {
	values, ok := listOfBytes(data, func(v table.Value) ([]byte, bool) {
		if atom, isAtom := v.(table.Atom); isAtom && atom.Type == table.Symbol && atom.Data != "::" {
			return nil, false
		}
		return keyOf(v)
	})
	if !ok {
		return nil, table.TypeErrorf("data must be a string, bytes, :: or a list of them, got %s", table.Describe(data))
	}
	if len(values) == 0 {
		return nil, errors.New("nothing to publish")
	}
	keys, ok := listOfBytes(key, keyOf)
	if !ok {
		return nil, table.TypeErrorf("msgkey must be a string, bytes, a symbol, :: or a list of them, got %s", table.Describe(key))
	}
	if _, one := keyOf(key); !one && len(keys) != len(values) {
		return nil, fmt.Errorf("%d keys for %s", len(keys), messages(len(values)))
	}
	e := parseEnvelope(set, len(values))
	if err := errors.Join(kafka.CheckTopic(topic), set.Err()); err != nil {
		return nil, err
	}
	size := 0
	for i, value := range values {
		size += len(pick(keys, i, nil)) + len(value) + len(pick(e.headers, i, nil))
		if len(value) > maxField || len(pick(keys, i, nil)) > maxField {
			return nil, fmt.Errorf("message %d is too large for Kafka; nothing was queued", i)
		}
	}
	ms := &table.Messages{Topic: topic, List: make([]table.Message, 0, len(values)), Bytes: make([]byte, 0, size)}
	for i, value := range values {
		ms.Append(e.place(i), pick(keys, i, nil), value, pick(e.headers, i, nil))
	}
	return &Parcel{[]*table.Messages{ms}, e.wait}, nil
}

// maxField is the most that message.max.bytes can be.
const maxField = 1_000_000_000

// bytesOf returns the bytes of text, of a byte or of bytes, and nil for (::).
func bytesOf(v table.Value) ([]byte, bool) {
	switch v := v.(type) {
	case nil:
		return nil, true
	case table.Atom:
		return append([]byte{}, v.Data...), v.Type == table.Symbol || v.Type == table.Char || v.Type == table.Byte
	case *table.Vector:
		if v.Data == nil {
			return []byte{}, v.Type == table.Char || v.Type == table.Byte
		}
		return v.Data, v.Type == table.Char || v.Type == table.Byte
	default:
		return nil, false
	}
}

// keyOf is bytesOf, where the null symbol and `:: also mean none.
func keyOf(v table.Value) ([]byte, bool) {
	if atom, ok := v.(table.Atom); ok && (atom == table.Sym("") || atom == table.Sym("::")) {
		return nil, true
	}
	return bytesOf(v)
}

// listOfBytes reads v as one item, or else as a list of them.
func listOfBytes(v table.Value, item func(table.Value) ([]byte, bool)) ([][]byte, bool) {
	if one, ok := item(v); ok {
		return [][]byte{one}, true
	}
	list, ok := v.(*table.Vector)
	if !ok {
		return nil, false
	}
	all := make([][]byte, list.Len())
	for i := 0; ok && i < len(all); i++ {
		if isText(list) {
			all[i] = textAt(list, i)
		} else {
			all[i], ok = item(list.At(i))
		}
	}
	return all, ok
}

// isText reports whether a vector is a compact list of strings or of bytes.
func isText(v *table.Vector) bool {
	return v.Type == table.List && (v.Elem.Type == table.Char || v.Elem.Type == table.Byte)
}

func textAt(list *table.Vector, i int) []byte {
	if text := list.Bytes(i); len(text) > 0 {
		return text
	}
	if list.IsAbsent(i) {
		return nil
	}
	return []byte{}
}
