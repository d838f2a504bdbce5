package arrow

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"
	"unsafe"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/format/qipc"
	"github.com/qkafka/qkafka/table"
)

// Stream exports a sequence of tables with the same columns under one schema. Export lets
// the values choose a column's Arrow type; here only its q type and what Add has seen do.
// A mixed column is JSON text, since DuckDB and polars refuse a dense union. The zero value is ready.
type Stream struct {
	// binary names the columns that hold text which is not UTF-8, or a value that JSON cannot hold.
	binary map[string]bool
	// ownHeaders is set if the column named headers is a payload's, not Kafka's.
	ownHeaders bool
	// columns, with no rows, and their schema are those of the first table.
	columns *table.Table
	schema  *pendingArray
}

const headersColumn = "headers"

var errNotText = errors.New("the text is not UTF-8, which an Arrow string must be (`types` in place of `template` " +
	"makes the column binary, `ignore_errors` passes over the message)")

// Add notes what the schema must allow for. Call it before the first Export.
func (s *Stream) Add(rows *table.Table) {
	if s.binary == nil {
		s.binary = map[string]bool{}
	}
	for c, name := range rows.Names {
		v := rows.Columns[c]
		if name == headersColumn && !areHeaders(v) {
			s.ownHeaders = true
		}
		s.binary[name] = s.binary[name] || needsBinary(name, v)
	}
}

// Check returns the cells that Export would refuse if Add was never called.
func (s *Stream) Check(rows *table.Table) (unwritable []table.Unwritable) {
	for c, name := range rows.Names {
		v, why := rows.Columns[c], errNotText
		if !needsBinary(name, v) {
			continue
		}
		if name == headersColumn {
			why = errors.New("a header's name is not UTF-8, which an Arrow string must be")
		}
		for row := range v.Len() {
			if needsBinary(name, v.Slice(row, row+1)) {
				unwritable = append(unwritable, table.Unwritable{Row: row, Column: name, Err: why})
			}
		}
	}
	return unwritable
}

// Export is the function Export for the next table. The first one sets the schema.
func (s *Stream) Export(schema, array unsafe.Pointer, rows *table.Table) error {
	if err := s.Start(rows); err != nil {
		return err
	}
	return export(schema, array, func() (*pendingArray, error) {
		p, err := s.prepare(rows)
		if err != nil {
			return nil, err
		}
		// A consumer trusts the schema, and would misread the memory of any other type.
		if !slices.Equal(rows.Names, s.columns.Names) {
			return nil, fmt.Errorf("the columns changed from %v to %v inside an Arrow stream", s.columns.Names, rows.Names)
		}
		for c, column := range p.children {
			if !sameType(column, s.schema.children[c]) {
				return nil, fmt.Errorf("column %s changed its type inside an Arrow stream", column.name)
			}
		}
		return p, nil
	})
}

// Start sets the schema from a table's columns, unless it is set.
func (s *Stream) Start(rows *table.Table) error {
	if s.schema != nil {
		return nil
	}
	columns := rows.Slice(0, 0)
	schema, err := s.prepare(columns)
	if err == nil {
		s.columns, s.schema = columns, schema
	}
	return err
}

// ExportSchema fills the caller's ArrowSchema, after Start.
func (s *Stream) ExportSchema(schema unsafe.Pointer) error {
	clear(unsafe.Slice((*byte)(schema), sizeOf[cSchema]()))
	err := s.schema.writeSchema((*cSchema)(schema))
	if err != nil {
		Release(schema, nil)
	}
	return err
}

func (s *Stream) prepare(rows *table.Table) (*pendingArray, error) {
	return prepareColumns(rows.Names, rows.Len(), func(c int) (p *pendingArray, err error) {
		name, v := rows.Names[c], rows.Columns[c]
		switch {
		case name == headersColumn && !s.ownHeaders && areHeaders(v):
			p, err = prepareHeaders(v)
		case isMixed(v):
			p, err = prepareSerialized(v, s.binary[name])
		default:
			p, err = prepareVector(v)
		}
		if err == nil && s.binary[name] {
			p.textToBinary()
		}
		return p, err
	})
}

func (p *pendingArray) textToBinary() {
	if p.format == "u" {
		p.format = "z"
	}
	for _, child := range p.children {
		child.textToBinary()
	}
}

func sameType(a, b *pendingArray) bool {
	return a.format == b.format && a.tag == b.tag && slices.EqualFunc(a.children, b.children, sameType)
}

func isMixed(v *table.Vector) bool {
	return v.Type == table.Mixed || v.Type == table.List && isMixed(v.Elem)
}

func needsBinary(name string, v *table.Vector) bool {
	switch {
	case name == headersColumn && areHeaders(v):
		return slices.ContainsFunc(v.Items, func(item table.Value) bool {
			names, _, ok := splitHeaders(item)
			return ok && !utf8.Valid(names.Data)
		})
	case isMixed(v):
		_, err := serialized(v, false)
		return err != nil
	case v.Type == table.Symbol:
		return !utf8.Valid(v.Data)
	case v.Type == table.Char:
		return slices.ContainsFunc(v.Data, func(c byte) bool { return c >= utf8.RuneSelf })
	case v.Type == table.List && v.Elem.Type == table.Char:
		return textFormat(v.Elem.Data[:v.Start(v.Len())], v.Ends) != "u"
	default:
		return v.Type == table.List && needsBinary("", v.Elem)
	}
}

func prepareSerialized(v *table.Vector, binary bool) (*pendingArray, error) {
	column, err := serialized(v, binary)
	if err != nil {
		return nil, err
	}
	return prepareVector(column)
}

// serialized returns each item as JSON text, or as a q IPC message, which holds any value.
func serialized(v *table.Vector, binary bool) (*table.Vector, error) {
	column := table.NewList(table.Char)
	if binary {
		column = table.NewList(table.Byte)
	}
	for row := range v.Len() {
		var err error
		switch {
		case v.Type == table.Mixed && v.Items[row] == nil, v.Type == table.List && (v.IsAbsent(row) || v.IsNull(row)):
			column.AppendAbsent()
			continue
		case binary:
			column.Elem.Data = append(column.Elem.Data, qipc.Append(nil, qipc.Async, v.At(row))...)
		default:
			column.Elem.Data, err = json.AppendCell(column.Elem.Data, v, row)
		}
		if err != nil {
			return nil, &ValueError{Row: row, Err: err}
		}
		column.EndItem()
	}
	return column, nil
}
