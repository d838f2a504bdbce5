package read

import (
	"slices"
	"time"

	"github.com/qkafka/qkafka/kafka"
)

const (
	// clockStepMillis is how far one broker's clock is allowed to step back.
	clockStepMillis = 1000
	// offsetsPerProbe is about how many messages can be fetched for the price of a probe.
	offsetsPerProbe = 2000
	probeBytes      = 16 << 10
)

// stopAtTime ends each range where no later message can be at or before until. With the
// option lateness the user has said where that is. Otherwise the log must show it.
func (r *Read) stopAtTime(ranges []partitionRange, until int64, deadline time.Time) error {
	slack, isGiven := r.bounds.lateness.Milliseconds(), r.bounds.lateness >= 0
	if !isGiven {
		slack = clockStepMillis
	}
	var partitions []kafka.Partition
	for _, p := range ranges {
		if isGiven || p.to-p.from >= 2*offsetsPerProbe {
			partitions = append(partitions, p.Partition)
		}
	}
	if len(partitions) == 0 {
		return nil
	}
	stops, err := r.cluster.OffsetsAt(partitions, max(until+slack+1, 0), deadline)
	if err != nil {
		return err
	}
	var checks []*clockCheck
	for i := range ranges {
		p := &ranges[i]
		stop, found := stops[p.Partition]
		switch {
		case !found || stop == kafka.NoOffset || stop >= p.to:
		case isGiven:
			p.to = stop
		default:
			checks = append(checks, newClockCheck(p, max(stop, p.from), until+slack))
		}
	}
	r.runChecks(checks, deadline)
	return nil
}

// clockCheck finds out whether the broker stamped the rest of a range, all of it after a time.
//
// A leader's stamps rise, but the next leader's clock may be behind. So it probes the
// first and the last message, and halves the offsets between two probes until it has
// seen the first message of each leader. A producer's stamp, or an early one, ends it,
// and the whole range is then read.
type clockCheck struct {
	*partitionRange
	stop, after int64
	// probes is how many more are worth their price.
	probes int64
	// asked is the offsets whose first message is wanted next.
	asked offsetRange
	// clear is the probe up to which all is well. It is nil at first.
	clear *probe
	// ahead are the later probes, with the nearest last.
	ahead  []probe
	isOver bool
}

// probe is the first message at or after from.
type probe struct {
	from, offset int64
	epoch        int32
}

func newClockCheck(p *partitionRange, stop, after int64) *clockCheck {
	probes := (p.to - stop) / offsetsPerProbe
	return &clockCheck{partitionRange: p, stop: stop, after: after, probes: probes, asked: offsetRange{stop, p.to}, isOver: probes < 2}
}

// answer takes the run that starts with the message asked for, or nil if there is none.
func (c *clockCheck) answer(run *kafka.Run) {
	c.probes--
	switch {
	case run == nil && c.clear == nil, run != nil && (!run.IsBrokerTime || run.List[0].Time <= c.after):
		c.isOver = true
		return
	case c.clear == nil:
		c.clear = &probe{c.asked.from, run.List[0].Offset, run.LeaderEpoch}
		c.asked = offsetRange{c.to - 1, c.to}
	case run != nil:
		c.ahead = append(c.ahead, probe{c.asked.from, run.List[0].Offset, run.LeaderEpoch})
	case len(c.ahead) == 0: // the log ends with a transaction's marker, or with aborted messages
		c.asked = offsetRange{c.asked.from - 1, c.asked.from}
	default:
		c.ahead[len(c.ahead)-1].from = c.asked.from
	}
	for len(c.ahead) > 0 {
		next := c.ahead[len(c.ahead)-1]
		if unseen := next.from - c.clear.offset - 1; unseen > 0 && next.epoch != c.clear.epoch {
			c.asked = offsetRange{c.clear.offset + 1 + unseen/2, next.from}
			break
		}
		c.clear, c.ahead = &next, c.ahead[:len(c.ahead)-1]
		if len(c.ahead) == 0 {
			c.to, c.isOver = c.stop, true
		}
	}
	c.isOver = c.isOver || c.probes == 0
}

// runChecks probes a topic's partitions together. A check that meets a fault leaves its
// range whole, and the read then meets the fault itself.
func (r *Read) runChecks(checks []*clockCheck, deadline time.Time) {
	for time.Now().Before(deadline) {
		checks = slices.DeleteFunc(checks, func(c *clockCheck) bool { return c.isOver })
		if len(checks) == 0 {
			return
		}
		feed, open := r.openFeed(checks[0].Topic), map[int32]*clockCheck{}
		for _, c := range checks {
			wanted := r.rangeOf(c.Topic, c.asked)
			wanted.FetchBytes = probeBytes
			feed.Start(c.ID, wanted)
			open[c.ID] = c
		}
		for len(open) > 0 && time.Now().Before(deadline) {
			if run := feed.Next(); run == nil {
				r.wait(time.Until(deadline))
			} else {
				answerCheck(feed, open, run)
			}
		}
		feed.Close()
	}
}

// answerCheck gives a run to the check that waits for it, if it settles that check's probe.
func answerCheck(feed kafka.Feed, open map[int32]*clockCheck, run *kafka.Run) {
	defer run.Release()
	if run.Kind == kafka.Messages && !run.IsOnePartition() { // such a run says nothing of its stamps
		for id, c := range open {
			c.isOver = true
			delete(open, id)
		}
		return
	}
	c := open[run.Partition.ID]
	switch {
	case c == nil, run.Kind == kafka.Passed && run.Next.Offset < c.asked.to:
		return
	case run.Kind == kafka.Messages:
		c.answer(run)
	case run.Kind == kafka.Passed:
		c.answer(nil)
	default:
		c.isOver = true
	}
	feed.Stop(c.ID)
	delete(open, c.ID)
}
