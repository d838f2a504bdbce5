package sub

import (
	"fmt"
	"slices"

	"github.com/qkafka/qkafka/kafka"
)

// unconfirmed is a batch whose targets have returned, and whose messages are still
// on their way. The host goes on to later batches, but no commit passes this one.
type unconfirmed struct {
	outputs *kafka.Outputs
	// from is where each of its partitions stood before it.
	from kafka.Cursors
}

func (u unconfirmed) failure() error {
	pending, err := u.outputs.State()
	if err == nil && pending > 0 {
		return fmt.Errorf("%d messages that a target published are not delivered yet: %w", pending, kafka.ErrTimedOut)
	}
	return err
}

// watchOutputs is called before the batch's partitions move.
func (b *Batch) watchOutputs() {
	if pending, err := b.Outputs.State(); pending == 0 && err == nil {
		return
	}
	from := kafka.Cursors{}
	for _, span := range b.spans {
		p := b.stream.partitions[span.Partition]
		from[p.Partition] = p.next
	}
	b.stream.unconfirmed = append(b.stream.unconfirmed, unconfirmed{b.Outputs, from})
}

// confirmOutputs lets commits pass the batches whose messages have been delivered.
// At one whose messages failed, it goes back and holds the topic.
func (s *Subscriber) confirmOutputs(st *stream) {
	for len(st.unconfirmed) > 0 {
		pending, err := st.unconfirmed[0].outputs.State()
		if err != nil && !s.isRunning(st) {
			s.holdForOutputs(st, err)
		}
		if err != nil || pending > 0 {
			return
		}
		st.unconfirmed = st.unconfirmed[1:]
		s.commits.want()
	}
}

func (s *Subscriber) holdForOutputs(st *stream, cause error) {
	failed := st.unconfirmed[0].from
	first := failed.Partitions()[0]
	st.rewind()
	for _, u := range st.unconfirmed {
		for name, from := range u.from {
			p := st.partitions[name.ID]
			p.notes.taken, p.outputsFailure = nil, cause
			if from.Before(p.next) {
				p.moveTo(from)
			}
			if from.Before(p.accepted) {
				p.accepted = from
			}
		}
	}
	st.unconfirmed = nil
	at := first.At(failed[first].Offset)
	s.hold(st, &hold{Notice: kafka.Notice{Code: kafka.CodeDelivery, Position: at, Text: fmt.Sprintf(
		"%s offset %d is held, as what its target published was not delivered: %v", first, at.Offset, cause)}})
}

// confirmed returns as much of a partition's position as has had its outputs delivered.
func (p *partition) confirmed(position kafka.Cursor) kafka.Cursor {
	for _, u := range p.stream.unconfirmed {
		if from, has := u.from[p.Partition]; has && from.Before(position) {
			return from
		}
	}
	return position
}

func (st *stream) hasPendingOutputs() bool {
	if len(st.unconfirmed) == 0 {
		return false
	}
	_, err := st.unconfirmed[0].outputs.State()
	return err == nil
}

func (s *Subscriber) hasPendingOutputs() bool {
	for _, st := range s.streams {
		if st.hasPendingOutputs() {
			return true
		}
	}
	return false
}

// undeliveredOutputs says why a closing alias has left accepted rows uncommitted, if it has.
func (s *Subscriber) undeliveredOutputs() error {
	for _, st := range s.streams {
		if len(st.unconfirmed) > 0 && s.commitsItself(st.sub) {
			return st.unconfirmed[0].failure()
		}
	}
	return nil
}

// awaitOutputs waits until all that was published for the rows before some cursors
// has been delivered, by the running batch too.
func (s *Subscriber) awaitOutputs(cursors kafka.Cursors) (err error) {
	var batches []unconfirmed
	s.view(func() {
		asked := map[*stream]bool{}
		for name, cursor := range cursors {
			p := s.partition(name)
			if p.outputsFailure != nil && cursor.SameLog(p.next) && cursor.Offset > s.deliveredTo(p) {
				err = fmt.Errorf("those rows must be delivered again, as what their target published was not: %w", p.outputsFailure)
			}
			asked[p.stream] = true
		}
		for st := range asked {
			batches = append(batches, st.unconfirmed...)
			if s.isRunning(st) {
				batches = append(batches, unconfirmed{outputs: s.running.Outputs})
			}
		}
	})
	if err != nil {
		return err
	}
	s.await(s.deadline(), func() bool {
		batches = slices.DeleteFunc(batches, func(u unconfirmed) bool { return u.failure() == nil })
		return len(batches) == 0 || slices.ContainsFunc(batches, func(u unconfirmed) bool {
			_, failure := u.outputs.State()
			return failure != nil
		})
	})
	for _, u := range batches {
		if err := u.failure(); err != nil {
			return err
		}
	}
	return nil
}
