package sub

import (
	"errors"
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
	// txn is nil unless the batch commits in a transaction.
	txn *uncommitted
}

// state is that of the batch's outputs. A transaction that has not ended counts as one more.
func (u unconfirmed) state() (pending int, failure error) {
	pending, failure = u.outputs.State()
	if u.txn == nil || failure != nil {
		return pending, failure
	}
	open, failure := u.txn.outcome.State()
	return pending + open, failure
}

func (u unconfirmed) failure() error {
	pending, err := u.state()
	if err == nil && pending > 0 && u.txn != nil {
		return fmt.Errorf("a transaction is not committed yet: %w", kafka.ErrTimedOut)
	}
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
	b.stream.unconfirmed = append(b.stream.unconfirmed, unconfirmed{outputs: b.Outputs, from: b.positions()})
}

// positions returns where each of the batch's partitions stands now.
func (b *Batch) positions() kafka.Cursors {
	from := kafka.Cursors{}
	for _, span := range b.spans {
		p := b.stream.partitions[span.Partition]
		from[p.Partition] = p.next
	}
	return from
}

// confirmOutputs lets commits pass the batches whose messages have been delivered.
// At one whose messages failed, it goes back and holds the topic.
func (s *Subscriber) confirmOutputs(st *stream) {
	for len(st.unconfirmed) > 0 {
		pending, err := st.unconfirmed[0].state()
		if err != nil && !s.isRunning(st) {
			s.holdForOutputs(st, err)
		}
		if err != nil || pending > 0 {
			return
		}
		st.unconfirmed[0] = unconfirmed{} // frees its messages
		st.unconfirmed = st.unconfirmed[1:]
		s.commits.want()
	}
}

func (s *Subscriber) holdForOutputs(st *stream, cause error) {
	failed, at := st.unconfirmed[0], inTopic(st.topic)
	where := st.topic
	if len(failed.from) > 0 { // it is empty once a transaction's partitions are revoked
		first := failed.from.Partitions()[0]
		at = first.At(failed.from[first].Offset)
		where = fmt.Sprintf("%s offset %d", first, at.Offset)
	}
	text := fmt.Sprintf("%s is held, as what its target published was not delivered: %v", where, cause)
	if failed.txn != nil {
		text = fmt.Sprintf("%s and the rows after it will come again: %v", where, cause)
	}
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
	h := &hold{Notice: kafka.Notice{Code: kafka.CodeDelivery, Position: at, Text: text}}
	if st.hold != nil && st.hold.retry.IsZero() && errors.Is(cause, kafka.ErrRebalanced) {
		s.host.Notify(h.resumeIfRebalanced(cause).Notice) // the earlier hold is still the user's to end
		s.needsReconcile = true
		return
	}
	s.hold(st, h.resumeIfRebalanced(cause))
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
	_, err := st.unconfirmed[0].state()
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
			_, failure := u.state()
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
