// Package read reads a topic as far as it had been written at the call, and describes
// topics and lag. It never joins a group or moves its offsets.
package read

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// Request is a call to read a topic as far as it has been written.
type Request struct {
	// Topic is one topic, or several with commas between.
	Topic   string
	Options table.Value
	// Chunked gives rows as they come, in flat memory. A sniffed type can then
	// differ from one chunk to the next.
	Chunked bool
	// Sink, unless nil, may be given the rows of a read that is not Chunked.
	Sink Sink
	// Survey, unless nil, replaces Chunked. There is then at least one chunk, and
	// all have the columns and types of a whole read, but memory stays flat.
	Survey Survey
	// Undecoded, unless nil, is called inside Next with each run, in place of giving
	// chunks. It needs Chunked, and must not keep the run.
	Undecoded func(*table.Messages) error
	// Follow, with Chunked, goes on to the messages that are written later.
	Follow bool
	// PerPartition, unless 0, is the most messages to take from each partition.
	PerPartition int64
	// OnlyNamedMeta gives just the message columns that the option meta names.
	OnlyNamedMeta bool
	// Sample, unless 0, reads only so many messages from the end of each
	// partition, and passes over those that do not decode.
	Sample int64
	// Only, unless nil, names the columns to build.
	Only []string
	// Select, unless nil, replaces Only. Chunks have exactly these columns, and one that no message has is an error.
	Select []string
	// Narrow holds further bounds that the caller will apply anyway, to spare
	// fetching: read options, and partitions, a from-to pair. Its key and filter drop
	// only the rows that q is sure to drop, and change no column or type.
	Narrow table.Value
	// Check, unless nil, has the messages rejected whose rows cannot be written.
	Check table.Check
	// AsSent asks for undeclared columns as they were sent: see decode.Options.
	AsSent bool
	// Registry is the alias's schema registry, or nil.
	Registry *registry.Client
}

// Chunk is some of a read's rows.
type Chunk struct {
	Rows *table.Table
	// Rejects, unless nil, are for the table StoreIn.
	Rejects *table.Table
	StoreIn string

	part decode.Part
}

// Read is a bounded read in progress. Between calls of Next it only
// finishes decoding the few runs that it has started.
type Read struct {
	request Request
	cluster kafka.Cluster
	fetcher kafka.Fetcher
	// woken gets a token when a feed or a worker may have something.
	woken   chan struct{}
	timeout time.Duration
	bounds  *bounds
	options decode.Options
	decoders
	query

	plan []partitionRange
	tail *tailSearch
	scan *scan
	left int64 // messages that limit still allows
	// taken counts messages by partition, for PerPartition.
	taken map[kafka.Partition]int64
	// fetchEnd is io.EOF, or why no more runs will come. It waits for those that came before.
	fetchEnd error
	// follower is nil until a read that follows has come to the end of its plan.
	follower *follower
	// chunks wait to be handed out; a whole read's, until ended is set.
	chunks []*Chunk
	sunk   sinkState
	ended  bool
	given  bool
	// heldBytes is about the size of the rows that a read with a Survey has decoded in its first pass.
	heldBytes int
	// firstReject is kept for a sample, in case nothing else comes of it.
	firstReject error
	// failure is final: to go on would give the rest as if it were the whole.
	failure error
}

// New checks a request and notes where the topic ends. decoding is that of
// the topic's subscription, or nil.
func New(cluster kafka.Cluster, fetcher kafka.Fetcher, request Request, decoding *Decoding, timeout time.Duration) (*Read, error) {
	set := option.From(request.Options)
	r := &Read{request: request, cluster: cluster, fetcher: fetcher, timeout: timeout, bounds: parseOwnBounds(set), options: readDecoding(set, decoding, request.OnlyNamedMeta)}
	r.taken, r.woken = map[kafka.Partition]int64{}, make(chan struct{}, 1)
	narrowing := option.From(request.Narrow)
	narrow := parseBounds(narrowing)
	if pair, given := narrowing.Get("partitions"); given {
		narrow.partitionIDs = parseRange(narrowing, pair)
	}
	hints := r.parseQuery(set, narrowing)
	if err := errors.Join(set.Err(), narrowing.Err()); err != nil {
		return nil, err
	}
	if request.Follow && r.bounds.until != never {
		return nil, errors.New("option until: a read that follows has no end")
	}
	if request.Follow && r.options.HasChanges() {
		return nil, errors.New("the current state of a topic of changes is known only at its end: read it without following")
	}
	r.options.Registry, r.options.Check = request.Registry, request.Check
	r.options.AsSent = request.AsSent
	r.options.Only, r.options.Undelivered, r.options.MaxCells = request.Only, !request.Chunked, decode.BatchCells
	if request.Select != nil {
		r.options.Only = request.Select
	}
	if err := r.placeFilter(hints); err != nil {
		return nil, err
	}
	if request.Survey != nil {
		columns, err := r.chooseSurveyMode()
		if err != nil {
			return nil, err
		}
		if columns != nil {
			r.chunks = []*Chunk{{Rows: columns}}
		}
	}
	if r.options.HasChanges() && r.request.Chunked {
		return nil, errors.New("the current state of a topic of changes is known only at its end: read it whole, or subscribe")
	}
	if r.options.HasChanges() || r.last {
		// A message outside the select's bounds may still delete or replace a row inside them.
		narrow = nil
	}
	if request.Sample > 0 {
		r.bounds.tail, r.options.StoreRejects = min(r.bounds.tail, request.Sample), false
	}
	_, err := decode.New(r.options)
	if err != nil {
		return nil, err
	}
	r.decoders = newDecoders(r.options)
	r.plan, err = r.makePlan(narrow)
	if err != nil {
		return nil, err
	}
	r.tail = newTailSearch(r.plan, r.bounds.tail)
	return r, nil
}

// Next returns the next chunk, or io.EOF after the last. It returns neither
// after about limit, so that the host can notice an interrupt. A whole read
// gives at least one chunk, and all its chunks have the same columns.
func (r *Read) Next(limit time.Duration) (*Chunk, error) {
	deadline := time.Now().Add(limit)
	for r.failure == nil && !r.ended && (len(r.chunks) == 0 || !r.request.Chunked || r.awaitsColumns()) {
		if !time.Now().Before(deadline) {
			return nil, nil
		}
		r.failure = r.step(deadline)
	}
	if r.failure != nil {
		return nil, r.failure
	}
	if len(r.chunks) == 0 {
		return nil, io.EOF
	}
	chunk := r.chunks[0]
	r.chunks[0], r.chunks = nil, r.chunks[1:]
	chunk.Rows = r.selected(chunk.Rows)
	return chunk, nil
}

func (r *Read) step(deadline time.Time) error {
	if r.scan == nil {
		if settled, err := r.tail.step(r, deadline); !settled {
			return err
		}
		r.scan, r.left, r.chunks = r.scanOfPlan(), r.bounds.limit, nil
		r.fetchEnd, r.heldBytes = nil, 0
		clear(r.taken)
		if r.last {
			r.latest = newLatest()
		}
	}
	// One at a time, so that the rows before a failure are handed out before it.
	if d := r.nextDecoded(); d != nil {
		defer d.run.Release()
		return r.keep(d)
	}
	if len(r.backlog) == 0 && r.fetchEnd == nil && r.pool.HasRoom() {
		r.fetch(deadline)
	}
	switch {
	case len(r.backlog) > 0 && r.request.Undecoded != nil:
		run := r.backlog[0]
		defer run.Release()
		r.backlog = slices.Delete(r.backlog, 0, 1)
		return r.request.Undecoded(&run.Messages)
	case len(r.backlog) > 0 && r.pool.HasRoom():
		r.decodeNext(r.wake)
	case r.isDecoding():
		r.wait(time.Until(deadline))
	case errors.Is(r.fetchEnd, io.EOF):
		return r.end()
	case r.fetchEnd == nil && r.follower != nil:
		return r.checkColumns()
	default:
		return r.fetchEnd
	}
	return nil
}

// fetch adds the next run to the backlog, if one comes.
func (r *Read) fetch(deadline time.Time) {
	if r.left == 0 {
		r.fetchEnd = io.EOF
		return
	}
	var run *kafka.Run
	if r.last {
		run, r.fetchEnd = r.nextLatest(deadline)
	} else {
		run, r.fetchEnd = r.nextRun(deadline)
	}
	if run == nil {
		return
	}
	matching, err := r.matching(&run.Messages)
	if err != nil {
		r.fetchEnd, matching = err, &table.Messages{}
	}
	run.List = r.allowed(matching).List
	if run.Len() == 0 {
		run.Release()
		return
	}
	r.backlog = append(r.backlog, run)
}

func (r *Read) nextRun(deadline time.Time) (*kafka.Run, error) {
	if r.follower != nil {
		return r.follower.next(deadline)
	}
	run, err := r.scan.next(deadline)
	if errors.Is(err, io.EOF) && r.request.Follow {
		r.follower = newFollower(r)
		return nil, nil
	}
	return run, err
}

// allowed returns as much of a run as the limits allow.
func (r *Read) allowed(run *table.Messages) *table.Messages {
	if r.request.PerPartition > 0 {
		run = run.Filter(func(m *table.Message) bool {
			p := kafka.Partition{Topic: run.TopicOf(m), ID: m.Partition}
			if r.leftIn(p) == 0 {
				return false
			}
			r.taken[p]++
			return true
		})
		r.scan.dropIf(func(p kafka.Partition) bool { return r.leftIn(p) == 0 })
	}
	count := min(int64(run.Len()), r.left)
	r.left -= count
	return run.Slice(0, int(count))
}

func (r *Read) leftIn(partition kafka.Partition) int64 {
	return cmp.Or(r.request.PerPartition, unbounded) - r.taken[partition]
}

// Progress returns the share, from 0 to 1, of the offsets first planned that
// have been fetched.
func (r *Read) Progress() float64 {
	if r.scan == nil {
		return 0
	}
	if planned := offsetsIn(r.plan); planned > 0 {
		return 1 - float64(offsetsIn(r.scan.ranges))/float64(planned)
	}
	return 1
}

func offsetsIn(ranges []partitionRange) (count int64) {
	for _, s := range ranges {
		count += max(s.to-s.from, 0)
	}
	return count
}

// keep makes a chunk of a decoded run.
func (r *Read) keep(d *decodedRun) error {
	ms, result := &d.run.Messages, d.result
	if result.Err != nil {
		return result.Err
	}
	r.noteColumns(result)
	chunk := &Chunk{Rows: result.Parts[0].Rows}
	if r.options.HasChanges() {
		chunk.part = result.Parts[0]
	}
	switch {
	case len(result.Rejects) == 0 || r.options.IgnoreErrors && !r.options.StoreRejects:
	case r.options.StoreRejects:
		chunk.Rejects, chunk.StoreIn = decode.RejectsTable(ms, result.Rejects), r.options.RejectsTable
	case r.request.Sample == 0:
		return result.Rejects[0].Err
	case r.firstReject == nil:
		r.firstReject = result.Rejects[0].Err
	}
	if chunk.Rows.Len() > 0 || chunk.Rejects != nil || chunk.part.Removes() {
		r.chunks, r.given = append(r.chunks, chunk), r.given || chunk.Rows.Len() > 0
		r.fillSink(result)
		r.limitHeld(d)
	}
	return nil
}

// end brings a whole read's chunks to one set of types. Where a chunk cannot be
// converted without its messages, the read starts again, now knowing the types.
func (r *Read) end() error {
	r.scan.stop()
	if r.firstReject != nil && !r.given {
		return r.firstReject
	}
	if err := r.checkColumns(); err != nil && !r.sunk.lost {
		return err
	}
	if r.heldBytes > maxHeldBytes {
		r.readAgainChunked()
		return nil
	}
	if !r.request.Chunked {
		if !r.conform() {
			r.dropSink()
			r.scan = nil
			return nil
		}
		if len(r.chunks) == 0 {
			r.pool.Use(func(d *decode.Decoder) { r.chunks = []*Chunk{{Rows: r.columnsOf(d)}} })
		} else if r.options.HasChanges() {
			if err := r.fold(); err != nil {
				return err
			}
		}
	}
	if r.isSurveying() {
		r.surveyChunks()
	}
	r.ended = true
	return nil
}

func (r *Read) conform() (ok bool) {
	r.pool.Use(func(d *decode.Decoder) {
		ok = r.sunk.conforms(d) && !slices.ContainsFunc(r.chunks, func(c *Chunk) bool { return !d.Conform(c.Rows) })
	})
	return ok
}

// Stop ends the read, and leaves its fetcher fit for another.
func (r *Read) Stop() {
	for _, s := range []*scan{r.tail.scan, r.scan} {
		if s != nil {
			s.stop()
		}
	}
	if r.follower != nil {
		r.follower.stop()
	}
	r.chunks, r.decoders, r.query, r.ended = nil, decoders{}, query{}, true
}
