// Package protobuf reads Protobuf messages by their schema. Libraries parse the schema,
// and this package reads the wire format. It never allocates for a length before it has
// seen that many bytes.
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
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	// These put the files of google/type in protoregistry.
	_ "google.golang.org/genproto/googleapis/type/calendarperiod"
	_ "google.golang.org/genproto/googleapis/type/color"
	_ "google.golang.org/genproto/googleapis/type/date"
	_ "google.golang.org/genproto/googleapis/type/datetime"
	_ "google.golang.org/genproto/googleapis/type/dayofweek"
	_ "google.golang.org/genproto/googleapis/type/decimal"
	_ "google.golang.org/genproto/googleapis/type/expr"
	_ "google.golang.org/genproto/googleapis/type/fraction"
	_ "google.golang.org/genproto/googleapis/type/interval"
	_ "google.golang.org/genproto/googleapis/type/latlng"
	_ "google.golang.org/genproto/googleapis/type/money"
	_ "google.golang.org/genproto/googleapis/type/month"
	_ "google.golang.org/genproto/googleapis/type/phone_number"
	_ "google.golang.org/genproto/googleapis/type/postaladdress"
	_ "google.golang.org/genproto/googleapis/type/quaternion"
	_ "google.golang.org/genproto/googleapis/type/timeofday"
)

// rootName is the file name given to the schema, since a registry stores none.
const rootName = "<schema>"

// bundled holds Confluent's files. A registry lets a schema import them without
// a reference, as it does those of protoc and google/type.
var bundled = map[string]string{
	"confluent/type/variant.proto": `syntax = "proto3"; package confluent.type;
		message Variant { bytes metadata = 1; bytes value = 2; }`,
	"confluent/type/decimal.proto":  decimalFile,
	"confluent/types/decimal.proto": decimalFile,
	"confluent/meta.proto": `syntax = "proto3"; package confluent; import "google/protobuf/descriptor.proto";
		message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; repeated Rule rules = 4; }
		message Rule { string name = 1; string doc = 2; string expr = 3; string sql = 4; }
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
		if file, err := protoregistry.GlobalFiles.FindFileByPath(name); err == nil && file.Package() == "google.type" {
			// Unlinked, so that its own imports are the same files as the schema's.
			return protocompile.SearchResult{Proto: protodesc.ToFileDescriptorProto(file)}, nil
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
