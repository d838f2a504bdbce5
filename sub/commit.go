package sub

import (
	"errors"
	"fmt"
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

// committer stores accepted offsets behind the host's back, one commit at a time.
type committer struct {
	wanted, quit chan struct{}
	// turn is a lock that can be waited for with a deadline.
	turn chan struct{}
	// failure is that of the last commit. The Subscriber's lock guards it.
	failure error
	// over says that the close has made its commit, whose failure is the one to report.
	over bool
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

func (s *Subscriber) runCommits() {
	for {
		select {
		case <-s.commits.wanted:
		case <-s.commits.quit:
			return
		}
		gap := commitGap
		var refused *kafka.CommitError
		if errors.As(s.commitAccepted(s.deadline()), &refused) {
			if !kafka.IsRebalancing(refused) {
				s.notify(kafka.CodeCommit, refused.Position, refused)
			}
			gap = commitRetry
			s.commits.want()
		}
		time.Sleep(gap)
	}
}

// dueCommits returns what targets have accepted and the broker has not stored.
func (s *Subscriber) dueCommits() (due []kafka.Position) {
	if s.config.Group == "" {
		return nil
	}
	for _, p := range s.partitions(func(p *partition) bool {
		// Until a partition that has come back is placed, another member may be ahead.
		return p.client != nil && p.state != unplaced && p.accepted != kafka.NoOffset && p.accepted != p.stored
	}) {
		due = append(due, p.at(p.accepted))
	}
	return due
}

// commitAccepted commits all that is due. The lock is not held.
func (s *Subscriber) commitAccepted(deadline time.Time) error {
	return s.commit(s.dueCommits, deadline)
}

// commit stores the positions that choose gives once it is this commit's turn,
// so that a later commit never holds earlier offsets.
func (s *Subscriber) commit(choose func() []kafka.Position, deadline time.Time) (err error) {
	var turn bool
	select {
	case s.commits.turn <- struct{}{}:
		turn = true
		defer func() { <-s.commits.turn }()
	case <-time.After(time.Until(deadline)):
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.commits.over {
		return errClosed
	}
	positions := choose()
	if len(positions) == 0 {
		return nil
	}
	if !turn {
		return &kafka.CommitError{Position: positions[0], Err: kafka.ErrTimedOut}
	}
	// While a group has members, its coordinator takes commits from them alone.
	clients := s.clients()
	s.unlocked(func() { err = clients[len(clients)-1].Commit(positions, deadline) })
	if s.commits.failure = err; err != nil {
		return err
	}
	for _, position := range positions {
		p := s.partition(position.Partition)
		if p.stored = position.Offset; p.accepted == position.Offset {
			p.accepted = kafka.NoOffset
		}
	}
	return nil
}

// Commit stores, for each partition, the offset after the last of those given.
func (s *Subscriber) Commit(processed []kafka.Position) error {
	if s.config.Group == "" {
		return errors.New("cfg has no group.id to commit to")
	}
	var positions []kafka.Position
	place := map[kafka.Partition]int{}
	for _, p := range processed {
		i, seen := place[p.Partition]
		if !seen {
			if err := kafka.CheckTopic(p.Topic); err != nil {
				return fmt.Errorf("commit: %w", err)
			}
			i, positions = len(positions), append(positions, p)
			place[p.Partition] = i
		}
		positions[i].Offset = max(positions[i].Offset, p.Offset+1)
	}
	if _, err := s.anyConsumer(); err != nil {
		return err
	}
	return s.commitPatiently(func() []kafka.Position { return positions })
}

// commitPatiently is for a commit that nothing will try again: it waits out a
// rebalance for as long as the timeout allows.
func (s *Subscriber) commitPatiently(choose func() []kafka.Position) error {
	for deadline := s.deadline(); ; time.Sleep(rebalanceRetry) {
		err := s.commit(choose, deadline)
		if !kafka.IsRebalancePending(err) || time.Until(deadline) < 2*rebalanceRetry {
			return err
		}
	}
}

// anyConsumer returns the consumer that speaks for the group, making one if need be.
func (s *Subscriber) anyConsumer() (*kafka.Consumer, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.member != nil {
		return s.consumer(kafka.Member)
	}
	return s.consumer(kafka.Direct)
}
