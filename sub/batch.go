package sub

import (
	"fmt"
	"slices"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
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
	// Outputs is for whatever the targets publish. The batch is committed only once that is delivered.
	Outputs *kafka.Outputs
	// Transaction, under commit transaction, gathers what is published with Outputs on the batch's alias.
	Transaction *kafka.Transaction

	stream *stream
	sub    *subscription
	feed   kafka.Feed
	order  uint64
	run    *kafka.Run
	spans  []Span
	// topicIDs has the log of each span.
	topicIDs []string
	result   *decode.Result // nil while it is being decoded
	fault    *hold          // set if it is to be held and not delivered
	memory   int            // about the bytes that it takes
	// outlived says that its partitions were revoked while it was running.
	outlived bool
	// revokes is each partition's count of revokes when the batch began to run.
	revokes map[*partition]int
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

// Most batches have no rejects and no tombstones, so they share the empty tables.
var (
	noRejects    = decode.RejectsTable(&table.Messages{}, nil)
	noTombstones = decode.MessageTable(&table.Messages{}, nil)
)

// Rejects returns the messages that did not decode, with their errors. The caller must not change the table.
func (b *Batch) Rejects() *table.Table {
	if len(b.result.Rejects) == 0 {
		return noRejects
	}
	return decode.RejectsTable(&b.run.Messages, b.result.Rejects)
}

// Tombstones returns the message columns of the null values that were not rejected.
// The caller must not change the table.
func (b *Batch) Tombstones() *table.Table {
	if len(b.result.Tombstones) == 0 {
		return noTombstones
	}
	return decode.MessageTable(&b.run.Messages, b.result.Tombstones)
}

// ReleaseRows lets later batches use the memory of this one's rows. It is for a host that has copied
// them, and has passed the batch to Finish.
func (b *Batch) ReleaseRows() { b.result.Release() }

// Span is a batch's first and last offset in one partition.
type Span struct {
	Partition   int32
	First, Last int64
}

// Spans returns the batch's first and last offset in each of its partitions, in order.
func (b *Batch) Spans() []Span { return b.spans }

// spansOf returns the spans of a run's first count messages.
func spansOf(run *kafka.Run, count int) (spans []Span) {
	messages := run.List[:count]
	if run.IsOnePartition() {
		return []Span{{run.Partition.ID, messages[0].Offset, messages[count-1].Offset}}
	}
	place := map[int32]int{}
	for len(messages) > 0 {
		n, first := table.LeadingPartition(messages), &messages[0]
		i, seen := place[first.Partition]
		if !seen {
			i, spans = len(spans), append(spans, Span{Partition: first.Partition, First: first.Offset})
			place[first.Partition] = i
		}
		spans[i].Last, messages = messages[n-1].Offset, messages[n:]
	}
	slices.SortFunc(spans, func(a, b Span) int { return int(a.Partition - b.Partition) })
	return spans
}

// Next hands the host the oldest batch that is ready, or nil. The host then
// calls Finish. round numbers its wakes, each of which delivers a bounded amount.
func (s *Subscriber) Next(round int) (b *Batch) {
	var letters *table.Messages
	s.update(func() {
		b = s.startRun(round)
		if b != nil {
			letters = b.deadLetters()
		}
	})
	if letters != nil && !s.sendDeadLetters(b, letters) {
		s.host.Wake() // for the other topics
		return nil
	}
	return b
}

func (s *Subscriber) startRun(round int) *Batch {
	for s.running == nil && s.phase == open {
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
		b.Outputs = kafka.NewOutputs(s.poke)
		if s.transactor != nil {
			s.beginTransaction(b)
		}
		s.running = b
		return b
	}
	return nil
}

func (s *Subscriber) oldestReady(round int) (oldest *Batch) {
	for _, st := range s.streams {
		if len(st.ready) == 0 || st.ready[0].result == nil || !s.mayDeliver(st) || st.isTooFarAhead() {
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
	s.update(func() {
		if s.running != b {
			return
		}
		if b.Transaction != nil {
			s.finishTransaction(b, applied, failure)
			return
		}
		if failure == nil || applied > 0 {
			b.watchOutputs()
		}
		if failure == nil {
			s.accept(b)
			s.endRun(nil)
			return
		}
		for i := range b.Parts[:applied] {
			b.noteTaken(&b.Parts[i])
		}
		s.endRun(b.holdFor(kafka.CodeTarget, failure))
	})
}

// Retype ends the running batch undelivered, because its targets' tables have
// changed shape. It comes again, decoded for targets.
func (s *Subscriber) Retype(b *Batch, targets []Target) {
	r := b.sub.Request
	r.Targets, r.KeepSniff = targets, b.sub.Routed
	spec, err := parseRequest(r)
	s.update(func() {
		if s.running != b {
			return
		}
		if err != nil {
			s.endRun(b.holdFor(kafka.CodeTarget, err))
			return
		}
		b.sendBack()
		sub := s.install(spec)
		sub.catchUp, sub.reach, sub.source = b.sub.catchUp, b.sub.reach, b.sub.source
		s.endRun(nil)
	})
}

// sendBack has the running batch decoded again, unless a rewind will fetch it again.
func (b *Batch) sendBack() {
	b.sub.spent -= b.Len()
	if st := b.stream; st.feed == b.feed {
		st.ready = slices.Insert(st.ready, 0, b)
		st.decodeAgain()
	}
}

// endRun makes the changes that waited for the running batch. Its hold comes
// after them, or a target that subscribes again and then fails would run for ever.
func (s *Subscriber) endRun(failure *hold) {
	b, deferred := s.running, s.deferred
	s.running, s.deferred = nil, nil
	for _, change := range deferred {
		s.whenIdle(change)
	}
	if failure != nil {
		s.hold(b.stream, failure)
	}
	if b.stream.feed != b.feed || b.stream.postponedStart {
		s.needsReconcile = true
	}
}

func (s *Subscriber) accept(b *Batch) {
	for i, span := range b.spans {
		p := b.stream.partitions[span.Partition]
		// After a revoke, another member's commit may have moved it to a new log.
		if p.next.TopicID == b.topicIDs[i] {
			s.advanceTo(p, span.Last+1, b.sub)
		}
		if b.sub.source == fromGroup {
			p.delivered = span.Last + 1
		}
	}
	b.stream.retries = 0
	b.sub.counts.add(b)
	b.run.Release()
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

// holdFor returns the hold of a batch that has failed.
func (b *Batch) holdFor(code string, cause error) *hold {
	first := b.run.Position(0)
	h := &hold{Notice: kafka.Notice{Code: code, Position: first, Text: fmt.Sprintf("%s offset %d: %v", first.Partition, first.Offset, cause)}}
	if b.Len() == 1 {
		h.culprit = cause
	}
	return h
}
