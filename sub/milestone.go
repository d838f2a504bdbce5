package sub

import (
	"fmt"
	"maps"
	"time"

	"github.com/qkafka/qkafka/kafka"
)

// Milestone tells the host that a subscription has come to a point it asked to hear of.
type Milestone struct {
	// Name is the option's: caughtup or reached.
	Name  string
	Topic string
	// Host is that of the Request.
	Host any
}

// milestone is a point that each of a subscription's partitions must come to.
// It is nil where the host did not ask, or has been told.
type milestone struct {
	task
	// ends holds each partition's end, as it was when we first asked.
	ends map[kafka.Partition]int64
	// passed says that the host is to be told.
	passed bool
}

func newMilestone(wanted bool) *milestone {
	if !wanted {
		return nil
	}
	return &milestone{ends: map[kafka.Partition]int64{}}
}

func (m *milestone) isAhead() bool { return m != nil && !m.passed }

// isAtEnd needs an answer to the partition's fetch, since a stored offset may be
// past the end only because the log is a new one.
func (m *milestone) isAtEnd(p *partition) bool {
	end, known := m.ends[p.Partition]
	return known && p.next.Offset >= end && p.state >= fetching
}

func (sub *subscription) forgetMilestoneEnds(p kafka.Partition) {
	if sub == nil {
		return
	}
	for _, m := range []*milestone{sub.catchUp, sub.reach} {
		if m != nil {
			delete(m.ends, p)
		}
	}
}

// isPastUntil reports whether every message from before until has had time to arrive.
func (s *Subscriber) isPastUntil(sub *subscription) bool {
	return sub.reach.isAhead() && s.hasCome(time.UnixMilli(sub.until+1).Add(sub.grace))
}

func (s *Subscriber) findMilestoneEnds() {
	for _, sub := range s.subs {
		if sub.catchUp.isAhead() {
			s.findEndsFor(sub, sub.catchUp)
		}
		if s.isPastUntil(sub) {
			s.findEndsFor(sub, sub.reach)
		}
	}
}

func (s *Subscriber) findEndsFor(sub *subscription, m *milestone) {
	lacking := names(s.partitions(func(p *partition) bool {
		_, known := m.ends[p.Partition]
		return p.stream.sub == sub && p.state != unassigned && !known
	}))
	if len(lacking) == 0 || !s.isDue(&m.task) {
		return
	}
	request := func(deadline time.Time) (map[kafka.Partition]int64, error) {
		return s.cluster().OffsetsAt(lacking, kafka.High, deadline)
	}
	startTask(s, &m.task, request, func(ends map[kafka.Partition]int64, err error) {
		if err != nil {
			s.notifyNowAndThen(kafka.CodeLibrary, inTopic(sub.Topic), fmt.Errorf("finding the end of %s: %w", sub.Topic, err))
			return
		}
		maps.Copy(m.ends, ends)
	})
}

func (s *Subscriber) checkMilestones() {
	for _, sub := range s.subs {
		if sub.catchUp.isAhead() {
			s.check(sub, sub.catchUp, sub.catchUp.isAtEnd)
		}
		if s.isPastUntil(sub) {
			s.check(sub, sub.reach, func(p *partition) bool { return p.isDrained() && (p.state == atUntil || sub.reach.isAtEnd(p)) })
		}
	}
}

func (s *Subscriber) check(sub *subscription, m *milestone, hasArrived func(*partition) bool) {
	isAssigned := func(p *partition) bool { return p.stream.sub == sub && p.state != unassigned }
	if s.anyPartition(func(p *partition) bool { return isAssigned(p) && !hasArrived(p) }) || !s.anyPartition(isAssigned) {
		return
	}
	m.passed = true
	s.host.Wake()
}

// Milestone returns the next milestone to tell the host of, or nil.
func (s *Subscriber) Milestone() *Milestone {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sub := range s.subs {
		switch {
		case sub.catchUp != nil && sub.catchUp.passed:
			sub.catchUp = nil
			return &Milestone{"caughtup", sub.Topic, sub.Host}
		case sub.reach != nil && sub.reach.passed:
			sub.reach = nil
			return &Milestone{"reached", sub.Topic, sub.Host}
		}
	}
	return nil
}
