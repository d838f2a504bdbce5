package read

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/qkafka/qkafka/kafka"
)

// partitionRange is what is left to fetch of one partition.
type partitionRange struct {
	kafka.Partition
	offsetRange
	feed kafka.Feed // nil until it is being fetched
}

// aheadMessages is how much of the later partitions is fetched beside the current
// one, so that many small partitions do not each cost a round trip.
const aheadMessages = 100_000

// scan gives the messages of some ranges, by partition and then offset unless it has a merge.
type scan struct {
	read    *Read
	ranges  []partitionRange
	quiet   time.Duration // spent waiting since the broker last sent anything
	trouble error
	merge   *merge
}

func (r *Read) scanOf(ranges []partitionRange) *scan { return &scan{read: r, ranges: ranges} }

// openFeed returns a feed that wakes the read.
func (r *Read) openFeed(topic string) kafka.Feed { return r.fetcher.Open(topic, r.wake) }

func (r *Read) wake() {
	select {
	case r.woken <- struct{}{}:
	default:
	}
}

func (r *Read) rangeOf(topic string, e offsetRange) kafka.Range {
	return kafka.Range{From: kafka.Cursor{TopicID: r.bounds.described[topic].ID, Offset: e.from}, End: e.to}
}

// wait returns when a feed or a worker may have something, or after limit.
func (r *Read) wait(limit time.Duration) {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-r.woken:
	case <-timer.C:
	}
}

// withinTimes leaves a run only the messages that the time bounds allow, and reports whether there are any.
func (r *Read) withinTimes(run *kafka.Run) bool {
	if b := r.bounds; b.since != math.MinInt64 || b.until != never {
		run.List = run.Filter(b.takesTime).List
	}
	if run.Len() == 0 {
		run.Release()
	}
	return run.Len() > 0
}

// next returns the next run, nil if none came before the deadline, or io.EOF.
func (s *scan) next(deadline time.Time) (*kafka.Run, error) {
	if s.merge != nil {
		return s.merge.next(deadline)
	}
	for len(s.ranges) > 0 {
		current := &s.ranges[0]
		if current.from >= current.to {
			s.dropCurrent()
			continue
		}
		if !time.Now().Before(deadline) {
			return nil, nil
		}
		s.fetchAhead()
		run := current.feed.Next()
		var err error
		switch {
		case run != nil:
			run, err = s.accept(current, run)
		case s.read.isDecoding():
			return nil, nil
		default:
			err = s.wait(current, deadline)
		}
		if run != nil || err != nil {
			return run, err
		}
	}
	return nil, io.EOF
}

// accept moves a range past a run from its feed. It returns the run if that has messages to give.
func (s *scan) accept(p *partitionRange, run *kafka.Run) (*kafka.Run, error) {
	switch run.Kind {
	case kafka.Messages:
		p.from, s.quiet = run.List[run.Len()-1].Offset+1, 0
		if s.read.withinTimes(run) {
			return run, nil
		}
	case kafka.Passed:
		p.from, s.quiet = run.Next.Offset, 0
	case kafka.Trouble:
		s.trouble = run.Err
	default:
		return nil, run.Err
	}
	return nil, nil
}

// fetchAhead starts the current partition, and the next ones that are small.
func (s *scan) fetchAhead() {
	ahead := int64(0)
	for i := range s.ranges {
		t := &s.ranges[i]
		if i > 0 {
			ahead += max(t.to-t.from, 0)
		}
		if ahead > aheadMessages {
			return
		}
		if t.feed == nil && t.from < t.to {
			t.feed = s.read.openFeed(t.Topic)
			t.feed.Start(t.ID, s.read.rangeOf(t.Topic, t.offsetRange))
		}
	}
}

// wait fails once the broker has sent nothing for the timeout. A read that follows has no such limit.
func (s *scan) wait(current *partitionRange, deadline time.Time) error {
	r, start := s.read, time.Now()
	if r.request.Follow {
		r.wait(time.Until(deadline))
		return nil
	}
	if s.quiet >= r.timeout {
		return fmt.Errorf("%s sent nothing for %v, at offset %d of %d: %w", current.Partition, r.timeout, current.from, current.to,
			cmp.Or(s.trouble, r.fetcher.Explain(kafka.ErrTimedOut)))
	}
	r.wait(min(time.Until(deadline), r.timeout-s.quiet))
	s.quiet += time.Since(start)
	return nil
}

func (p *partitionRange) closeFeed() {
	if p.feed != nil {
		p.feed.Close()
		p.feed = nil
	}
}

func (s *scan) dropCurrent() {
	s.ranges[0].closeFeed()
	s.ranges = s.ranges[1:]
}

// dropIf gives up what is left of the partitions being read that pass a test.
func (s *scan) dropIf(test func(kafka.Partition) bool) {
	if s.merge != nil {
		s.merge.dropIf(test)
	} else if len(s.ranges) > 0 && test(s.ranges[0].Partition) {
		s.dropCurrent()
	}
}

// stop leaves the fetcher fetching nothing.
func (s *scan) stop() {
	for len(s.ranges) > 0 {
		s.dropCurrent()
	}
	s.merge = nil
}
