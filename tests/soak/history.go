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

// history is all that one seed was seen to do.
type history struct {
	// acknowledged is how many messages, numbered from 0, the producer was told had arrived.
	acknowledged int64
	consumers    []life
	// commits are in order of time, each stamped after the broker had shown it.
	commits []mark
	// upsets are the times when commits could be refused or sessions lost.
	upsets []period
}

// life is one consumer process's part in a history.
type life struct {
	accepted []run
	// warnings are its notices of code rebalance: rows from Offset on may repeat.
	warnings []mark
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
}

type period struct{ from, to moment }
