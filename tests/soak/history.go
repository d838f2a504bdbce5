package main

import (
	"time"

	"golang.org/x/sys/unix"
)

// moment is a reading of the one clock that all the soak's processes share.
type moment = time.Duration

func now() moment {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &t) // it fails only for an unknown clock
	return moment(t.Nano())
}

// history is all that one log was seen to do. A topic that is deleted and
// created again has a new log.
type history struct {
	// replaces is the topic's log before this one, if it had one.
	replaces *history
	// created is when the deletion of that log began.
	created moment
	// acknowledged is how many messages, numbered from first, the producer was told had arrived.
	first, acknowledged int64
	// backlog is how many messages each partition had before a group started at its end.
	backlog   map[int32]int64
	consumers []life
	// commits are in order of time, each stamped after the broker had shown it.
	commits []mark
	// upsets are the times when commits could be refused or sessions lost.
	upsets []period
	// outputs are the runs named in the output topic, if the group is a pipeline.
	outputs  []run
	pipeline bool
}

// messages counts what the log holds.
func (h *history) messages() int64 {
	total := h.acknowledged
	for _, count := range h.backlog {
		total += count
	}
	return total
}

// addConsumer gives each log its part of a life, starting from the newest.
func (h *history) addConsumer(l life) {
	if h.replaces != nil {
		before := l
		before.accepted, l.accepted = split(l.accepted, func(r run) bool { return r.Number < h.first })
		before.gaps, l.gaps = split(l.gaps, func(m mark) bool { return m.At < h.created })
		h.replaces.addConsumer(before)
	}
	h.consumers = append(h.consumers, l)
}

func split[T any](all []T, test func(T) bool) (passed, failed []T) {
	for _, item := range all {
		if test(item) {
			passed = append(passed, item)
		} else {
			failed = append(failed, item)
		}
	}
	return passed, failed
}

// life is one consumer process's part in a history.
type life struct {
	accepted []run
	// warnings are its notices of code rebalance: rows from Offset on may repeat.
	warnings []mark
	// gaps are its notices of code gap.
	gaps []mark
	// cutShort, unless 0, is when it was killed or began a close that signalled.
	cutShort moment
	killed   bool
}

// mark is a place in a partition, at a moment.
type mark struct {
	At        moment
	Partition int32
	Offset    int64
}

// run is Count accepted messages whose offsets and numbers both go up by one.
type run struct {
	mark
	Number, Count int64
	// Asked is when the host asked for the batch. At is when it accepted it.
	Asked moment
}

type period struct{ from, to moment }
