package sub

import (
	"fmt"
	"slices"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// Assign replaces the partitions that the alias follows by hand. They deliver
// to their topic's subscription, which then stays out of the group.
func (s *Subscriber) Assign(parts table.Value, reader *kafka.Consumer) error {
	positions, err := parseAssignment(parts)
	if err != nil {
		return err
	}
	var byHand []kafka.Partition
	exists := map[kafka.Partition]bool{}
	for _, p := range positions {
		// Every topic has a partition 0, so this asks about each topic once.
		if !exists[kafka.Partition{Topic: p.Topic}] {
			partitions, err := partitionsOf(reader, p.Topic, s.deadline())
			if err != nil {
				return err
			}
			for _, name := range partitions {
				exists[name] = true
			}
		}
		if !exists[p.Partition] {
			return fmt.Errorf("%s does not exist", p.Partition)
		}
		byHand = append(byHand, p.Partition)
	}
	slices.SortFunc(byHand, kafka.Partition.Compare)

	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := s.consumer(kafka.Direct); err != nil {
		return err
	}
	s.nextByHand = slices.Compact(byHand)
	s.change(func() {
		s.byHand = s.nextByHand
		for _, sub := range s.subs {
			sub.handFed = sub.handFed || s.isByHand(sub.spec)
		}
		for _, position := range positions {
			if p := s.partition(position.Partition); position.Offset != kafka.NoOffset {
				p.pinned, p.next = !p.placed() || p.client != s.direct, position.Offset
				p.stream.rewind()
			}
		}
	})
	return nil
}

// isByHand reports whether a subscription's topic has partitions assigned by hand.
func (s *Subscriber) isByHand(spec *spec) bool {
	return slices.ContainsFunc(s.nextByHand, func(p kafka.Partition) bool { return s.ownerIs(spec, p.Topic) })
}

// ownerIs reports whether a spec takes a topic that no other subscription names.
func (s *Subscriber) ownerIs(spec *spec, topic string) bool {
	return spec.takes(topic) && (spec.pattern == nil || s.find(topic) < 0)
}
