package read

import (
	"io"
	"time"

	"github.com/qkafka/qkafka/kafka"
)

// lookInterval is how often a read that follows looks for new partitions.
const lookInterval = time.Second

// follower gives the messages that are written after a read's plan was made. It
// starts exactly where the plan ended, so that nothing is missed or repeated.
type follower struct {
	read *Read
	feed kafka.Feed
	// open holds the end of each partition that may give more.
	open map[int32]int64
	// known is how many partitions have been considered.
	known int
	// counts brings the topic's number of partitions from a look-up that runs beside the read.
	counts chan int
}

func newFollower(r *Read) *follower {
	f := &follower{read: r, feed: r.openFeed(), open: map[int32]int64{}, counts: make(chan int, 1)}
	f.addPartitions(r.bounds.partitionCount)
	return f
}

func (f *follower) addPartitions(count int) {
	r := f.read
	for ; f.known < count; f.known++ {
		p := kafka.Partition{Topic: r.request.Topic, ID: int32(f.known)}
		if unread := r.bounds.offsetsOf(p.ID).within(offsetRange{r.bounds.ends[p], unbounded}); unread.from < unread.to {
			// An offset that has not been written yet cannot be fetched from.
			f.feed.Start(p.ID, r.rangeOf(offsetRange{r.bounds.ends[p], unread.to}))
			f.open[p.ID] = unread.to
		}
	}
	time.AfterFunc(lookInterval, func() {
		kafka.Guard(nil, func() {
			// A broker that does not answer is waited for, as the fetch waits for it.
			topic, _ := kafka.DescribeTopic(r.cluster, r.request.Topic, time.Now().Add(r.timeout))
			f.counts <- len(topic.Replicas)
		})
	})
}

// next returns the next run, nil if none came before the deadline, or io.EOF once the bounds allow no more.
func (f *follower) next(deadline time.Time) (*kafka.Run, error) {
	r := f.read
	for id := range f.open {
		if r.leftIn(id) == 0 {
			f.feed.Stop(id)
			delete(f.open, id)
		}
	}
	for len(f.open) > 0 && time.Now().Before(deadline) {
		if len(f.counts) > 0 {
			f.addPartitions(<-f.counts)
		}
		switch run := f.feed.Next(); {
		case run == nil && r.isDecoding():
			return nil, nil
		case run == nil:
			r.wait(time.Until(deadline))
		case run.Kind == kafka.Messages:
			run.List = run.Filter(r.bounds.takesOffset).List
			if r.withinTimes(run) {
				return run, nil
			}
		case run.Kind == kafka.Passed && run.Next.Offset >= f.open[run.Partition.ID]:
			delete(f.open, run.Partition.ID)
		case run.Kind == kafka.Gap || run.Kind == kafka.Unreadable:
			return nil, run.Err
		}
	}
	if len(f.open) == 0 {
		return nil, io.EOF
	}
	return nil, nil
}
