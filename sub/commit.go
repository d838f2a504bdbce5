package sub

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/qkafka/qkafka/kafka"
)

const (
	// commitGap keeps a fast stream of small batches from flooding the coordinator.
	commitGap = 10 * time.Millisecond
	// commitRetry is the wait after a commit that failed.
	commitRetry = 500 * time.Millisecond
	// rebalanceRetry is that wait where a caller is waiting too.
	rebalanceRetry = 50 * time.Millisecond
)

// committer stores accepted offsets in the background, one commit at a time.
type committer struct {
	wanted, quit chan struct{}
	// turn is a lock that can be waited for with a deadline.
	turn chan struct{}
}

func newCommitter() committer {
	return committer{wanted: make(chan struct{}, 1), quit: make(chan struct{}), turn: make(chan struct{}, 1)}
}

func (c *committer) want() {
	select {
	case c.wanted <- struct{}{}:
	default:
	}
}

// commitLater has a partition's position committed, if its subscription commits by itself.
func (s *Subscriber) commitLater(p *partition, sub *subscription) {
	if s.commitsItself(sub) {
		p.accepted = p.next
		s.commits.want()
	}
}

func (s *Subscriber) commitInBackground() {
	for {
		select {
		case <-s.commits.wanted:
		case <-s.commits.quit:
			return
		}
		gap := commitGap
		if refused, ok := errors.AsType[*kafka.CommitError](s.commit(s.dueCommits, s.deadline())); ok {
			if !kafka.IsRebalancing(refused) && !kafka.IsUnknownTopic(refused) {
				s.notifyNowAndThen(kafka.CodeCommit, refused.Position, refused)
			}
			gap = commitRetry
			s.commits.want()
		}
		time.Sleep(gap)
	}
}

// dueCommits returns what targets have accepted and the broker has not stored.
func (s *Subscriber) dueCommits() kafka.Cursors {
	due := kafka.Cursors{}
	for _, st := range s.streams {
		if st.hasUncommitted() {
			continue
		}
		for _, p := range st.partitions {
			if p.accepted == kafka.NoCursor || !p.mayCommit() || !st.mayHave(p) {
				continue
			}
			// With nothing stored, the start of a first batch that is unconfirmed is nothing to store.
			cursor := p.confirmed(p.accepted)
			if cursor != p.stored && (cursor == p.accepted || p.stored != kafka.NoCursor || cursor.Offset > 0) {
				due[p.Partition] = cursor
			}
		}
	}
	return due
}

// mayHave reports false for a partition that is known to be gone. A commit to it
// would be refused for ever, and the others with it.
func (st *stream) mayHave(p *partition) bool {
	if errors.Is(st.described.Err, kafka.ErrNoTopic) {
		return false
	}
	return int(p.ID) < len(st.described.Replicas) || p.accepted.Offset > 0 && p.accepted.SameLog(kafka.Cursor{TopicID: st.described.ID})
}

// commit stores the cursors that choose gives once it is this commit's turn, so
// that a later commit never holds earlier offsets. The lock is not held.
func (s *Subscriber) commit(choose func() kafka.Cursors, deadline time.Time) (err error) {
	var hasTurn bool
	select {
	case s.commits.turn <- struct{}{}:
		hasTurn = true
		defer func() { <-s.commits.turn }()
	case <-time.After(time.Until(deadline)):
	}
	var cursors kafka.Cursors
	var revokes map[*partition]int // nil unless the commit is a transaction
	s.view(func() {
		cursors = choose()
		if s.needsTransaction(cursors) {
			revokes = s.revokesOf(cursors)
		}
		if s.phase == closed {
			err = errClosed
		}
	})
	switch {
	case err != nil || len(cursors) == 0:
		return err
	case !hasTurn:
		return kafka.NewCommitError(cursors, kafka.ErrTimedOut)
	}
	if revokes == nil {
		err = s.group().Commit(cursors, deadline)
	} else if failure := s.transactor.Commit(&kafka.Transaction{Cursors: cursors, Member: s.memberFor(cursors, revokes)}, deadline); failure != nil {
		err = kafka.NewCommitError(cursors, failure)
	}
	if err == nil {
		s.update(func() { s.noteStored(cursors, revokes) })
	}
	return err
}

// noteStored records a commit. It leaves out a partition that has been revoked since
// revokes was counted, which learns of the commit when it is next located.
func (s *Subscriber) noteStored(cursors kafka.Cursors, revokes map[*partition]int) {
	for name, cursor := range cursors {
		p := s.partition(name)
		if count, counted := revokes[p]; counted && count != p.revokes {
			continue
		}
		p.stored = cursor
		if p.accepted == cursor {
			p.accepted = kafka.NoCursor
		}
	}
}

// commitThroughRebalance is for a commit that nothing will try again. It waits
// out a rebalance for as long as the timeout allows.
func (s *Subscriber) commitThroughRebalance(choose func() kafka.Cursors) error {
	return s.commitBy(choose, s.deadline())
}

// commitBy is commitThroughRebalance with a deadline of the caller's.
func (s *Subscriber) commitBy(choose func() kafka.Cursors, deadline time.Time) error {
	for ; ; time.Sleep(rebalanceRetry) {
		err := s.commit(choose, deadline)
		if !kafka.IsRebalancePending(err) || time.Until(deadline) < 2*rebalanceRetry {
			return err
		}
	}
}

// Commit stores, for each partition, the offset after the last of those given.
func (s *Subscriber) Commit(processed []kafka.Position) error {
	cursors, err := s.CursorsAfter(processed)
	if err != nil || len(cursors) == 0 {
		return err
	}
	return s.commitThroughRebalance(func() kafka.Cursors { return cursors })
}

// CursorsAfter returns what to commit for some rows. It first waits for what
// targets have published for them.
func (s *Subscriber) CursorsAfter(processed []kafka.Position) (kafka.Cursors, error) {
	if s.config.Group == "" {
		return nil, errors.New("cfg has no group.id to commit to")
	}
	cursors := kafka.Cursors{}
	for _, p := range processed {
		cursors[p.Partition] = kafka.Cursor{Offset: max(cursors[p.Partition].Offset, p.Offset+1)}
	}
	if len(cursors) == 0 {
		return cursors, nil
	}
	err := s.addTopicIDs(cursors)
	if err == nil {
		err = s.awaitOutputs(cursors)
	}
	if err != nil {
		return nil, kafka.NewCommitError(cursors, err)
	}
	return cursors, nil
}

// addTopicIDs gives each cursor the id of the log that its rows came from.
func (s *Subscriber) addTopicIDs(cursors kafka.Cursors) error {
	for name := range cursors {
		if err := kafka.CheckTopic(name.Topic); err != nil {
			return err
		}
	}
	var unread []kafka.Partition
	s.view(func() {
		for name, cursor := range cursors {
			p := s.partition(name)
			cursor.TopicID = p.next.TopicID
			// The present log has not been delivered that far, so the rows are of the last one.
			if p.previousTopicID != "" && cursor.Offset > s.deliveredTo(p) {
				cursor.TopicID = p.previousTopicID
			}
			cursors[name] = cursor
			if p.next == kafka.NoCursor {
				unread = append(unread, name)
			}
		}
	})
	topics := map[string]kafka.Topic{}
	for _, name := range unread {
		if _, asked := topics[name.Topic]; !asked {
			topic, err := kafka.DescribeTopic(s.cluster(), name.Topic, s.deadline())
			if err != nil {
				return fmt.Errorf("finding the topic's id: %w", err)
			}
			topics[name.Topic] = topic
		}
		cursors[name] = inLog(cursors[name], topics[name.Topic])
	}
	return nil
}

// deliveredTo returns one past the last offset that a target has seen.
func (s *Subscriber) deliveredTo(p *partition) int64 {
	if s.isRunning(p.stream) {
		if i := slices.IndexFunc(s.running.spans, func(span Span) bool { return span.Partition == p.ID }); i >= 0 {
			return s.running.spans[i].Last + 1
		}
	}
	return p.next.Offset
}
