package avro

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/qkafka/qkafka/table"
)

const (
	dateSchema   = `{"type":"int","logicalType":"date"}`
	millisSchema = `{"type":"int","logicalType":"time-millis"}`
)

// schemaOfLetter maps a type letter of q's meta to an Avro type. SchemaOf handles lists
// other than strings and bytes.
var schemaOfLetter = map[byte]string{
	'b': `"boolean"`, 'x': `"int"`, 'h': `"int"`, 'i': `"int"`, 'j': `"long"`, 'e': `"float"`, 'f': `"double"`,
	'c': `"string"`, 's': `"string"`, 'C': `"string"`, 'X': `"bytes"`, 'g': `{"type":"string","logicalType":"uuid"}`,
	'p': `{"type":"long","logicalType":"timestamp-nanos"}`, 'z': `{"type":"long","logicalType":"timestamp-nanos"}`,
	'd': dateSchema, 'm': dateSchema, 'u': millisSchema, 'v': millisSchema, 't': millisSchema,
	'n': `{"type":"long","connect.name":"` + nanoTime + `"}`, // Avro's own times stop at microseconds
}

// defaultOfLetter holds the default of each type that has no null.
var defaultOfLetter = map[byte]string{'b': "false", 'x': "0", 'c': `" "`, 'C': `""`, 'X': `""`}

var legalName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// SchemaOf returns a record with a field for each column, nullable where its type has a null.
// Each field has a default, or a registry would refuse an added column as not BACKWARD compatible.
func SchemaOf(rows *table.Table) (string, error) {
	fields := make([]string, len(rows.Names))
	for i, name := range rows.Names {
		letter := rows.Columns[i].Letter()
		schema, isAtom := schemaOfLetter[letter]
		if !isAtom {
			letter |= 0x20
			schema = schemaOfLetter[letter]
		}
		if schema == "" {
			return "", fmt.Errorf("column %s: a general list has no one Avro type; register a schema for it", name)
		}
		if !legalName.MatchString(name) {
			return "", fmt.Errorf("column %s: an Avro name is letters, digits and _, and starts with no digit", name)
		}
		defaultValue, lacksNull := defaultOfLetter[letter]
		if !lacksNull {
			schema, defaultValue = `["null",`+schema+`]`, "null"
		}
		if !isAtom {
			schema, defaultValue = `{"type":"array","items":`+schema+`}`, "[]"
		}
		fields[i] = fmt.Sprintf(`{"name":%q,"type":%s,"default":%s}`, name, schema, defaultValue)
	}
	return `{"type":"record","name":"Row","namespace":"qkafka","fields":[` + strings.Join(fields, ",") + `]}`, nil
}
