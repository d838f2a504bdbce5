package direct

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/kafka/recordbatch"
)

// cursor is one partition of a feed. It is with one source, or in the fetcher's
// unlocated, or being checked against its new leader, or stopped.
type cursor struct {
	kafka.Partition
	feed *feed
	// From is the offset to fetch next.
	kafka.Range
	source *source // nil unless it is being fetched

	topicID topicID
	// leader and leaderEpoch are as last located. lastEpoch is that of the last batch read, or -1.
	leader, leaderEpoch, lastEpoch int32
	// followerUntil is when a cursor that reads from a follower goes back to ask its leader.
	followerUntil time.Time
	// outOfRange says that the leader does not have From.
	outOfRange bool
	// retryAt and failures pace the search for a leader.
	retryAt  time.Time
	failures int

	// passed is how far the feed has been told that the partition goes, or NoOffset before the first answer.
	passed int64
	// served orders a request so that every partition gets its turn at the front.
	served uint64
	// bytesPerOffset is from the last answer, or 0.
	bytesPerOffset int64
}

// lastRead is where a partition's last batch ended, and its leader epoch.
type lastRead struct {
	next  kafka.Cursor
	epoch int32
}

// followerLease is how long a follower is read from before the leader is asked again.
const followerLease = 5 * time.Minute

func newCursor(feed *feed, partition int32, r kafka.Range) *cursor {
	c := &cursor{Partition: kafka.Partition{Topic: feed.topic, ID: partition}, feed: feed, Range: r,
		leader: -1, leaderEpoch: -1, lastEpoch: -1, passed: kafka.NoOffset}
	// A rebalance reopens a partition, often just as its leader changes. The log is still checked against what was read.
	if last, found := feed.fetcher.lastRead[c.Partition]; found && last.next.SameLog(r.From) && r.From.Offset <= last.next.Offset {
		c.lastEpoch = last.epoch
	}
	figures := feed.fetcher.figuresOf(c.Partition)
	figures.Active, figures.Next = true, r.From.Offset
	return c
}

func (c *cursor) isStopped() bool { return c.feed.cursors[c.ID] != c }

func (c *cursor) stop() {
	c.leaveSource()
	delete(c.feed.fetcher.unlocated, c)
	delete(c.feed.cursors, c.ID)
	c.feed.fetcher.figuresOf(c.Partition).Active = false
}

func (c *cursor) leaveSource() {
	if c.source != nil {
		delete(c.source.cursors, c)
		c.source = nil
	}
}

// fetchFrom gives the cursor to a broker's source.
func (c *cursor) fetchFrom(broker int32) {
	f := c.feed.fetcher
	c.leaveSource()
	c.source = f.sourceOf(broker)
	c.source.cursors[c] = true
	c.source.wake.send()
	figures := f.figuresOf(c.Partition)
	figures.Broker, figures.Leader = broker, c.leader
}

// relocate has the cursor's leader found again, less soon after each failure in a row.
func (c *cursor) relocate() {
	const firstWait = 10 * time.Millisecond
	f := c.feed.fetcher
	c.leaveSource()
	c.retryAt = time.Now()
	if c.failures > 0 {
		c.retryAt = c.retryAt.Add(min(firstWait<<min(c.failures-1, 10), f.cluster.settings.ErrorBackoff))
	}
	c.failures++
	f.unlocated[c] = true
	f.needsLeaders.send()
}

// jump queues a gap, and goes on from where it ends.
func (c *cursor) jump(gap *kafka.Run) {
	c.feed.pushEvent(gap)
	c.From, c.SkipUnreadable = gap.Next, false
	c.lastEpoch, c.passed, c.outOfRange = -1, kafka.NoOffset, false
}

// pass tells the feed how far the partition goes, unless it knows, and stops at the range's end.
func (c *cursor) pass() {
	next := kafka.Cursor{TopicID: c.From.TopicID, Offset: min(c.From.Offset, c.End)}
	if next.Offset != c.passed {
		c.passed = next.Offset
		c.feed.pushEvent(&kafka.Run{Kind: kafka.Passed, Partition: c.Partition, Next: next})
	}
	if c.From.Offset >= c.End {
		c.stop()
	}
}

// answer is a partition's part of a fetch response, with its batch headers read.
type answer struct {
	*kmsg.FetchResponseTopicPartition
	asked   *sessionEntry
	buffer  *buffer // that the data lies in, or nil
	batches []recordbatch.Batch
	next    int64
	epoch   int32
	// corrupt says why the headers could not be read past next.
	corrupt error
}

// take applies an answer to a fetch from the cursor's present offset.
func (c *cursor) take(a *answer) {
	if err := kerr.ErrorForCode(a.ErrorCode); err != nil {
		c.takeError(err)
		return
	}
	if a.PreferredReadReplica >= 0 && a.PreferredReadReplica != c.source.broker {
		c.followerUntil = time.Now().Add(followerLease)
		c.fetchFrom(a.PreferredReadReplica)
		return
	}
	c.failures = 0
	batches := slices.DeleteFunc(a.batches, func(b recordbatch.Batch) bool { return b.First >= c.End })
	if len(batches) > 0 {
		if f := c.feed.fetcher; c.FetchBytes > 0 {
			f.hintedBatchBytes = max(int32(len(batches[0].Bytes)), f.hintedBatchBytes-f.hintedBatchBytes/64)
		}
		c.feed.pushBatches(c.Partition, batches, a.buffer, c.Range)
		c.SkipUnreadable = false
	}
	if a.next > c.From.Offset {
		c.bytesPerOffset = int64(len(a.RecordBatches))/(a.next-c.From.Offset) + 1
		c.From.Offset, c.lastEpoch = a.next, max(a.epoch, c.lastEpoch)
		if f := c.feed.fetcher; !f.bounded {
			f.lastRead[c.Partition] = lastRead{c.From, c.lastEpoch}
		}
	}
	figures := c.feed.fetcher.figuresOf(c.Partition)
	figures.Low, figures.High, figures.Stable, figures.Next = a.LogStartOffset, a.HighWatermark, a.LastStableOffset, c.From.Offset
	c.pass()
	switch {
	case a.corrupt == nil || c.isStopped():
	case c.SkipUnreadable:
		c.jump(kafka.SkippedGap(c.Partition, c.From, c.From.Offset+1, a.corrupt))
	default:
		c.feed.pushEvent(kafka.UnreadableRun(c.Partition, c.From, a.corrupt))
		c.stop()
	}
}

func (c *cursor) takeError(err error) {
	switch {
	case errors.Is(err, kerr.OffsetOutOfRange):
		// A follower may only be behind, so the leader has the last word.
		c.outOfRange = c.source.broker == c.leader
	case !kerr.IsRetriable(err) && !errors.Is(err, kerr.InconsistentTopicID):
		c.feed.pushEvent(&kafka.Run{Kind: kafka.Trouble, Partition: c.Partition, Err: fmt.Errorf("%s: %w", c.Partition, err)})
	}
	c.relocate()
}
