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

// Scale turns a Whole into what its q type stores.
type Scale struct {
	least, most int64 // the Wholes that are finite values of that type
	epoch, unit int64
}

// Stored returns what q stores for n, and false if its type cannot hold n.
func (s *Scale) Stored(n int64) (int64, bool) {
	return (n - s.epoch) * s.unit, s.least <= n && n <= s.most
}

// clock is a logical type of time: its q type, and that type's ticks in one of its own.
type clock struct {
	column table.Type
	unit   int64
	narrow bool
}

var (
	days        = clock{table.Date, 1, true}
	dayMillis   = clock{table.Time, 1, true}
	dayMicros   = clock{table.Timespan, 1e3, false}
	epochMillis = clock{table.Timestamp, 1e6, false}
	epochMicros = clock{table.Timestamp, 1e3, false}
	epochNanos  = clock{table.Timestamp, 1, false}
)

const nanoTime = "io.debezium.time.NanoTime"

// clocks is by logicalType.
var clocks = map[string]clock{
	"date": days, "time-millis": dayMillis, "time-micros": dayMicros,
	"timestamp-millis": epochMillis, "timestamp-micros": epochMicros, "timestamp-nanos": epochNanos,
	"local-timestamp-millis": epochMillis, "local-timestamp-micros": epochMicros, "local-timestamp-nanos": epochNanos,
}

// clockOf returns the clock of a logicalType or a connect.name.
func clockOf(name string) (clock, bool) {
	switch named := cell.ConnectTypes[name]; {
	case named.Unit == 0:
		c, ok := clocks[name]
		return c, ok
	case named.Type == table.Date, named.Type == table.Time:
		return clock{named.Type, 1, true}, true
	default:
		return clock{named.Type, int64(named.Unit), false}, true
	}
}

// applyLogical gives t the meaning that its annotations do. One that is unknown,
// or on the wrong base type, leaves the base type, as the specification says.
func (t *Type) applyLogical(n *twmb.SchemaNode) {
	connectName, _ := n.Props["connect.name"].(string)
	become := func(column table.Type, name string) { t.Column, t.Elem, t.name = column, table.Mixed, name }
	parameters, _ := n.Props["connect.parameters"].(map[string]any)
	unit := int64(1)
	for _, name := range []string{connectName, n.LogicalType} {
		switch c, isClock := clockOf(name); {
		case isClock && t.Kind == Whole && c.narrow == t.narrow:
			become(c.column, name)
			unit = c.unit
		case !isClock && cell.ConnectTypes[name].Type != table.Mixed && t.Kind == String:
			become(cell.ConnectTypes[name].Type, name)
		case name == "uuid" && (t.Kind == String || t.Kind == Fixed && t.size == 16):
			become(table.GUID, name)
		case name == "decimal" && (t.Kind == Bytes || t.Kind == Fixed) && n.Precision > 0:
			become(table.Float, fmt.Sprintf("decimal(%d,%d)", n.Precision, n.Scale))
			t.decimal, t.precision, t.places = true, n.Precision, n.Scale
		case name == cell.ConnectDecimal && t.Kind == Bytes:
			if places, err := strconv.ParseInt(fmt.Sprint(parameters["scale"]), 10, 32); err == nil {
				become(table.Float, name)
				t.decimal, t.places = true, int(places)
			}
		case name == cell.VariableDecimal && len(t.Fields) == 2 &&
			t.Fields[0].Type.name == "int" && t.Fields[1].Type.name == "bytes":
			become(table.Float, name)
			t.decimal = true
		}
	}
	switch width := n.Props["connect.type"]; {
	case t.Column == table.Int && (width == "int8" || width == "int16"):
		t.Column = table.Short
	case t.decimal && connectName == cell.ConnectDecimal:
		t.Column, t.Elem = cell.DecimalType(fmt.Sprint(parameters[cell.PrecisionParameter]), t.places)
	}
	if t.Kind == Whole {
		t.Scale = scaleOf(t.Column, unit, t.narrow)
	}
}

func scaleOf(column table.Type, unit int64, narrow bool) Scale {
	s := Scale{unit: unit}
	switch column {
	case table.Date:
		s.epoch = table.EpochDays
	case table.Timestamp:
		s.epoch = table.EpochNanos / unit
	}
	widest, reach := int64(math.MaxInt64), (column.Infinity()-1)/unit
	if narrow {
		widest = math.MaxInt32
	}
	s.least, s.most = s.epoch-reach, s.epoch+min(reach, widest-s.epoch)
	// Leave out the counts that stand for infinity.
	switch column {
	case table.Date:
		s.least, s.most = max(s.least, cell.FirstDay+1), min(s.most, cell.LastDay-1)
	case table.Timestamp:
		s.most = min(s.most, math.MaxInt64-1)
	}
	return s
}

// appendBeyond appends the text of a Whole that its q type cannot hold.
func (t *Type) appendBeyond(dst []byte, n int64) []byte {
	switch t.Column {
	case table.Long:
		return strconv.AppendInt(dst, n, 10)
	case table.Timestamp:
		perSecond := 1e9 / t.unit
		return time.Unix(n/perSecond, n%perSecond*t.unit).UTC().AppendFormat(dst, "2006-01-02T15:04:05.999999999")
	default:
		// With its unit, so that no `epoch` takes it for a count of another.
		return fmt.Appendf(dst, "%d as %s", n, t.name)
	}
}
