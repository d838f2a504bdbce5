package sub

import (
	"fmt"
	"io"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// Reader is a consumer that serves one bounded read at a time, and look-ups.
type Reader struct {
	*kafka.Consumer
	bell kafka.Bell
}

// NewReader makes a reader. It never joins a group or commits.
func NewReader(config *kafka.Config) (*Reader, error) {
	bell, err := kafka.NewBell()
	if err != nil {
		return nil, err
	}
	client, err := kafka.NewConsumer(config, kafka.Reader, bell, nil)
	if err != nil {
		bell.Close()
		return nil, err
	}
	return &Reader{client, bell}, nil
}

// Close frees the reader.
func (r *Reader) Close() {
	r.Consumer.Close()
	r.bell.Close()
}

// stretch is what is left to fetch of one partition, and what waits its turn.
type stretch struct {
	kafka.Partition
	extent
	active bool
	// passed is the client's position when last looked at.
	passed int64
	runs   []*kafka.Buffer
}

// Later partitions are fetched beside the current one up to these amounts, so
// that many small partitions do not each cost a round trip.
const (
	aheadMessages = 100_000
	aheadBytes    = 32 << 20
)

// scan gives the messages of some stretches, by partition and then offset.
type scan struct {
	reader    *Reader
	stretches []stretch
	takes     func(*table.Message) bool
	timeout   time.Duration
	quiet     time.Duration // spent waiting since the broker last sent anything
	held      int           // bytes in runs
	changed   bool          // whether steer has work
	trouble   error
	failure   error // met by takeAhead, and due when the runs before it have been given
}

func newScan(reader *Reader, stretches []stretch, takes func(*table.Message) bool, timeout time.Duration) *scan {
	return &scan{reader: reader, stretches: stretches, takes: takes, timeout: timeout, changed: true}
}

// next returns the next run, nil if none came before the deadline, or io.EOF.
func (s *scan) next(deadline time.Time) (*kafka.Buffer, error) {
	for len(s.stretches) > 0 {
		current := &s.stretches[0]
		if len(current.runs) > 0 {
			run := current.runs[0]
			current.runs, s.held = current.runs[1:], s.held-len(run.Bytes)
			return run, nil
		}
		if current.from >= current.to && !current.active {
			s.stretches, s.changed = s.stretches[1:], true
			continue
		}
		if s.failure != nil || !time.Now().Before(deadline) {
			return nil, s.failure
		}
		if err := s.fetch(deadline); err != nil {
			return nil, err
		}
	}
	return nil, io.EOF
}

// takeAhead takes what has arrived, unless a run is waiting already.
func (s *scan) takeAhead() {
	if current := &s.stretches[0]; len(current.runs) == 0 && current.from < current.to && s.failure == nil {
		_, s.failure = s.take()
	}
}

// take does the next piece of work that needs no wait, and reports whether there was any.
func (s *scan) take() (bool, error) {
	if s.changed && !s.reader.Pending() {
		return true, s.steer()
	}
	switch run, mark := s.reader.Take(); {
	case run != nil:
		return true, s.admit(run)
	case mark == nil:
		return false, nil
	case mark.Skipped:
		return true, fmt.Errorf("%s offset %d: %w", mark.Partition, mark.Offset, mark.Err)
	case mark.Err != nil:
		s.trouble = mark.Err
		return true, nil
	default:
		return true, s.admitEnd(mark.Position)
	}
}

func (s *scan) fetch(deadline time.Time) error {
	switch took, err := s.take(); {
	case took:
		return err
	case s.quiet >= s.timeout:
		current := s.stretches[0]
		if s.trouble == nil {
			s.trouble = s.reader.Explain(kafka.ErrTimedOut)
		}
		return fmt.Errorf("%s sent nothing for %v, at offset %d of %d: %w", current.Partition, s.timeout, current.from, current.to, s.trouble)
	default:
		start := time.Now()
		s.reader.Serve()
		s.reader.bell.Wait(min(time.Until(deadline), s.timeout-s.quiet))
		s.quiet += time.Since(start)
		s.noteMarkers()
	}
	return nil
}

// noteMarkers counts it as progress when the client has gone by transaction
// markers, since a run of aborted transactions gives nothing else.
func (s *scan) noteMarkers() {
	current := &s.stretches[0]
	if passed := s.reader.Passed(current.Partition); passed > max(current.passed, current.from) {
		current.passed, s.quiet = passed, 0
	}
}

// steer fetches the current partition and those next ones that fit, and no other.
func (s *scan) steer() error {
	s.changed = false
	var add []kafka.Position
	var remove []kafka.Partition
	ahead := int64(0)
	for i := range s.stretches {
		t := &s.stretches[i]
		if i > 0 {
			ahead += max(t.to-t.from, 0)
		}
		wanted := t.from < t.to && (i == 0 || ahead <= aheadMessages && s.held < aheadBytes)
		if wanted && !t.active {
			add = append(add, kafka.Position{Partition: t.Partition, Offset: t.from})
		} else if t.active && !wanted {
			remove = append(remove, t.Partition)
		}
		t.active = wanted
	}
	if len(remove) > 0 {
		if err := s.reader.Remove(remove); err != nil {
			return err
		}
	}
	if len(add) == 0 {
		return nil
	}
	return s.reader.Add(add)
}

func (s *scan) find(p kafka.Partition) *stretch {
	for i := range s.stretches {
		if t := &s.stretches[i]; t.Partition == p && t.active && t.from < t.to {
			return t
		}
	}
	return nil
}

func (s *scan) admit(run *kafka.Buffer) error {
	s.quiet = 0
	for from, to := 0, 0; from < run.Len(); from = to {
		to = from + samePartition(run.List[from:])
		t := s.find(positionOf(&run.Messages, from).Partition)
		if t == nil {
			continue
		}
		kept, err := s.admitInOrder(t, run.List[from:to])
		switch {
		case err != nil:
			return err
		case len(kept) == 0:
		case to-from == run.Len():
			run.List = kept
			s.keep(t, run)
			return nil
		default:
			part := &kafka.Buffer{Messages: table.Messages{Topic: run.Topic}}
			part.AppendAll(&table.Messages{List: kept, Bytes: run.Bytes})
			s.keep(t, part)
		}
	}
	run.Release()
	return nil
}

func (s *scan) keep(t *stretch, run *kafka.Buffer) {
	t.runs, s.held = append(t.runs, run), s.held+len(run.Bytes)
	s.changed = s.changed || s.held >= aheadBytes
}

func (s *scan) admitInOrder(t *stretch, messages []table.Message) ([]table.Message, error) {
	log := logBounds{client: s.reader.Consumer, partition: t.Partition}
	kept := messages[:0]
	for i := 0; i < len(messages) && t.from < t.to; i++ {
		m := &messages[i]
		if m.Offset != t.from {
			if err := log.lost(t.from, m.Offset); err != nil {
				return nil, err
			}
		}
		if t.from = m.Offset + 1; m.Offset < t.to && s.takes(m) {
			kept = append(kept, *m)
		}
	}
	s.changed = s.changed || t.from >= t.to
	return kept, nil
}

// admitEnd ends a stretch whose last offsets hold no message.
func (s *scan) admitEnd(end kafka.Position) (err error) {
	t := s.find(end.Partition)
	if t == nil {
		return nil
	}
	if log := (logBounds{client: s.reader.Consumer, partition: t.Partition}); log.movesTo(t.from, end.Offset) {
		err = log.lost(t.from, end.Offset)
	}
	t.from, s.changed, s.quiet = max(t.from, end.Offset), true, 0
	return err
}

// dropCurrent gives up what is left of the partition that next last gave.
func (s *scan) dropCurrent() {
	current := &s.stretches[0]
	for _, run := range current.runs {
		s.held -= len(run.Bytes)
		run.Release()
	}
	current.runs, current.to, s.changed = nil, current.from, true
}

// stop leaves the reader fetching nothing.
func (s *scan) stop() {
	for s.reader.Pending() {
		s.reader.Take()
	}
	for i := range s.stretches {
		s.stretches[i].to = 0
	}
	_ = s.steer() // it fails only for a partition that is not being fetched
	s.stretches = nil
}

// samePartition returns how many messages, from the first, share its partition.
func samePartition(messages []table.Message) int {
	n := 1
	for n < len(messages) && messages[n].Partition == messages[0].Partition {
		n++
	}
	return n
}
