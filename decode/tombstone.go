package decode

import (
	"cmp"
	"errors"
)

var errTombstone = errors.New("the value is null, a tombstone, and the option tombstones is reject (`tombstones` can skip it or make it a row)")

// keepsTombstone applies the option tombstones to a null value. It reports whether
// the message reaches its target, or returns the error that rejects it.
func keepsTombstone(rule string) (bool, error) {
	if rule == "reject" {
		return false, errTombstone
	}
	return rule != "skip", nil
}

func (d *Decoder) appendTombstone() error {
	b := d.builders[0]
	if d.router != nil {
		// A tombstone has no record, so only a header or the catch-all can route it.
		b, _ = d.router.pick(d.routeHeader())
	}
	rule := d.options.Tombstones
	if b != nil {
		rule = cmp.Or(b.options.Tombstones, rule)
	}
	keep, err := keepsTombstone(rule)
	switch {
	case !keep || b == nil:
		return err
	case d.keyed != nil:
		return d.keyed.appendTombstone(d)
	default:
		return d.markPending(b).endRow()
	}
}
