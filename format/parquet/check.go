package parquet

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/qkafka/qkafka/format/text"
	"github.com/qkafka/qkafka/table"
)

var errNotUTF8 = errors.New("text in Parquet must be UTF-8: declare the column as bytes, with the type X")

// Check is the table.Check that finds the cells that Parquet cannot hold exactly.
func Check(rows *table.Table) (unwritable []table.Unwritable) {
	for c, name := range rows.Names {
		column := rows.Columns[c]
		if needsJSON(column) {
			unwritable = append(unwritable, text.CheckFor("json")(&table.Table{Names: rows.Names[c : c+1], Columns: rows.Columns[c : c+1]})...)
			continue
		}
		if !utf8.ValidString(name) {
			unwritable = append(unwritable, table.Unwritable{Row: table.NameRow, Column: name, Err: fmt.Errorf("key %.60q is not UTF-8", name)})
		}
		if surelyFits(column) {
			continue
		}
		for row := range column.Len() {
			if err := checkItem(column, row); err != nil {
				unwritable = append(unwritable, table.Unwritable{Row: row, Column: name, Err: err})
			}
		}
	}
	return unwritable
}

// surelyFits is a quick check of a whole vector. False means that each item must be tried.
func surelyFits(v *table.Vector) bool {
	switch v.Type {
	case table.List:
		return surelyFits(v.Elem)
	case table.Symbol:
		return utf8.Valid(v.Data) // a NUL follows each, so no character spans two
	case table.Char:
		return !slices.ContainsFunc(v.Data, func(c byte) bool { return c >= utf8.RuneSelf })
	case table.Timestamp:
		return v.Len() == 0 || slices.Max(table.View[int64](v)) < math.MaxInt64-table.EpochNanos
	default:
		return v.Type != table.Month && v.Type != table.Date
	}
}

func checkItem(v *table.Vector, i int) error {
	switch {
	case isNull(v, i):
	case v.Type == table.Char, v.Type == table.Symbol, v.Type == table.List && v.Elem.Type == table.Char:
		if !utf8.Valid(v.Bytes(i)) {
			return errNotUTF8
		}
	case v.Type == table.List:
		for item := v.Start(i); item < v.Ends[i]; item++ {
			if err := checkItem(v.Elem, item); err != nil {
				return err
			}
		}
	case v.Type == table.Timestamp, v.Type == table.Month, v.Type == table.Date:
		if _, fits := from1970(v.Type, v.Int(i)); !fits {
			return fmt.Errorf("the %s is outside Parquet's range, in which timestamps end in April 2262", v.Type)
		}
	}
	return nil
}
