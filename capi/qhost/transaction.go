package qhost

import (
	"errors"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/table"
)

// transaction is a call of .kafka.transact whose function is running.
type transaction struct {
	conn *conn
	// outputs is the transaction's, and outer is the session's from before it.
	outputs, outer *handle.Outputs
}

func opBegin(s *Session, c *conn, _ []table.Value) (table.Value, error) {
	s.drainAll() // what q sent earlier is not part of it
	outer := s.outputs.Load()
	outputs, err := c.alias.BeginTransaction(outer)
	if err != nil {
		return nil, err
	}
	s.outputs.Store(outputs)
	s.transactions = append(s.transactions, transaction{c, outputs, outer})
	return nil, nil
}

// opEnd ends the innermost transaction. Its argument says whether to commit.
func opEnd(s *Session, _ *conn, args []table.Value) (table.Value, error) {
	if len(s.transactions) == 0 {
		return nil, errors.New("the transaction was interrupted, and is aborted")
	}
	t := s.popTransaction()
	if isSet(args[0]) && s.isOpen(t.conn) {
		return nil, t.conn.alias.CommitTransaction(t.outputs)
	}
	t.conn.alias.AbortTransaction(t.outputs)
	if isSet(args[0]) {
		return nil, errors.New("the alias was closed inside the transaction, which is aborted")
	}
	return nil, nil
}

func (s *Session) popTransaction() transaction {
	last := len(s.transactions) - 1
	t := s.transactions[last]
	s.transactions = s.transactions[:last]
	s.setOutputs(t.outer)
	return t
}

// abortInterrupted aborts the transactions whose functions will never return.
func (s *Session) abortInterrupted() {
	for len(s.transactions) > 0 {
		t := s.popTransaction()
		t.conn.alias.AbortTransaction(t.outputs)
		t.conn.alias.Notify(handle.Notice{Code: handle.CodeDelivery, Position: handle.Nowhere, Text: "a transaction was interrupted, and is aborted with all that was published since it began"})
	}
}
