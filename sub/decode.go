package sub

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

const (
	// readyAhead is how many decoded batches of one topic may wait for the host.
	readyAhead = 2
	// largeBytes is the size from which a run is worth another core, and not worth copying into a larger batch.
	largeBytes = 256 << 10
	// tinyBytes is the size up to which a batch takes about as long to decode as to hand to another thread.
	tinyBytes = 8 << 10
)

// sharedDecoder is a subscription's decoders. A pattern's topics go through
// them in one order, since they share the sniffed types.
type sharedDecoder struct {
	pool    *decode.Pool[*decoding]
	madeFor *spec
}

// decoding is a batch that a worker has. The batch may be rewound or sent back
// meanwhile, so the worker has its own share of the run.
type decoding struct {
	batch   *Batch
	run     *kafka.Run
	skipped error
	result  *decode.Result
	spans   []Span
	// The run is released once the job is finished, or both done and dropped.
	isDone, isDropped bool
}

// poolWithRoom returns the subscription's pool, or nil if it cannot take a batch now.
func (sub *subscription) poolWithRoom() *decode.Pool[*decoding] {
	shared := sub.decoder
	switch {
	case shared.pool == nil:
		shared.pool, shared.madeFor = decode.NewPool[*decoding](sub.decode), sub.spec
	case shared.madeFor != sub.spec && shared.pool.IsEmpty():
		shared.pool, shared.madeFor = shared.pool.Successor(sub.decode), sub.spec
	}
	if shared.madeFor != sub.spec || !shared.pool.HasRoom() {
		return nil
	}
	return shared.pool
}

// wantsBatch reports whether the batches that a stream has leave room for another.
func (st *stream) wantsBatch(hasRoom bool) bool {
	if len(st.ready) == 0 {
		return true
	}
	last := st.ready[len(st.ready)-1]
	isAhead := len(st.ready) >= readyAhead && st.ready[readyAhead-1].result != nil
	return hasRoom && !isAhead && last.fault == nil && (last.result != nil || st.backlog.bytes >= largeBytes)
}

// decodeNext gives a stream's next batch to a worker, and reports whether it could.
func (s *Subscriber) decodeNext(st *stream, hasRoom bool) bool {
	if st.backlog.messages == 0 || !st.wantsBatch(hasRoom) {
		return false
	}
	sub := st.sub
	pool := sub.poolWithRoom()
	if pool == nil || s.isFilling(st) {
		return false
	}
	run, skipped := st.cut(pool.Fit(min(sub.perWake, kafka.RunMessages)))
	s.batches++
	b := &Batch{Topic: st.topic, Host: sub.Host, stream: st, sub: sub, feed: st.feed, order: s.batches, run: run, memory: run.SizeWithGaps()}
	st.ready, st.backlog.since = append(st.ready, b), time.Now()

	job := pool.Add(&decoding{batch: b, run: run.Share(0, run.Len()), skipped: skipped})
	work := func() { s.runJob(pool, job) }
	if s.afterUnlock != nil && b.memory <= tinyBytes && sub.decode.Registry == nil {
		*s.afterUnlock, s.afterUnlock = work, nil
	} else {
		go kafka.Guard(s.host, work)
	}
	return true
}

// onFetched is for a feed that has news. Its goroutine decodes one tiny batch
// itself, which spares a quiet topic the wait for another thread.
func (s *Subscriber) onFetched() {
	var work func()
	s.update(func() { s.afterUnlock = &work })
	if work != nil {
		kafka.Guard(s.host, work)
	}
}

// runJob decodes a batch, and then finishes those whose turn has come.
func (s *Subscriber) runJob(pool *decode.Pool[*decoding], job *decode.Job[*decoding]) {
	d := job.Owner
	d.result = d.batch.sub.decodeRun(job)
	taken := d.run.Len()
	if d.result.Err == nil {
		taken = d.result.Taken
	}
	d.spans = spansOf(d.run, taken)
	s.update(func() {
		pool.Done(job)
		if d.isDropped {
			d.run.Release()
		}
		d.isDone = true
		for next, dropped := pool.Next(); next != nil; next, dropped = pool.Next() {
			takeBack(dropped)
			s.finishDecoding(next.Owner)
			if next.Owner.batch.fault != nil {
				// Messages that will not be delivered must not change the types.
				takeBack(pool.Drop())
			}
		}
	})
}

// takeBack returns the batches of dropped jobs to their backlogs.
func takeBack(dropped []*decode.Job[*decoding]) {
	for _, job := range slices.Backward(dropped) {
		d, st := job.Owner, job.Owner.batch.stream
		if i := slices.Index(st.ready, d.batch); i >= 0 {
			st.ready = slices.Delete(st.ready, i, i+1)
			st.backlog.pushFront(d.batch.run)
		}
		d.isDropped = true
		if d.isDone {
			d.run.Release()
		}
	}
}

func (s *Subscriber) finishDecoding(d *decoding) {
	defer d.run.Release()
	s.reportNewKeys(&d.run.Messages, d.result.NewKeys)
	s.reportDropped(&d.run.Messages, d.result)
	if b := d.batch; slices.Contains(b.stream.ready, b) {
		b.keepDecoded(d)
		b.fill(d.result, d.skipped != nil)
		s.host.Wake()
	}
}

// isFilling reports whether a stream's next batch is still waiting for more messages.
func (s *Subscriber) isFilling(st *stream) bool {
	canGrow := st.backlog.messages < st.sub.perWake && !st.backlog.isFull() && st.barrier == nil
	return st.sub.linger > 0 && canGrow && !s.hasCome(st.backlog.since.Add(st.sub.linger))
}

// cut takes up to most messages from the backlog. A message that is to be skipped
// goes alone, with the reason.
func (st *stream) cut(most int) (run *kafka.Run, skipped error) {
	hasSkips := false
	for _, p := range st.partitions {
		hasSkips = hasSkips || len(p.notes.skips) > 0
	}
	if !hasSkips && st.sub.linger > 0 {
		return st.backlog.popJoined(most, kafka.RunBytes), nil // it has asked for few, full batches
	}
	if !hasSkips {
		return st.backlog.popJoined(most, largeBytes), nil
	}
	first := st.backlog.runs[0]
	for i, m := range first.List[:min(most, first.Len())] {
		switch reason := st.partitions[m.Partition].notes.skips[m.Offset]; {
		case reason != nil && i == 0:
			return st.backlog.pop(1), reason
		case reason != nil:
			return st.backlog.pop(i), nil
		}
	}
	return st.backlog.pop(most), nil
}

func (s *Subscriber) reportNewKeys(ms *table.Messages, keys []decode.NewKey) {
	for _, key := range keys {
		at := kafka.PositionOf(ms, key.Index)
		s.host.Notify(kafka.Notice{Code: kafka.CodeSchema, Position: at, Text: fmt.Sprintf(
			"%s offset %d: key %q is left out, as the target has no such column; add one, or give it the type \" \"", at.Partition, at.Offset, key.Key)})
	}
}

// keepDecoded sends back the messages that the decoder had no room for.
func (b *Batch) keepDecoded(d *decoding) {
	if d.result.Err == nil && d.result.Taken < b.run.Len() {
		b.stream.backlog.pushFront(b.run.Cut(d.result.Taken))
	}
	b.spans = d.spans
	for _, span := range b.spans {
		b.topicIDs = append(b.topicIDs, b.stream.partitions[span.Partition].next.TopicID)
	}
}

func (sub *subscription) decodeRun(job *decode.Job[*decoding]) (result *decode.Result) {
	ms, skipped := &job.Owner.run.Messages, job.Owner.skipped
	defer func() {
		if cause := recover(); cause != nil {
			result = rejectFirst(ms, fmt.Errorf("internal error in the batch that starts here: %v", cause))
			result.Err = errInternal
		}
	}()
	switch {
	case skipped != nil:
		return rejectFirst(ms, skipped)
	case sub.wholeRaw():
		return sub.keys.Decode(ms, func(ms *table.Messages) *decode.Result { return decode.RawResult(ms, sub.decode.Tombstones) })
	}
	result = sub.keys.Decode(ms, job.Decode)
	for i, target := range sub.Targets {
		if target.Kind == Raw && result.Err == nil {
			result.Parts[i] = decode.RawPart(ms, slices.Compact(result.Parts[i].Source))
		}
	}
	return result
}

var errInternal = errors.New("internal error")

func rejection(ms *table.Messages, i int, cause error) decode.Reject {
	at := kafka.PositionOf(ms, i)
	failure := &decode.Error{Topic: at.Topic, Partition: at.ID, Offset: at.Offset, Err: cause}
	errors.As(cause, &failure)
	return decode.Reject{Index: i, Err: failure}
}

func rejectFirst(ms *table.Messages, cause error) *decode.Result {
	return &decode.Result{Taken: ms.Len(), Rejects: []decode.Reject{rejection(ms, 0, cause)}}
}

// fill makes the batch from what its messages decoded to, or marks it as one to hold.
func (b *Batch) fill(result *decode.Result, skipped bool) {
	ms, sub := &b.run.Messages, b.sub
	b.result = result
	switch {
	case result.Err != nil && !errors.Is(result.Err, errInternal):
		b.fault = &hold{Notice: kafka.Notice{Code: kafka.CodeRegistry, Position: kafka.PositionOf(ms, 0), Text: b.Topic + " is waiting: " + result.Err.Error()}}
		b.fault.retry = time.Now().Add(min(100*time.Millisecond<<min(b.stream.retries, 10), 10*time.Second))
		return
	case result.Err != nil || len(result.Rejects) > 0 && sub.strict() && !skipped:
		first := result.Rejects[0]
		b.fault = &hold{Notice: kafka.Notice{Code: kafka.CodeDecode, Position: kafka.PositionOf(ms, first.Index), Text: first.Err.Error()}, culprit: first.Err}
		return
	case result.Misfit != nil && len(result.Tombstones)+len(result.Rejects) < result.Taken:
		// A misspelled filter would pass and commit every message. Tombstones have no columns to judge it by.
		b.fault = b.holdFor(kafka.CodeSchema, result.Misfit)
		return
	}
	if len(result.Rejects) > 0 && (sub.decode.StoreRejects || skipped) {
		b.StoreIn = sub.decode.RejectsTable
	}
	for i, part := range result.Parts {
		target := &sub.Targets[i]
		if target.Kind == Pass {
			continue
		}
		part = b.withoutTaken(part, target.Route)
		// A function that is given rejects and misc hears of every batch.
		if len(part.Source) > 0 || part.Removes() || target.Kind == Rows && !sub.Routed {
			b.Parts = append(b.Parts, Part{Target: target, Index: i, Part: part})
			b.memory += 8 * len(part.Source) * len(part.Rows.Columns)
		}
	}
}
