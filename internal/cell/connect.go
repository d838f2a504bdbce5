package cell

import (
	"strconv"

	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// Kafka Connect sends its schemas in JSON or in Avro. Both formats map them to q types here.

// The names of Connect's and Debezium's decimals, and of the parameter that counts their digits.
const (
	ConnectDecimal     = "org.apache.kafka.connect.data.Decimal"
	VariableDecimal    = "io.debezium.data.VariableScaleDecimal"
	PrecisionParameter = "connect.decimal.precision"
)

// ConnectType is what a schema's name stands for.
type ConnectType struct {
	Type table.Type
	Unit Unit // what its numbers count, or 0 if it comes as text
}

// ConnectTypes holds the named types other than decimals.
var ConnectTypes = map[string]ConnectType{
	"org.apache.kafka.connect.data.Date":      {table.Date, Units["d"]},
	"org.apache.kafka.connect.data.Time":      {table.Time, Units["ms"]},
	"org.apache.kafka.connect.data.Timestamp": {table.Timestamp, Units["ms"]},
	"io.debezium.time.Date":                   {table.Date, Units["d"]},
	"io.debezium.time.Time":                   {table.Time, Units["ms"]},
	"io.debezium.time.MicroTime":              {table.Timespan, Units["us"]},
	"io.debezium.time.NanoTime":               {table.Timespan, Units["ns"]},
	"io.debezium.time.MicroDuration":          {table.Timespan, Units["us"]},
	"io.debezium.time.NanoDuration":           {table.Timespan, Units["ns"]},
	"io.debezium.time.Timestamp":              {table.Timestamp, Units["ms"]},
	"io.debezium.time.MicroTimestamp":         {table.Timestamp, Units["us"]},
	"io.debezium.time.NanoTimestamp":          {table.Timestamp, Units["ns"]},
	"io.debezium.time.ZonedTimestamp":         {table.Timestamp, 0},
	"io.debezium.time.IsoTimestamp":           {table.Timestamp, 0},
	"io.debezium.time.IsoDate":                {table.Date, 0},
	"io.debezium.time.IsoTime":                {table.Timespan, 0},
	"io.debezium.time.ZonedTime":              {table.Timespan, 0},
	"io.debezium.data.Uuid":                   {table.GUID, 0},
}

// DecimalType returns the column type for a decimal. One with no fraction is often an
// identifier, which a float would round, so it is a string if it may not fit a long.
func DecimalType(precision string, places int) (column, elem table.Type) {
	const longDigits = 18
	switch digits, err := strconv.Atoi(precision); {
	case places != 0:
		return table.Float, table.Mixed
	case err == nil && digits > 0 && digits <= longDigits:
		return table.Long, table.Mixed
	default:
		return table.List, table.Char
	}
}

// WholeNode returns n as a Short or an Int. Where q would take it for a null or
// an infinity at that width, the node gets a wider type, and a sniffed column widens with it.
func WholeNode(t table.Type, n int64) tape.Node {
	for t < table.Long && (n >= t.Infinity() || n <= -t.Infinity()) {
		t++
	}
	return tape.AtomNode(t, uint64(n))
}
