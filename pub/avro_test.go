package pub_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/internal/registry/registrytest"
	"github.com/qkafka/qkafka/pub"
	"github.com/qkafka/qkafka/table"
)

func TestAvroRefusesWhatTheSchemaCannotHold(t *testing.T) {
	long := func(n int64) table.Value { return table.IntAtom(table.Long, n) }
	const cents = `{"type":"bytes","logicalType":"decimal","precision":4,"scale":2}`
	for name, tc := range map[string]struct {
		typ   string
		value table.Value
		want  string
	}{
		"null":           {`"long"`, long(math.MinInt64), "no null"},
		"infinity":       {`"long"`, long(math.MaxInt64), "out of range"},
		"large int":      {`["null","int"]`, long(1 << 31), "out of range"},
		"wide long":      {`"double"`, long(1<<53 + 1), "digits"},
		"fine float":     {`"float"`, table.FloatAtom(table.Float, 0.1), "digits"},
		"fine timestamp": {`{"type":"long","logicalType":"timestamp-millis"}`, table.IntAtom(table.Timestamp, 1), "digits"},
		"late timestamp": {`{"type":"long","logicalType":"timestamp-nanos"}`, table.IntAtom(table.Timestamp, math.MaxInt64-1), "out of range"},
		"fine decimal":   {cents, table.FloatAtom(table.Float, 0.125), "digits"},
		"long decimal":   {cents, long(100), "precision"},
		"not UTF-8":      {`"string"`, table.String("\xff"), "UTF-8"},
		"other symbol":   {`{"type":"enum","name":"E","symbols":["x"]}`, table.Sym("y"), "symbols"},
	} {
		t.Run(name, func(t *testing.T) {
			server, rows := registrytest.Start(t), &table.Table{}
			server.Add("t-value", registry.Avro, `{"type":"record","name":"R","fields":[{"name":"a","type":`+tc.typ+`}]}`)
			rows.Add("a", table.Of(tc.value))
			_, err := pub.Rows("t", rows, option.From(table.NewDict([]string{"encode"}, table.Sym("avro"))), server.Client(t))
			assert.ErrorContains(t, err, "row 0 column a")
			assert.ErrorContains(t, err, tc.want)
		})
	}
}
