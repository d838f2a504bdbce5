// Package decode turns messages into typed columns. A value lands exactly or its
// message is rejected by name, and a rejected message leaves nothing behind.
package decode

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// maxNewKeys bounds the keys that one decoder reports as lacking in its target.
const maxNewKeys = 100

// Decoder decodes the batches of one topic, one goroutine at a time. It keeps
// its sniffed types from batch to batch.
type Decoder struct {
	batch
	options  Options
	parser   parser
	schemas  *schemas // nil unless frames choose the parser
	keyed    *keyed   // nil unless message keys are decoded
	records  selector
	direct   bool
	router   *router    // nil without routes
	builders []*builder // one, or one for each route and nil where that passes
	enlisted []*builder // those that the message at hand has reached
	counts   counts

	outerRoute   []byte // the route's value outside the records of a root
	outerRouteOf uint64

	lastMessages, lastBytes int

	// declared says that the last batch had rows and no sniffed column.
	declared bool
	twins    []*Decoder // take shares of a large batch
}

// batch is the work in hand, which a decoder shares with its builders.
type batch struct {
	messages    *table.Messages
	index       int    // the message
	root        int    // its top-level value on the tape; JSON lines have several
	roots       uint64 // counts those
	tape, spare tape.Tape
	scanner     json.Scanner
	ignore      *ignoreList
	newKeys     []NewKey
	reported    map[string]bool
	// lends says that a result's columns last only until the next batch.
	lends bool
}

type counts struct{ ignored, passed int }

// New returns a decoder, or says how the options contradict each other.
func New(o Options) (*Decoder, error) {
	o.Format = cmp.Or(o.Format, "json")
	format, ok := formats[o.Format]
	if !ok {
		return nil, fmt.Errorf("option decode: no format %q", o.Format)
	}
	if err := o.checkChanges(); err != nil {
		return nil, err
	}
	if o.HasChanges() {
		o.Only = nil // folding needs the key columns
	}
	if format.payloadLetter != 0 {
		o.path = nil
	}
	d := &Decoder{options: o, parser: format.parser(&o), records: selector{path: o.path}}
	d.reported = map[string]bool{}
	if err := d.planSchemas(); err != nil {
		return nil, err
	}
	if len(o.Routes) > 0 {
		if err := d.addRoutes(); err != nil {
			return nil, err
		}
		d.planDirect()
		return d, nil
	}
	if len(o.route) > 0 {
		return nil, errors.New("option route: the target must be a dictionary of value to target")
	}
	b, err := newBuilder(o, &d.batch)
	if err != nil {
		return nil, err
	}
	d.builders, d.records = []*builder{b}, b.records
	d.planDirect()
	if err := d.planKeys(); err != nil {
		return nil, err
	}
	return d, nil
}

// decodeAlone decodes a batch of size bytes on the calling goroutine, leaving
// room in its columns for so many shares of that size. It passes over the
// messages that are already rejected.
func (d *Decoder) decodeAlone(ms *table.Messages, size, shares int, rejected []Reject) *Result {
	// By the smaller measure, so that one huge message is no model for many small ones.
	scale := min(float64(ms.Len())/float64(max(d.lastMessages, 1)), float64(size+1)/float64(d.lastBytes+1))
	if d.schemas != nil {
		clear(d.schemas.failures)
	}
	if d.keyed != nil && d.keyed.keyReader.schemas != nil {
		clear(d.keyed.keyReader.schemas.failures)
	}
	r := d.run(ms, room{scale, shares}, d.options.MaxCells, rejected)
	if r.Err == nil && d.keyed != nil && d.keyed.large.foundLate() {
		r = d.run(ms.Slice(0, r.Taken), room{scale, shares}, 0, rejected)
	}
	if r.Err != nil {
		r.NewKeys, d.newKeys = d.newKeys, nil
		return r
	}
	for slices.ContainsFunc(d.builders, func(b *builder) bool { return b != nil && b.isStale() }) {
		r = d.run(ms.Slice(0, r.Taken), room{scale, 1}, 0, r.Rejects)
	}
	r.Parts = make([]Part, len(d.builders))
	for i, b := range d.builders {
		if b != nil {
			r.Parts[i] = b.finish()
			r.LeftOut += b.leftOut
		}
	}
	r.Ignored, r.Passed, r.NewKeys = d.counts.ignored, d.counts.passed, d.newKeys
	d.lastMessages, d.lastBytes, d.newKeys, d.messages, d.outerRoute = ms.Len(), size, nil, nil, nil
	d.tape.Reset(nil)
	return r
}

// run takes the messages through the builders once, but for those already rejected.
func (d *Decoder) run(ms *table.Messages, expected room, maxCells int, rejected []Reject) *Result {
	r := &Result{Taken: ms.Len()}
	d.messages, d.counts = ms, counts{}
	if d.keyed != nil {
		d.keyed.begin(ms)
	}
	for _, b := range d.builders {
		if b != nil {
			b.begin(expected)
		}
	}
	for i := range ms.List {
		d.index = i
		if len(rejected) > 0 && rejected[0].Index == i {
			r.Rejects, rejected = append(r.Rejects, rejected[0]), rejected[1:]
		} else if err := d.landMessage(r); r.Err != nil {
			return &Result{Err: r.Err}
		} else if err != nil {
			r.Rejects = append(r.Rejects, Reject{i, locate(err, ms, i)})
		}
		if maxCells > 0 && d.cells() >= maxCells {
			r.Taken = i + 1
			break
		}
	}
	return r
}

func (d *Decoder) cells() (n int) {
	for _, b := range d.builders {
		if b != nil {
			n += len(b.source) * len(b.columns)
		}
	}
	return n
}

// landMessage lands all of the message at hand, or none of it.
func (d *Decoder) landMessage(r *Result) error {
	m := &d.messages.List[d.index]
	if m.ValueLen >= 0 {
		// The capacity is left open, which lets the scanner read by whole words.
		start := m.Start + int64(max(m.KeyLen, 0))
		d.tape.Reset(d.messages.Bytes[start : start+int64(m.ValueLen)])
		if len(d.options.ignore.payloads) > 0 && d.options.ignore.hasPayload(d.tape.Source) {
			d.counts.ignored++
			return nil
		}
		if d.schemas != nil {
			r.Err = d.unframe()
			if r.Err != nil {
				return r.Err
			}
		}
		if d.direct {
			before := d.counts
			landed := d.landDirect()
			// A lone builder is never enlisted here, which saves a tenth of a trade's time.
			if d.router != nil {
				d.settle(landed, before)
			} else if landed {
				d.builders[0].commit()
			} else {
				d.builders[0].rollback()
			}
			if landed {
				return nil
			}
			d.tape.Clear()
		}
	}
	before := d.counts
	var err error
	if m.ValueLen >= 0 {
		err = d.landParsed()
	} else {
		err = d.landTombstone()
	}
	if err == nil {
		err = d.checkNewColumns()
	}
	if err == nil && m.ValueLen < 0 {
		r.Tombstones = append(r.Tombstones, d.index)
	}
	d.settle(err == nil, before)
	if d.keyed != nil {
		d.keyed.settle(err == nil)
		if registry.IsUnavailable(err) {
			r.Err = err
		}
	}
	return err
}

// settle keeps what the message at hand has added, or takes it all back.
func (d *Decoder) settle(keep bool, before counts) {
	for _, b := range d.enlisted {
		b.pending = false
		if keep {
			b.commit()
		} else {
			b.rollback()
		}
	}
	d.enlisted = d.enlisted[:0]
	if !keep {
		d.counts = before
	}
}

// enlist notes that the message at hand reaches a builder.
func (d *Decoder) enlist(b *builder) *builder {
	if !b.pending {
		b.pending, d.enlisted = true, append(d.enlisted, b)
	}
	return b
}

func (d *Decoder) landParsed() error {
	t := &d.tape
	if err := d.parse(); err != nil {
		err = d.explainFrame(err)
		if d.router != nil {
			return d.routeUnparsed(err)
		}
		return err
	}
	// Paths add to the tape, so its end is taken first.
	for root, end := 0, len(t.Nodes); root < end; root = t.Next(root) {
		if d.options.ignore.hasRecord(t, root) {
			d.counts.ignored++
			continue
		}
		if t.Nodes[root].Kind == tape.Null && d.options.Format == "connect" && d.options.CDC == "" {
			if err := d.landTombstone(); err != nil {
				return err
			}
			continue
		}
		d.root = root
		d.roots++
		if d.keyed != nil {
			if err := d.keyed.landRoot(d, root); err != nil {
				return err
			}
		} else if err := d.records.each(t, root, d.landRecord); err != nil {
			return err
		}
	}
	return nil
}

func (d *Decoder) landRecord(at int) error {
	switch {
	case at != d.root && len(d.records.path) == 0 && d.options.ignore.hasRecord(&d.tape, at):
		d.counts.ignored++
		return nil
	case d.router != nil:
		return d.routeRecord(at)
	default:
		return d.enlist(d.builders[0]).landRecord(at)
	}
}
