package sub

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/table/option"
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
		s.eachStreamOf(sub, func(st *stream) {
			if st.hold != nil {
				reason = max(reason, st.hold.Text)
			}
		})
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
	return names(s.partitions(func(p *partition) bool { return p.state != gone })), s.rebalances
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

// Checkpoint returns the next offset of each assigned partition, for exactly
// the rows that targets have accepted.
func (s *Subscriber) Checkpoint() (*table.Table, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Left out for want of a position, a partition would start at its earliest offset.
	for deadline := s.deadline(); s.awaitsPositions(); s.unlocked(func() { time.Sleep(time.Millisecond) }) {
		if time.Now().After(deadline) {
			return nil, fmt.Errorf("no checkpoint can be taken before the broker has said where each partition starts: %w", kafka.ErrTimedOut)
		}
	}
	if s.running != nil {
		return nil, errors.New("no checkpoint can be taken inside a target: its batch is neither accepted nor failed")
	}
	// A partition that is not assigned at this moment still has rows in the
	// targets, and left out it would start again from its earliest offset.
	rows := table.New("sij", "topic", "partition", "offset")
	listed := map[kafka.Partition]int64{}
	for _, sub := range s.subs {
		for name, offset := range sub.start.checkpoint {
			if sub.takes(name.Topic) {
				listed[name] = offset
			}
		}
	}
	for _, p := range s.partitions(func(p *partition) bool { return p.next != kafka.NoOffset && p.stream.sub != nil }) {
		for to := range p.stream.applied {
			if !to.deadLetter {
				return nil, fmt.Errorf("no checkpoint can be taken: some routes have taken a batch of %s that others have not", p.Topic)
			}
		}
		listed[p.Partition] = p.next
	}
	for _, name := range slices.SortedFunc(maps.Keys(listed), kafka.Partition.Compare) {
		rows.AppendRow(name.Topic, name.ID, listed[name])
	}
	return rows, nil
}

// awaitsPositions reports whether a partition that is the alias's has no position yet.
func (s *Subscriber) awaitsPositions() bool {
	undiscovered := func(sub *subscription) bool { return !sub.grouped && !sub.handFed && !sub.discovered }
	return slices.ContainsFunc(s.subs, undiscovered) || len(s.partitions(func(p *partition) bool {
		sub := p.stream.sub
		return sub != nil && p.next == kafka.NoOffset && (p.state != gone || !sub.grouped && !sub.handFed || slices.Contains(s.byHand, p.Partition))
	})) > 0
}

// Offsets describes the assigned partitions.
func (s *Subscriber) Offsets(reader *kafka.Consumer) (*table.Table, error) {
	client, err := s.anyConsumer()
	if err != nil {
		return nil, err
	}
	deadline := s.deadline()
	_ = s.commitAccepted(deadline) // a failure goes to errcb, and shows here as lag in committed

	s.mu.Lock()
	assigned := s.partitions(func(p *partition) bool { return p.state != gone || slices.Contains(s.byHand, p.Partition) })
	positions := make([]kafka.Position, len(assigned))
	var inGroup []kafka.Partition
	for i, p := range assigned {
		if positions[i] = p.at(p.next); s.commitsApply(p) {
			inGroup = append(inGroup, p.Partition)
		}
	}
	s.mu.Unlock()

	committed, err := client.Committed(inGroup, deadline)
	if err != nil {
		return nil, err
	}
	return describeOffsets(reader, positions, committed, deadline)
}

// describeOffsets returns topic, partition, committed, position, low, high and lag.
func describeOffsets(reader *kafka.Consumer, positions []kafka.Position, committed map[kafka.Partition]int64, deadline time.Time) (*table.Table, error) {
	partitions := make([]kafka.Partition, len(positions))
	for i, p := range positions {
		partitions[i] = p.Partition
	}
	lows, highs, err := watermarks(reader, partitions, deadline)
	if err != nil {
		return nil, err
	}
	rows := table.New("sijjjjj", "topic", "partition", "committed", "position", "low", "high", "lag")
	for _, p := range positions {
		low, high, position := lows[p.Partition], highs[p.Partition], p.Offset
		stored, known := committed[p.Partition]
		if !known || stored == kafka.NoOffset {
			stored = table.Long.Null()
		}
		if position == kafka.NoOffset {
			if position = stored; stored < 0 {
				position = low
			}
		}
		rows.AppendRow(p.Topic, p.ID, stored, position, low, high, high-position)
	}
	return rows, nil
}
