package sub

import (
	"fmt"
	"slices"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// stream is one topic's messages on their way from the fetcher to the host:
// feed, then backlog, then ready.
type stream struct {
	topic      string
	described  kafka.Topic
	sub        *subscription // nil while there is no target
	partitions map[int32]*partition
	locating   *task

	feed kafka.Feed // nil while nothing is fetched
	// postponedStart says that a partition is waiting for the running batch before it starts.
	postponedStart bool
	backlog        backlog  // not yet decoded
	ready          []*Batch // decoded, or being decoded, in order
	// barrier is a gap or an unreadable batch. It waits until all before it has been accepted.
	barrier *kafka.Run
	// unconfirmed are the batches whose targets published messages that are not yet delivered.
	unconfirmed []unconfirmed

	hold *hold
	// retries counts the holds in a row that end by themselves.
	retries int
	// routing is the spec under which the partitions' notes of routes were made.
	routing *spec
}

func (s *Subscriber) stream(topic string) *stream {
	if s.streams[topic] == nil {
		s.streams[topic] = &stream{topic: topic, sub: s.owner(topic), partitions: map[int32]*partition{}, locating: &task{}}
	}
	return s.streams[topic]
}

func (st *stream) partition(id int32) *partition {
	if st.partitions[id] == nil {
		st.partitions[id] = newPartition(st, id)
	}
	return st.partitions[id]
}

func (st *stream) source() source {
	if st.sub == nil {
		return noSource
	}
	return st.sub.source
}

func (st *stream) matching(test func(*partition) bool) (found []*partition) {
	for _, p := range st.partitions {
		if test(p) {
			found = append(found, p)
		}
	}
	return found
}

func (st *stream) inState(wanted state) []*partition {
	return st.matching(func(p *partition) bool { return p.state == wanted })
}

// hasBeenRead reports whether any partition has a position that the user did not just choose.
func (st *stream) hasBeenRead() bool {
	return len(st.matching(func(p *partition) bool { return p.next != p.pinned })) > 0
}

func (st *stream) hasOwnPartition() bool {
	for _, p := range st.partitions {
		if p.isOurs() {
			return true
		}
	}
	return false
}

func (s *Subscriber) isRunning(st *stream) bool { return s.running != nil && s.running.stream == st }

// bind gives the stream to a subscription. Nothing decoded for another is delivered as it is.
func (st *stream) bind(sub *subscription) {
	last := st.sub
	st.sub = sub
	switch {
	case sub == last:
		return
	case sub == nil || last == nil || sub.until != last.until || sub.grace != last.grace:
		st.hold = nil
		st.rewind()
	default:
		st.decodeAgain()
	}
	if sub != nil {
		st.keepNotesFor(sub.spec)
	}
}

// decodeAgain sends the ready batches back to the backlog.
func (st *stream) decodeAgain() {
	for _, b := range slices.Backward(st.ready) {
		st.backlog.pushFront(b.run)
	}
	st.ready = nil
}

// rewind drops all that was fetched and not accepted. The next reconcile fetches it again.
func (st *stream) rewind() {
	if st.feed == nil {
		return
	}
	st.feed.Close()
	st.feed, st.backlog, st.ready, st.barrier = nil, backlog{}, nil, nil
	for _, p := range st.partitions {
		p.queued, p.fetched = p.next.Offset, p.next.Offset
		p.on(rewind)
	}
}

// startFetching waits for the running batch, since where it ends is where they start.
func (s *Subscriber) startFetching(st *stream) {
	waiting := st.inState(idle)
	st.postponedStart = len(waiting) > 0 && s.isRunning(st)
	if len(waiting) == 0 || st.hold != nil || st.postponedStart || !s.ensureFetcher() {
		return
	}
	for _, p := range waiting {
		if st.feed == nil {
			st.feed = s.fetcher.Open(st.topic, s.onFetched)
		}
		st.feed.Start(p.ID, kafka.Range{From: p.next, End: kafka.NoEnd, SkipUnreadable: p.notes.skips[p.next.Offset] != nil})
		p.queued, p.fetched, p.pinned = p.next.Offset, p.next.Offset, kafka.NoCursor
		p.on(start)
	}
}

// ensureFetcher reports whether there is a fetcher. If none can be made, it is tried again.
func (s *Subscriber) ensureFetcher() bool {
	if s.fetcher != nil {
		return true
	}
	fetcher, err := s.cluster().NewFetcher(s.host)
	if err != nil {
		s.notifyNowAndThen(kafka.CodeLibrary, kafka.Nowhere, err)
		return s.hasCome(time.Now().Add(retryAfter))
	}
	s.fetcher = fetcher
	return true
}

// mostWaiting bounds the bytes in all backlogs and ready batches. A stream with
// nothing waiting may always take one run, so that none can starve another.
const mostWaiting = 48 << 20

// moveStreams moves each stream's messages on as far as they can go.
func (s *Subscriber) moveStreams() {
	waiting := 0
	for _, st := range s.streams {
		waiting += st.waitingBytes()
	}
	for _, st := range s.streams {
		s.confirmOutputs(st)
		if st.feed == nil {
			continue
		}
		others := waiting - st.waitingBytes()
		for again := true; again; {
			s.takeFromFeed(st, mostWaiting-others)
			again = s.decodeNext(st, waiting < mostWaiting)
			waiting = others + st.waitingBytes()
		}
	}
}

func (st *stream) waitingBytes() int {
	bytes := st.backlog.bytes
	for _, b := range st.ready {
		bytes += b.memory
	}
	return bytes
}

// takeFromFeed fills the backlog, while the stream holds less than room bytes.
func (s *Subscriber) takeFromFeed(st *stream, room int) {
	for st.feed != nil && !st.backlog.isFull() && st.waitingBytes() < max(room, 1) {
		if st.barrier != nil {
			if st.backlog.messages > 0 || len(st.ready) > 0 || s.isRunning(st) {
				return
			}
			s.passBarrier(st)
			continue
		}
		run := st.feed.Next()
		if run == nil {
			return
		}
		s.admit(st, run)
	}
}

func (s *Subscriber) admit(st *stream, run *kafka.Run) {
	p := st.partitions[run.Partition.ID]
	switch {
	case run.Kind == kafka.Messages:
		s.admitMessages(st, run)
	case run.Kind == kafka.Trouble:
		s.notifyNowAndThen(kafka.CodeLibrary, run.Partition.At(kafka.NoOffset), run.Err)
	case !p.inFeed():
	case run.Kind == kafka.Passed:
		p.on(answer)
		p.fetched = max(p.fetched, run.Next.Offset)
		if p.isDrained() {
			s.advanceTo(p, p.next.Offset, st.sub)
		}
	default:
		st.barrier = run
	}
}

func (s *Subscriber) admitMessages(st *stream, run *kafka.Run) {
	if st.sub.until != never && !st.isAllBeforeUntil(run) {
		run.List = s.keepUntil(st, run.List)
	}
	for rest := run.List; len(rest) > 0; {
		n := len(rest)
		if !run.IsOnePartition() {
			n = table.LeadingPartition(rest)
		}
		p := st.partitions[rest[0].Partition]
		p.on(answer)
		p.queued = rest[n-1].Offset + 1
		p.fetched = max(p.fetched, p.queued)
		rest = rest[n:]
	}
	if run.Len() == 0 {
		run.Release()
		return
	}
	st.backlog.push(run)
}

// isAllBeforeUntil reports whether keepUntil would have nothing to do, as with most runs.
func (st *stream) isAllBeforeUntil(run *kafka.Run) bool {
	latest := min(st.sub.until, time.Now().UnixMilli())
	for i := range run.List {
		if run.List[i].Time > latest {
			return false
		}
	}
	return run.IsOnePartition() && st.partitions[run.Partition.ID].inFeed()
}

// keepUntil stops each partition at its first message past until, and returns the
// messages before that. A stamp from the future is wrong, so it stops nothing.
func (s *Subscriber) keepUntil(st *stream, messages []table.Message) []table.Message {
	latest := time.Now().Add(st.sub.grace).UnixMilli()
	kept := messages[:0]
	var p *partition
	for _, m := range messages {
		if p == nil || p.ID != m.Partition {
			p = st.partitions[m.Partition]
		}
		switch {
		case !p.inFeed():
			continue
		case m.Time > latest:
			s.notifyNowAndThen(kafka.CodeClock, p.At(m.Offset), fmt.Errorf("%s offset %d is stamped %s, ahead of this machine's clock, so it does not count as past until",
				p.Partition, m.Offset, time.UnixMilli(m.Time).UTC().Format(time.RFC3339)))
		case m.Time > st.sub.until:
			p.on(passUntil)
			st.feed.Stop(p.ID)
			continue
		}
		kept = append(kept, m)
	}
	return kept
}

func (s *Subscriber) passBarrier(st *stream) {
	run := st.barrier
	st.barrier = nil
	p := st.partitions[run.Partition.ID]
	if run.Kind == kafka.Gap {
		s.applyGap(p, run)
		return
	}
	s.hold(st, &hold{Notice: kafka.Notice{Code: kafka.CodeDecode, Position: p.At(p.next.Offset), Text: run.Err.Error()}, culprit: run.Err})
}

// applyGap tells the host of lost messages, and goes on from where the log does.
func (s *Subscriber) applyGap(p *partition, gap *kafka.Run) {
	s.host.Notify(kafka.Notice{Code: kafka.CodeGap, Position: p.At(min(p.next.Offset, gap.Next.Offset)), Text: gap.Err.Error()})
	sub := p.stream.sub
	if !gap.Next.SameLog(p.next) || gap.Next.Offset < p.next.Offset {
		sub.forgetMilestoneEnds(p.Partition)
		p.delivered, s.needsReconcile = kafka.NoOffset, true
		s.discovery.hurry()
	}
	p.hadGap = true
	p.moveTo(gap.Next)
	s.commitLater(p, sub)
}
