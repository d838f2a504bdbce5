package pub

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// Stage checks a batch as Publish would, and adds a copy of its messages to a transaction.
func Stage(config *kafka.Config, txn *kafka.Transaction, batch *Batch) error {
	if _, err := measure(config, batch); err != nil {
		return err
	}
	if batch.unencoded != nil {
		batch.unencoded.stream(func(run *table.Messages) bool {
			txn.Add(run)
			return true
		})
	}
	for _, run := range batch.Runs {
		txn.Add(run)
	}
	return nil
}

// Transactor is an alias's transactional producer. It commits whole transactions, one
// at a time. Any goroutine may call it.
//
// It has a Publisher of its own, so that the messages of an aborted transaction are
// never offered for resending.
type Transactor struct {
	config   *kafka.Config
	listener kafka.Listener
	// turn is a lock that can be waited for with a deadline. It guards publisher.
	turn        chan struct{}
	publisher   *Publisher
	initialized atomic.Bool
	// next, unless nil, is the cfg that replaces config at the next turn.
	next atomic.Pointer[kafka.Config]
	// failure, once set, is the error of every later transaction.
	failure atomic.Pointer[error]
}

// NewTransactor returns a transactor, which connects when it is first used.
func NewTransactor(config *kafka.Config, listener kafka.Listener) *Transactor {
	return &Transactor{config: config.ForTransactions(), listener: listener, turn: make(chan struct{}, 1)}
}

// withoutDeliveries drops the notices of failed messages, since their transaction's error covers them.
type withoutDeliveries struct{ kafka.Listener }

func (l withoutDeliveries) Notify(n kafka.Notice) {
	if n.Code != kafka.CodeDelivery {
		l.Listener.Notify(n)
	}
}

// Failed returns why it can make no more transactions, or nil.
func (t *Transactor) Failed() error {
	if err := t.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (t *Transactor) failForGood(cause error) error {
	t.failure.CompareAndSwap(nil, new(fmt.Errorf("%w; open the alias again, to go on from the committed offsets", cause)))
	return t.Failed()
}

// progress says whether a transaction can still be given up.
type progress struct{ atomic.Int32 }

const (
	sending = iota
	givenUp
	committing
)

var errAbortedForTime = fmt.Errorf("the transaction timed out, and is aborted: %w", kafka.ErrTimedOut)

// inTurn runs work once the producer is initialized and free. It reports false if the
// deadline came first. Work that has begun then runs on, and keeps the turn.
func (t *Transactor) inTurn(deadline time.Time, work func() error) (ended bool, _ error) {
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	if err := t.Failed(); err != nil {
		return true, err
	}
	select {
	case t.turn <- struct{}{}:
	case <-timer.C:
		return false, nil
	}
	result := make(chan error, 1)
	go func() {
		defer func() { <-t.turn }()
		result <- kafka.Recovered(func() error {
			if err := t.initialize(); err != nil {
				return err
			}
			return work()
		})
	}()
	select {
	case err := <-result:
		return true, err
	case <-timer.C:
		return false, nil
	}
}

func (t *Transactor) initialize() error {
	t.dropReplaced()
	if err := t.Failed(); err != nil || t.initialized.Load() {
		return err
	}
	if t.publisher == nil {
		publisher, err := New(t.config, withoutDeliveries{t.listener}, t.patience)
		if err != nil {
			return err
		}
		t.publisher = publisher
	}
	err := t.step(t.publisher.producer.InitTransactions)
	t.initialized.Store(err == nil)
	return err
}

// patience is how long the publisher waits for a delivery.
func (t *Transactor) patience() time.Duration {
	if t.Failed() != nil || t.next.Load() != nil {
		return 0
	}
	return t.config.TransactionTimeout
}

// step repeats a call until its outcome is known, or the transactor has failed or closed.
func (t *Transactor) step(call func() error) error {
	const pause = 10 * time.Millisecond
	for ; ; time.Sleep(pause) {
		err := call()
		failure, _ := errors.AsType[*kafka.TransactionError](err)
		switch {
		case failure != nil && failure.Fatal:
			return t.failForGood(err)
		case failure == nil || !failure.Retriable:
			return err
		case t.Failed() != nil:
			return t.Failed()
		case t.next.Load() != nil:
			return errReplaced
		}
	}
}

// Init fences earlier producers of the transactional.id. Until then they can still
// commit, so a group's offsets must be read after it.
func (t *Transactor) Init(deadline time.Time) error {
	if t.initialized.Load() {
		return nil
	}
	ended, err := t.inTurn(deadline, func() error { return nil })
	if !ended {
		return fmt.Errorf("no answer from the transaction coordinator: %w", kafka.ErrTimedOut)
	}
	return err
}

// Commit sends a transaction and commits it. After an error it is aborted, unless
// the error says to open the alias again: then the committed offsets show which it was.
// The transaction's messages cannot be used afterwards.
func (t *Transactor) Commit(txn *kafka.Transaction, deadline time.Time) error {
	const rebalancePause = 100 * time.Millisecond
	var p progress
	ended, err := t.inTurn(deadline, func() error {
		for ; ; time.Sleep(rebalancePause) {
			err := t.attempt(txn, &p)
			// A batch that the broker refused leaves a gap in its partition's sequence numbers.
			// librdkafka finds out in a later transaction, and purges that one. Its abort
			// closes every gap, and unlike a new producer it cannot fence our successor.
			if kafka.IsPurged(err) && t.next.Load() == nil {
				err = t.attempt(txn, &p)
			}
			// A member that keeps its partitions through a rebalance has only a new generation.
			if !kafka.IsNotYetMember(err) {
				return err
			}
			if time.Until(deadline) < 2*rebalancePause {
				return fmt.Errorf("%w, which is aborted: %w", kafka.ErrRebalanced, err)
			}
		}
	})
	switch {
	case ended:
		txn.Release()
		return err
	case p.CompareAndSwap(sending, givenUp):
		return errAbortedForTime
	}
	err = fmt.Errorf("the transaction's commit has had no answer, so it may or may not take effect: %w", kafka.ErrTimedOut)
	if len(txn.Runs) == 0 {
		return err // offsets alone can safely be committed again
	}
	return t.failForGood(err)
}

func (t *Transactor) attempt(txn *kafka.Transaction, p *progress) error {
	if p.Load() == givenUp {
		return errAbortedForTime
	}
	producer := t.publisher.producer
	if err := t.step(producer.BeginTransaction); err != nil {
		return t.failForGood(err)
	}
	err := t.send(txn)
	if err == nil && (t.Failed() != nil || !p.CompareAndSwap(sending, committing)) {
		err = errAbortedForTime
	}
	if err == nil {
		err = t.step(producer.CommitTransaction)
		if errors.Is(err, errReplaced) {
			return t.failForGood(errors.New("the transaction's commit had no answer before the alias reconnected, so it may or may not take effect"))
		}
	}
	if err == nil {
		return nil
	}
	if abortErr := t.step(producer.AbortTransaction); abortErr != nil && !errors.Is(abortErr, errReplaced) {
		return t.failForGood(abortErr)
	}
	// The report of the message that failed the transaction can come after those of the rest.
	late := t.publisher.dropFailures()
	if kafka.IsPurged(err) && late != nil && !kafka.IsPurged(late) {
		err = late
	}
	if errors.Is(err, kafka.ErrRebalanced) || kafka.IsNotYetMember(err) {
		return err
	}
	return fmt.Errorf("the transaction is aborted: %w", err)
}

func (t *Transactor) send(txn *kafka.Transaction) error {
	err := t.publisher.Publish(&Batch{Runs: txn.Runs, Wait: -1, allOrNone: true}, Delivered)
	if err != nil || len(txn.Cursors) == 0 {
		return err
	}
	member, err := txn.Member()
	if err != nil {
		return err
	}
	return t.publisher.producer.SendOffsets(txn.Cursors, member)
}

// Close aborts a transaction that is being sent, and frees the producer.
func (t *Transactor) Close() {
	t.failure.Store(&ErrClosed)
	t.turn <- struct{}{}
	defer func() { <-t.turn }()
	if t.publisher != nil {
		_ = t.publisher.Close() // each transaction has had its own error
	}
}
