package read

import (
	"slices"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

const (
	// mergeFeeds is the most feeds that a merge has open. Each can hold some megabytes.
	mergeFeeds = 16
	// windowsBytes is the size of one window of every partition together. Each holds two at most.
	windowsBytes = 64 << 20
	// indexBytes is the size of a table.Message.
	indexBytes = 40
)

// mergeInputs fetches every partition of a merge, in bounded memory. A few partitions
// keep a feed each. More take turns: each opens a feed, copies a window of messages
// out of it, and closes it. A record batch that is larger than a window is fetched again.
type mergeInputs struct {
	scan *scan
	all  []*mergeInput
	// window is a window's size in bytes, or 0 if the feeds stay open.
	window int
	// open have a feed, and waiting want one.
	open, waiting []*mergeInput
}

// mergeInput is one partition of a merge.
type mergeInput struct {
	*partitionRange
	index, topic int
	// runs are fetched and not yet merged. None is empty.
	runs []*kafka.Run
	// merged counts the messages that have been taken from the first run.
	merged int
	// isListed says that it is in open or waiting.
	isListed bool
	// asked is the offsets of the present window, and copied the bytes that it has given.
	asked  offsetRange
	copied int
	// span is how many offsets are likely to fill a window.
	span int64
}

func newMergeInputs(s *scan) *mergeInputs {
	const guessPerOffset = 128
	inputs := &mergeInputs{scan: s}
	if len(s.ranges) > mergeFeeds {
		inputs.window = max(windowsBytes/len(s.ranges), 1)
	}
	for i := range s.ranges {
		in := &mergeInput{partitionRange: &s.ranges[i], index: i, span: int64(inputs.window/guessPerOffset + 1)}
		in.topic = slices.Index(s.read.bounds.topics, in.Topic)
		inputs.all = append(inputs.all, in)
		inputs.listIfLow(in)
	}
	return inputs
}

func (ins *mergeInputs) listIfLow(in *mergeInput) {
	if in.isListed || in.from >= in.to {
		return
	}
	held := 0
	for _, run := range in.runs {
		held += cap(run.Bytes) + indexBytes*run.Len()
	}
	if held <= ins.window {
		in.isListed, ins.waiting = true, append(ins.waiting, in)
	}
}

// dropRun releases an input's first run, which has been merged.
func (ins *mergeInputs) dropRun(in *mergeInput) {
	in.runs[0].Release()
	in.runs, in.merged = slices.Delete(in.runs, 0, 1), 0
	ins.listIfLow(in)
}

// poll takes what the feeds have ready, and opens feeds for the inputs that wait.
func (ins *mergeInputs) poll() error {
	for _, in := range ins.open {
		if err := ins.pull(in); err != nil {
			return err
		}
		if in.feed == nil {
			in.isListed = false
			ins.listIfLow(in)
		}
	}
	ins.open = slices.DeleteFunc(ins.open, func(in *mergeInput) bool { return in.feed == nil })
	for len(ins.open) < mergeFeeds && len(ins.waiting) > 0 {
		if in := ins.waiting[0]; in.from < in.to {
			ins.start(in)
		}
		ins.waiting = ins.waiting[1:]
	}
	return nil
}

func (ins *mergeInputs) start(in *mergeInput) {
	r := ins.scan.read
	in.asked, in.copied = in.offsetRange, 0
	if ins.window > 0 {
		in.asked.to = in.from + min(in.span, in.to-in.from)
	}
	wanted := r.rangeOf(in.Topic, in.asked)
	wanted.FetchBytes = int32(ins.window)
	in.feed = r.openFeed(in.Topic)
	in.feed.Start(in.ID, wanted)
	ins.open = append(ins.open, in)
}

// pull takes one run from a feed that stays open, or all that has come of a window.
func (ins *mergeInputs) pull(in *mergeInput) error {
	for in.feed != nil && (ins.window > 0 || len(in.runs) == 0) {
		run := in.feed.Next()
		if run == nil {
			return nil
		}
		if ins.window > 0 && run.Kind == kafka.Messages {
			run = in.copyOf(run, ins.window)
		}
		run, err := ins.scan.accept(in.partitionRange, run)
		if err != nil {
			return err
		}
		if run != nil {
			in.runs = append(in.runs, run)
		}
		if in.from >= in.asked.to || ins.window > 0 && in.copied >= ins.window {
			in.closeFeed()
			// A compacted log can have long stretches with no message, so growth is bounded.
			const mostGrowth = 8
			growth := min(float64(ins.window)/float64(in.copied+1), mostGrowth)
			in.span = max(int64(growth*float64(in.from-in.asked.from)), 1)
		}
	}
	return nil
}

// copyOf releases a run, which may keep a whole response alive, and returns a copy
// of as much of it as fills the window.
func (in *mergeInput) copyOf(run *kafka.Run, window int) *kafka.Run {
	defer run.Release()
	count, size := 0, 0
	for ; count < run.Len() && in.copied+size+indexBytes*count < window; count++ {
		size += run.List[count].Size()
	}
	in.copied += size + indexBytes*count
	kept := &table.Messages{Topic: run.Topic, List: make([]table.Message, 0, count), Bytes: make([]byte, 0, size)}
	for i := range count {
		kept.AppendFrom(&run.Messages, i)
	}
	return kafka.RunOf(kept)
}
