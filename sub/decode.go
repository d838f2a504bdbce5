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

// readyAhead is how many decoded batches of one topic may wait for the host.
const readyAhead = 2

// sharedDecoder is a subscription's decoder. A pattern's topics take turns with
// it, since they share its sniffed types.
type sharedDecoder struct {
	// busy says that a worker has it. Only that worker touches the other fields.
	busy    bool
	decoder *decode.Decoder
	madeFor *spec
}

// decodeNext gives a stream's next batch to a worker, if it can have one.
func (s *Subscriber) decodeNext(st *stream, hasRoom bool) {
	sub, waiting := st.sub, len(st.ready)
	if st.backlog.messages == 0 || st.decoding != nil || sub.decoder.busy {
		return
	}
	if waiting > 0 && (waiting >= readyAhead || !hasRoom || st.ready[waiting-1].fault != nil) || s.isFilling(st) {
		return
	}
	run, skipped := st.cut(min(sub.perWake, kafka.RunMessages))
	s.batches++
	b := &Batch{Topic: st.topic, Host: sub.Host, stream: st, sub: sub, feed: st.feed, order: s.batches, run: run, memory: run.SizeWithGaps()}
	st.ready, st.decoding, st.backlog.since = append(st.ready, b), b, time.Now()
	sub.decoder.busy = true

	ms := run.Messages
	go kafka.Guard(s.host, func() {
		result := sub.decodeRun(&ms, skipped)
		taken := ms.Len()
		if result.Err == nil {
			taken = result.Taken
		}
		spans := spansOf(ms.List[:taken])
		s.update(func() {
			st.decoding, sub.decoder.busy = nil, false
			s.reportNewKeys(&ms, result.NewKeys)
			s.reportDropped(&ms, result)
			if slices.Contains(st.ready, b) {
				b.keepFirst(taken, spans)
				b.fill(result, skipped != nil)
				s.host.Wake()
			}
		})
	})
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
	if !hasSkips {
		return st.backlog.popJoined(most), nil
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

// keepFirst sends back the messages that the decoder had no room for.
func (b *Batch) keepFirst(count int, spans []Span) {
	if whole := b.run; count < whole.Len() {
		b.stream.backlog.pushFront(kafka.RunOf(whole.Slice(count, whole.Len())))
		b.run = kafka.RunOf(whole.Slice(0, count))
	}
	b.spans = spans
	for _, span := range spans {
		b.topicIDs = append(b.topicIDs, b.stream.partitions[span.Partition].next.TopicID)
	}
}

func (sub *subscription) decodeRun(ms *table.Messages, skipped error) (result *decode.Result) {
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
		return decode.RawResult(ms, sub.decode.Tombstones)
	}
	shared := sub.decoder
	if shared.madeFor != sub.spec {
		decoder, _ := decode.New(sub.decode) // parseRequest has made one
		if shared.decoder != nil {
			decoder.Inherit(shared.decoder)
		}
		shared.decoder, shared.madeFor = decoder, sub.spec
	}
	result = shared.decoder.Decode(ms)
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
