package pub

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/qkafka/qkafka/format/avro"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/table"
)

// subject is where a table's Avro schema is to be found, or put.
type subject struct {
	name     string
	register bool
}

func parseSubject(set *option.Set, topic, format string, client *registry.Client) subject {
	s := subject{option.Subject.Read(set, topic+"-value"), option.Register.Read(set, false)}
	for _, o := range []*option.Option{option.Subject.Option, option.Register.Option} {
		if o.Given(set) && format != "avro" {
			o.Fail(set, "goes with encode avro")
		}
	}
	if format == "avro" && client == nil {
		option.Encode.Fail(set, "avro needs %s in cfg", registry.URLKey)
	}
	return s
}

// schemaFor returns the schema to publish rows under.
func (s subject) schemaFor(rows *table.Table, client *registry.Client) (*registry.Schema, error) {
	if s.register {
		text, err := avro.SchemaOf(rows)
		if err != nil {
			return nil, err
		}
		return client.Register(s.name, registry.Avro, text)
	}
	schema, err := client.Latest(s.name)
	switch {
	case errors.Is(err, registry.ErrNotFound):
		return nil, fmt.Errorf("%w (`register` adds a schema made from the table's meta)", err)
	case err == nil && schema.Kind != registry.Avro:
		return nil, fmt.Errorf("its latest schema is %s, not Avro", schema.Kind)
	}
	return schema, err
}

func newAvroWriter(schema *registry.Schema, rows *table.Table) (rowWriter, error) {
	writer, err := avro.NewWriter(schema, rows)
	if err != nil {
		return nil, fmt.Errorf("schema %d: %w", schema.ID, err)
	}
	return func(dst []byte, row int) ([]byte, error) {
		return writer.AppendRow(binary.BigEndian.AppendUint32(append(dst, 0), uint32(schema.ID)), row)
	}, nil
}
