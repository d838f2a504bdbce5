package avro

import (
	"fmt"
	"math"
	"strconv"
	"time"

	twmb "github.com/twmb/avro"

	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/table"
)

// Scale converts an Avro int or long to the integer that its q type stores.
type Scale struct {
	least, most int64 // the range of Avro values that are finite in the q type
	epoch, unit int64
}

// Stored returns what q stores for n, and false if its type cannot hold n.
func (s *Scale) Stored(n int64) (int64, bool) {
	return (n - s.epoch) * s.unit, s.least <= n && n <= s.most
}

// timeType is a logical type for dates or times. unit is the number of q's ticks in one
// Avro tick.
type timeType struct {
	column  table.Type
	unit    int64
	is32Bit bool
}

var (
	days        = timeType{table.Date, 1, true}
	dayMillis   = timeType{table.Time, 1, true}
	dayMicros   = timeType{table.Timespan, 1e3, false}
	epochMillis = timeType{table.Timestamp, 1e6, false}
	epochMicros = timeType{table.Timestamp, 1e3, false}
	epochNanos  = timeType{table.Timestamp, 1, false}
)

const nanoTime = "io.debezium.time.NanoTime"

// timeTypes is keyed by logicalType.
var timeTypes = map[string]timeType{
	"date": days, "time-millis": dayMillis, "time-micros": dayMicros,
	"timestamp-millis": epochMillis, "timestamp-micros": epochMicros, "timestamp-nanos": epochNanos,
	"local-timestamp-millis": epochMillis, "local-timestamp-micros": epochMicros, "local-timestamp-nanos": epochNanos,
}

// timeTypeOf returns the timeType of a logicalType or a connect.name.
func timeTypeOf(name string) (timeType, bool) {
	switch named := cell.ConnectTypes[name]; {
	case named.Unit == 0:
		c, ok := timeTypes[name]
		return c, ok
	case named.Type == table.Date, named.Type == table.Time:
		return timeType{named.Type, 1, true}, true
	default:
		return timeType{named.Type, int64(named.Unit), false}, true
	}
}

// applyLogical sets t's q type from its logicalType or connect.name. One that is unknown,
// or on the wrong base type, is ignored, as the Avro specification requires.
func (t *Type) applyLogical(n *twmb.SchemaNode) {
	connectName, _ := n.Props["connect.name"].(string)
	setType := func(column table.Type, name string) { t.Column, t.Elem, t.name = column, table.Mixed, name }
	parameters, _ := n.Props["connect.parameters"].(map[string]any)
	unit := int64(1)
	for _, name := range []string{connectName, n.LogicalType} {
		switch c, isTemporal := timeTypeOf(name); {
		case isTemporal && t.Kind == Integer && c.is32Bit == t.is32Bit:
			setType(c.column, name)
			unit = c.unit
		case !isTemporal && cell.ConnectTypes[name].Type != table.Mixed && t.Kind == String:
			setType(cell.ConnectTypes[name].Type, name)
		case name == "uuid" && (t.Kind == String || t.Kind == Fixed && t.size == 16):
			setType(table.GUID, name)
		case name == "decimal" && (t.Kind == Bytes || t.Kind == Fixed) && n.Precision > 0:
			setType(table.Float, fmt.Sprintf("decimal(%d,%d)", n.Precision, n.Scale))
			t.decimal, t.precision, t.decimalPlaces = true, n.Precision, n.Scale
		case name == cell.ConnectDecimal && t.Kind == Bytes:
			if decimalPlaces, err := strconv.ParseInt(fmt.Sprint(parameters["scale"]), 10, 32); err == nil {
				setType(table.Float, name)
				t.decimal, t.decimalPlaces = true, int(decimalPlaces)
			}
		case name == cell.VariableDecimal && len(t.Fields) == 2 &&
			t.Fields[0].Type.name == "int" && t.Fields[1].Type.name == "bytes":
			setType(table.Float, name)
			t.decimal = true
		}
	}
	switch width := n.Props["connect.type"]; {
	case t.Column == table.Int && (width == "int8" || width == "int16"):
		t.Column = table.Short
	case t.decimal && connectName == cell.ConnectDecimal:
		t.Column, t.Elem = cell.DecimalType(fmt.Sprint(parameters[cell.PrecisionParameter]), t.decimalPlaces)
	}
	if t.Kind == Integer {
		t.Scale = scaleOf(t.Column, unit, t.is32Bit)
	}
}

func scaleOf(column table.Type, unit int64, is32Bit bool) Scale {
	s := Scale{unit: unit}
	switch column {
	case table.Date:
		s.epoch = table.EpochDays
	case table.Timestamp:
		s.epoch = table.EpochNanos / unit
	}
	widest, maxTicks := int64(math.MaxInt64), (column.Infinity()-1)/unit
	if is32Bit {
		widest = math.MaxInt32
	}
	s.least, s.most = s.epoch-maxTicks, s.epoch+min(maxTicks, widest-s.epoch)
	// Leave out the counts that stand for infinity.
	switch column {
	case table.Date:
		s.least, s.most = max(s.least, cell.FirstDay+1), min(s.most, cell.LastDay-1)
	case table.Timestamp:
		s.most = min(s.most, math.MaxInt64-1)
	}
	return s
}

// appendOutOfRange appends, as text, an int or long that its q type cannot hold.
func (t *Type) appendOutOfRange(dst []byte, n int64) []byte {
	switch t.Column {
	case table.Long:
		return strconv.AppendInt(dst, n, 10)
	case table.Timestamp:
		perSecond := 1e9 / t.unit
		return time.Unix(n/perSecond, n%perSecond*t.unit).UTC().AppendFormat(dst, "2006-01-02T15:04:05.999999999")
	default:
		// Include the unit, so that the `epoch` option cannot read the number in a different one.
		return fmt.Appendf(dst, "%d as %s", n, t.name)
	}
}
