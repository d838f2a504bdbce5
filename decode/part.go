package decode

// Keep returns the part with only the rows of the messages that pass a test.
func (p Part) Keep(test func(message int) bool) Part {
	kept := Part{Rows: p.Rows.Slice(0, 0), Sniffed: p.Sniffed}
	for row, message := range p.Source {
		if test(int(message)) {
			kept.Rows.AppendRange(p.Rows, row, row+1)
			kept.Source = append(kept.Source, message)
		}
	}
	return kept
}

// Removes reports whether the part takes rows or values out of its target.
func (p Part) Removes() bool {
	return p.Changes != nil && (p.Changes.Truncate || p.Changes.Deletes.Len() > 0 || len(p.Changes.Dropped) > 0)
}
