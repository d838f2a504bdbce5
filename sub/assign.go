package sub

import (
	"fmt"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// Assign replaces the partitions that the alias follows by hand. They deliver
// to their topic's subscription, which then stays out of the group.
func (s *Subscriber) Assign(parts table.Value) error {
	cursors, err := parseAssignment(parts)
	if err != nil {
		return err
	}
	byHand, topics := map[kafka.Partition]bool{}, map[string]kafka.Topic{}
	for _, name := range cursors.Partitions() {
		topic, asked := topics[name.Topic]
		if !asked {
			topic, err = kafka.DescribeTopic(s.cluster(), name.Topic, s.deadline())
			if err != nil {
				return err
			}
			topics[name.Topic] = topic
		}
		if int(name.ID) >= len(topic.Replicas) {
			return fmt.Errorf("%s does not exist", name)
		}
		byHand[name] = true
	}
	s.update(func() {
		s.nextByHand = byHand
		s.whenIdle(func() {
			s.byHand = byHand
			for _, sub := range s.subs {
				if s.isByHand(sub.spec) {
					sub.source = fromAssign
				}
			}
			for name, cursor := range cursors {
				if p := s.partition(name); cursor.Offset != kafka.NoOffset {
					p.pin(inLog(cursor, topics[name.Topic]))
				}
			}
		})
	})
	return nil
}

// isByHand reports whether a subscription's topic has partitions assigned by hand.
func (s *Subscriber) isByHand(spec *spec) bool {
	for p := range s.nextByHand {
		// A pattern yields to a subscription that names the topic.
		if spec.takes(p.Topic) && (spec.pattern == nil || s.find(p.Topic) < 0) {
			return true
		}
	}
	return false
}

// sourceOf returns what makes a partition ours now, or noSource.
func (s *Subscriber) sourceOf(p *partition) source {
	switch source := p.stream.source(); {
	case source == fromGroup && p.grant == granted,
		source == fromAssign && s.byHand[p.Partition],
		source == fromMetadata && int(p.ID) < len(p.stream.described.Replicas):
		return source
	default:
		return noSource
	}
}

// assignPartitions takes on the partitions that have become ours, and gives up the others.
func (s *Subscriber) assignPartitions(st *stream) {
	for _, p := range st.partitions {
		source := s.sourceOf(p)
		if p.state != unassigned && source != p.source {
			st.rewind()
			p.on(revoke)
			st.locating = &task{} // an answer that is on its way is out of date
		}
		if p.state == unassigned && source != noSource {
			p.source = source
			p.on(assign)
		}
	}
}
