package sub

import (
	"slices"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// backlog is a topic's runs that are waiting to be decoded, in order.
type backlog struct {
	runs            []*kafka.Run
	messages, bytes int
	// since is when the next batch began to fill.
	since time.Time
}

func (b *backlog) isFull() bool { return b.messages >= kafka.RunMessages || b.bytes >= kafka.RunBytes }

func (b *backlog) count(run *kafka.Run, sign int) {
	b.messages += sign * run.Len()
	b.bytes += sign * run.SizeWithGaps()
}

func (b *backlog) push(run *kafka.Run) {
	if len(b.runs) == 0 {
		b.since = time.Now()
	}
	b.runs = append(b.runs, run)
	b.count(run, 1)
}

func (b *backlog) pushFront(run *kafka.Run) {
	b.runs = slices.Insert(b.runs, 0, run)
	b.count(run, 1)
}

// pop takes up to most messages from the first run.
func (b *backlog) pop(most int) *kafka.Run {
	run := b.runs[0]
	b.count(run, -1)
	if most >= run.Len() {
		b.runs[0], b.runs = nil, b.runs[1:]
		return run
	}
	b.runs[0] = run.Cut(most)
	b.count(b.runs[0], 1)
	return run
}

// popJoined takes up to most messages as one run, so that small runs which piled
// up behind a slow target go to it together. It copies no run of large bytes or more.
func (b *backlog) popJoined(most, large int) *kafka.Run {
	run := b.pop(most)
	if run.SizeWithGaps() >= large {
		return run
	}
	var joined *kafka.Run
	for len(b.runs) > 0 && run.Len() < most {
		n := min(b.runs[0].Len(), most-run.Len())
		if size := b.runs[0].Slice(0, n).SizeWithGaps(); size >= large || run.SizeWithGaps()+size > kafka.RunBytes {
			break
		}
		if joined == nil {
			joined = kafka.RunOf(&table.Messages{Topic: run.Topic})
			joined.AppendAll(&run.Messages)
			run.Release()
			run = joined
		}
		more := b.pop(n)
		joined.AppendAll(&more.Messages)
		more.Release()
	}
	return run
}
