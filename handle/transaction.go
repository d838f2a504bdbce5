package handle

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/pub"
	"github.com/qkafka/qkafka/sub"
	"github.com/qkafka/qkafka/table"
)

// openTransactions are those that an alias is gathering. A publish or commit joins
// the one of the Outputs that it names, so another thread's calls never join by accident.
type openTransactions struct {
	mu sync.Mutex
	of map[*Outputs]*kafka.Transaction
}

// add reports false if outputs has a transaction already.
func (o *openTransactions) add(outputs *Outputs, txn *kafka.Transaction) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.of[outputs] != nil {
		return false
	}
	if o.of == nil {
		o.of = map[*Outputs]*kafka.Transaction{}
	}
	o.of[outputs] = txn
	return true
}

func (o *openTransactions) remove(outputs *Outputs) *kafka.Transaction {
	o.mu.Lock()
	defer o.mu.Unlock()
	txn := o.of[outputs]
	delete(o.of, outputs)
	return txn
}

// join runs change on the transaction of outputs, and reports whether there is one.
func (a *Alias) join(outputs *Outputs, change func(*kafka.Transaction) error) (bool, error) {
	if a.transactor == nil || outputs == nil {
		return false, nil
	}
	a.open.mu.Lock()
	defer a.open.mu.Unlock()
	txn := a.open.of[outputs]
	if txn == nil {
		return false, nil
	}
	return true, change(txn)
}

// Transact makes atomic what work publishes with the Outputs that it is given, and what it
// passes to CommitWith. If work fails, none of that is sent. A target passes its
// batch's Outputs, and any other caller nil.
func (a *Alias) Transact(outputs *Outputs, work func(*Outputs) error) error {
	outputs, err := a.BeginTransaction(outputs)
	if err != nil {
		return err
	}
	if err := Recovered(func() error { return work(outputs) }); err != nil {
		a.AbortTransaction(outputs)
		return err
	}
	return a.CommitTransaction(outputs)
}

// BeginTransaction is the start of Transact, for a host that cannot pass a function.
// The Outputs that it returns must go to CommitTransaction or AbortTransaction.
func (a *Alias) BeginTransaction(outputs *Outputs) (*Outputs, error) {
	if a.transactor == nil {
		return nil, kafka.ErrNoTransactionalID
	}
	if outputs == nil {
		outputs = kafka.NewOutputs(func() {})
	}
	if !a.open.add(outputs, kafka.NewTransaction()) {
		return nil, errors.New("this alias is in a transaction already, and transactions do not nest")
	}
	return outputs, nil
}

// AbortTransaction drops a transaction.
func (a *Alias) AbortTransaction(outputs *Outputs) { a.open.remove(outputs) }

// CommitTransaction sends a transaction, and waits up to the alias's timeout for its commit.
func (a *Alias) CommitTransaction(outputs *Outputs) error {
	txn, deadline := a.open.remove(outputs), a.deadline()
	a.mu.Lock()
	subscriber, closed := a.subscriber, a.closed
	a.mu.Unlock()
	switch {
	case closed:
		return ErrClosed
	case txn == nil:
		return errors.New("there is no open transaction")
	}
	if err := errors.Join(a.config.CheckAge(txn), awaitDelivery(outputs, deadline)); err != nil {
		return err
	}
	switch {
	case len(txn.Cursors) > 0:
		return subscriber.CommitTransaction(txn, deadline)
	case len(txn.Runs) > 0:
		return a.transactor.Commit(txn, deadline)
	}
	return nil
}

// awaitDelivery waits for what was published on other aliases during a transaction.
func awaitDelivery(outputs *Outputs, deadline time.Time) error {
	for ; ; time.Sleep(time.Millisecond) {
		switch pending, err := outputs.State(); {
		case err != nil:
			return fmt.Errorf("the transaction is aborted: %w", err)
		case pending == 0:
			return nil
		case time.Now().After(deadline):
			return fmt.Errorf("the transaction is aborted, as messages published outside it are not delivered yet: %w", ErrTimedOut)
		}
	}
}

// CommitWith is Commit, but joins the transaction of outputs if there is one.
func (a *Alias) CommitWith(ctx context.Context, processed table.Value, outputs *Outputs) error {
	if isOpen, _ := a.join(outputs, func(*kafka.Transaction) error { return nil }); !isOpen {
		return a.Commit(ctx, processed)
	}
	positions, err := sub.ParseProcessed(processed)
	if err != nil {
		return err
	}
	return a.withSubscriber(ctx, func(s *sub.Subscriber) error {
		cursors, err := s.CursorsAfter(positions)
		if err != nil {
			return err
		}
		_, err = a.join(outputs, func(txn *kafka.Transaction) error {
			maps.Copy(txn.Cursors, cursors)
			return nil
		})
		return err
	})
}

// StageDeadLetters adds dead letters to their batch's transaction.
func (h subscriberHost) StageDeadLetters(txn *kafka.Transaction, letters *table.Messages) error {
	return pub.Stage(h.alias.config, txn, pub.BatchOf(letters))
}
