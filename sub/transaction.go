package sub

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/qkafka/qkafka/kafka"
)

// Transactor is what a Subscriber needs of its alias's transactional producer.
type Transactor interface {
	// Init fences earlier producers of the transactional.id.
	Init(deadline time.Time) error
	Commit(txn *kafka.Transaction, deadline time.Time) error
	// Failed returns why it can make no more transactions, or nil.
	Failed() error
}

// A stream delivers no more while this much of it waits for the next transaction.
const (
	maxUncommittedBytes   = 16 << 20
	maxUncommittedBatches = 1024
)

// uncommitted is the transaction of an accepted batch. Those that pile up during one
// commit go to Kafka together in the next, so the host does not wait for the broker.
type uncommitted struct {
	*kafka.Transaction
	// revokes is each partition's count of revokes when the batch was delivered.
	revokes map[*partition]int
	// outcome has one item pending until the transaction has ended.
	outcome *kafka.Outputs
	// isSent says that the running commit has it.
	isSent bool
}

func (s *Subscriber) beginTransaction(b *Batch) {
	b.revokes = map[*partition]int{}
	for _, span := range b.spans {
		p := b.stream.partitions[span.Partition]
		b.revokes[p], p.lastRow = p.revokes, span.Last
	}
	if b.sub.transactional {
		b.Transaction = kafka.NewTransaction()
	}
}

// finishTransaction is Finish for a batch under commit transaction.
func (s *Subscriber) finishTransaction(b *Batch, applied int, failure error) {
	if failure == nil {
		failure = s.config.CheckAge(b.Transaction)
	}
	if failure == nil {
		failure = checkRevokes(b.revokes)
	}
	if failure == nil {
		u := unconfirmed{outputs: b.Outputs, from: b.positions(), txn: &uncommitted{Transaction: b.Transaction, revokes: b.revokes, outcome: kafka.NewOutputs(func() {})}}
		u.txn.outcome.Add(1)
		s.accept(b)
		maps.Copy(u.txn.Cursors, b.positions())
		b.stream.unconfirmed = append(b.stream.unconfirmed, u)
		s.endRun(nil)
		return
	}
	// What a function published is dropped, so it must have its rows again. A table keeps them.
	for i := range b.Parts[:applied] {
		if b.Parts[i].Target.Kind == Stored {
			b.noteTaken(&b.Parts[i])
		}
	}
	s.endRun(b.holdFor(kafka.CodeTarget, failure).resumeIfRebalanced(failure))
}

// resumeIfRebalanced makes a hold end at once if a rebalance caused it, as the user has nothing to mend.
func (h *hold) resumeIfRebalanced(cause error) *hold {
	if errors.Is(cause, kafka.ErrRebalanced) {
		h.Code, h.culprit, h.retry = kafka.CodeRebalance, nil, time.Now()
	}
	return h
}

func checkRevokes(revokes map[*partition]int) error {
	for p, count := range revokes {
		if p.revokes != count {
			return fmt.Errorf("%w, which is aborted: %s was taken from this member", kafka.ErrRebalanced, p.Partition)
		}
	}
	return nil
}

// abandonTransactions takes a revoked partition back to before its uncommitted batches.
// If one of them commits after all, the group's offset shows that when it is next located.
func (p *partition) abandonTransactions() {
	p.revokes++
	for _, u := range p.stream.unconfirmed {
		if from, has := u.from[p.Partition]; has && u.txn != nil {
			p.stream.rewind()
			if from.Before(p.next) {
				p.moveTo(from)
			}
			p.accepted = kafka.NoCursor
			delete(u.from, p.Partition)
		}
	}
}

func (st *stream) hasUncommitted() bool {
	return slices.ContainsFunc(st.unconfirmed, func(u unconfirmed) bool { return u.txn != nil })
}

func (st *stream) isTooFarAhead() bool {
	bytes, batches := 0, 0
	for _, u := range st.unconfirmed {
		if u.txn != nil && !u.txn.isSent {
			bytes, batches = bytes+u.txn.Bytes, batches+1
		}
	}
	return bytes >= maxUncommittedBytes || batches >= maxUncommittedBatches
}

// dueTransactions returns a stream's first batches, up to one that has failed or is
// waiting for what it published on other aliases.
func (st *stream) dueTransactions() (due []*uncommitted) {
	for _, u := range st.unconfirmed {
		if pending, err := u.state(); u.txn == nil || pending != 1 || err != nil {
			break
		}
		due = append(due, u.txn)
	}
	return due
}

// commitTransactions starts to commit the batches that are due, unless a commit is running.
func (s *Subscriber) commitTransactions() {
	if s.transactor == nil || s.transacting || s.phase == closed {
		return
	}
	var due []*uncommitted
	for _, st := range s.streams {
		due = append(due, st.dueTransactions()...)
	}
	if len(due) == 0 {
		return
	}
	all, revokes := kafka.NewTransaction(), map[*partition]int{}
	for _, txn := range slices.Backward(due) {
		maps.Copy(revokes, txn.revokes) // the earliest count is the one to check
	}
	for _, txn := range due {
		all.Runs = append(all.Runs, txn.Runs...)
		txn.Runs, txn.isSent = nil, true
		maps.Copy(all.Cursors, txn.Cursors)
	}
	all.Member = s.memberFor(all.Cursors, revokes)
	s.transacting = true
	s.wakeIfReady() // a stream that was too far ahead has room again
	go kafka.Guard(s.host, func() {
		s.commits.turn <- struct{}{}
		defer func() { <-s.commits.turn }()
		err := s.transactor.Commit(all, time.Now().Add(s.config.TransactionTimeout))
		s.update(func() {
			s.transacting = false
			if err == nil {
				s.noteStored(all.Cursors, revokes)
			}
			for _, txn := range due {
				txn.outcome.Done(1, err)
			}
		})
	})
}

// memberFor returns the Member of a transaction. It reads the group's metadata and then checks that
// the partitions are still ours, so the generation that the coordinator checks is one in which they were.
func (s *Subscriber) memberFor(cursors kafka.Cursors, revokes map[*partition]int) func() (kafka.GroupMetadata, error) {
	return func() (kafka.GroupMetadata, error) {
		metadata, err := s.group().Metadata()
		if err != nil {
			return metadata, err
		}
		s.view(func() {
			err = checkRevokes(revokes)
			for name := range cursors {
				p := s.partition(name)
				isGroups := p.source == fromGroup || p.stream.source() == fromGroup
				if err == nil && isGroups && (!metadata.IsMember() || !p.mayCommit()) {
					err = fmt.Errorf("%w, which is aborted: %s is not this member's now", kafka.ErrRebalanced, name)
				}
			}
		})
		return metadata, err
	}
}

// revokesOf returns the present count of revokes of each partition.
func (s *Subscriber) revokesOf(cursors kafka.Cursors) map[*partition]int {
	revokes := map[*partition]int{}
	for name := range cursors {
		p := s.partition(name)
		revokes[p] = p.revokes
	}
	return revokes
}

// needsTransaction reports whether cursors must be committed in a transaction even with
// no messages, so that a fenced alias cannot overwrite its successor's offsets.
// Once the transactor has failed that goes for every commit, as a position outlives its subscription.
func (s *Subscriber) needsTransaction(cursors kafka.Cursors) bool {
	if s.transactor != nil && s.transactor.Failed() != nil {
		return true
	}
	for name := range cursors {
		if sub := s.stream(name.Topic).sub; sub != nil && sub.transactional {
			return true
		}
	}
	return false
}

// CommitTransaction commits a transaction that has offsets, and waits for that.
func (s *Subscriber) CommitTransaction(txn *kafka.Transaction, deadline time.Time) (err error) {
	select {
	case s.commits.turn <- struct{}{}:
		defer func() { <-s.commits.turn }()
	case <-time.After(time.Until(deadline)):
		return fmt.Errorf("the transaction is aborted, as an earlier commit has had no answer: %w", kafka.ErrTimedOut)
	}
	var revokes map[*partition]int
	s.view(func() { revokes, err = s.revokesOf(txn.Cursors), s.checkOvertaken(txn.Cursors) })
	if err != nil {
		return err
	}
	member := s.memberFor(txn.Cursors, revokes)
	txn.Member = func() (kafka.GroupMetadata, error) {
		metadata, err := member()
		if err == nil { // a partition that came back while the messages were sent has only now been located
			s.view(func() { err = s.checkOvertaken(txn.Cursors) })
		}
		return metadata, err
	}
	err = s.transactor.Commit(txn, deadline)
	if err == nil {
		s.update(func() { s.noteStored(txn.Cursors, revokes) })
	}
	return err
}

func (s *Subscriber) checkOvertaken(cursors kafka.Cursors) error {
	for name := range cursors {
		if s.partition(name).overtaken {
			return fmt.Errorf("%w, which is aborted: another member has committed rows of %s that this alias had read; drop them, and seek or open the alias again",
				kafka.ErrRebalanced, name)
		}
	}
	return nil
}
