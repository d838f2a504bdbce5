package read

import (
	"io"
	"slices"
	"time"

	"github.com/qkafka/qkafka/kafka"
)

// lookInterval is how often a read that follows looks for new partitions.
const lookInterval = time.Second

// follower gives the messages that are written after a read's plan was made. It
// starts exactly where the plan ended, so that nothing is missed or repeated.
type follower struct {
	read *Read
	// topics take turns: the one that gave a run goes last.
	topics []*followedTopic
}

type followedTopic struct {
	read *Read
	name string
	feed kafka.Feed
	// open holds the end of each partition that may give more.
	open map[int32]int64
	// known is how many partitions have been considered.
	known int
	// counts brings the topic's number of partitions from a look-up that runs beside the read.
	counts chan int
}

func newFollower(r *Read) *follower {
	f := &follower{read: r}
	for _, name := range r.bounds.topics {
		t := &followedTopic{read: r, name: name, feed: r.openFeed(name), open: map[int32]int64{}, counts: make(chan int, 1)}
		t.addPartitions(len(r.bounds.described[name].Replicas))
		f.topics = append(f.topics, t)
	}
	return f
}

// next returns the next run, nil if none came before the deadline, or io.EOF once the bounds allow no more.
func (f *follower) next(deadline time.Time) (*kafka.Run, error) {
	for time.Now().Before(deadline) {
		for i, t := range f.topics {
			if run, err := t.next(); run != nil || err != nil {
				f.topics = append(slices.Delete(f.topics, i, i+1), t)
				return run, err
			}
		}
		if !slices.ContainsFunc(f.topics, func(t *followedTopic) bool { return len(t.open) > 0 }) {
			return nil, io.EOF
		}
		if f.read.isDecoding() {
			break
		}
		f.read.wait(time.Until(deadline))
	}
	return nil, nil
}

func (f *follower) stop() {
	for _, t := range f.topics {
		t.feed.Close()
	}
}

func (t *followedTopic) addPartitions(count int) {
	r := t.read
	for ; t.known < count; t.known++ {
		p := kafka.Partition{Topic: t.name, ID: int32(t.known)}
		if unread := r.bounds.offsetsOf(p.ID).within(offsetRange{r.bounds.ends[p], unbounded}); unread.from < unread.to {
			// An offset that has not been written yet cannot be fetched from.
			t.feed.Start(p.ID, r.rangeOf(t.name, offsetRange{r.bounds.ends[p], unread.to}))
			t.open[p.ID] = unread.to
		}
	}
	time.AfterFunc(lookInterval, func() {
		kafka.Guard(nil, func() {
			// A broker that does not answer is waited for, as the fetch waits for it.
			topic, _ := kafka.DescribeTopic(r.cluster, t.name, time.Now().Add(r.timeout))
			t.counts <- len(topic.Replicas)
		})
	})
}

// next returns the topic's next run, or nil if none is waiting.
func (t *followedTopic) next() (*kafka.Run, error) {
	r := t.read
	for id := range t.open {
		if r.leftIn(kafka.Partition{Topic: t.name, ID: id}) == 0 {
			t.feed.Stop(id)
			delete(t.open, id)
		}
	}
	if len(t.counts) > 0 {
		t.addPartitions(<-t.counts)
	}
	for len(t.open) > 0 {
		switch run := t.feed.Next(); {
		case run == nil:
			return nil, nil
		case run.Kind == kafka.Messages:
			run.List = run.Filter(r.bounds.takesOffset).List
			if r.withinTimes(run) {
				return run, nil
			}
		case run.Kind == kafka.Passed && run.Next.Offset >= t.open[run.Partition.ID]:
			delete(t.open, run.Partition.ID)
		case run.Kind == kafka.Gap || run.Kind == kafka.Unreadable:
			return nil, run.Err
		}
	}
	return nil, nil
}
