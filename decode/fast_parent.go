package decode

// The fast path under the option parent. A parent may come after the records in its envelope, so its
// column is filled when the whole top-level value has been read.

// setUpParents reports whether each parent's path leaves the path to the records at some key.
func (b *builder) setUpParents() bool {
	var forks []int
	for _, p := range b.parents {
		shared, most := 0, min(len(p.path), len(b.records.path))
		for shared < most && p.path[shared] == b.records.path[shared] {
			shared++
		}
		if shared == most || p.path[shared].kind != byKey {
			return false
		}
		forks = append(forks, shared)
	}
	b.parentForks = forks
	return true
}

// appendWithParentsFast appends the records of the top-level value at src[i:], and then their parents.
func (d *Decoder) appendWithParentsFast(src []byte, i int) int {
	b := d.builders[0]
	d.parentTape.Reset(src)
	for n := range b.parentValues {
		b.parentValues[n] = -1
	}
	first := len(b.source)
	i = d.appendEnvelopeFast(d.records.path, src, i, 1)
	if i < 0 {
		return -1
	}
	for n, at := range b.parentValues {
		for row := first; at >= 0 && row < len(b.source); row++ {
			if b.parents[n].column.put(&d.parentTape, at, row, &b.undo) != nil {
				return -1
			}
		}
	}
	return i
}

// parseEnvelopeMember checks the value at i, of a key that does not lead to the records, and notes the
// parents in it. It returns where the value ends, or -1 to give up.
func (d *Decoder) parseEnvelopeMember(key []byte, i, depth int) int {
	b, t := d.builders[0], &d.parentTape
	member, end := len(t.Nodes), 0
	for n, fork := range d.parentForks {
		p := b.parents[n].path
		if fork != depth-1 || p[fork].key != string(key) {
			continue
		}
		if end == 0 {
			end = d.scanner.Value(t, i, depth)
		}
		if end < 0 {
			return -1
		}
		at, err := p[depth:].find(t, member)
		if err != nil {
			return -1
		}
		b.parentValues[n] = at
	}
	if end == 0 {
		return d.parseValue(i, depth)
	}
	return end
}
