package sub

import (
	"fmt"
	"slices"
	"time"

	"github.com/qkafka/qkafka/kafka"
)

// membership is the alias's standing in its group.
type membership struct {
	// rebalances counts the group's assignments, and changes its revokes too.
	rebalances, changes int
	// lease is until when the granted partitions are sure to be this member's. A
	// process that was stopped for longer delivers nothing until it is renewed.
	lease   time.Time
	renewAt time.Time
	renewal task
	// releaseBy, unless zero, is when a revoke stops waiting for the running batch.
	releaseBy time.Time
}

func (m *membership) holdsLease() bool { return time.Now().Before(m.lease) }

// member is the Subscriber as its group sees it.
type member struct{ *Subscriber }

func (m member) Notify(n kafka.Notice) { m.host.Notify(n) }

// Stats adds the fetch figures, which are another client's.
func (m member) Stats(text string) {
	if stats := kafka.ParseStats(text); stats != nil {
		m.view(func() {
			if m.fetcher != nil {
				m.fetcher.AddStats(stats)
			}
			for _, p := range m.partitions(func(p *partition) bool { return p.state != unassigned }) {
				stats.SetCommitted(p.Partition, p.stored.Offset)
			}
		})
		text = stats.String()
	}
	m.host.Stats(text)
}

func (m member) Assigned(partitions []kafka.Partition) {
	m.update(func() {
		for _, name := range partitions {
			m.partition(name).receiveGrant()
		}
		for _, p := range m.partitions(func(p *partition) bool { return p.grant == notGranted && p.stream.source() == fromGroup }) {
			p.pinned = kafka.NoCursor // it was moved while it was ours, and is another member's now
		}
		m.membership.rebalances++
		m.membership.changes++
		m.membership.renewAt, m.membership.renewal.notBefore = time.Time{}, time.Time{}
		m.warnOfRepeats()
		m.needsReconcile = true
	})
}

// Revoked lets a running target finish with the partitions, and commits what
// was accepted, so that their next owner repeats nothing.
func (m member) Revoked(names []kafka.Partition, lost bool) {
	var partitions []*partition
	isRunning := func() bool {
		return slices.ContainsFunc(partitions, func(p *partition) bool { return m.isRunning(p.stream) })
	}
	var leaving bool
	releaseBy := time.Now().Add(m.config.MaxPoll / 2)
	m.update(func() {
		leaving = m.phase == closed
		for _, name := range names {
			p := m.partition(name)
			p.grant, partitions = revoking, append(partitions, p)
		}
		m.membership.changes++
		m.membership.releaseBy = releaseBy
		if lost {
			m.membership.lease = time.Time{}
		}
		m.needsReconcile = true
	})
	if leaving {
		return
	}
	m.await(releaseBy, func() bool { return !isRunning() })
	if !lost {
		m.await(m.deadline(), func() bool {
			return !slices.ContainsFunc(partitions, func(p *partition) bool { return p.stream.hasPendingOutputs() })
		})
		_ = m.commit(m.dueCommits, m.deadline()) // warnOfRepeats tells of a failure
	}
	m.update(func() {
		if isRunning() {
			m.running.outlived = true
		}
		if isRunning() && m.running.Transaction == nil { // a transaction has a notice when it is aborted
			m.host.Notify(kafka.Notice{Code: kafka.CodeRebalance, Position: m.running.run.Position(0), Text: fmt.Sprintf(
				"%s: the group took partitions while a target was running, so that batch may be delivered again", m.running.Topic)})
		}
		for _, p := range partitions {
			p.grant = notGranted
			p.abandonTransactions()
			if lost {
				m.warnIfUncommitted(p, "%s was lost with the group's session, with rows before offset %d uncommitted, so another member may get them again")
			}
		}
		m.membership.releaseBy, m.needsReconcile = time.Time{}, true
	})
}

// groupTopics lists the topics to join the group for. One that starts at its end
// waits for a try at storing that, which is refused while a join is in progress.
func (s *Subscriber) groupTopics() (topics []string) {
	for _, sub := range s.subs {
		if sub.source != fromGroup || s.storesOrigin(sub) && sub.origin.stage == originUnknown {
			continue
		}
		if sub.pattern == nil {
			topics = append(topics, sub.Topic)
			continue
		}
		for _, st := range s.streamsOf(sub) {
			topics = append(topics, st.topic)
		}
	}
	slices.Sort(topics)
	return topics
}

// renewLease asks the coordinator, three times in each lease, whether we are still a member.
func (s *Subscriber) renewLease() {
	m := &s.membership
	if !s.hasCome(m.renewAt) || !s.isDue(&m.renewal) {
		return
	}
	own := names(s.partitions(func(p *partition) bool { return p.grant != notGranted }))
	if len(own) == 0 {
		return
	}
	changes, asked := m.changes, time.Now()
	request := func(deadline time.Time) (struct{}, error) {
		return struct{}{}, s.group().Confirm(own[0], earlier(deadline, asked.Add(s.config.Lease)))
	}
	startTask(s, &m.renewal, request, func(_ struct{}, err error) {
		switch {
		case changes != m.changes:
		case err == nil:
			m.lease, m.renewAt = asked.Add(s.config.Lease), asked.Add(s.config.Lease/3)
			s.wakeIfReady()
		case !m.holdsLease():
			s.notifyNowAndThen(kafka.CodeRebalance, kafka.Nowhere, fmt.Errorf("no rows are delivered until the group confirms this member's partitions: %w", err))
		}
	})
}

func (s *Subscriber) wakeIfReady() {
	for _, st := range s.streams {
		if len(st.ready) > 0 && st.ready[0].result != nil {
			s.host.Wake()
			return
		}
	}
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// mayDeliver reports whether a stream's partitions are sure to be ours.
func (s *Subscriber) mayDeliver(st *stream) bool {
	return st.source() != fromGroup || s.membership.holdsLease()
}

// OwnedUntil returns the time until which no other member can have the running
// batch's partitions. limited is false where no group hands them out.
func (s *Subscriber) OwnedUntil(b *Batch) (until time.Time, limited bool) {
	s.view(func() {
		limited = b.sub.source == fromGroup
		if !b.outlived {
			until = s.membership.lease
		}
		if !s.membership.releaseBy.IsZero() {
			until = earlier(until, s.membership.releaseBy)
		}
	})
	return until, limited
}

// warnOfRepeats names each partition that went elsewhere with rows uncommitted.
func (s *Subscriber) warnOfRepeats() {
	for _, p := range s.partitions(func(p *partition) bool { return p.state == unassigned && p.delivered != kafka.NoOffset }) {
		s.warnIfUncommitted(p, "%s went to another member with rows before offset %d uncommitted, so it will get them again")
		p.delivered = kafka.NoOffset
	}
}

// warnIfUncommitted fills format with the partition and the offset after its last delivered row.
func (s *Subscriber) warnIfUncommitted(p *partition, format string) {
	if p.delivered != kafka.NoOffset && p.delivered > p.stored.Offset && p.stream.sub != nil {
		s.host.Notify(kafka.Notice{Code: kafka.CodeRebalance, Position: p.At(p.stored.Offset), Text: fmt.Sprintf(format, p.Partition, p.delivered)})
	}
}
