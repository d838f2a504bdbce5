package tape

// AppendTape adds all the values of another tape, with their text, and returns the index of the first.
func (t *Tape) AppendTape(from *Tape) int {
	at, source, scratch := len(t.Nodes), t.Store(from.Source), t.Store(from.Scratch)
	moved := func(s Span) Span {
		base := source.Start
		if s.Start&inScratch != 0 {
			base = scratch.Start
		} else if s == (Span{}) {
			return s
		}
		return Span{base + s.Start&^inScratch, base&^inScratch + s.End}
	}
	for _, n := range from.Nodes {
		n.Key, n.Text = moved(n.Key), moved(n.Text)
		t.Nodes = append(t.Nodes, n)
	}
	return at
}
