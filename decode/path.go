package decode

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

type stepKind uint8

const (
	byKey stepKind = iota
	byIndex
	everyItem
)

type step struct {
	kind  stepKind
	key   string
	index int
}

// path leads from a value to a part of it.
type path []step

func parsePath(v table.Value) (path, bool) {
	if s, ok := parseStep(v); ok {
		return path{s}, true
	}
	items, ok := table.Items(v)
	var p path
	for i := 0; ok && i < len(items); i++ {
		var s step
		s, ok = parseStep(items[i])
		p = append(p, s)
	}
	return p, ok
}

func parseStep(v table.Value) (step, bool) {
	if key, ok := table.Text(v); ok {
		return step{key: key}, true
	}
	if n, ok := table.Whole(v); ok {
		return step{kind: byIndex, index: int(n)}, n > math.MinInt32 && n < math.MaxInt32
	}
	return step{kind: everyItem}, v == nil
}

func (p path) String() string {
	texts := make([]string, len(p))
	for i, s := range p {
		texts[i] = [...]string{byKey: s.key, byIndex: strconv.Itoa(s.index), everyItem: "::"}[s.kind]
	}
	return strings.Join(texts, ".")
}

// positional reports whether the path starts from an array.
func (p path) positional() bool { return len(p) > 0 && p[0].kind != byKey }

// container returns the kind of value that the step is taken in.
func (s *step) container() tape.Kind {
	if s.kind == byKey {
		return tape.Object
	}
	return tape.Array
}

// follow takes the steps before the first (::). It returns the tape index reached, or -1 if a value is
// null or missing, and the rest of the path.
func (p path) follow(t *tape.Tape, at int) (_ int, _ path, err error) {
	for ; len(p) > 0 && at >= 0; p = p[1:] {
		s := &p[0]
		if t.Nodes[at].Kind != s.container() {
			at, err = openContainer(t, at, s.container())
		}
		switch {
		case at < 0:
		case s.kind == byKey:
			at = t.Member(at, s.key)
		case s.kind == byIndex:
			at = t.Item(at, s.index)
		default:
			return at, p, nil
		}
	}
	return at, nil, err
}

// find returns the tape index of the value that the path leads to, or -1. The values that (::) selects
// are added to the tape as an array.
func (p path) find(t *tape.Tape, at int) (int, error) {
	at, rest, err := p.follow(t, at)
	if len(rest) == 0 {
		return at, err
	}
	return rest[1:].gather(t, at)
}

func (p path) gather(t *tape.Tape, array int) (int, error) {
	gathered := t.Add(tape.Node{Kind: tape.Array})
	for i, end := array+1, t.Next(array); i < end; i = t.Next(i) {
		// The item overwrites any nodes that find adds to the tape.
		itemAt := len(t.Nodes)
		switch at, err := p.find(t, i); {
		case err != nil:
			return -1, err
		case at < 0:
			t.Nodes = append(t.Nodes[:itemAt], tape.Node{Kind: tape.Null, Size: 1})
		case t.Nodes[at].Size == 1:
			t.Nodes = append(t.Nodes[:itemAt], t.Nodes[at])
		default:
			t.Nodes = append(t.Nodes[:itemAt], t.Nodes[at:t.Next(at)]...)
		}
	}
	t.Close(gathered, int(t.Nodes[array].Bits))
	return gathered, nil
}

// selector finds the records in a value.
type selector struct {
	path path
	// indexPaths are the paths that read a record by index. If there are any, an array can be one
	// record as well as a list of records.
	indexPaths []path
}

// each calls visit for every record in the value at.
func (s *selector) each(t *tape.Tape, at int, visit func(record int) error) error {
	return s.walk(t, at, s.path, visit)
}

func (s *selector) walk(t *tape.Tape, at int, p path, visit func(record int) error) error {
	at, rest, err := p.follow(t, at)
	if at >= 0 && len(s.path) > 0 {
		at, err = openEmbedded(t, at)
	}
	if err != nil {
		return fmt.Errorf("nothing at `path` %s: %w (`ignore` passes by messages that are not data)", s.path, err)
	}
	if at < 0 {
		return fmt.Errorf("nothing at `path` %s (`ignore` passes by messages that are not data)", s.path)
	}
	if len(rest) == 0 && !s.isList(t, at) {
		return s.record(t, at, visit)
	}
	for i, end := at+1, t.Next(at); i < end; i = t.Next(i) {
		if len(rest) > 0 {
			err = s.walk(t, i, rest[1:], visit)
		} else {
			err = s.record(t, i, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *selector) record(t *tape.Tape, at int, visit func(record int) error) error {
	switch kind := t.Nodes[at].Kind; {
	case kind == tape.Object, kind == tape.Array && len(s.indexPaths) > 0:
		return visit(at)
	case kind == tape.Array:
		return fmt.Errorf("want an object, got %s (`columns` reads an array by position)", cell.Show(t, at))
	default:
		return fmt.Errorf("want an object, got %s (`ignore` passes by messages that are not data)", cell.Show(t, at))
	}
}

// isList reports whether the value is a list of records, and not itself one.
func (s *selector) isList(t *tape.Tape, at int) bool {
	if n := &t.Nodes[at]; n.Kind != tape.Array || n.Bits == 0 || len(s.indexPaths) == 0 {
		return n.Kind == tape.Array
	}
	for i, end := at+1, t.Next(at); i < end; i = t.Next(i) {
		if t.Nodes[i].Kind != tape.Array {
			return false
		}
	}
	return slices.ContainsFunc(s.indexPaths, func(p path) bool {
		found, _ := p.find(t, at+1) // an error only means that the item is not a record
		return found >= 0
	})
}
