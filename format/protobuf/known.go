package protobuf

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// wellKnown says which well-known type a message is, if any.
type wellKnown uint8

const (
	notWellKnown wellKnown = iota
	wrapper
	anyValue
	timestamp
	duration
	date
	timeOfDay
	decimal
)

var knownTypes = [...]table.Type{timestamp: table.Timestamp, duration: table.Timespan, date: table.Date,
	timeOfDay: table.Timespan, decimal: table.Float}

// knownMessages lists each type's fields too, since a schema may define a different
// message with the same name.
var knownMessages = map[protoreflect.FullName]struct {
	wellKnown wellKnown
	fields    string
}{
	"google.protobuf.Timestamp":   {timestamp, "int64 int32"},
	"google.protobuf.Duration":    {duration, "int64 int32"},
	"google.protobuf.DoubleValue": {wrapper, "double"},
	"google.protobuf.FloatValue":  {wrapper, "float"},
	"google.protobuf.Int64Value":  {wrapper, "int64"},
	"google.protobuf.UInt64Value": {wrapper, "uint64"},
	"google.protobuf.Int32Value":  {wrapper, "int32"},
	"google.protobuf.UInt32Value": {wrapper, "uint32"},
	"google.protobuf.BoolValue":   {wrapper, "bool"},
	"google.protobuf.StringValue": {wrapper, "string"},
	"google.protobuf.BytesValue":  {wrapper, "bytes"},
	"google.protobuf.Struct":      {wrapper, "repeated message"},
	"google.protobuf.ListValue":   {wrapper, "repeated message"},
	"google.protobuf.Value":       {anyValue, "enum double string bool message message"},
	"google.type.Date":            {date, "int32 int32 int32"},
	"google.type.TimeOfDay":       {timeOfDay, "int32 int32 int32 int32"},
	"confluent.type.Decimal":      {decimal, "bytes uint32 int32"},
}

func wellKnownOf(d protoreflect.MessageDescriptor) wellKnown {
	var words []string
	for i := range d.Fields().Len() {
		f := d.Fields().Get(i)
		if int(f.Number()) != i+1 {
			return notWellKnown
		}
		if f.Cardinality() == protoreflect.Repeated {
			words = append(words, "repeated")
		}
		words = append(words, f.Kind().String())
	}
	if known := knownMessages[d.FullName()]; known.fields == strings.Join(words, " ") {
		return known.wellKnown
	}
	return notWellKnown
}

func (r *Reader) addKnown(m *message, key tape.Span, slots []slot) error {
	switch m.wellKnown {
	case wrapper:
		return r.addField(&m.fields[0], key, slots[0])
	case anyValue:
		return r.addAnyValue(m, key, slots)
	}
	var parts [4]int64
	for i := range m.fields {
		bits := r.occurrences[slots[i].last].bits
		parts[i] = int64(bits)
		if m.fields[i].kind == protoreflect.Int32Kind && isInt32(bits) {
			parts[i] = int64(int32(bits))
		}
	}
	var n tape.Node
	var err error
	switch t := r.tape; m.wellKnown {
	case timestamp:
		n, err = timestampOf(t, parts[0], parts[1])
	case duration:
		n, err = durationOf(t, parts[0], parts[1])
	case date:
		n = dateOf(t, parts[0], parts[1], parts[2])
	case timeOfDay:
		n, err = timeOfDayOf(parts[0], parts[1], parts[2], parts[3])
	default:
		n, err = decimalOf(t, t.Bytes(r.occurrences[slots[0].last].span), parts[2])
	}
	r.add(key, n)
	return err
}

func (r *Reader) addAnyValue(m *message, key tape.Span, slots []slot) (err error) {
	// The first member of google.protobuf.Value is null_value.
	at, chosen := len(r.tape.Nodes), slices.IndexFunc(slots[:len(m.fields)], func(s slot) bool { return s.first != 0 })
	if chosen <= 0 {
		r.add(key, tape.Node{})
	} else {
		err = r.addField(&m.fields[chosen], key, slots[chosen])
		if err != nil {
			return err
		}
	}
	r.tape.Nodes[at].Exp = tape.Union
	return nil
}

// textOf returns as text a value that its q type cannot hold. A column of that type
// rejects it, and a column of strings keeps it.
func textOf(t *tape.Tape, typ table.Type, format string, args ...any) tape.Node {
	return tape.TypedText(typ, t.Store(fmt.Appendf(nil, format, args...)))
}

// nanosOf returns seconds and nanoseconds as one number, if that is finite in q.
func nanosOf(seconds, nanos int64) (_ int64, ok bool) {
	const maxSeconds = math.MaxInt64/1_000_000_000 + 1
	// An overflow shows in the sign, as the seconds are bounded.
	total := seconds*1e9 + nanos
	return total, -maxSeconds <= seconds && seconds <= maxSeconds && (seconds > -2 && seconds < 2 || total < 0 == (seconds < 0)) &&
		-math.MaxInt64 < total && total < math.MaxInt64
}

const (
	epochSeconds = table.EpochNanos / 1_000_000_000
	// A Timestamp lies in the years 1 to 9999.
	firstSecond, lastSecond = -62135596800, 253402300799
)

func timestampOf(t *tape.Tape, seconds, nanos int64) (tape.Node, error) {
	if nanos < 0 || nanos >= 1e9 || seconds < firstSecond || seconds > lastSecond {
		return tape.Node{}, fmt.Errorf("%d seconds and %d nanos are not a Timestamp", seconds, nanos)
	}
	if total, ok := nanosOf(seconds-epochSeconds, nanos); ok {
		return tape.AtomNode(table.Timestamp, uint64(total)), nil
	}
	return textOf(t, table.Timestamp, "%s", time.Unix(seconds, nanos).UTC().Format("2006-01-02T15:04:05.000000000")), nil
}

func durationOf(t *tape.Tape, seconds, nanos int64) (tape.Node, error) {
	if nanos <= -1e9 || nanos >= 1e9 || seconds < 0 && nanos > 0 || seconds > 0 && nanos < 0 {
		return tape.Node{}, fmt.Errorf("%d seconds and %d nanos are not a Duration", seconds, nanos)
	}
	if total, ok := nanosOf(seconds, nanos); ok {
		return tape.AtomNode(table.Timespan, uint64(total)), nil
	}
	return textOf(t, table.Timespan, "%d.%09ds", seconds, max(nanos, -nanos)), nil
}

// dateOf gives text for a partial date, in which some part is zero.
func dateOf(t *tape.Tape, year, month, day int64) tape.Node {
	midnight := time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC)
	if y, m, d := midnight.Date(); year < 1 || year > 9999 || int64(y) != year || int64(m) != month || int64(d) != day {
		return textOf(t, table.Date, "%04d-%02d-%02d", year, month, day)
	}
	return tape.AtomNode(table.Date, uint64(midnight.Unix()/86400-table.EpochDays))
}

func timeOfDayOf(hours, minutes, seconds, nanos int64) (tape.Node, error) {
	// The type allows 24:00 for a closing time, and a leap second.
	if min(hours, minutes, seconds, nanos) < 0 || hours > 24 || minutes > 59 || seconds > 60 || nanos >= 1e9 {
		return tape.Node{}, fmt.Errorf("%02d:%02d:%02d and %d nanos are not a TimeOfDay", hours, minutes, seconds, nanos)
	}
	return tape.AtomNode(table.Timespan, uint64(((hours*60+minutes)*60+seconds)*1e9+nanos)), nil
}

func decimalOf(t *tape.Tape, unscaled []byte, scale int64) (tape.Node, error) {
	// The scale sets the length of the text, so limit it.
	const maxScale = 1024
	if len(unscaled) > cell.MaxDecimalBytes || scale < -maxScale || scale > maxScale {
		return tape.Node{}, fmt.Errorf("a Decimal of %d bytes and scale %d is too large", len(unscaled), scale)
	}
	if len(unscaled) == 0 {
		unscaled = []byte{0} // the field's default
	}
	start := len(t.Scratch)
	if scale < 0 {
		t.Scratch = cell.AppendDecimal(t.Scratch, unscaled, int(scale))
	} else {
		t.Scratch = cell.AppendPlainDecimal(t.Scratch, unscaled, int(scale))
	}
	return tape.TypedText(table.Float, t.ScratchFrom(start)), nil
}
