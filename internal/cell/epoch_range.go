package cell

import "github.com/qkafka/qkafka/table"

// EpochRange is the whole numbers of one unit since 1970 that fall in the years 2001 to 2255. Each is a
// finite timestamp, and its digits tell its unit.
type EpochRange struct{ least, count, unit uint64 }

var epochRanges = [...]EpochRange{{1e12, 8e12, 1e6}, {1e15, 8e15, 1e3}, {1e18, 8e18, 1}, {1e9, 8e9, 1e9}}

// EpochRangeOf returns the range by which Append would put n in a timestamp column, or nil if there is
// none.
func (c *Converter) EpochRangeOf(n uint64) *EpochRange {
	for i := range epochRanges {
		r := &epochRanges[i]
		if _, ok := r.Stored(n); ok && (c.Epoch == 0 || c.Epoch == Unit(r.unit)) && !c.hasPattern() {
			return r
		}
	}
	return nil
}

// Stored returns the timestamp that q stores for n, and false if n is outside the range.
func (r *EpochRange) Stored(n uint64) (uint64, bool) {
	return n*r.unit - table.EpochNanos, n-r.least < r.count
}
