package sub

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/table/decode"
)

// readyAhead is how many decoded batches of one topic may wait for the host.
const readyAhead = 2

// prepare decodes one batch, of the topic that has waited longest, and reports
// whether there was one.
func (s *Subscriber) prepare() bool {
	var st *stream
	cells := 0
	s.throttled = false
	for _, candidate := range s.streams {
		for _, b := range candidate.ready {
			cells += b.weight
		}
		s.throttled = s.throttled || len(candidate.backlog) > 0
		if candidate.canPrepare() && !s.lingers(candidate) && (st == nil || candidate.lastMade < st.lastMade) {
			st = candidate
		}
	}
	if st == nil || cells >= readyAhead*batchCells {
		return false
	}
	sub := st.sub
	s.made++
	st.lastMade = s.made
	b := &Batch{Topic: st.topic, Host: sub.Host, stream: st, sub: sub, order: s.made, run: st.cut(min(sub.perWake, kafka.RunMessages))}
	st.ready, st.waitingSince = append(st.ready, b), time.Now()
	skipped := st.skips[positionOf(&b.run.Messages, 0)]

	// The host may take the batch back meanwhile, so only its run is read.
	var result *decode.Result
	ms := b.run.Messages
	s.unlocked(func() { result = sub.decodeRun(&ms, skipped) })
	for _, key := range result.NewKeys {
		at := positionOf(&ms, key.Index)
		s.host.Notify(kafka.Notice{Code: kafka.CodeSchema, Position: at, Text: fmt.Sprintf(
			"%s offset %d: key %q is left out, as the target has no such column; add one, or give it the type \" \"", at.Partition, at.Offset, key.Key)})
	}
	if !slices.Contains(st.ready, b) {
		return true
	}
	if result.Err == nil && result.Taken < ms.Len() {
		st.backlog = slices.Insert(st.backlog, 0, &kafka.Buffer{Messages: *ms.Slice(result.Taken, ms.Len())})
		b.run = &kafka.Buffer{Messages: *ms.Slice(0, result.Taken)}
	}
	b.fill(result, skipped != nil)
	s.host.Wake()
	return true
}

// lingers reports whether a stream's next batch is still waiting to fill.
func (s *Subscriber) lingers(st *stream) bool {
	if st.sub.linger == 0 {
		return false
	}
	messages, due := 0, st.waitingSince.Add(st.sub.linger)
	for _, run := range st.backlog {
		messages += run.Len()
	}
	if messages >= st.sub.perWake || !s.hasRoom() || !time.Now().Before(due) {
		return false
	}
	s.dueBy(due)
	return true
}

func (st *stream) canPrepare() bool {
	n := len(st.ready)
	return len(st.backlog) > 0 && st.sub != nil && n < readyAhead && (n == 0 || st.ready[n-1].fault == nil)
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
		return rawResult(ms, sub.decode.Tombstones)
	}
	if sub.decoder.Load() == nil {
		decoder, _ := decode.New(sub.decode) // parseRequest has made one
		if sub.sniffed != nil {
			decoder.Inherit(sub.sniffed)
		}
		sub.decoder.Store(decoder)
	}
	result = sub.decoder.Load().Decode(ms)
	for i, target := range sub.Targets {
		if target.Kind == Raw && result.Err == nil {
			result.Parts[i] = rawPart(ms, slices.Compact(result.Parts[i].Source))
		}
	}
	return result
}

var errInternal = errors.New("internal error")

func rejection(ms *table.Messages, i int, cause error) decode.Reject {
	at := positionOf(ms, i)
	failure := &decode.Error{Topic: at.Topic, Partition: at.ID, Offset: at.Offset, Err: cause}
	errors.As(cause, &failure)
	return decode.Reject{Index: i, Err: failure}
}

func rejectFirst(ms *table.Messages, cause error) *decode.Result {
	return &decode.Result{Taken: ms.Len(), Rejects: []decode.Reject{rejection(ms, 0, cause)}}
}

// rawResult is what decoding would give, for a target that takes the messages as they are.
func rawResult(ms *table.Messages, tombstones string) *decode.Result {
	result := &decode.Result{Taken: ms.Len()}
	source := make([]int32, 0, ms.Len())
	for i := range ms.List {
		switch isNull := ms.List[i].ValueLen < 0; {
		case isNull && tombstones == "reject":
			result.Rejects = append(result.Rejects, rejection(ms, i, errors.New("the value is null, and the option tombstones is reject")))
		case isNull && tombstones == "skip":
			result.Tombstones = append(result.Tombstones, i)
		default:
			source = append(source, int32(i))
		}
	}
	result.Parts = []decode.Part{rawPart(ms, source)}
	return result
}

func rawPart(ms *table.Messages, source []int32) decode.Part {
	if len(source) < ms.Len() {
		chosen := &table.Messages{Topic: ms.Topic, Bytes: ms.Bytes}
		for _, i := range source {
			chosen.List = append(chosen.List, ms.List[i])
		}
		ms = chosen
	}
	return decode.Part{Rows: decode.Raw(ms), Source: source}
}

// fill makes the batch from what its messages decoded to, or marks it as one to hold.
func (b *Batch) fill(result *decode.Result, skipped bool) {
	ms, sub := &b.run.Messages, b.sub
	b.prepared, b.result = true, result
	switch {
	case result.Err != nil && !errors.Is(result.Err, errInternal):
		b.fault = &hold{Notice: kafka.Notice{Code: kafka.CodeRegistry, Position: positionOf(ms, 0), Text: b.Topic + " is waiting: " + result.Err.Error()}}
		b.fault.retry = time.Now().Add(min(100*time.Millisecond<<min(b.stream.retries, 10), 10*time.Second))
		return
	case result.Err != nil || len(result.Rejects) > 0 && sub.strict() && !skipped:
		first := result.Rejects[0]
		b.fault = &hold{Notice: kafka.Notice{Code: kafka.CodeDecode, Position: positionOf(ms, first.Index), Text: first.Err.Error()}, culprit: first.Err}
		return
	}
	if len(result.Rejects) > 0 && (sub.decode.StoreRejects || skipped) {
		b.StoreIn = sub.decode.RejectsTable
	}
	b.weight = ms.Extent() / 8
	for i, part := range result.Parts {
		target := &sub.Targets[i]
		if target.Kind == Pass {
			continue
		}
		part = b.unapplied(part, target.Route)
		// A function that is given rejects and misc hears of every batch.
		if len(part.Source) > 0 || removes(part) || target.Kind == Rows && !sub.Routed {
			b.Parts = append(b.Parts, Part{Target: target, Index: i, Part: part})
			b.weight += len(part.Source) * len(part.Rows.Columns)
		}
	}
}

// unapplied drops the rows that a route's target took before another target failed.
func (b *Batch) unapplied(part decode.Part, route string) decode.Part {
	if len(b.stream.applied) == 0 {
		return part
	}
	return part.Keep(func(message int) bool {
		m := &b.run.List[message]
		return m.Offset >= b.stream.applied[sink{partition: m.Partition, route: route}]
	})
}
