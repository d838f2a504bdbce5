package decode

// ByTapeAlone turns the fast path off, so that tests can compare the two.
func (d *Decoder) ByTapeAlone() *Decoder {
	d.useFastPath = false
	return d
}
