package arrow

import (
	"encoding/binary"
	"unsafe"

	"github.com/qkafka/qkafka/table"
)

const (
	typeKey      = "q.type"
	extensionKey = "ARROW:extension:name"
)

// A tag is the value of typeKey in a field's metadata, from which Import restores the q
// type. It is a q type letter or one of these.
const (
	untagged = 0
	tagDict  = '!'
	tagTable = '+'
)

// tagOf returns the q type letter of a vector. Unlike Vector.Letter it does not
// judge a mixed vector by its first item.
func tagOf(v *table.Vector) byte {
	if v.Type == table.Mixed {
		return v.Type.Letter()
	}
	return v.Letter()
}

// encodeMetadata returns field metadata that holds only the tag.
func encodeMetadata(tag byte) string {
	b := binary.NativeEndian.AppendUint32(nil, 1)
	b = append(binary.NativeEndian.AppendUint32(b, uint32(len(typeKey))), typeKey...)
	return string(append(binary.NativeEndian.AppendUint32(b, 1), tag))
}

// decodeTag returns the tag in a field's metadata. Arrow's UUID extension counts
// as the tag of a guid.
func decodeTag(metadata unsafe.Pointer) (tag byte) {
	if metadata == nil {
		return untagged
	}
	at := 0
	take := func(n int) []byte {
		at += n
		return unsafe.Slice((*byte)(metadata), at)[at-n:]
	}
	length := func() int { return max(int(int32(binary.NativeEndian.Uint32(take(4)))), 0) }
	for range length() {
		key := take(length())
		value := take(length())
		if string(key) == typeKey && len(value) == 1 {
			return value[0]
		}
		if string(key) == extensionKey && string(value) == "arrow.uuid" {
			tag = table.GUID.Letter()
		}
	}
	return tag
}
