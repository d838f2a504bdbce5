package tape

import "github.com/qkafka/qkafka/table"

// MaxOriginals is the most q values that a tape can keep. A container node
// stores the number of its q value in the 24 bits of Flags and Exp.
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
