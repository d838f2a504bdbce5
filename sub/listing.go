package sub

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// NoSubscriptions returns the table that List gives, with no rows.
func NoSubscriptions() *table.Table {
	return table.New("sssjjjjbCjjj", "topic", "target", "decode", "messages", "rejected", "tombstones", "lastoffset", "paused",
		"reason", "ignored", "passed", "leftout")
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
			reason, c.ignored, c.passed, c.leftOut)
	}
	return list
}

// Assignment returns the partitions that are being followed, and the number of
// rebalances so far. It asks the broker nothing.
func (s *Subscriber) Assignment() (partitions []kafka.Partition, rebalances int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return names(s.partitions(func(p *partition) bool { return p.state != unassigned })), s.membership.rebalances
}

// Decoding returns how the subscription to a topic decodes it, or nil.
func (s *Subscriber) Decoding(topic string) *Decoding {
	s.mu.Lock()
	defer s.mu.Unlock()
	sub := s.owner(topic)
	if sub == nil {
		return nil
	}
	d := &Decoding{options: option.From(sub.Options)}
	if !sub.Routed {
		d.template, d.keys = sub.decode.Template, sub.decode.Keys
	}
	return d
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

// Offsets describes the assigned partitions.
func (s *Subscriber) Offsets() (*table.Table, error) {
	deadline := s.deadline()
	_ = s.commit(s.dueCommits, deadline) // a failure goes to errcb, and shows here as lag in committed

	positions := kafka.Cursors{}
	var inGroup []kafka.Partition
	s.view(func() {
		for _, p := range s.partitions(func(p *partition) bool { return p.state != unassigned || s.byHand[p.Partition] }) {
			positions[p.Partition] = p.next
			if s.usesOffsets(p.stream.sub) {
				inGroup = append(inGroup, p.Partition)
			}
		}
	})
	committed, err := s.group.Committed(inGroup, deadline)
	if err != nil {
		return nil, err
	}
	return describeOffsets(s.cluster, positions, committed, deadline)
}

// describeOffsets returns topic, partition, committed, position, low, high and lag.
func describeOffsets(cluster kafka.Cluster, positions, committed kafka.Cursors, deadline time.Time) (*table.Table, error) {
	partitions := positions.Partitions()
	lows, highs, err := kafka.Watermarks(cluster, partitions, deadline)
	if err != nil {
		return nil, err
	}
	rows := table.New("sijjjjj", "topic", "partition", "committed", "position", "low", "high", "lag")
	for _, p := range partitions {
		position := positions[p].Offset
		if position == kafka.NoOffset {
			position = committed.Of(p).Offset
		}
		if position == kafka.NoOffset {
			position = lows[p]
		}
		rows.AppendRow(p.Topic, p.ID, offsetOrNull(committed.Of(p)), position, lows[p], highs[p], highs[p]-position)
	}
	return rows, nil
}
