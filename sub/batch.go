package sub

import (
	"fmt"
	"slices"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/table/decode"
)

// Batch is some messages of one topic, decoded for their targets.
type Batch struct {
	Topic string
	// Host is that of the Request.
	Host any
	// Parts are for the host to apply, in order.
	Parts []Part
	// StoreIn names the table that the host must first put Rejects in, if any.
	StoreIn string

	stream   *stream
	sub      *subscription
	order    uint64
	run      *kafka.Buffer
	prepared bool
	result   *decode.Result
	fault    *hold // set if it is to be held and not delivered
	weight   int   // about the cells of memory that it takes
	// outlived says that its partitions were revoked while it was running.
	outlived bool
}

// Part is the rows for one target.
type Part struct {
	decode.Part
	Target *Target
	// Index is the target's place in the Request.
	Index int
}

// Len returns the number of messages.
func (b *Batch) Len() int { return b.run.Len() }

// Bytes returns the size of the messages.
func (b *Batch) Bytes() int { return b.run.Size() }

// Rejects returns the messages that did not decode, with their errors.
func (b *Batch) Rejects() *table.Table { return decode.RejectsTable(&b.run.Messages, b.result.Rejects) }

// Tombstones returns the message columns of the null values that were not rejected.
func (b *Batch) Tombstones() *table.Table {
	return decode.MessageTable(&b.run.Messages, b.result.Tombstones)
}

// Span is a batch's first and last offset in one partition.
type Span struct {
	Partition   int32
	First, Last int64
}

// Spans returns the batch's extent in each of its partitions, in order.
func (b *Batch) Spans() []Span {
	var spans []Span
	at := -1
	for i := range b.run.List {
		m := &b.run.List[i]
		if at < 0 || spans[at].Partition != m.Partition {
			if at = slices.IndexFunc(spans, func(s Span) bool { return s.Partition == m.Partition }); at < 0 {
				at, spans = len(spans), append(spans, Span{Partition: m.Partition, First: m.Offset})
			}
		}
		spans[at].Last = m.Offset
	}
	slices.SortFunc(spans, func(a, b Span) int { return int(a.Partition - b.Partition) })
	return spans
}

// Next hands the host the oldest batch that is ready, or nil. The host then
// calls Finish. round numbers its wakes, each of which delivers a bounded amount.
func (s *Subscriber) Next(round int) *Batch {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.running == nil && !s.closing {
		b := s.oldestReady(round)
		if b == nil {
			return nil
		}
		b.stream.ready = slices.Delete(b.stream.ready, 0, 1)
		if b.fault != nil {
			s.hold(b.stream, b.fault)
			continue
		}
		b.sub.spent += b.Len()
		s.running, s.finished = b, make(chan struct{})
		if s.throttled {
			s.ring()
		}
		// Close may end the run while the letters are on their way.
		if err := s.sendDeadLetters(b); err != nil && s.running == b {
			s.fail(b, kafka.CodeDelivery, err)
			s.endRun()
		}
		return s.running
	}
	return nil
}

func (s *Subscriber) oldestReady(round int) (oldest *Batch) {
	for _, st := range s.streams {
		if len(st.ready) == 0 || !st.ready[0].prepared {
			continue
		}
		b := st.ready[0]
		if b.sub.round != round {
			b.sub.round, b.sub.spent = round, 0
		}
		if b.sub.spent+b.Len() > b.sub.perWake {
			s.host.Wake()
		} else if oldest == nil || b.order < oldest.order {
			oldest = b
		}
	}
	return oldest
}

// Finish ends the running batch. With a nil failure it is accepted. Otherwise
// it is held, and the first applied of its Parts are not delivered again.
func (s *Subscriber) Finish(b *Batch, applied int, failure error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running != b {
		return
	}
	if failure == nil {
		s.accept(b)
	} else {
		for _, part := range b.Parts[:applied] {
			b.markApplied(sink{route: part.Target.Route})
		}
		s.fail(b, kafka.CodeTarget, failure)
	}
	s.endRun()
}

// Retype ends the running batch undelivered, because its targets' tables have
// changed shape. It comes again, decoded for targets.
func (s *Subscriber) Retype(b *Batch, targets []Target) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running != b {
		return
	}
	defer s.endRun()
	r := b.sub.Request
	r.Targets, r.KeepSniff = targets, b.sub.Routed
	spec, err := parseRequest(r)
	if err != nil {
		s.fail(b, kafka.CodeTarget, err)
		return
	}
	b.sub.spent -= b.Len()
	b.stream.ready = slices.Insert(b.stream.ready, 0, b)
	b.stream.dropUnfetched()
	next := s.install(spec)
	next.catchUp, next.reach, next.handFed = b.sub.catchUp, b.sub.reach, b.sub.handFed
	if b.outlived {
		b.stream.rewind()
	}
	s.touch()
}

func (s *Subscriber) endRun() {
	close(s.finished)
	s.running = nil
	deferred := s.deferred
	s.deferred = nil
	for _, apply := range deferred {
		s.change(apply)
	}
	s.checkMilestones()
}

func (s *Subscriber) accept(b *Batch) {
	st, sub := b.stream, b.sub
	for _, span := range b.Spans() {
		p := st.partitions[span.Partition]
		if !b.outlived || span.Last >= p.next {
			p.advance(span.Last+1, sub)
		}
		p.exposed = sub.grouped
	}
	if b.outlived {
		st.rewind()
		s.touch()
	}
	st.retries = 0
	st.forget()
	sub.counts.add(b)
	b.run.Release()
	s.commits.want()
}

func (c *counts) add(b *Batch) {
	c.messages += int64(b.Len())
	c.rejected += int64(len(b.result.Rejects))
	c.ignored += int64(b.result.Ignored)
	c.passed += int64(b.result.Passed)
	c.leftOut += int64(b.result.LeftOut)
	c.lastOffset = b.run.List[b.Len()-1].Offset
	if b.sub.decode.Tombstones == "skip" {
		c.tombstones += int64(len(b.result.Tombstones))
	}
}

// markApplied notes that a sink has taken all that the batch had for it.
func (b *Batch) markApplied(to sink) {
	for _, span := range b.Spans() {
		to.partition = span.Partition
		b.stream.applied[to] = max(b.stream.applied[to], span.Last+1)
	}
}

func (s *Subscriber) fail(b *Batch, code string, cause error) {
	first := positionOf(&b.run.Messages, 0)
	h := &hold{Notice: kafka.Notice{Code: code, Position: first, Text: fmt.Sprintf("%s offset %d: %v", first.Partition, first.Offset, cause)}}
	if b.Len() == 1 {
		h.culprit = cause
	}
	s.hold(b.stream, h)
}
