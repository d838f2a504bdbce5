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

// scan gives the messages of some ranges, by partition and then offset.
type scan struct {
	read    *Read
	ranges  []partitionRange
	quiet   time.Duration // spent waiting since the broker last sent anything
	trouble error
}

func (r *Read) scanOf(ranges []partitionRange) *scan { return &scan{read: r, ranges: ranges} }

// openFeed returns a feed that wakes the read.
func (r *Read) openFeed() kafka.Feed { return r.fetcher.Open(r.request.Topic, r.wake) }

func (r *Read) wake() {
	select {
	case r.woken <- struct{}{}:
	default:
	}
}

func (r *Read) rangeOf(e offsetRange) kafka.Range {
	return kafka.Range{From: kafka.Cursor{TopicID: r.bounds.topicID, Offset: e.from}, End: e.to}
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
		switch {
		case run == nil && s.read.isDecoding():
			return nil, nil
		case run == nil:
			if err := s.wait(deadline); err != nil {
				return nil, err
			}
		case run.Kind == kafka.Messages:
			current.from, s.quiet = run.List[run.Len()-1].Offset+1, 0
			if s.read.withinTimes(run) {
				return run, nil
			}
		case run.Kind == kafka.Passed:
			current.from, s.quiet = run.Next.Offset, 0
		case run.Kind == kafka.Trouble:
			s.trouble = run.Err
		default:
			return nil, run.Err
		}
	}
	return nil, io.EOF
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
			t.feed = s.read.openFeed()
			t.feed.Start(t.ID, s.read.rangeOf(t.offsetRange))
		}
	}
}

// wait fails once the broker has sent nothing for the timeout. A read that follows has no such limit.
func (s *scan) wait(deadline time.Time) error {
	r, start := s.read, time.Now()
	if r.request.Follow {
		r.wait(time.Until(deadline))
		return nil
	}
	if s.quiet >= r.timeout {
		current := s.ranges[0]
		return fmt.Errorf("%s sent nothing for %v, at offset %d of %d: %w", current.Partition, r.timeout, current.from, current.to,
			cmp.Or(s.trouble, r.fetcher.Explain(kafka.ErrTimedOut)))
	}
	r.wait(min(time.Until(deadline), r.timeout-s.quiet))
	s.quiet += time.Since(start)
	return nil
}

func (s *scan) dropCurrent() {
	if feed := s.ranges[0].feed; feed != nil {
		feed.Close()
	}
	s.ranges = s.ranges[1:]
}

// dropIf gives up what is left of the current partition, if it passes a test.
func (s *scan) dropIf(test func(partition int32) bool) {
	if len(s.ranges) > 0 && test(s.ranges[0].ID) {
		s.dropCurrent()
	}
}

// stop leaves the fetcher fetching nothing.
func (s *scan) stop() {
	for len(s.ranges) > 0 {
		s.dropCurrent()
	}
}
