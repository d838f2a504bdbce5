package sub

import (
	"slices"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// stream is one topic's messages between the consumer and the host.
type stream struct {
	topic      string
	sub        *subscription // nil while there is no target
	partitions map[int32]*partition

	backlog []*kafka.Buffer // taken in, not yet decoded
	ready   []*Batch        // decoded, or being decoded, in order

	// waitingSince is when the next batch began to fill.
	waitingSince time.Time
	lastMade     uint64 // the order of its latest batch

	hold *hold
	// retries counts the holds in a row that end by themselves.
	retries int
	// skips are messages that the user has sent to the rejects table, and why.
	skips map[kafka.Position]error
	// applied is how far each target got with batches that another target failed.
	applied map[sink]int64
}

// hold is why a topic is paused.
type hold struct {
	kafka.Notice
	// culprit is the fault of the one message that Position names, if it is to blame.
	culprit error
	// retry is when to resume unasked, if the fault is not the user's to mend.
	retry time.Time
}

// sink is one partition's rows for one route, or for the dead-letter topic.
type sink struct {
	partition  int32
	route      string
	deadLetter bool
}

func (s *Subscriber) partition(name kafka.Partition) *partition {
	st := s.streams[name.Topic]
	if st == nil {
		st = &stream{
			topic: name.Topic, sub: s.owner(name.Topic), partitions: map[int32]*partition{},
			skips: map[kafka.Position]error{}, applied: map[sink]int64{},
		}
		s.streams[name.Topic] = st
	}
	if st.partitions[name.ID] == nil {
		st.partitions[name.ID] = newPartition(st, name.ID)
	}
	return st.partitions[name.ID]
}

// partitions returns, in order, the partitions that pass a test.
func (s *Subscriber) partitions(test func(*partition) bool) (found []*partition) {
	for _, st := range s.streams {
		for _, p := range st.partitions {
			if test(p) {
				found = append(found, p)
			}
		}
	}
	slices.SortFunc(found, func(a, b *partition) int { return a.Compare(b.Partition) })
	return found
}

func names(partitions []*partition) []kafka.Partition {
	list := make([]kafka.Partition, len(partitions))
	for i, p := range partitions {
		list[i] = p.Partition
	}
	return list
}

// bind gives the stream to a subscription. Nothing prepared for another is
// delivered as it is.
func (st *stream) bind(sub *subscription) {
	last := st.sub
	st.sub = sub
	switch {
	case sub == last:
	case sub == nil || last == nil || sub.until != last.until:
		st.resume()
		st.rewind()
	default:
		st.unprepare()
	}
}

// unprepare sends the ready batches back to be decoded again.
func (st *stream) unprepare() {
	var runs []*kafka.Buffer
	for _, b := range st.ready {
		runs = append(runs, b.run)
	}
	st.backlog, st.ready = append(runs, st.backlog...), nil
}

// rewind drops all that was taken in, to be fetched again.
func (st *stream) rewind() {
	st.backlog, st.ready = nil, nil
	for _, p := range st.partitions {
		p.moveTo(p.next)
	}
}

func (st *stream) resume() { st.hold = nil }

// dropUnfetched drops what was taken in for partitions that are no longer fetching.
func (st *stream) dropUnfetched() {
	st.unprepare()
	var kept []*kafka.Buffer
	for _, run := range st.backlog {
		rest := filter(&run.Messages, func(m *table.Message) bool { return st.partitions[m.Partition].placed() })
		if rest.Len() > 0 {
			kept = append(kept, &kafka.Buffer{Messages: *rest})
		}
	}
	st.backlog = kept
}

// filter returns the messages that pass a test, sharing their bytes.
func filter(ms *table.Messages, test func(*table.Message) bool) *table.Messages {
	kept := &table.Messages{Topic: ms.Topic, Bytes: ms.Bytes}
	for i := range ms.List {
		if test(&ms.List[i]) {
			kept.List = append(kept.List, ms.List[i])
		}
	}
	return kept
}

// cut takes up to most messages from the backlog as one run. A message that is
// to be skipped goes alone.
func (st *stream) cut(most int) *kafka.Buffer {
	first := st.backlog[0]
	n := min(first.Len(), most)
	for i := 0; i < n && len(st.skips) > 0; i++ {
		if st.skips[positionOf(&first.Messages, i)] != nil {
			n = max(i, 1)
		}
	}
	run := st.take(n)

	// Small runs that piled up behind a slow target go to it together.
	for joined := false; len(st.backlog) > 0 && len(st.skips) == 0 && run.Len() < most; joined = true {
		next := st.backlog[0]
		n = min(next.Len(), most-run.Len())
		if run.Extent()+next.Slice(0, n).Extent() > kafka.RunBytes {
			break
		}
		if !joined {
			first, run = run, &kafka.Buffer{Messages: table.Messages{Topic: st.topic}}
			run.AppendAll(&first.Messages)
			first.Release()
		}
		more := st.take(n)
		run.AppendAll(&more.Messages)
		more.Release()
	}
	return run
}

// take takes the first n messages of the backlog's first run.
func (st *stream) take(n int) *kafka.Buffer {
	run := st.backlog[0]
	if n == run.Len() {
		st.backlog = slices.Delete(st.backlog, 0, 1)
		return run
	}
	st.backlog[0] = &kafka.Buffer{Messages: *run.Slice(n, run.Len())}
	return &kafka.Buffer{Messages: *run.Slice(0, n)}
}

func positionOf(ms *table.Messages, i int) kafka.Position {
	m := &ms.List[i]
	return kafka.Position{Partition: kafka.Partition{Topic: ms.Topic, ID: m.Partition}, Offset: m.Offset}
}

// forget drops the notes on messages that are now behind the position.
func (st *stream) forget() {
	for at := range st.skips {
		if at.Offset < st.partitions[at.ID].next {
			delete(st.skips, at)
		}
	}
	for to, end := range st.applied {
		if end <= st.partitions[to.partition].next {
			delete(st.applied, to)
		}
	}
}
