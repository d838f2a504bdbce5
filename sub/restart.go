package sub

import (
	"errors"

	"github.com/qkafka/qkafka/kafka"
)

// Forget drops the positions in a topic that has no subscription, so that the
// next one begins where its option start says.
func (s *Subscriber) Forget(topic string) (err error) {
	s.update(func() {
		switch st := s.streams[topic]; {
		case s.running != nil:
			err = errors.New("a topic cannot be started afresh inside a target")
		case s.owner(topic) != nil:
			err = errors.New("the alias has another subscription that takes " + topic + ": unsubscribe first")
		case st != nil:
			for _, p := range st.partitions {
				p.moveTo(kafka.NoCursor)
				p.pinned, p.notes, p.hadGap = kafka.NoCursor, notes{}, false
			}
		}
	})
	return err
}

// Gaps returns the partitions of a topic that have had a gap, and clears that record.
func (s *Subscriber) Gaps(topic string) (found []kafka.Partition) {
	s.update(func() {
		for _, p := range s.partitions(func(p *partition) bool { return p.Topic == topic && p.hadGap }) {
			p.hadGap = false
			found = append(found, p.Partition)
		}
	})
	return found
}
