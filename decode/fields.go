package decode

import (
	"encoding/binary"
	"strings"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/internal/tape"
)

// maxFields bounds the keys remembered for one object, since a producer may
// never use the same key twice. Keys that fill columns are kept regardless.
const maxFields = 4096

// field maps one key of an object to the columns that take its value.
type field struct {
	// prefix is the first 16 bytes of the JSON text "key":, and mask covers the bytes in use.
	prefix, mask [2]uint64
	next         *field  // the field that came after this one last time
	misses       uint64  // how often next has been wrong
	lastObject   uint64  // the objectCount of the last object that had the key
	onlyColumn   *column // the same as column, if nothing else uses the value
	key          string
	inIgnoreList bool // `ignore` names the key

	column       *column      // takes the whole value
	pathColumns  []pathColumn // take parts of it
	inner        *fields      // takes its members
	removed      bool         // no longer in its fields, though another field's next may point here
	leftOut      bool         // the target lacks the key
	caseVariants []*field     // for an unused key, the used ones that differ only by case
	columnName   string       // the name of a column that the value goes to, for errors
}

// pathColumn is a column and the path to its value.
type pathColumn struct {
	column *column
	path   path
}

// fields holds the known keys of the objects at one path in a record.
type fields struct {
	list        []*field
	slots       []*field // list as a hash table
	start       field    // its next is the field that came first last time
	objectCount uint64   // the number of objects read so far
	folded      map[string][]*field
	ignore      *ignoreList // nil where it does not apply
}

func newFields() *fields { return &fields{slots: make([]*field, 256), folded: map[string][]*field{}} }

// slot returns the hash table slot that holds a key's field, or the empty one where it would go.
func (fs *fields) slot(key []byte) **field {
	mask := uint64(len(fs.slots) - 1)
	for i := tape.Hash(key); ; i++ {
		if slot := &fs.slots[i&mask]; *slot == nil || (*slot).key == string(key) {
			return slot
		}
	}
}

func (fs *fields) add(f *field) {
	f.setPrefix()
	f.inIgnoreList = fs.ignore != nil && fs.ignore.names(f.key)
	fs.list = append(fs.list, f)
	if 16*len(fs.list) <= len(fs.slots) {
		*fs.slot([]byte(f.key)) = f
		return
	}
	fs.slots = make([]*field, 2*len(fs.slots))
	for _, f := range fs.list {
		*fs.slot([]byte(f.key)) = f
	}
}

// setIgnore marks the fields, including those added later, that the option ignore names.
func (fs *fields) setIgnore(ignore *ignoreList) {
	fs.ignore = ignore
	for _, f := range fs.list {
		f.inIgnoreList = ignore.names(f.key)
	}
}

// lastHad reports whether the last object had a key.
func (fs *fields) lastHad(key string) bool {
	f := *fs.slot([]byte(key))
	return f != nil && f.lastObject == fs.objectCount
}

// truncate removes all but the first n fields. Removing the newest first keeps the hash table's probe
// sequences unbroken.
func (fs *fields) truncate(n int) {
	for i := len(fs.list) - 1; i >= n; i-- {
		f := fs.list[i]
		*fs.slot([]byte(f.key)) = nil
		if f.column != nil {
			f.column.claimed = false
		}
		f.forget()
	}
	fs.list = fs.list[:n]
}

// bind sends the value at path p to column c. The path must start with a key.
func (fs *fields) bind(c *column, p path) {
	f := *fs.slot([]byte(p[0].key))
	if f == nil {
		f = &field{key: p[0].key, columnName: c.name}
		fs.add(f)
		fs.folded[strings.ToLower(f.key)] = append(fs.folded[strings.ToLower(f.key)], f)
	}
	switch rest := p[1:]; {
	case len(rest) == 0 && f.column == nil:
		f.column = c
	case len(rest) == 0 || rest.positional():
		f.pathColumns = append(f.pathColumns, pathColumn{c, rest})
	default:
		if f.inner == nil {
			f.inner = newFields()
		}
		f.inner.bind(c, rest)
	}
	f.onlyColumn = nil
	if f.pathColumns == nil && f.inner == nil {
		f.onlyColumn = f.column
	}
}

// addUnused returns a field for a key that no column takes.
func (fs *fields) addUnused(key string, leftOut bool) *field {
	f := &field{key: key, leftOut: leftOut, caseVariants: fs.folded[strings.ToLower(key)]}
	if len(fs.list) < maxFields {
		fs.add(f)
	} else {
		f.forget()
	}
	return f
}

func (f *field) setPrefix() {
	if json.PlainEnd([]byte(f.key), 0) < len(f.key) {
		f.prefix = noPrefix
		return
	}
	f.prefix, f.mask = maskedWords([]byte(`"` + f.key + `":`))
}

// maskedWords returns the first 16 bytes of text as two words, and a mask of the bytes that it has.
func maskedWords(text []byte) (words, mask [2]uint64) {
	var padded [16]byte
	size := copy(padded[:], text)
	for i := range 2 {
		words[i], mask[i] = binary.LittleEndian.Uint64(padded[8*i:]), 1<<(8*max(size-8*i, 0))-1
	}
	return words, mask
}

// noPrefix, with a zero mask, matches no text.
var noPrefix = [2]uint64{1, 1}

func (f *field) forget() { f.removed, f.prefix, f.mask = true, noPrefix, [2]uint64{} }

// after returns the field of the key that follows prev, or nil if it is new.
func (fs *fields) after(prev *field, key []byte) *field {
	if f := prev.next; f != nil && f.key == string(key) && !f.removed {
		return f
	}
	prev.next = *fs.slot(key)
	return prev.next
}
