package sub

import (
	"fmt"
	"slices"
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
type milestone struct {
	wanted, due bool
	// ends holds each partition's end, as it was when the milestone was aimed.
	ends map[kafka.Partition]int64
}

// lateMillis is how long after until a message from before it may take to arrive.
const lateMillis = 250

func (s *Subscriber) partitionsOf(sub *subscription) []*partition {
	return s.partitions(func(p *partition) bool { return p.stream.sub == sub && p.state != gone })
}

// aimMilestones asks the broker for the ends that milestones lack.
func (s *Subscriber) aimMilestones() {
	for _, sub := range slices.Clone(s.subs) {
		s.aim(sub, &sub.catchUp)
		if time.Now().UnixMilli()-lateMillis > sub.until {
			s.aim(sub, &sub.reach)
		}
	}
	s.checkMilestones()
}

func (s *Subscriber) aim(sub *subscription, m *milestone) {
	if !m.wanted {
		return
	}
	lacking := slices.DeleteFunc(s.partitionsOf(sub), func(p *partition) bool {
		_, aimed := m.ends[p.Partition]
		return aimed
	})
	if len(lacking) == 0 {
		return
	}
	client := lacking[0].client
	var ends map[kafka.Partition]int64
	var err error
	if s.unlocked(func() { ends, err = client.OffsetsAt(names(lacking), kafka.High, s.deadline()) }); err != nil {
		s.complain(fmt.Errorf("finding the end of %s: %w", sub.Topic, err))
		return
	}
	for name, end := range m.ends {
		ends[name] = end
	}
	m.ends = ends
}

func (m *milestone) passedBy(p *partition) bool {
	end, aimed := m.ends[p.Partition]
	return aimed && p.next >= end
}

func (s *Subscriber) checkMilestones() {
	for _, sub := range s.subs {
		s.check(sub, &sub.catchUp, sub.catchUp.passedBy)
		s.check(sub, &sub.reach, func(p *partition) bool {
			return p.next >= p.queued && (p.stopped || sub.reach.passedBy(p))
		})
	}
}

func (s *Subscriber) check(sub *subscription, m *milestone, arrived func(*partition) bool) {
	if !m.wanted {
		return
	}
	partitions := s.partitionsOf(sub)
	if len(partitions) > 0 && !slices.ContainsFunc(partitions, func(p *partition) bool { return !p.placed() || !arrived(p) }) {
		*m = milestone{due: true}
		s.host.Wake()
	}
}

// Milestone returns the next milestone to tell the host of, or nil.
func (s *Subscriber) Milestone() *Milestone {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sub := range s.subs {
		switch {
		case sub.catchUp.due:
			sub.catchUp.due = false
			return &Milestone{"caughtup", sub.Topic, sub.Host}
		case sub.reach.due:
			sub.reach.due = false
			return &Milestone{"reached", sub.Topic, sub.Host}
		}
	}
	return nil
}
