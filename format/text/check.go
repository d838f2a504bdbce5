package text

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/table"
)

// CheckFor returns the check that finds what a writer of the format would
// refuse, or nil if it refuses nothing.
func CheckFor(format string) decode.Check {
	switch format {
	case "json":
		return checkJSON
	case "csv", "table":
		return checkFields
	default:
		return nil
	}
}

func checkJSON(rows *table.Table) (faults []decode.Unwritable) {
	var scratch []byte
	for c, name := range rows.Names {
		if !utf8.ValidString(name) {
			faults = append(faults, decode.Unwritable{Row: decode.NameRow, Column: name, Err: fmt.Errorf("key %.60q is not UTF-8", name)})
		}
		if isSurelyJSON(rows.Columns[c]) {
			continue
		}
		values := legibleItems(rows.Columns[c])
		for row := range values.Len() {
			var err error
			scratch, err = json.AppendCell(scratch[:0], values, row)
			if err != nil {
				faults = append(faults, decode.Unwritable{Row: row, Column: name, Err: fmt.Errorf("JSON cannot hold it: %w", err)})
			}
		}
	}
	return faults
}

// checkFields has only nested values to check, which a field holds as JSON.
func checkFields(rows *table.Table) (faults []decode.Unwritable) {
	var scratch []byte
	for c, column := range rows.Columns {
		if column.Type != table.Mixed && column.Type != table.List || column.HoldsBytes() || isSurelyJSON(column) {
			continue
		}
		f := field{values: legibleItems(column), appendText: func(dst, _ []byte) []byte { return dst }}
		for row := range column.Len() {
			var err error
			scratch, err = f.appendValue(scratch[:0], row)
			if err != nil {
				faults = append(faults, decode.Unwritable{Row: row, Column: rows.Names[c], Err: fmt.Errorf("a nested value is written as JSON, which cannot hold it: %w", err)})
			}
		}
	}
	return faults
}

// isSurelyJSON reports whether JSON can hold every item, where that is quick to see.
func isSurelyJSON(v *table.Vector) bool {
	switch v.Type {
	case table.Mixed, table.Datetime:
		return false
	case table.Symbol:
		return utf8.Valid(v.Data) // a NUL follows each, so no character spans two
	case table.Char:
		return isASCII(v.Data)
	case table.List:
		if v.Elem.Type == table.Char {
			return areUTF8(v)
		}
		return isSurelyJSON(v.Elem)
	default:
		return true
	}
}

// areUTF8 checks strings as one text, in which none may begin inside a character.
func areUTF8(texts *table.Vector) bool {
	data := texts.Elem.Data
	for _, end := range texts.Ends {
		if end < len(data) && !utf8.RuneStart(data[end]) {
			return false
		}
	}
	return utf8.Valid(data)
}

func isASCII(data []byte) bool {
	return !slices.ContainsFunc(data, func(c byte) bool { return c >= utf8.RuneSelf })
}
