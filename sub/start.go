package sub

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/table/option"
)

// start is where a partition begins the first time that the alias is given it.
type start struct {
	stored bool
	// at is Unix milliseconds, kafka.Low or kafka.High.
	at         int64
	checkpoint map[kafka.Partition]int64
}

func parseStart(set *option.Set, grouped bool) start {
	value, given := set.Get("start")
	word, _ := table.Text(value)
	switch {
	case word == "stored" && !grouped:
		set.Fail("start", "there are no stored offsets without a group")
	case word == "stored" || !given && grouped:
		return start{stored: true}
	case word == "beginning" || !given:
	case word == "end":
		return start{at: kafka.High}
	case isListOfRows(value):
		positions, err := parsePositions(value, true)
		if err != nil {
			set.Fail("start", "%v", err)
		}
		checkpoint := map[kafka.Partition]int64{}
		for _, p := range positions {
			checkpoint[p.Partition] = p.Offset
		}
		return start{at: kafka.Low, checkpoint: checkpoint}
	default:
		if stamp, ok := option.Timestamp(value); ok && stamp != table.Timestamp.Null() {
			return start{at: firstMillis(stamp)}
		}
		set.Want("start", "stored, beginning, end, a timestamp or a checkpoint")
	}
	return start{at: kafka.Low}
}

// firstMillis returns the earliest message time that is not before a timestamp.
func firstMillis(stamp int64) int64 { return max(table.UnixMillis(stamp-1)+1, 0) }

// commitsApply reports whether the group's offsets concern the partition.
func (s *Subscriber) commitsApply(p *partition) bool {
	return s.config.Group != "" && (p.stream.sub == nil || p.stream.sub.grouped)
}

// place asks the broker where partitions are to start. If it does not say, they
// stay unplaced for the next reconcile.
func (s *Subscriber) place(client *kafka.Consumer, partitions []*partition) {
	inGroup := names(slices.DeleteFunc(slices.Clone(partitions), func(p *partition) bool { return !s.commitsApply(p) }))
	var committed map[kafka.Partition]int64
	var err error
	s.unlocked(func() { committed, err = client.Committed(inGroup, s.deadline()) })
	if err != nil {
		s.complain(fmt.Errorf("reading the group's offsets: %w", err))
		return
	}
	asks := map[int64][]*partition{}
	for _, p := range partitions {
		stored, known := committed[p.Partition]
		if !known {
			stored = kafka.NoOffset
		}
		offset, at, err := s.startOf(p, stored)
		switch {
		case err != nil:
			s.notify(kafka.CodeLibrary, p.at(kafka.NoOffset), fmt.Errorf("%s: %w", p.Partition, err))
		case offset == kafka.NoOffset:
			asks[at] = append(asks[at], p)
		default:
			p.begin(offset)
		}
		p.stored = stored
	}
	s.commits.want() // for what was accepted, and refused, before they were last revoked
	for at, asking := range asks {
		var offsets map[kafka.Partition]int64
		s.unlocked(func() { offsets, err = offsetsFrom(client, names(asking), at, s.deadline()) })
		if err != nil {
			s.complain(fmt.Errorf("finding where to start: %w", err))
			return
		}
		for _, p := range asking {
			if p.next == kafka.NoOffset { // unless Assign has given one meanwhile
				p.begin(offsets[p.Partition])
			}
		}
	}
}

func (p *partition) begin(offset int64) {
	if offset != p.next {
		p.accepted = kafka.NoOffset
	}
	p.moveTo(offset)
	p.on(place)
}

// startOf returns a partition's first offset, or else the time to look it up by.
func (s *Subscriber) startOf(p *partition, committed int64) (offset, at int64, err error) {
	if p.next != kafka.NoOffset {
		// An offset that we had already seen is an earlier run's, not another member's.
		if committed > p.next && committed != p.stored && !p.pinned {
			return committed, 0, nil
		}
		p.pinned = false
		return p.next, 0, nil
	}
	from := start{stored: true}
	if sub := p.stream.sub; sub != nil {
		from = sub.start
	}
	if offset, listed := from.checkpoint[p.Partition]; listed {
		return offset, 0, nil
	}
	switch {
	case from.at == kafka.High && p.late:
		return kafka.NoOffset, kafka.Low, nil
	case !from.stored:
		return kafka.NoOffset, from.at, nil
	case committed != kafka.NoOffset:
		return committed, 0, nil
	case s.config.Reset == kafka.ResetError:
		return 0, 0, errors.New("the group has no offset for it, and auto.offset.reset is error")
	case s.config.Reset == kafka.ResetLatest && !p.late:
		return kafka.NoOffset, kafka.High, nil
	default:
		return kafka.NoOffset, kafka.Low, nil
	}
}

// offsetsFrom returns each partition's first offset at or after a time, which
// is its end where there is none.
func offsetsFrom(client *kafka.Consumer, partitions []kafka.Partition, at int64, deadline time.Time) (map[kafka.Partition]int64, error) {
	if at < 0 {
		return client.OffsetsAt(partitions, at, deadline)
	}
	// The ends come first, so that a message written between the two is not passed.
	offsets, err := client.OffsetsAt(partitions, kafka.High, deadline)
	if err != nil {
		return nil, err
	}
	found, err := client.OffsetsAt(partitions, at, deadline)
	for p, offset := range found {
		if offset != kafka.NoOffset {
			offsets[p] = offset
		}
	}
	return offsets, err
}
