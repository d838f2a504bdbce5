package decode

// ByTapeAlone turns the direct path off, so that tests can compare the two.
func (d *Decoder) ByTapeAlone() *Decoder {
	d.direct = false
	return d
}
