// Package avro reads and writes Avro bodies. A value is converted exactly or rejected. It
// never allocates for a length before it has seen that many bytes.
package avro

import (
	"cmp"
	"fmt"
	"strings"

	twmb "github.com/twmb/avro"

	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// Kind is how a value is laid out in a body.
type Kind uint8

// The kinds. Integer is Avro's int and long, which are written alike.
const (
	Null Kind = iota
	Boolean
	Integer
	Float
	Double
	String
	Bytes
	Fixed
	Enum
	Array
	Map
	Record
	Union
)

// Type is a schema or a part of one. Records may refer to themselves.
type Type struct {
	Kind Kind
	// Column is the q type of the values, and Elem that of a List's items.
	Column, Elem table.Type
	Scale        // of an Integer

	Fields   []Field
	Branches []*Type
	Symbols  []string
	items    *Type // of an array or map
	size     int   // of a fixed
	name     string
	is32Bit  bool // Avro's int, as opposed to long
	mixed    bool // a union of several q types

	decimal                  bool
	precision, decimalPlaces int
	symbolSpans              []tape.Span
}

// Field is a member of a record.
type Field struct {
	Name string
	Type *Type
	key  tape.Span
	node *twmb.SchemaField
}

var primitives = map[string]Type{
	"null":    {Kind: Null},
	"boolean": {Kind: Boolean, Column: table.Bool},
	"int":     {Kind: Integer, Column: table.Int, is32Bit: true},
	"long":    {Kind: Integer, Column: table.Long},
	"float":   {Kind: Float, Column: table.Real},
	"double":  {Kind: Double, Column: table.Float},
	"string":  {Kind: String, Column: table.List, Elem: table.Char},
	"bytes":   {Kind: Bytes, Column: table.List, Elem: table.Byte},
}

// compiler turns the library's trees into Types.
type compiler struct {
	named map[string]*Type
	all   []*Type
	err   error
}

// compile returns a schema's root, and each of its records and enums.
func compile(schema *registry.Schema) (*Type, []*Type, error) {
	var cache twmb.SchemaCache
	c := compiler{named: map[string]*Type{}}
	parse := func(text string) *Type {
		parsed, err := cache.Parse(text)
		c.err = cmp.Or(c.err, err)
		if c.err != nil {
			return nil
		}
		return c.typeOf(parsed.Root(), "")
	}
	for _, reference := range schema.References {
		parse(reference.Text)
	}
	root := parse(schema.Text)
	return root, c.all, c.err
}

func (c *compiler) typeOf(n *twmb.SchemaNode, namespace string) *Type {
	t := &Type{name: n.Type}
	switch n.Type {
	case "record", "error":
		t.Kind, namespace = Record, c.define(t, n)
		for i := range n.Fields {
			f := &n.Fields[i]
			t.Fields = append(t.Fields, Field{Name: f.Name, Type: c.typeOf(&f.Type, namespace), node: f})
		}
	case "enum":
		t.Kind, t.Column, t.Symbols = Enum, table.Symbol, n.Symbols
		c.define(t, n)
	case "fixed":
		t.Kind, t.Column, t.Elem, t.size = Fixed, table.List, table.Byte, n.Size
		c.define(t, n)
	case "array":
		t.Kind, t.items = Array, c.typeOf(n.Items, namespace)
		if item := t.items.Column; item != table.List && item != table.Mixed {
			t.Column, t.Elem = table.List, item
		}
	case "map":
		t.Kind, t.items = Map, c.typeOf(n.Values, namespace)
	case "union":
		for i := range n.Branches {
			t.Branches = append(t.Branches, c.typeOf(&n.Branches[i], namespace))
		}
		t.makeUnion()
	default:
		primitive, ok := primitives[n.Type]
		if !ok {
			return c.lookUp(n.Type, namespace)
		}
		*t, t.name = primitive, n.Type
	}
	t.applyLogical(n)
	return t
}

// define records a named type, and returns the namespace for the types nested in it.
func (c *compiler) define(t *Type, n *twmb.SchemaNode) string {
	name := n.Name
	if n.Namespace != "" && !strings.Contains(name, ".") {
		name = n.Namespace + "." + name
	}
	c.named[name], c.all = t, append(c.all, t)
	t.name += " " + name
	return name[:max(strings.LastIndexByte(name, '.'), 0)]
}

func (c *compiler) lookUp(name, namespace string) *Type {
	t := c.named[strings.TrimPrefix(name, ".")]
	if !strings.Contains(name, ".") {
		t = cmp.Or(c.named[namespace+"."+name], t)
	}
	if t == nil {
		c.err = cmp.Or(c.err, fmt.Errorf("type %s is not defined", name))
		return &Type{}
	}
	return t
}

// makeUnion makes t a union. Its q type is that of its branches if they all agree, and
// otherwise mixed.
func (t *Type) makeUnion() {
	t.Kind = Union
	first := true
	for _, b := range t.Branches {
		if b.Kind != Null {
			t.mixed = t.mixed || !first && (b.Column != t.Column || b.Elem != t.Elem)
			t.Column, t.Elem, first = b.Column, b.Elem, false
		}
	}
	if t.mixed {
		t.Column, t.Elem = table.Mixed, table.Mixed
	}
}

// Optional returns the other type of a union of null and one other, and the
// index of the null. For any other type it returns t and -1.
func (t *Type) Optional() (*Type, int) {
	for i, b := range t.Branches {
		if b.Kind == Null && len(t.Branches) == 2 {
			return t.Branches[1-i], i
		}
	}
	return t, -1
}
