package direct

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/qkafka/qkafka/kafka"
)

// requestTimeout bounds a request that is made in the background and tried again.
const requestTimeout = 5 * time.Second

// locateFromCache starts a new cursor with no round trip where the cluster has just
// described its topic. If that is out of date, the broker refuses the fetch.
func (f *fetcher) locateFromCache(c *cursor) {
	t := f.cluster.cached(c.Topic)
	if t.leaderOf(c.ID) >= 0 && t.ID == c.From.TopicID {
		f.locate(c, t)
	} else {
		c.relocate()
	}
}

// locateLoop finds leaders for the cursors that lack one. Now and then it asks about
// the others too, since a fetch from a follower or an old broker shows no change.
func (f *fetcher) locateLoop() {
	refresh := f.cluster.settings.Refresh
	timer, nextRefresh := time.NewTimer(refresh), time.Now().Add(refresh)
	defer timer.Stop()
	for {
		select {
		case <-f.ctx.Done():
			return
		case <-f.needsLeaders:
		case <-timer.C:
		}
		all := !time.Now().Before(nextRefresh)
		if all {
			nextRefresh = time.Now().Add(refresh)
		}
		var due []*cursor
		var next time.Time
		f.locked(func() { due, next = f.dueCursors(all, nextRefresh) })
		timer.Reset(time.Until(next))
		if len(due) > 0 {
			f.locateAll(due)
		}
	}
}

// dueCursors returns the cursors to ask about now, and when the next is due.
func (f *fetcher) dueCursors(all bool, next time.Time) (due []*cursor, _ time.Time) {
	now := time.Now()
	for c := range f.unlocated {
		if !c.retryAt.After(now) {
			due = append(due, c)
		} else if c.retryAt.Before(next) {
			next = c.retryAt
		}
	}
	for _, s := range f.sources {
		if all {
			due = slices.AppendSeq(due, maps.Keys(s.cursors))
		}
	}
	return due, next
}

func (f *fetcher) locateAll(cursors []*cursor) {
	names := map[string]bool{}
	for _, c := range cursors {
		names[c.Topic] = true
	}
	ctx, cancel := context.WithTimeout(f.ctx, requestTimeout)
	defer cancel()
	topics, err := f.cluster.metadata(ctx, f.client, slices.Collect(maps.Keys(names)))
	if err != nil {
		f.report("finding the partitions' leaders", err)
	}
	f.update(func() {
		for _, c := range cursors {
			t := topics[c.Topic]
			if f.unlocated[c] {
				f.locate(c, t)
			} else if c.source != nil && t != nil && t.Err == nil && c.hasMoved(t) {
				c.relocate()
			}
		}
	})
}

func (c *cursor) hasMoved(t *topic) bool {
	return t.id != c.topicID || t.leaderOf(c.ID) < 0 || t.epochs[c.ID] != c.leaderEpoch ||
		c.source.broker != c.leader && time.Now().After(c.followerUntil)
}

// locate sends a cursor on its way by its topic's metadata, which may be nil.
func (f *fetcher) locate(c *cursor, t *topic) {
	delete(f.unlocated, c)
	if t != nil && t.Err == nil {
		if !c.From.SameLog(kafka.Cursor{TopicID: t.ID}) {
			c.jump(kafka.RecreatedGap(c.Partition, t.ID))
		}
		c.From.TopicID, c.topicID = t.ID, t.id
	}
	leader := t.leaderOf(c.ID)
	if leader < 0 {
		c.relocate()
		return
	}
	epoch := t.epochs[c.ID]
	if c.outOfRange || c.lastEpoch >= 0 && epoch > c.lastEpoch && epoch != c.leaderEpoch {
		checked := *c
		f.spawn(func() { f.checkPosition(c, &checked, leader, epoch) })
		return
	}
	c.leader, c.leaderEpoch = leader, epoch
	c.fetchFrom(leader)
}

// checkPosition asks a leader whether its log still leads up to a cursor. was is a copy of the cursor.
func (f *fetcher) checkPosition(c, was *cursor, leader, epoch int32) {
	ctx, cancel := context.WithTimeout(f.ctx, requestTimeout)
	defer cancel()
	gap, err := f.findGap(ctx, was, leader, epoch)
	if err != nil && !isTransient(err) {
		f.report("checking the position in "+c.Topic, err)
	}
	f.update(func() {
		switch {
		case c.isStopped():
		case err != nil:
			c.relocate()
		default:
			if gap != nil {
				c.jump(gap)
			}
			c.leader, c.leaderEpoch = leader, epoch
			c.fetchFrom(leader)
		}
	})
}

func (f *fetcher) findGap(ctx context.Context, c *cursor, leader, epoch int32) (*kafka.Run, error) {
	broker := f.client.Broker(int(leader))
	if c.lastEpoch >= 0 && epoch > c.lastEpoch {
		// After an unclean election, the new leader's log can differ from the one that we read.
		end, err := endOfEpoch(ctx, broker, c.Partition, c.lastEpoch, epoch)
		if err != nil {
			return nil, err
		}
		if end != kafka.NoOffset && end < c.From.Offset {
			return kafka.TruncatedGap(c.Partition, c.From, end), nil
		}
	}
	if !c.outOfRange {
		return nil, nil
	}
	lows, err := listOffsets(ctx, broker, []kafka.Partition{c.Partition}, kafka.Low, 0)
	switch low := lows[c.Partition]; {
	case err != nil:
		return nil, err
	case low > c.From.Offset:
		return kafka.RemovedGap(c.Partition, c.From, low), nil
	default:
		// Nothing says where the log came to differ, so all of it is read again.
		return kafka.TruncatedGap(c.Partition, c.From, low), nil
	}
}
