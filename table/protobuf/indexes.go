package protobuf

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/linker"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/qkafka/qkafka/table/tape"
)

// Confluent's message indexes say which message of a file follows. They are
// zigzag varints: a count, then an index for each level of nesting.

var errIndexes = errors.New("the message indexes after the schema id are cut short or malformed")

func readIndexes(b []byte) (indexes []int64, size int, err error) {
	count, size := binary.Varint(b)
	if size <= 0 || count < 0 || count > tape.MaxDepth {
		return nil, 0, errIndexes
	}
	for range count {
		index, more := binary.Varint(b[size:])
		if more <= 0 || index < 0 {
			return nil, 0, errIndexes
		}
		indexes, size = append(indexes, index), size+more
	}
	return indexes, size, nil
}

// IndexesSize measures the message indexes that b starts with.
func IndexesSize(b []byte) (int, error) {
	_, size, err := readIndexes(b)
	return size, err
}

// Select returns the message that indexes choose. None choose the first.
func Select(file protoreflect.FileDescriptor, encoded []byte) (chosen protoreflect.MessageDescriptor, err error) {
	var indexes []int64
	if len(encoded) > 0 {
		if indexes, _, err = readIndexes(encoded); err != nil {
			return nil, err
		}
	}
	if indexes == nil {
		indexes = []int64{0}
	}
	among := counted(file, file.Messages())
	for _, index := range indexes {
		if index >= int64(len(among)) {
			return nil, fmt.Errorf("it has no message at indexes %v", indexes)
		}
		chosen = among[index]
		among = counted(file, chosen.Messages())
	}
	return chosen, nil
}

// counted returns the messages that indexes count: those that the schema spells
// out. A descriptor has the entries of its maps among them, and text does not.
func counted(file protoreflect.FileDescriptor, all protoreflect.MessageDescriptors) (messages []protoreflect.MessageDescriptor) {
	compiled, ok := file.(linker.Result)
	isText := ok && compiled.AST() != nil
	for i := range all.Len() {
		if !isText || !all.Get(i).IsMapEntry() {
			messages = append(messages, all.Get(i))
		}
	}
	return messages
}

// IndexesOf returns the indexes of a message, named with or without its package.
func IndexesOf(file protoreflect.FileDescriptor, name string) ([]byte, error) {
	parts := strings.Split(strings.TrimPrefix(name, string(file.Package())+"."), ".")
	encoded, among := binary.AppendVarint(nil, int64(len(parts))), file.Messages()
	for _, part := range parts {
		messages := counted(file, among)
		index := slices.IndexFunc(messages, func(m protoreflect.MessageDescriptor) bool { return string(m.Name()) == part })
		if index < 0 {
			return nil, fmt.Errorf("the schema has no message %q", name)
		}
		encoded, among = binary.AppendVarint(encoded, int64(index)), messages[index].Messages()
	}
	return encoded, nil
}
