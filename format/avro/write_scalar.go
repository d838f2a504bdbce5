package avro

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

func appendBytes(dst, data []byte) []byte {
	return append(binary.AppendVarint(dst, int64(len(data))), data...)
}

func appendString(dst, text []byte) ([]byte, error) {
	if !utf8.Valid(text) {
		return dst, errors.New("it is not UTF-8")
	}
	return appendBytes(dst, text), nil
}

func isNumber(t table.Type) bool   { return t >= table.Byte && t <= table.Float }
func isTemporal(t table.Type) bool { return t >= table.Timestamp && t <= table.Time }

func (w *Writer) appendScalar(dst []byte, t *Type, d *qValue) ([]byte, error) {
	switch {
	case t.Kind == Null && d.isNull():
		return dst, nil
	case t.Kind == Boolean && d.typ == table.Bool:
		return append(dst, d.data[0]), nil
	case t.Kind == Integer && (isNumber(d.typ) && isNumber(t.Column) || isTemporal(d.typ) && isTemporal(t.Column)):
		n, err := w.integer(t, d)
		return binary.AppendVarint(dst, n), err
	case (t.Kind == Float || t.Kind == Double) && isNumber(d.typ):
		return appendFloat(dst, t, d)
	case t.Kind == Enum && d.isText():
		if i := slices.Index(t.Symbols, string(d.data)); i >= 0 {
			return binary.AppendVarint(dst, int64(i)), nil
		}
		return dst, errors.New("it is not one of the symbols")
	case t.Kind != String && t.Kind != Bytes && t.Kind != Fixed:
		return dst, errWrongKind
	}
	data, err := w.content(t, d)
	switch {
	case err != nil:
		return dst, err
	case t.Kind == String:
		return appendString(dst, data)
	case t.Kind == Bytes:
		return appendBytes(dst, data), nil
	case len(data) != t.size:
		return dst, errors.New("it is of another length")
	default:
		return append(dst, data...), nil
	}
}

// content returns the bytes to write for d in an Avro string, bytes or fixed.
func (w *Writer) content(t *Type, d *qValue) ([]byte, error) {
	switch {
	case t.decimal && isNumber(d.typ):
		return t.unscaled(w.format.Append(nil, d.typ, d.bits()))
	case t.decimal && d.isText() && d.elem != table.Byte:
		return t.unscaled(d.data)
	case t.Column == table.Timestamp && d.typ == table.Timestamp && cell.Classify(d.typ, d.bits()) == cell.Finite:
		return append(w.format.Append(nil, d.typ, d.bits()), 'Z'), nil
	case t.Column == table.GUID && d.isText():
		id, ok := cell.ParseGUID(d.data)
		if !ok {
			return nil, errWrongKind
		}
		return w.content(t, &qValue{typ: table.GUID, data: id[:]})
	case isTemporal(t.Column) && d.isText():
		return d.data, w.checkText(t.Column, d.data)
	case d.typ == table.GUID && t.Kind == String && !isTemporal(t.Column):
		return cell.AppendGUID(nil, d.data), nil
	case d.typ == table.GUID && !t.decimal && t.Kind != String, t.Column == table.List && d.isText():
		return d.data, nil
	default:
		return nil, errWrongKind
	}
}

// checkText returns an error unless text parses as the q type.
func (w *Writer) checkText(typ table.Type, text []byte) error {
	w.tape.Clear()
	w.converted.Type, w.converted.Data = typ, w.converted.Data[:0]
	if w.convert.Append(&w.converted, &w.tape, w.tape.Add(tape.TypedText(typ, w.tape.Store(text)))) != nil {
		return errWrongKind
	}
	return nil
}

// integer converts d to an Avro int or long.
func (w *Writer) integer(t *Type, d *qValue) (int64, error) {
	stored := int64(d.bits())
	switch {
	case cell.Classify(d.typ, d.bits()) != cell.Finite:
		return 0, errRange
	case d.typ == table.Real || d.typ == table.Float:
		f := math.Float64frombits(d.bits())
		stored = int64(f)
		if math.Abs(f) >= 1<<63 {
			return 0, errRange
		} else if float64(stored) != f {
			return 0, errDigits
		}
	case d.typ == table.Month:
		first := time.Date(2000, time.January+time.Month(stored), 1, 0, 0, 0, 0, time.UTC).Unix()/86400 - table.EpochDays
		if int64(int32(first)) != first {
			return 0, errRange
		}
		return w.integer(t, &qValue{typ: table.Date, data: binary.LittleEndian.AppendUint32(nil, uint32(first))})
	case isTemporal(d.typ) && d.typ != t.Column:
		w.tape.Clear()
		w.converted.Type, w.converted.Data = t.Column, w.converted.Data[:0]
		if w.convert.Append(&w.converted, &w.tape, w.tape.Add(tape.AtomNode(d.typ, d.bits()))) != nil {
			return 0, errors.New("it has no exact form there")
		}
		stored = w.converted.Int(0)
		if cell.Classify(t.Column, uint64(stored)) != cell.Finite {
			return 0, errRange
		}
	}
	if stored%t.unit != 0 {
		return 0, errDigits
	}
	ticks := stored / t.unit
	n := ticks + t.epoch
	if n < ticks || t.is32Bit && int64(int32(n)) != n {
		return 0, errRange
	}
	return n, nil
}

func appendFloat(dst []byte, t *Type, d *qValue) ([]byte, error) {
	f := math.Float64frombits(d.bits())
	if !d.typ.IsFloat() {
		n := int64(d.bits())
		f = float64(n)
		if cell.Classify(d.typ, d.bits()) != cell.Finite || f >= 1<<63 || int64(f) != n {
			return dst, errDigits
		}
	}
	if t.Kind == Double {
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f)), nil
	}
	if float64(float32(f)) != f && !math.IsNaN(f) {
		return dst, errDigits
	}
	return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(f))), nil
}
