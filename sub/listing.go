package sub

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// NoSubscriptions returns the table that List gives, with no rows.
func NoSubscriptions() *table.Table {
	return table.New("sssjjjjbCjjjb", "topic", "target", "decode", "messages", "rejected", "tombstones", "lastoffset", "paused",
		"reason", "ignored", "passed", "leftout", "waiting")
}

// List describes the subscriptions. target is a table's name, and otherwise null.
func (s *Subscriber) List() *table.Table {
	s.mu.Lock()
	defer s.mu.Unlock()
	list := NoSubscriptions()
	for _, sub := range s.subs {
		target, format, reason := "", sub.decode.Format, ""
		if !sub.Routed {
			target = sub.Targets[0].Name
		}
		if sub.wholeRaw() {
			format = "batch"
		}
		for _, st := range s.streamsOf(sub) {
			if st.hold != nil {
				reason = max(reason, st.hold.Text)
			}
		}
		c := sub.counts
		list.AppendRow(sub.Topic, target, format, c.messages, c.rejected, c.tombstones, c.lastOffset, reason != "",
			reason, c.ignored, c.passed, c.leftOut, s.awaitsGroup(sub))
	}
	return list
}

// awaitsGroup reports whether a subscription can deliver nothing until its group gives it a partition, or confirms those it has.
func (s *Subscriber) awaitsGroup(sub *subscription) bool {
	hasPartition := s.anyPartition(func(p *partition) bool { return p.stream.sub == sub && p.grant != notGranted })
	return sub.source == fromGroup && (!hasPartition || !s.membership.holdsLease())
}

// Assignment returns the partitions that are being followed, and the number of
// rebalances so far. It asks the broker nothing.
func (s *Subscriber) Assignment() (partitions []kafka.Partition, rebalances int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return names(s.partitions(func(p *partition) bool { return p.state != unassigned })), s.membership.rebalances
}

// Decoding returns the options of the subscription to a topic, and its table's
// columns and keys, for a read to decode the topic in the same way.
func (s *Subscriber) Decoding(topic string) (options table.Value, template *table.Table, keys []string, subscribed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sub := s.owner(topic)
	switch {
	case sub == nil:
		return nil, nil, nil, false
	case sub.Routed:
		return sub.Options, nil, nil, true
	default:
		return sub.Options, sub.decode.Template, sub.decode.Keys, true
	}
}

// Checkpoint returns the next offset of each partition that the alias has been
// given, with its topic's id, for exactly the rows that targets have accepted.
func (s *Subscriber) Checkpoint() (rows *table.Table, err error) {
	// Left out for want of a position, a partition would start at its earliest offset.
	isSettled := func() bool { return s.running != nil || !s.awaitsPositions() && !s.hasPendingOutputs() }
	s.await(s.deadline(), isSettled)
	s.view(func() { rows, err = s.checkpoint() })
	return rows, err
}

func (s *Subscriber) checkpoint() (*table.Table, error) {
	switch {
	case s.running != nil:
		return nil, errors.New("no checkpoint can be taken inside a target: its batch is neither accepted nor failed")
	case s.awaitsPositions():
		return nil, fmt.Errorf("no checkpoint can be taken before the broker has said where each partition starts: %w", kafka.ErrTimedOut)
	case s.hasPendingOutputs():
		return nil, fmt.Errorf("no checkpoint can be taken before what targets have published is delivered: %w", kafka.ErrTimedOut)
	}
	// A partition that is not assigned at this moment still has rows in the
	// targets, and left out it would start again from its earliest offset.
	cursors := kafka.Cursors{}
	for _, sub := range s.subs {
		for name, cursor := range sub.start.checkpoint {
			if sub.takes(name.Topic) {
				cursors[name] = cursor
			}
		}
	}
	for _, p := range s.partitions(func(p *partition) bool { return p.next != kafka.NoCursor && p.stream.sub != nil }) {
		if p.notes.takenEnd > p.next.Offset {
			return nil, fmt.Errorf("no checkpoint can be taken: some routes have taken a batch of %s that others have not", p.Topic)
		}
		cursors[p.Partition] = p.next
	}
	rows := table.New("sijs", "topic", "partition", "offset", "topicid")
	for _, name := range cursors.Partitions() {
		rows.AppendRow(name.Topic, name.ID, cursors[name].Offset, cursors[name].TopicID)
	}
	return rows, nil
}

// awaitsPositions reports whether a partition that is the alias's has no position yet.
func (s *Subscriber) awaitsPositions() bool {
	return slices.ContainsFunc(s.subs, func(sub *subscription) bool { return sub.source == fromMetadata && !sub.discovered }) ||
		s.anyPartition(func(p *partition) bool { return p.state == locating && p.next == kafka.NoCursor })
}

// Committed returns the group's cursors for some partitions.
func (s *Subscriber) Committed(partitions []kafka.Partition, deadline time.Time) (kafka.Cursors, error) {
	return s.group().Committed(partitions, deadline)
}

// Positions returns each assigned partition's next offset, and the group's where that concerns it.
func (s *Subscriber) Positions(deadline time.Time) (positions, committed kafka.Cursors, err error) {
	_ = s.commit(s.dueCommits, deadline) // a failure goes to errcb, and shows here as lag in committed

	positions = kafka.Cursors{}
	var inGroup []kafka.Partition
	s.view(func() {
		for _, p := range s.partitions(func(p *partition) bool { return p.state != unassigned || s.byHand[p.Partition] }) {
			positions[p.Partition] = p.next
			if s.usesOffsets(p.stream.sub) {
				inGroup = append(inGroup, p.Partition)
			}
		}
	})
	committed, err = s.group().Committed(inGroup, deadline)
	return positions, committed, err
}
