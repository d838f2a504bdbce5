package avro_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	twmb "github.com/twmb/avro"

	"github.com/qkafka/qkafka/format/avro"
	"github.com/qkafka/qkafka/table"
)

func TestAnAddedColumnOfAnyTypeIsBackwardCompatible(t *testing.T) {
	schemaOf := func(rows *table.Table) *twmb.Schema {
		text, err := avro.SchemaOf(rows)
		require.NoError(t, err)
		schema, err := twmb.Parse(text)
		require.NoError(t, err)
		return schema
	}
	before := schemaOf(table.New("j", "n"))
	for _, letter := range "bgxhijefcspmdznuvtBGXHIJEFCSPMDZNUVT" {
		after := schemaOf(table.New("j"+string(letter), "n", "added"))
		assert.NoError(t, twmb.CheckCompatibility(before, after), "type %c", letter)
	}
}
