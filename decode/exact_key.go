package decode

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"

	"github.com/qkafka/qkafka/format/avro"
	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

func (k *keyed) putCell(c *column, at int) error {
	b := k.builder
	if k.phase == inKey || c.layout.typ.IsFloat() && slices.Contains(k.keys, c.name) {
		return b.putKey(c, at)
	}
	return c.put(&b.tape, at, len(b.source), &b.undo)
}

// floatKeys returns the target's key columns that have a float type, and so could round a value.
func floatKeys(o *Options) []string {
	return slices.DeleteFunc(slices.Clone(o.Keys), func(name string) bool {
		return o.Template == nil || o.Template.Column(name) == nil || !o.Template.Column(name).Type.IsFloat()
	})
}

// putKey stores a key column's value. It rejects one that would be rounded, since two keys could
// become one.
func (b *builder) putKey(c *column, at int) error {
	t := &b.tape
	if n := &t.Nodes[at]; n.Kind == tape.Text && c.sniffed && b.options.HasChanges() {
		n.Kind = tape.String // sniffing would merge two spellings of one time or UUID into one key
	}
	if err := c.put(t, at, len(b.source), &b.undo); err != nil || c.rows <= len(b.source) {
		return err
	}
	if isRoundedTime(c.vec, t.Text(at)) {
		return c.wrapError(fmt.Errorf("the key %.100s does not fit a %s exactly (as a string, type C, it does)", t.Text(at), c.layout.typ))
	}
	if !c.layout.typ.IsFloat() {
		return nil
	}
	last := c.vec.Bytes(c.vec.Len() - 1)
	var stored float64
	if len(last) == 4 {
		stored = float64(math.Float32frombits(binary.LittleEndian.Uint32(last)))
	} else {
		stored = math.Float64frombits(binary.LittleEndian.Uint64(last))
	}
	sent, kept := string(t.Text(at)), strconv.FormatFloat(stored, 'g', -1, 8*len(last))
	if whole, ok := wholeOf(&t.Nodes[at]); ok {
		sent = strconv.FormatInt(whole, 10)
	}
	if c.layout.typ == table.Datetime || sent == kept {
		return nil
	}
	want, isNumber := new(big.Rat).SetString(sent)
	got, isFinite := new(big.Rat).SetString(kept)
	if isNumber && isFinite && want.Cmp(got) != 0 {
		return c.wrapError(fmt.Errorf("the key %.100s would be rounded to %s (as a string, type C, it is exact)", sent, kept))
	}
	return nil
}

var (
	finerThanMillis = regexp.MustCompile(`:\d\d\.\d{3}0*[1-9]`)
	standInYear     = regexp.MustCompile(`^(0001|9999)\D`)
)

// isRoundedTime reports whether the time sent loses precision or range in v's type.
func isRoundedTime(v *table.Vector, sent []byte) bool {
	return v.Type == table.Datetime && finerThanMillis.Match(sent) || v.Type == table.Timestamp && standInYear.Match(sent)
}

// unboundedDecimals appends the names of a parsed key's fields that are decimals of unlimited
// precision. Only a string column holds them all exactly.
func unboundedDecimals(names []string, p parser, t *tape.Tape) []string {
	if p, ok := p.(*avroParser); ok {
		for _, f := range p.Root.Fields {
			if value, _ := f.Type.Optional(); value.Kind == avro.Record && value.Column != table.Mixed {
				names = append(names, f.Name)
			}
		}
		return names
	}
	if payload := t.Member(0, "payload"); payload >= 0 && t.Nodes[payload].Kind == tape.Object {
		for i := payload + 1; i < t.Next(payload); i = t.Next(i) {
			if t.Member(i, "scale") >= 0 {
				names = append(names, string(t.Key(i)))
			}
		}
	}
	return names
}

// checkTextKey rejects a value that differs from a message key read as text. Such a key is often only
// a printed form of the real one, such as Struct{sym=IBM}.
func (k *keyed) checkTextKey(c *column, at int) error {
	b := k.builder
	t, key := &b.tape, b.messages.Key(b.index)
	if k.keyLetter == 0 || t.Nodes[at].Kind == tape.Null || bytes.Equal(t.Text(at), key) {
		return nil
	}
	if v := c.layout.vector(); v.Type != table.Mixed && c.rows > len(b.source) && c.convert.Append(v, t, at) == nil &&
		bytes.Equal(v.Bytes(0), c.vec.Bytes(c.vec.Len()-1)) {
		return nil
	}
	err := fmt.Errorf("the message key is %.100q, and the value has %s", key, cell.Show(t, at))
	if !b.options.HasChanges() {
		err = fmt.Errorf("%w (without `keydecode` the value's is taken)", err)
	}
	return c.wrapError(err)
}

// javaKeySizes gives the bytes that Kafka's LongSerializer and IntegerSerializer write.
var javaKeySizes = map[string]int{"long": 8, "int": 4}

func addJavaKey(t *tape.Tape, data []byte, size int) (int, error) {
	switch {
	case len(data) != size:
		return noKey, keyError(fmt.Errorf("want %d bytes, got %d", size, len(data)))
	case size == 4:
		return t.Add(tape.AtomNode(table.Int, uint64(int32(binary.BigEndian.Uint32(data))))), nil
	default:
		return t.Add(tape.AtomNode(table.Long, binary.BigEndian.Uint64(data))), nil
	}
}

// explainJavaKey adds advice to err if the key looks like one of Java's binary numbers.
func explainJavaKey(err error, data []byte) error {
	for name, size := range javaKeySizes {
		if len(data) == size && slices.Min(data) < ' ' {
			return fmt.Errorf("%w (`keydecode` %s reads Java's %d-byte number)", err, name, size)
		}
	}
	return err
}
