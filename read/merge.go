package read

import (
	"io"
	"slices"
	"sync"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// mergedBytes is about the size of a merged run.
const mergedBytes = 2 << 20

// merge gives the messages of a scan's ranges by time. It always takes the earliest of
// the partitions' next messages, and among equals that of the first range. It works
// before decoding, so all that comes after it sees ordinary runs.
type merge struct {
	scan   *scan
	inputs *mergeInputs
	// heads is a heap of the inputs that have a message.
	heads []head
	// starved are the inputs whose next message is not known. Nothing can be taken until it is.
	starved []*mergeInput
	out     *table.Messages // nil until a message is taken
	// end is io.EOF or a failure. It waits until out has been given.
	end error
}

// head is the time of an input's next message, and the input's index.
type head struct {
	time  int64
	input int
}

func (h head) isBefore(o head) bool { return h.time < o.time || h.time == o.time && h.input < o.input }

var mergedRuns = sync.Pool{New: func() any { return new(table.Messages) }}

// scanOfPlan returns a scan of all that the read takes, in the order that was asked for.
func (r *Read) scanOfPlan() *scan {
	s := r.scanOf(slices.Clone(r.plan))
	if r.bounds.byTime && len(s.ranges) > 1 {
		inputs := newMergeInputs(s)
		s.merge = &merge{scan: s, inputs: inputs, starved: slices.Clone(inputs.all)}
	}
	return s
}

// next returns the next run, nil if none came before the deadline, or io.EOF.
func (m *merge) next(deadline time.Time) (*kafka.Run, error) {
	r := m.scan.read
	for m.end == nil && !m.isFull() {
		if !time.Now().Before(deadline) {
			return nil, nil
		}
		m.end = m.inputs.poll()
		m.starved = slices.DeleteFunc(m.starved, m.admit)
		switch {
		case m.end != nil:
		case len(m.starved) == 0 && len(m.heads) == 0:
			m.end = io.EOF
		case len(m.starved) == 0:
			m.take()
		case m.out != nil && int64(m.out.Len()) >= r.left:
			return m.give(), nil
		case r.isDecoding():
			return nil, nil
		default:
			m.end = m.scan.wait(m.starved[0].partitionRange, deadline)
		}
	}
	if m.out == nil {
		return nil, m.end
	}
	return m.give(), nil
}

func (m *merge) isFull() bool {
	return m.out != nil && (m.out.Len() >= kafka.RunMessages || len(m.out.Bytes) >= mergedBytes)
}

func (m *merge) give() *kafka.Run {
	out := m.out
	m.out = nil
	return kafka.PooledRun(*out, func() {
		if cap(out.Bytes) <= 4*mergedBytes {
			mergedRuns.Put(out)
		}
	})
}

// admit puts an input in the heap if it has a message. It reports false if one is still to come.
func (m *merge) admit(in *mergeInput) bool {
	if len(in.runs) == 0 {
		return in.from >= in.to
	}
	m.heads = append(m.heads, head{in.runs[0].List[0].Time, in.index})
	for i := len(m.heads) - 1; i > 0 && m.heads[i].isBefore(m.heads[(i-1)/2]); i = (i - 1) / 2 {
		m.heads[i], m.heads[(i-1)/2] = m.heads[(i-1)/2], m.heads[i]
	}
	return true
}

// take moves messages to out, until that is full or an input has used up a run.
func (m *merge) take() {
	if m.out == nil {
		m.out = mergedRuns.Get().(*table.Messages)
		*m.out = table.Messages{Topic: m.scan.ranges[0].Topic, List: m.out.List[:0], Bytes: m.out.Bytes[:0]}
		if topics := m.scan.read.bounds.topics; len(topics) > 1 {
			m.out.Topics = topics
		}
	}
	for !m.isFull() {
		in := m.inputs.all[m.heads[0].input]
		run := in.runs[0]
		rest := run.List[in.merged:]
		taken := rest[:m.leading(rest[:min(len(rest), kafka.RunMessages-m.out.Len())])]
		m.out.AppendEach(taken, run.Bytes, in.topic)
		in.merged += len(taken)
		if len(taken) == len(rest) {
			m.inputs.dropRun(in)
			m.starved = append(m.starved, in)
			m.heads[0] = m.heads[len(m.heads)-1]
			m.heads = m.heads[:len(m.heads)-1]
			m.siftDown()
			return
		}
		m.heads[0].time = rest[len(taken)].Time
		m.siftDown()
	}
}

// leading returns how many of the first input's messages come before those of every other.
func (m *merge) leading(list []table.Message) int {
	if len(m.heads) == 1 {
		return len(list)
	}
	second := m.heads[1]
	if len(m.heads) > 2 && m.heads[2].isBefore(second) {
		second = m.heads[2]
	}
	count := 1
	for count < len(list) && (head{list[count].Time, m.heads[0].input}).isBefore(second) {
		count++
	}
	return count
}

// siftDown restores the heap after a change to its first item. container/heap would
// make several interface calls for each message.
func (m *merge) siftDown() {
	heads := m.heads
	for i, child := 0, 1; child < len(heads); i, child = child, 2*child+1 {
		if child+1 < len(heads) && heads[child+1].isBefore(heads[child]) {
			child++
		}
		if !heads[child].isBefore(heads[i]) {
			return
		}
		heads[i], heads[child] = heads[child], heads[i]
	}
}

// dropIf fetches no more of the partitions that pass a test.
func (m *merge) dropIf(test func(kafka.Partition) bool) {
	for _, in := range m.inputs.all {
		if in.from < in.to && test(in.Partition) {
			in.from = in.to
			in.closeFeed()
		}
	}
}
