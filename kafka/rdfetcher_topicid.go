package kafka

import (
	"maps"
	"slices"
	"time"
)

// librdkafka carries on at the same offset in a topic that was deleted and created
// again, and does not say which log a message came from. So a run waits here until
// the topic's id has been seen unchanged at about the time that it was taken.

const (
	// checkLife is how long before a run its check may have been. It is less than
	// the half second for which librdkafka backs off when its topic goes. If a new
	// log did arrive sooner, the next check would still deliver it from its start.
	checkLife = 250 * time.Millisecond
	// startCheckLife lets a partition start on the check that found its offset.
	startCheckLife = 20 * time.Millisecond
	checkTimeout   = time.Second
)

// pendingRun is a run, and the earliest time whose check will do for it.
type pendingRun struct {
	*Run
	checkSince time.Time
}

// checkSince returns the earliest time whose check will do for a run that is taken now.
// librdkafka learns a topic's id as it starts to fetch, and so meets a new log with
// no back-off. Runs from soon after an assign therefore need a check of their own.
func (feed *rdFeed) checkSince() time.Time {
	now := time.Now()
	if now.Sub(feed.assignedAt) < 2*checkLife {
		return now
	}
	return now.Add(-checkLife)
}

// checkTopicIDs lets through the runs and partitions that have had their check,
// and asks for the checks that are lacking. It returns the feeds to wake.
func (f *rdFetcher) checkTopicIDs() (woken []*rdFeed) {
	wanted := map[string]bool{}
	for feed := range f.feeds {
		seen, before := f.cluster.lastSeen(feed.topic), feed.checked
		// Under a steady flow the next check is asked for early, so that no run waits.
		life := f.cluster.config.Refresh + time.Second
		if feed.checked < len(feed.runs) {
			life = checkLife / 2
		}
		feed.applyCheck(seen)
		if feed.checked < len(feed.runs) || len(feed.unchecked) > 0 || time.Since(seen.at) > life {
			wanted[feed.topic] = true
		}
		if feed.checked > before {
			woken = append(woken, feed)
		}
	}
	if len(wanted) > 0 && !f.checking {
		f.checking = true
		go Guard(nil, func() { f.check(slices.Sorted(maps.Keys(wanted))) })
	}
	return woken
}

func (f *rdFetcher) check(topics []string) {
	defer f.locked(func() {
		f.checking = false
		f.wakeLoop()
	})
	sent := time.Now()
	if _, err := f.cluster.Describe(topics, sent.Add(checkTimeout)); err == nil {
		return
	}
	// With no answer, what was fetched is given. A new log is noticed when one comes.
	time.Sleep(time.Until(sent.Add(checkLife)))
	for _, topic := range topics {
		f.cluster.noteID(topic, "", sent)
	}
}

func (feed *rdFeed) applyCheck(seen topicIDAnswer) {
	if seen.id != feed.topicID {
		feed.changeTopicID(seen.id)
	}
	for len(feed.unchecked) > 0 && !seen.at.Before(feed.unchecked[0].started.Add(-startCheckLife)) {
		p := feed.unchecked[0]
		feed.unchecked = feed.unchecked[1:]
		if p.state == rdUnchecked {
			p.moveTo(rdWaiting)
			p.followTopicID()
		}
	}
	for feed.checked < len(feed.runs) && !seen.at.Before(feed.runs[feed.checked].checkSince) {
		feed.checked++
	}
}

// changeTopicID drops the runs that could be of either log.
func (feed *rdFeed) changeTopicID(id string) {
	var changed []*rdPartition
	for _, p := range feed.partitions {
		if p.state != rdUnchecked && !p.From.SameLog(Cursor{TopicID: id}) {
			changed = append(changed, p)
		}
	}
	feed.topicID = id
	if len(changed) == 0 {
		return
	}
	for _, run := range feed.runs[feed.checked:] {
		feed.bytes -= sizeOf(run.Run)
	}
	feed.runs = feed.runs[:feed.checked]
	// The others lost their runs too, so they could not go on from where they are.
	for _, p := range feed.partitions {
		if p.state != rdUnchecked {
			p.restart()
		}
	}
}

func (p *rdPartition) followTopicID() {
	if !p.From.SameLog(Cursor{TopicID: p.feed.topicID}) {
		p.restart()
	} else if p.From.TopicID == "" {
		p.From.TopicID = p.feed.topicID
	}
}

// forgetOldLogs replaces a client that has fetched a topic's last log, before it
// fetches the new one. librdkafka can keep a partition's old leader epoch, and then
// ignores the new log's leader for good. It reports whether the client is fit to use.
func (f *rdFetcher) forgetOldLogs() bool {
	knowsOldLog := false
	f.locked(func() {
		for feed := range f.feeds {
			fetched := Cursor{TopicID: f.topicIDs[feed.topic]}
			knowsOldLog = knowsOldLog || f.needsAssign && len(feed.partitions) > 0 && !fetched.SameLog(Cursor{TopicID: feed.topicID})
		}
	})
	if !knowsOldLog {
		return true
	}
	err := f.connect()
	if err != nil {
		f.queue.recentError.note(codeOf(err), err.Error())
	}
	return err == nil
}

// restart goes to the start of the topic's new log.
func (p *rdPartition) restart() {
	gap := RecreatedGap(p.Partition, p.feed.topicID)
	p.From, p.SkipUnreadable, p.search = gap.Next, false, nil
	p.moveTo(rdWaiting)
	p.feed.push(gap, time.Time{})
}
