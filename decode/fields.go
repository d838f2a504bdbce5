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

// field says what becomes of the value of one key.
type field struct {
	// spelling is the first 16 bytes of "key": as JSON has it, under mask.
	spelling, mask [2]uint64
	next           *field  // the field that came after this one last time
	misses         uint64  // how often next has been wrong
	seen           uint64  // the object that last held the key
	direct         *column // column, if that is the value's only use
	key            string
	watched        bool // `ignore` names the key

	column  *column  // takes the whole value
	picks   []pick   // take parts of it
	inner   *fields  // takes its members
	gone    bool     // not in its fields, though another's next may point here
	leftOut bool     // the target lacks the key
	twins   []*field // for an unused key, the used ones that differ only by case
	feeds   string   // a column that the value goes to, for errors
}

// pick lands what a path finds.
type pick struct {
	column *column
	path   path
}

// fields is the keys of the objects at one place in a record.
type fields struct {
	list   []*field
	slots  []*field // list as a hash table
	start  field    // its next is the field that came first last time
	serial uint64   // counts objects
	folded map[string][]*field
	ignore *ignoreList // nil where it does not apply
}

func newFields() *fields { return &fields{slots: make([]*field, 256), folded: map[string][]*field{}} }

// slot returns where the field of a key is, or would go.
func (fs *fields) slot(key []byte) **field {
	mask := uint64(len(fs.slots) - 1)
	for i := tape.Hash(key); ; i++ {
		if slot := &fs.slots[i&mask]; *slot == nil || (*slot).key == string(key) {
			return slot
		}
	}
}

func (fs *fields) add(f *field) {
	f.spell()
	f.watched = fs.ignore != nil && fs.ignore.names(f.key)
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

// watch marks the fields, present and to come, whose values can have a record ignored.
func (fs *fields) watch(ignore *ignoreList) {
	fs.ignore = ignore
	for _, f := range fs.list {
		f.watched = ignore.names(f.key)
	}
}

// held reports whether the last object had a key.
func (fs *fields) held(key string) bool {
	f := *fs.slot([]byte(key))
	return f != nil && f.seen == fs.serial
}

// truncate forgets all but the first n fields. Taking the latest first leaves
// no hole in another's run of slots.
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

// bind makes c take what p, which starts with a key, leads to.
func (fs *fields) bind(c *column, p path) {
	f := *fs.slot([]byte(p[0].key))
	if f == nil {
		f = &field{key: p[0].key, feeds: c.name}
		fs.add(f)
		fs.folded[strings.ToLower(f.key)] = append(fs.folded[strings.ToLower(f.key)], f)
	}
	switch rest := p[1:]; {
	case len(rest) == 0 && f.column == nil:
		f.column = c
	case len(rest) == 0 || rest.positional():
		f.picks = append(f.picks, pick{c, rest})
	default:
		if f.inner == nil {
			f.inner = newFields()
		}
		f.inner.bind(c, rest)
	}
	f.direct = nil
	if f.picks == nil && f.inner == nil {
		f.direct = f.column
	}
}

// addUnused returns a field for a key that no column takes.
func (fs *fields) addUnused(key string, leftOut bool) *field {
	f := &field{key: key, leftOut: leftOut, twins: fs.folded[strings.ToLower(key)]}
	if len(fs.list) < maxFields {
		fs.add(f)
	} else {
		f.forget()
	}
	return f
}

func (f *field) spell() {
	if json.PlainEnd([]byte(f.key), 0) < len(f.key) {
		f.spelling = unspellable
		return
	}
	var spelling, mask [16]byte
	for i := range copy(spelling[:], `"`+f.key+`":`) {
		mask[i] = 0xff
	}
	for i := range 2 {
		f.spelling[i], f.mask[i] = binary.LittleEndian.Uint64(spelling[8*i:]), binary.LittleEndian.Uint64(mask[8*i:])
	}
}

// unspellable matches nothing under an empty mask.
var unspellable = [2]uint64{1, 1}

func (f *field) forget() { f.gone, f.spelling, f.mask = true, unspellable, [2]uint64{} }

// after returns the field of the key that follows prev, or nil if it is new.
func (fs *fields) after(prev *field, key []byte) *field {
	if f := prev.next; f != nil && f.key == string(key) && !f.gone {
		return f
	}
	prev.next = *fs.slot(key)
	return prev.next
}
