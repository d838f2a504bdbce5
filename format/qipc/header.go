// Package qipc turns values into q IPC messages and back, as -8! and -9! do. Every bit of
// a value survives. No input makes the decoder panic, or allocate for a length before it
// has seen that many bytes.
package qipc

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
)

const (
	// HeaderSize is the length of the header that starts every message.
	HeaderSize = 8
	// MaxSize is the length of the longest message, a byte short of 2 GB.
	MaxSize = math.MaxInt32
)

// Kind says whether a message awaits a response, or is one.
type Kind byte

// The kinds, numbered as in the header.
const (
	Async Kind = iota
	Sync
	Response
)

// Error is a q error. Append takes it as a value; Decode returns it as its error.
type Error string

func (e Error) Error() string { return string(e) }

// The type codes that table.Type has no name for.
const (
	codeError       = -128
	codeFirstEnum   = 20
	codeLastEnum    = 76
	codeTable       = 98
	codeDict        = 99
	codeLambda      = 100
	codeUnary       = 101 // the first unary primitive is (::)
	codeBinary      = 102
	codeIterator    = 103
	codeProjection  = 104
	codeComposition = 105
	codeLastAdverb  = 111 // adverbs follow compositions
	codeSortedDict  = 127
)

const (
	listHeadSize = 6 // type, attribute, count
	absentSize   = 2 // (::)
)

// The offsets of the header's fields.
const (
	atOrder = iota
	atKind
	atCompressed
	atHighLength
	atLength
)

// Length returns the length, header included, and the kind of the message that
// starts with header. The length of a compressed message is that on the wire.
func Length(header []byte) (int, Kind, error) {
	switch {
	case len(header) < HeaderSize:
		return 0, 0, malformed("%d bytes are too few for a header", len(header))
	case header[atOrder] > 1:
		return 0, 0, malformed("unknown byte order %d", header[atOrder])
	case Kind(header[atKind]) > Response:
		return 0, 0, malformed("unknown message kind %d", header[atKind])
	case header[atCompressed] > 1:
		return 0, 0, malformed("unknown compression %d", header[atCompressed])
	}
	length := readUint32(header[atLength:], isBigEndian(header))
	switch {
	case length > MaxSize || header[atHighLength] != 0:
		return 0, 0, malformed("the message is longer than 2 GB")
	case length <= HeaderSize:
		return 0, 0, malformed("a length of %d leaves no room for a value", length)
	}
	return length, Kind(header[atKind]), nil
}

func isBigEndian(header []byte) bool { return header[atOrder] == 0 }

func readUint32(b []byte, bigEndian bool) int {
	n := binary.LittleEndian.Uint32(b)
	if bigEndian {
		n = bits.ReverseBytes32(n)
	}
	return int(n)
}

func malformed(format string, args ...any) error {
	return fmt.Errorf("q IPC: "+format, args...)
}
