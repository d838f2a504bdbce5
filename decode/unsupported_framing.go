package decode

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/qkafka/qkafka/internal/registry"
)

// explainFrame adds the likely cause to a parse error, if the message is in a framing that was not
// removed.
func (d *Decoder) explainFrame(parseErr error) error {
	if formats[d.options.Format].schemas == nil {
		return parseErr
	}
	if form := d.unsupportedFraming(); form != "" {
		return fmt.Errorf("it looks like %s, which is not supported: %w", form, parseErr)
	}
	if d.schemas == nil && d.options.Format == "json" && looksFramed(d.tape.Source) {
		return fmt.Errorf("it is in the Schema Registry's framing: put %s in cfg, and set decode to `avro` or `protobuf` unless it is JSON", registry.URLKey)
	}
	if d.schemas != nil && d.schemas.bare == nil && d.hasApicurioHeader() {
		return fmt.Errorf("its schema id is in a header of Apicurio's, which is not supported: %w", parseErr)
	}
	return parseErr
}

// unsupportedFraming names the framing that an unparsable message seems to have, or returns "".
func (d *Decoder) unsupportedFraming() string {
	b, isProtobuf := d.tape.Source, d.options.Format == "protobuf"
	switch {
	case len(b) >= 10 && b[0] == 0xc3 && b[1] == 1:
		return "Avro's single-object encoding"
	case bytes.HasPrefix(b, []byte("Obj\x01")):
		return "an Avro container file"
	case len(b) >= 18 && b[0] == 3 && (b[1] == 0 || b[1] == 5): // 5 says that it is compressed
		return "AWS Glue Schema Registry's framing"
	case len(b) >= 9 && bytes.HasPrefix(b, make([]byte, 5)) && binary.BigEndian.Uint32(b[5:]) > 0:
		return "Apicurio's framing with an 8-byte id"
	case isProtobuf && len(b) > 0 && isLengthPrefixed(b):
		return "length-prefixed Protobuf"
	default:
		return ""
	}
}

// isLengthPrefixed reports whether b is one message after a 4-byte length (with or without gRPC's flag
// byte), or a series of messages that each follow a varint length.
func isLengthPrefixed(b []byte) bool {
	for _, size := range [...]int{4, 5} {
		if len(b) > size && int(binary.BigEndian.Uint32(b[size-4:])) == len(b)-size {
			return true
		}
	}
	for len(b) > 0 {
		length, size := binary.Uvarint(b)
		if size <= 0 || length == 0 || length > uint64(len(b)-size) {
			return false
		}
		b = b[size+int(length):]
	}
	return true
}

func (d *Decoder) hasApicurioHeader() bool {
	for name := range d.messages.Headers(d.index).All() {
		if bytes.HasPrefix(name, []byte("apicurio.")) {
			return true
		}
	}
	return false
}
