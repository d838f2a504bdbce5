package protobuf

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/bufbuild/protocompile/linker"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/qkafka/qkafka/internal/tape"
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

// IndexesSize returns the length in bytes of the message indexes that b starts with.
func IndexesSize(b []byte) (int, error) {
	_, size, err := readIndexes(b)
	return size, err
}

// Select returns the message type that the encoded indexes refer to. If Confluent's
// serializers disagree on that, serializer must name the one that was used: java or go.
func Select(file protoreflect.FileDescriptor, encoded []byte, serializer string) (protoreflect.MessageDescriptor, error) {
	indexes, _, err := readIndexes(encoded)
	if err != nil {
		return nil, err
	}
	if indexes == nil {
		indexes = []int64{0}
	}
	// Confluent's Go serializer counts the entry message that each map field implies. Java's
	// counts only the messages written in the schema, and .proto text omits map entries.
	compiled, ok := file.(linker.Result)
	isText := ok && compiled.AST() != nil
	byGo, byJava := messageAt(file, indexes, false), messageAt(file, indexes, isText)
	switch {
	case byGo == nil && byJava == nil:
		return nil, fmt.Errorf("it has no message at indexes %v", indexes)
	case byGo == nil || byJava == nil || byGo == byJava:
		return cmp.Or(byGo, byJava), nil
	case serializer == "go":
		return byGo, nil
	case serializer == "java":
		return byJava, nil
	}
	return nil, fmt.Errorf("indexes %v mean %s from Confluent's Go serializer and %s from Java's: give the option serializer, go or java",
		indexes, byGo.FullName(), byJava.FullName())
}

// messageAt returns the message at indexes, or nil if there is none or it is a map entry.
func messageAt(file protoreflect.FileDescriptor, indexes []int64, skipEntries bool) (chosen protoreflect.MessageDescriptor) {
	candidates := file.Messages()
	for _, index := range indexes {
		var counted []protoreflect.MessageDescriptor
		for i := range candidates.Len() {
			if !skipEntries || !candidates.Get(i).IsMapEntry() {
				counted = append(counted, candidates.Get(i))
			}
		}
		if index >= int64(len(counted)) || isMapEntry(counted[index]) {
			return nil
		}
		chosen, candidates = counted[index], counted[index].Messages()
	}
	return chosen
}

// Named returns the message of that name, with or without its package, or nil.
func Named(file protoreflect.FileDescriptor, name string) (found protoreflect.MessageDescriptor) {
	candidates := file.Messages()
	for part := range strings.SplitSeq(strings.TrimPrefix(name, string(file.Package())+"."), ".") {
		found = candidates.ByName(protoreflect.Name(part))
		if found == nil || found.IsMapEntry() {
			return nil
		}
		candidates = found.Messages()
	}
	return found
}
