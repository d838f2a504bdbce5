package kafka

import (
	"fmt"
	"time"

	"github.com/qkafka/qkafka/table"
)

// This file turns what librdkafka gives into runs that are in order, end where
// their range does and name their gaps. The fetcher's lock is held throughout.

// fetching returns a partition if librdkafka's messages for it are wanted.
func (f *rdFetcher) fetching(name Partition) *rdPartition {
	if p := f.partitions[name]; p != nil && p.state == rdFetching {
		return p
	}
	return nil
}

// admitRun passes a run on as it is, if all of it is for one feed and holds no
// event. Otherwise its parts are copied.
func (f *rdFetcher) admitRun(run *Run) {
	if feed := f.continuedFeed(run); feed != nil {
		for rest := run.List; len(rest) > 0; {
			n := table.LeadingPartition(rest)
			feed.partitions[rest[0].Partition].advance(rest[n-1].Offset + 1)
			rest = rest[n:]
		}
		feed.push(run, feed.checkSince())
		return
	}
	for from := 0; from < run.Len(); {
		to := from + table.LeadingPartition(run.List[from:])
		if p := f.fetching(run.Position(from).Partition); p != nil && !p.probed(false) {
			p.admitMessages(run.Slice(from, to))
		}
		from = to
	}
	run.Release()
}

// continuedFeed returns the feed whose partitions a run continues offset by offset, or nil.
func (f *rdFetcher) continuedFeed(run *Run) (feed *rdFeed) {
	expected := map[*rdPartition]int64{}
	for from := 0; from < run.Len(); {
		p := f.fetching(run.Position(from).Partition)
		if p == nil || p.search != nil || feed != nil && p.feed != feed {
			return nil
		}
		next, seen := expected[p]
		if !seen {
			next = p.From.Offset
		}
		for ; from < run.Len() && run.List[from].Partition == p.ID; from++ {
			if run.List[from].Offset != next {
				return nil
			}
			next++
		}
		if next >= p.End {
			return nil
		}
		feed, expected[p] = p.feed, next
	}
	return feed
}

func (p *rdPartition) advance(offset int64) { p.From.Offset, p.SkipUnreadable = offset, false }

func (p *rdPartition) admitMessages(ms *table.Messages) {
	low, _ := p.feed.fetcher.queue.watermarks(p.Partition)
	first := 0
	flush := func(to int) {
		if to > first {
			p.feed.push(copyOf(ms.Slice(first, to)), p.feed.checkSince())
		}
		first = to
	}
	for i := range ms.List {
		offset := ms.List[i].Offset
		if gap := p.gapBefore(offset, low); gap != nil {
			flush(i)
			p.pushGap(gap)
		}
		if offset >= p.End {
			flush(i)
			p.pass(offset)
			return
		}
		p.advance(offset + 1)
	}
	flush(ms.Len())
	if p.From.Offset >= p.End {
		p.pass(p.End)
	}
}

// gapBefore says whether the broker gave offset in place of the expected one
// because it no longer has that. Compaction and transaction markers also leave
// holes, but above the low watermark. librdkafka goes back only in a log that
// was rewritten, which may since have grown past where it was.
func (p *rdPartition) gapBefore(offset, low int64) *Run {
	switch expected := p.From; {
	case offset > expected.Offset && low > expected.Offset && expected.Offset < p.End:
		return RemovedGap(p.Partition, expected, min(low, offset))
	case offset < expected.Offset:
		return TruncatedGap(p.Partition, expected, offset)
	default:
		return nil
	}
}

// pushGap waits for a fresh check, since a new topic id is the better explanation.
func (p *rdPartition) pushGap(gap *Run) {
	p.advance(gap.Next.Offset)
	p.feed.push(gap, time.Now())
}

// pass says that there is no message before offset, and ends a range that stops there.
func (p *rdPartition) pass(offset int64) {
	p.From.Offset = min(offset, p.End)
	p.feed.push(&Run{Kind: Passed, Partition: p.Partition, Next: p.From}, p.feed.checkSince())
	if offset >= p.End {
		p.moveTo(rdDone)
	}
}

func (f *rdFetcher) admitEvent(event *fetchEvent) {
	p := f.fetching(event.Partition)
	switch {
	case p == nil:
	case event.unreadable:
		p.admitUnreadable(event)
	case event.err != nil:
		p.feed.push(&Run{Kind: Trouble, Partition: p.Partition, Err: fmt.Errorf("%s: %w", p.Partition, event.err)}, time.Now())
	case !p.probed(false):
		p.admitEnd(event.Offset)
	}
}

func (p *rdPartition) admitEnd(end int64) {
	low, high := p.feed.fetcher.queue.watermarks(p.Partition)
	// An open transaction can put the end behind us in a log that is whole.
	if end < p.From.Offset && (high >= p.From.Offset || high == NoOffset) {
		end = p.From.Offset
	}
	if gap := p.gapBefore(end, low); gap != nil {
		p.pushGap(gap)
	}
	p.pass(end)
}

// noteMarkers shows a read that its partition is moving through aborted
// transactions, for which librdkafka gives nothing.
func (f *rdFetcher) noteMarkers() {
	for _, p := range f.partitions {
		if p.End == NoEnd || p.state != rdFetching {
			continue
		}
		if position := f.queue.position(p.Partition); position > max(p.position, p.From.Offset) {
			p.position = position
			p.pass(p.From.Offset)
		}
	}
}

// batchSearch finds the end of a record batch that cannot be unpacked. librdkafka
// tells only where it starts, and may fetch it again for ever, so this bisects:
// a fetch from inside the batch fails in the same way, and one from beyond does not.
type batchSearch struct {
	start           int64
	inside, outside int64
	cause           error
}

func (p *rdPartition) fetchOffset() int64 {
	if s := p.search; s != nil {
		return s.inside + (s.outside-s.inside)/2
	}
	return p.From.Offset
}

func (p *rdPartition) admitUnreadable(event *fetchEvent) {
	switch {
	case p.search != nil:
		p.probed(event.Offset == p.search.start)
	case p.SkipUnreadable:
		_, high := p.feed.fetcher.queue.watermarks(p.Partition)
		inside := max(event.Offset, p.From.Offset)
		p.search = &batchSearch{start: event.Offset, inside: inside, outside: max(high, inside+1), cause: event.err}
		p.probeAgain()
	default:
		p.feed.push(UnreadableRun(p.Partition, p.From, event.err), p.feed.checkSince())
		p.moveTo(rdDone)
	}
}

// probed reports whether the partition's last fetch was a probe, whose messages
// are not for delivery. If so it takes the answer, and moves on.
func (p *rdPartition) probed(inside bool) bool {
	switch {
	case p.search == nil:
		return false
	case inside:
		p.search.inside = p.fetchOffset()
	default:
		p.search.outside = p.fetchOffset()
	}
	p.probeAgain()
	return true
}

// probeAgain fetches the next probe or, once the batch's end is known, what follows it.
func (p *rdPartition) probeAgain() {
	p.moveTo(rdWaiting)
	if s := p.search; s.outside <= s.inside+1 {
		p.search = nil
		p.pushGap(SkippedGap(p.Partition, p.From, s.outside, s.cause))
	}
}
