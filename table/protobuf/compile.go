// Package protobuf reads Protobuf messages by their schema. Libraries parse the
// schema; the loop over each message is ours, and takes no memory on the word of
// a length.
package protobuf

import (
	"context"
	"encoding/base64"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

// rootName is the file name of a schema, which comes without one.
const rootName = "<schema>"

// bundled holds the files that a registry lets a schema import without a
// reference, beyond those that come with protoc.
var bundled = map[string]string{
	"google/type/date.proto": `syntax = "proto3"; package google.type;
		message Date { int32 year = 1; int32 month = 2; int32 day = 3; }`,
	"google/type/timeofday.proto": `syntax = "proto3"; package google.type;
		message TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; }`,
	"google/type/money.proto": `syntax = "proto3"; package google.type;
		message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }`,
	"google/type/latlng.proto": `syntax = "proto3"; package google.type;
		message LatLng { double latitude = 1; double longitude = 2; }`,
	"confluent/type/decimal.proto":  decimalFile,
	"confluent/types/decimal.proto": decimalFile,
	"confluent/meta.proto": `syntax = "proto3"; package confluent; import "google/protobuf/descriptor.proto";
		message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; }
		extend google.protobuf.FileOptions { Meta file_meta = 1088; }
		extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
		extend google.protobuf.FieldOptions { Meta field_meta = 1088; }
		extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
		extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }`,
}

const decimalFile = `syntax = "proto3"; package confluent.type;
	message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`

// Compile parses a schema, given the files that it imports by name. Each is
// .proto text, or a FileDescriptorProto in base64 as some clients register it.
func Compile(schema string, imports map[string]string) (protoreflect.FileDescriptor, error) {
	find := func(name string) (protocompile.SearchResult, error) {
		if name == rootName {
			return sourceOf(name, schema), nil
		}
		for _, files := range [...]map[string]string{imports, bundled} {
			if text, ok := files[name]; ok {
				return sourceOf(name, text), nil
			}
		}
		return protocompile.SearchResult{}, fmt.Errorf("import %q: %w", name, fs.ErrNotExist)
	}
	compiler := protocompile.Compiler{RetainASTs: true, Resolver: protocompile.WithStandardImports(protocompile.ResolverFunc(find))}
	files, err := compiler.Compile(context.Background(), rootName)
	if err != nil {
		return nil, fmt.Errorf("not a Protobuf schema: %w", err)
	}
	return files[0], nil
}

func sourceOf(name, text string) protocompile.SearchResult {
	// Any .proto text has a brace or a semicolon, so none is base64.
	file := &descriptorpb.FileDescriptorProto{}
	if data, err := base64.StdEncoding.DecodeString(text); err == nil && proto.Unmarshal(data, file) == nil {
		file.Name = &name
		return protocompile.SearchResult{Proto: file}
	}
	return protocompile.SearchResult{Source: strings.NewReader(entryOption.ReplaceAllString(text, `reserved "`+entryMark+`";`))}
}

// A registry may write a map as a repeated message with the option map_entry,
// which the compiler forbids in text. A reserved name marks it instead.
var entryOption = regexp.MustCompile(`\boption\s+map_entry\s*=\s*true\s*;`)

const entryMark = "qkafka_map_entry"

func isMapEntry(d protoreflect.MessageDescriptor) bool {
	return d != nil && (d.IsMapEntry() || d.ReservedNames().Has(entryMark) && d.Fields().Len() == 2 &&
		d.Fields().Get(0).Name() == "key" && d.Fields().Get(0).Message() == nil)
}
