package text

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/table"
)

// CheckFor returns a function that finds the cells that the format's writer would reject,
// or nil if the writer accepts everything.
func CheckFor(format string) table.Check {
	switch format {
	case "json":
		return checkJSON
	case "csv", "table":
		return checkFields
	default:
		return nil
	}
}

func checkJSON(rows *table.Table) (unwritable []table.Unwritable) {
	var scratch []byte
	for c, name := range rows.Names {
		if !utf8.ValidString(name) {
			unwritable = append(unwritable, table.Unwritable{Row: table.NameRow, Column: name, Err: fmt.Errorf("key %.60q is not UTF-8", name)})
		}
		if isSurelyJSON(rows.Columns[c]) {
			continue
		}
		values := itemsAsText(rows.Columns[c])
		for row := range values.Len() {
			var err error
			scratch, err = json.AppendCell(scratch[:0], values, row)
			if err != nil {
				unwritable = append(unwritable, table.Unwritable{Row: row, Column: name, Err: fmt.Errorf("JSON cannot hold it: %w", err)})
			}
		}
	}
	return unwritable
}

// checkFields checks only nested values, which are written as JSON. Any other value can be
// written.
func checkFields(rows *table.Table) (unwritable []table.Unwritable) {
	var scratch []byte
	for c, column := range rows.Columns {
		if column.Type != table.Mixed && column.Type != table.List || column.HoldsBytes() || isSurelyJSON(column) {
			continue
		}
		f := field{values: itemsAsText(column), appendText: func(dst, _ []byte) []byte { return dst }}
		for row := range column.Len() {
			var err error
			scratch, err = f.appendValue(scratch[:0], row)
			if err != nil {
				unwritable = append(unwritable, table.Unwritable{Row: row, Column: rows.Names[c], Err: fmt.Errorf("a nested value is written as JSON, which cannot hold it: %w", err)})
			}
		}
	}
	return unwritable
}

// isSurelyJSON is a quick check that JSON can hold every item. False means that each item
// must be tried.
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

// areUTF8 reports whether every string is valid UTF-8. It validates their bytes together,
// and checks that no string begins inside a character.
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
