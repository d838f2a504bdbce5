// Package decode turns messages into typed columns. A value is stored exactly, or its message is
// rejected with an error that says where and why. A rejected message leaves no row, column or type
// behind.
//
// Decoder.Decode takes a batch, and a Pool gives consecutive batches to several decoders (pool.go). Each
// message goes through these steps (decoder.go):
//
//  1. A null value follows the option tombstones (tombstone.go). A Schema Registry
//     frame is removed, and chooses the parser (schema.go).
//  2. The format's parser (format.go) puts the value on a tape: a flat list of nodes
//     that is the same for every format. A parameter named at is an index into it.
//  3. The option path finds the records (path.go), and the option route chooses a
//     builder for each (route.go). A builder makes one table (builder.go).
//  4. Each key of a record is looked up as a field (fields.go), which names its
//     columns (target.go). A column converts and stores the value (column.go).
//  5. If all went well the builders commit. Otherwise they roll back, and the
//     message becomes a Reject.
//
// A column with no declared type is sniffed: it takes the narrowest type that holds its values
// (sniff.go). If it widens in the middle of a batch, the batch is decoded again.
//
// Steps 2 to 4 are the slow path. JSON, Avro and Protobuf first try a fast path that writes from the
// message's bytes to the columns (fast.go). It gives up at anything unusual, so only the slow path
// reports errors. After a message that it accepts, those that are laid out the same way are read by a
// plan (plan.go), which is faster still.
//
// The option filter then drops rows from the finished batch (filter.go).
//
// Where message keys are decoded, keyed.go stands between the records and the builder. Each change is
// appended as a row, and changes.go reduces those rows to the batch's upserts and deletes.
package decode

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// maxNewKeys limits how many keys one decoder reports as missing from its target.
const maxNewKeys = 100

// Decoder decodes the batches of one topic, one goroutine at a time. It keeps
// its sniffed types from batch to batch.
type Decoder struct {
	batch
	options         Options
	parser          parser
	schemas         *schemas // nil unless frames choose the parser
	keyed           *keyed   // nil unless message keys are decoded
	records         selector
	useFastPath     bool
	plan            plan
	mayPlan         bool       // the fast path appended the current message to the only builder
	router          *router    // nil without routes
	builders        []*builder // one, or one for each route; nil for a route that drops its records
	pendingBuilders []*builder // the builders that the current message has added to
	counts          counts

	outerRoute   []byte // the route's value from the envelope or headers, cached for one top-level value
	outerRouteOf uint64

	lastMessages, lastBytes int
}

// batch is the state of the batch being decoded, which a decoder shares with its builders.
type batch struct {
	messages          *table.Messages
	index             int    // the current message
	root              int    // the tape index of the current top-level value; JSON lines have several
	roots             uint64 // the number of top-level values so far
	tape, scratchTape tape.Tape
	scanner           json.Scanner
	levels            levels
	ignore            *ignoreList
	byPosition        []*column // for the fast path, the column of each item of a record that is an array
	parentForks       []int     // for the fast path, the steps that each parent's path shares with the records'
	parentTape        tape.Tape // for the fast path, the envelope's members that hold parents
	newKeys           []NewKey
	reported          map[string]bool
	released          *sync.Pool    // of *resultMemory
	memory            *resultMemory // of the result being built
}

type counts struct{ ignored, passed int }

// New returns a decoder, or an error if the options contradict each other.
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
	d.reported, d.released = map[string]bool{}, &sync.Pool{}
	if err := d.setUpSchemas(); err != nil {
		return nil, err
	}
	if len(o.Routes) > 0 {
		if err := d.addRoutes(); err != nil {
			return nil, err
		}
		d.chooseFastPath()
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
	d.chooseFastPath()
	if err := d.setUpKeys(); err != nil {
		return nil, err
	}
	return d, nil
}

// decodeExcept decodes a batch, skipping the messages already rejected.
func (d *Decoder) decodeExcept(ms *table.Messages, rejected []Reject) *Result {
	size := max(ms.SizeWithGaps(), 0)
	// Use the smaller ratio, to avoid over-allocating.
	ratio := min(float64(ms.Len())/float64(max(d.lastMessages, 1)), float64(size+1)/float64(d.lastBytes+1))
	if d.schemas != nil {
		clear(d.schemas.failures)
	}
	if d.keyed != nil && d.keyed.keyReader.schemas != nil {
		clear(d.keyed.keyReader.schemas.failures)
	}
	d.takeReleased()
	r := d.run(ms, sizeHint{ratio}, d.options.MaxCells, rejected)
	if r.Err == nil && d.keyed != nil && d.keyed.large.needsSecondPass() {
		r = d.run(ms.Slice(0, r.Taken), sizeHint{ratio}, 0, rejected)
	}
	if r.Err != nil {
		r.NewKeys, d.newKeys = d.newKeys, nil
		return r
	}
	for slices.ContainsFunc(d.builders, func(b *builder) bool { return b != nil && b.needsRedecode() }) {
		r = d.run(ms.Slice(0, r.Taken), sizeHint{ratio}, 0, r.Rejects)
	}
	r.Parts = make([]Part, len(d.builders))
	for i, b := range d.builders {
		if b != nil {
			r.Parts[i] = b.finish()
			r.LeftOut += b.leftOut
			d.counts.passed += b.passed
			r.Misfit = cmp.Or(r.Misfit, b.misfit)
		}
	}
	r.memory, d.memory = d.memory, nil
	r.Ignored, r.Passed, r.NewKeys = d.counts.ignored, d.counts.passed, d.newKeys
	d.lastMessages, d.lastBytes, d.newKeys, d.messages, d.outerRoute = ms.Len(), size, nil, nil, nil
	d.tape.Reset(nil)
	d.parentTape.Reset(nil)
	return r
}

// run makes one pass over the messages, skipping those already rejected.
func (d *Decoder) run(ms *table.Messages, hint sizeHint, maxCells int, rejected []Reject) *Result {
	r := &Result{Taken: ms.Len()}
	d.messages, d.counts = ms, counts{}
	if d.keyed != nil {
		d.keyed.begin(ms)
	}
	for _, b := range d.builders {
		if b != nil {
			b.begin(hint)
		}
	}
	for i := 0; i < ms.Len(); i++ {
		d.index, d.mayPlan = i, false
		if len(rejected) > 0 && rejected[0].Index == i {
			r.Rejects, rejected = append(r.Rejects, rejected[0]), rejected[1:]
		} else {
			err := d.appendMessage(r)
			if r.Err != nil {
				return &Result{Err: r.Err}
			}
			if err != nil {
				r.Rejects = append(r.Rejects, Reject{i, locate(err, ms, i)})
			}
		}
		if d.mayPlan && len(rejected) == 0 && d.plan.isDue() {
			i += d.appendPlanned(maxCells)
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

// appendMessage appends all of the current message, or none of it.
func (d *Decoder) appendMessage(r *Result) error {
	m := &d.messages.List[d.index]
	if m.ValueLen >= 0 {
		// The slice keeps its capacity, so that the scanner can read eight bytes at a time.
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
		if d.useFastPath {
			before := d.counts
			appended := d.appendFast()
			// A single builder bypasses the pending list, which saves a tenth of a small message's
			// time.
			if d.router != nil {
				d.endMessage(appended, before)
			} else if appended {
				d.builders[0].commit()
				d.mayPlan = true
			} else {
				d.builders[0].rollback()
			}
			if appended {
				return nil
			}
			d.tape.Clear()
		}
	}
	before := d.counts
	var err error
	if m.ValueLen >= 0 {
		err = d.appendParsed()
	} else {
		err = d.appendTombstone()
	}
	if err == nil {
		err = d.checkNewColumns()
	}
	if err == nil && m.ValueLen < 0 {
		r.Tombstones = append(r.Tombstones, d.index)
	}
	d.endMessage(err == nil, before)
	if d.keyed != nil {
		d.keyed.endMessage(err == nil)
		if registry.IsUnavailable(err) {
			r.Err = err
		}
	}
	return err
}

// endMessage commits or rolls back what the current message has added.
func (d *Decoder) endMessage(keep bool, before counts) {
	for _, b := range d.pendingBuilders {
		b.pending = false
		if keep {
			b.commit()
		} else {
			b.rollback()
		}
	}
	d.pendingBuilders = d.pendingBuilders[:0]
	if !keep {
		d.counts = before
	}
}

// markPending records that the current message adds to b, and returns b.
func (d *Decoder) markPending(b *builder) *builder {
	if !b.pending {
		b.pending, d.pendingBuilders = true, append(d.pendingBuilders, b)
	}
	return b
}

func (d *Decoder) appendParsed() error {
	t := &d.tape
	if err := d.parse(); err != nil {
		err = d.explainFrame(err)
		if d.router != nil {
			return d.routeUnparsed(err)
		}
		return err
	}
	// Following a path can add nodes to the tape, so note its end first.
	for root, end := 0, len(t.Nodes); root < end; root = t.Next(root) {
		if d.options.ignore.hasRecord(t, root) {
			d.counts.ignored++
			continue
		}
		if t.Nodes[root].Kind == tape.Null && d.options.Format == "connect" && d.options.CDC == "" {
			if err := d.appendTombstone(); err != nil {
				return err
			}
			continue
		}
		d.root = root
		d.roots++
		var err error
		if d.keyed != nil {
			err = d.keyed.appendRoot(d, root)
		} else {
			err = d.records.each(t, root, d.appendRecord)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *Decoder) appendRecord(at int) error {
	switch {
	case at != d.root && len(d.records.path) == 0 && d.options.ignore.hasRecord(&d.tape, at):
		d.counts.ignored++
		return nil
	case d.router != nil:
		return d.routeRecord(at)
	default:
		return d.markPending(d.builders[0]).appendRecord(at)
	}
}
