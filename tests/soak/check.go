package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// kind is a promise that a history can break.
type kind string

const (
	lost           kind = "lost"
	committedEarly kind = "committed early"
	outOfOrder     kind = "out of order"
	producedTwice  kind = "produced twice"
	invented       kind = "invented"
	repeated       kind = "repeated"
	stale          kind = "stale"
	fromBacklog    kind = "from before the start"
	noGap          kind = "no gap notice"
	falseGap       kind = "false gap notice"
	noOutput       kind = "no output"
)

// violation is every breach of one kind.
type violation struct {
	kind  kind
	count int64
	first string
}

func (v violation) String() string { return fmt.Sprintf("%s: %d, first %s", v.kind, v.count, v.first) }

// verdict is what check makes of a history.
type verdict struct {
	violations []violation
	// allowedRepeats counts the deliveries that came again as docs/guarantees.md says they may.
	allowedRepeats int64
}

// slot is what was accepted at one offset.
type slot struct {
	at     moment // of its first acceptance, or 0 for none
	number int64
	by     int // the last consumer to accept it
}

type checker struct {
	*history
	verdict
	slots map[int32][]slot
}

// check compares what was acknowledged, delivered and committed. The topic has
// no transactions or compaction, so every offset holds a message.
func check(h *history) verdict {
	c := &checker{history: h, slots: map[int32][]slot{}}
	c.checkEachConsumersOrder()
	c.replay()
	c.checkNumbers()
	c.checkCommits()
	c.checkOwnership()
	c.checkGaps()
	c.checkOutputs()
	return c.verdict
}

func (c *checker) report(k kind, format string, args ...any) {
	if i := slices.IndexFunc(c.violations, func(v violation) bool { return v.kind == k }); i >= 0 {
		c.violations[i].count++
		return
	}
	c.violations = append(c.violations, violation{k, 1, fmt.Sprintf(format, args...)})
}

// checkEachConsumersOrder allows no step back, since a partition that returns
// to a consumer resumes where that one stopped.
func (c *checker) checkEachConsumersOrder() {
	for id, consumer := range c.consumers {
		next := map[int32]int64{}
		for _, r := range consumer.accepted {
			if r.Offset < next[r.Partition] {
				c.report(outOfOrder, "consumer %d went back in partition %d from offset %d to %d", id, r.Partition, next[r.Partition], r.Offset)
			}
			next[r.Partition] = r.Offset + r.Count
		}
	}
}

// replay fills the slots in order of time.
func (c *checker) replay() {
	type delivery struct {
		run
		by int
	}
	var all []delivery
	for id, consumer := range c.consumers {
		for _, r := range consumer.accepted {
			all = append(all, delivery{r, id})
		}
	}
	slices.SortStableFunc(all, func(a, b delivery) int { return cmp.Compare(a.At, b.At) })
	for _, d := range all {
		slots := c.slots[d.Partition]
		reached := int64(len(slots))
		slots = append(slots, make([]slot, max(d.Offset+d.Count-reached, 0))...)
		c.slots[d.Partition] = slots
		for i := range d.Count {
			offset, s := d.Offset+i, &slots[d.Offset+i]
			if s.at != 0 {
				c.checkRepeat(mark{d.At, d.Partition, offset}, *s, d.by, d.Number+i)
				s.by = d.by
				continue
			}
			if offset < reached {
				c.report(outOfOrder, "partition %d offset %d came after offset %d", d.Partition, offset, reached-1)
			}
			*s = slot{d.At, d.Number + i, d.by}
		}
	}
}

func (c *checker) checkRepeat(m mark, earlier slot, by int, number int64) {
	switch {
	case number != earlier.number:
		c.report(invented, "partition %d offset %d was message %d and then %d", m.Partition, m.Offset, earlier.number, number)
	case c.mayRepeat(earlier.by, m) || c.mayHaveLagged(by, m):
		c.allowedRepeats++
	default:
		c.report(repeated, "partition %d offset %d, to consumer %d and then %d", m.Partition, m.Offset, earlier.by, by)
	}
}

// mayRepeat reports whether a consumer was entitled to leave a message uncommitted.
func (c *checker) mayRepeat(id int, m mark) bool {
	consumer := &c.consumers[id]
	excused := consumer.killed || c.upsetAt(consumer.cutShort)
	ownedUntil := consumer.cutShort
	// One that lost its session can be killed before it learns of that, and so before it warns.
	if consumer.killed && m.At < ownedUntil && c.inOneUpset(m.At, ownedUntil) {
		ownedUntil = m.At
	}
	return excused && m.Offset >= c.committedBy(ownedUntil, m.Partition) || c.warned(consumer, m)
}

// mayHaveLagged reports whether a consumer may have been delivering on a
// session that it had lost, behind the partition's new owner.
func (c *checker) mayHaveLagged(id int, m mark) bool {
	return c.upsetAt(m.At) && c.warned(&c.consumers[id], m)
}

// warned takes no warning from a quiet time, when a rebalance must repeat nothing.
func (c *checker) warned(consumer *life, m mark) bool {
	return slices.ContainsFunc(consumer.warnings, func(w mark) bool {
		return w.Partition == m.Partition && w.Offset <= m.Offset && c.upsetAt(w.At)
	})
}

func (c *checker) upsetAt(at moment) bool { return c.inOneUpset(at, at) }

func (c *checker) inOneUpset(from, to moment) bool {
	return slices.ContainsFunc(c.upsets, func(p period) bool { return p.from <= from && to <= p.to })
}

func (c *checker) committedBy(at moment, partition int32) int64 {
	after, _ := slices.BinarySearchFunc(c.commits, at, func(m mark, at moment) int { return cmp.Compare(m.At, at) })
	for _, commit := range slices.Backward(c.commits[:after]) {
		if commit.Partition == partition {
			return commit.Offset
		}
	}
	return 0
}

func (c *checker) checkNumbers() {
	seen := make([]bool, c.acknowledged)
	for partition, slots := range c.slots {
		last := int64(-1)
		for offset, s := range slots {
			switch {
			case s.at == 0:
				continue
			case int64(offset) < c.backlog[partition]:
				c.report(fromBacklog, "partition %d offset %d", partition, offset)
				continue
			case s.number < c.first || s.number >= c.first+c.acknowledged:
				c.report(invented, "message %d, at partition %d offset %d", s.number, partition, offset)
				continue
			case seen[s.number-c.first]:
				c.report(producedTwice, "message %d, at partition %d offset %d", s.number, partition, offset)
			case s.number < last:
				c.report(outOfOrder, "message %d is after %d, at partition %d offset %d", s.number, last, partition, offset)
			}
			seen[s.number-c.first], last = true, s.number
		}
	}
	for i, found := range seen {
		if !found {
			c.report(lost, "message %d", c.first+int64(i))
		}
	}
}

func (c *checker) checkCommits() {
	checked := map[int32]int64{}
	for _, commit := range c.commits {
		slots := c.slots[commit.Partition]
		for offset := max(checked[commit.Partition], c.backlog[commit.Partition]); offset < commit.Offset; offset++ {
			if offset >= int64(len(slots)) || slots[offset].at == 0 || slots[offset].at > commit.At {
				c.report(committedEarly, "partition %d offset %d", commit.Partition, offset)
			}
		}
		checked[commit.Partition] = max(checked[commit.Partition], commit.Offset)
	}
}

// checkOwnership lets a member that has lost a partition finish the batch that
// it has, but not start one that the new owner has committed.
func (c *checker) checkOwnership() {
	for id, consumer := range c.consumers {
		for _, r := range consumer.accepted {
			if committed := c.committedBy(r.Asked, r.Partition); r.Offset < committed {
				c.report(stale, "consumer %d was given partition %d offset %d when %d was committed", id, r.Partition, r.Offset, committed)
			}
		}
	}
}

// checkGaps asks for a notice only of a consumer that read a partition across
// the change of log. Kafka deletes a group's offsets with the topic, so another
// may have no way to know.
func (c *checker) checkGaps() {
	for id, consumer := range c.consumers {
		if c.replaces == nil && len(consumer.gaps) > 0 {
			c.report(falseGap, "to consumer %d, of partition %d", id, consumer.gaps[0].Partition)
		}
	}
	if c.replaces == nil {
		return
	}
	before := &checker{history: c.replaces, slots: map[int32][]slot{}}
	before.replay()
	for partition, old := range before.slots {
		id := old[len(old)-1].by
		consumer := &c.consumers[id]
		carriedOn := slices.ContainsFunc(consumer.accepted, func(r run) bool { return r.Partition == partition && r.Offset == 0 })
		told := slices.ContainsFunc(consumer.gaps, func(m mark) bool { return m.Partition == partition })
		if carriedOn && !told {
			c.report(noGap, "to consumer %d, of partition %d", id, partition)
		}
	}
}

// checkOutputs wants an output for every committed input. There may be several.
func (c *checker) checkOutputs() {
	if !c.pipeline {
		return
	}
	published := map[int64]bool{}
	for _, r := range c.outputs {
		for i := range r.Count {
			published[r.Number+i] = true
		}
	}
	for partition, slots := range c.slots {
		committed := min(c.committedBy(math.MaxInt64, partition), int64(len(slots)))
		for offset, s := range slots[:committed] {
			if s.at != 0 && !published[s.number] {
				c.report(noOutput, "for message %d, at partition %d offset %d", s.number, partition, offset)
			}
		}
	}
}
