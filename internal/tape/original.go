package tape

import "github.com/qkafka/qkafka/table"

// MaxOriginals is how many a tape can keep: a container's Flags and Exp, which
// it has no other use for, hold the number of its own.
const MaxOriginals = 1<<24 - 1

// AddOriginal is Add for an array or object that stands for a q value. Items
// alone cannot tell an empty list's type, or a table from a list of dictionaries.
func (t *Tape) AddOriginal(n Node, v table.Value) int {
	t.Originals = append(t.Originals, v)
	n.Flags, n.Exp = Flags(len(t.Originals)>>16), int16(len(t.Originals))
	return t.Add(n)
}

// Original returns the q value that node at stands for, or nil.
func (t *Tape) Original(at int) table.Value {
	n := &t.Nodes[at]
	if number := int(n.Flags)<<16 | int(uint16(n.Exp)); t.Exact && n.IsContainer() && number > 0 {
		return t.Originals[number-1]
	}
	return nil
}
