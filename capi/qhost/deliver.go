package qhost

import (
	"errors"
	"time"

	"github.com/qkafka/qkafka/format/qipc"
	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/table"
)

// maxPollWait is the longest that one call waits, so that q can handle Ctrl-C.
const maxPollWait = 100 * time.Millisecond

// opWake begins a round for each alias that has work, and returns their ids. A round
// is the events that q runs for one wake. The argument is the alias id from a wake
// message, and is ignored when q is woken through the event descriptor.
func opWake(s *Session, _ *conn, args []table.Value) (table.Value, error) {
	var woken []*conn
	if eventFD := s.eventFD.Load(); eventFD != nil {
		eventFD.Clear()
		woken = s.open()
	} else if c := s.byID(args[0]); c != nil && c.takeWake() {
		woken = []*conn{c}
	}
	if len(woken) > 0 {
		s.abortInterrupted() // the event loop cannot run inside .kafka.transact
	}
	if len(woken) > 0 && s.running != nil {
		// The event loop cannot run inside a target, so Ctrl-C ended that target.
		s.finish(0, errors.New("the target was interrupted"))
	}
	ids := table.NewVector(table.Long)
	for _, c := range woken {
		if c.wantsWake() {
			c.begin()
			ids.AppendInt(c.id)
		}
	}
	return ids, nil
}

// opPoll waits for work for up to ms or maxPollWait, whichever is less. It then
// begins a round and returns the alias's id.
func opPoll(s *Session, c *conn, args []table.Value) (table.Value, error) {
	limit, err := millisOf("ms", args[0])
	if err != nil {
		return nil, err
	}
	if s.running != nil {
		s.running.wake() // if Ctrl-C ended that target, opWake will fail its batch
		return nil, errors.New(".kafka.poll cannot be called inside a target: targets never nest")
	}
	if len(s.transactions) > 0 {
		return nil, errors.New(".kafka.poll cannot be called inside .kafka.transact")
	}
	if !c.wantsWake() && limit > 0 {
		select {
		case <-c.woken:
		case <-time.After(min(limit, maxPollWait)):
		}
	}
	c.begin()
	return long(c.id), nil
}

// opNext returns the next event of an alias's round, or (::) at its end.
func opNext(s *Session, _ *conn, args []table.Value) (table.Value, error) {
	c := s.byID(args[0])
	if c == nil || s.running != nil || !s.isOpen(c) {
		return nil, nil
	}
	event, more := c.alias.Next()
	h := table.IntAtom(table.Int, int64(c.handle))
	switch {
	case !more:
		return nil, nil
	case event.Notice != nil:
		return noticeEvent(c, event.Notice), nil
	case event.Milestone != nil:
		return table.Of(table.Sym("milestone"), h, event.Milestone.Host, table.Sym(event.Milestone.Name), table.Sym(event.Milestone.Topic)), nil
	case event.Batch == nil:
		return table.Of(table.Sym("stats"), h, table.String(event.Stats)), nil
	}
	s.setOutputs(event.Batch.Outputs)
	c.mu.Lock()
	defer c.mu.Unlock()
	s.running, c.batch = c, event.Batch
	return batchEvent(h, event.Batch), nil
}

func noticeEvent(c *conn, n *handle.Notice) table.Value {
	partition, offset := table.Int.NullAtom(), table.Long.NullAtom()
	if n.ID >= 0 {
		partition = table.IntAtom(table.Int, int64(n.ID))
	}
	if n.Offset >= 0 {
		offset = long(n.Offset)
	}
	reason := table.NewDict([]string{"topic", "partition", "offset", "error"}, table.Sym(n.Topic), partition, offset, table.String(n.Text))
	return table.Of(table.Sym("notice"), table.IntAtom(table.Int, int64(c.handle)), table.Sym(n.Code), reason)
}

// batchEvent is (`batch;h;subscription;messages;rejects table's name;rejects;parts),
// where a part is (target's index;rows;inferred columns;misc;changes).
func batchEvent(h table.Atom, b *handle.Batch) table.Value {
	var rejects table.Value
	parts := table.Of()
	for _, part := range b.Parts {
		var misc table.Value
		if part.Target.Kind == handle.RowsTarget {
			misc = miscOf(b, part)
			if rejects == nil {
				rejects = b.Rejects()
			}
		}
		parts.Append(table.Of(long(int64(part.Index)), qipc.Rows(part.Rows), table.Symbols(part.Sniffed...), misc, changesOf(part)))
	}
	if rejects == nil && b.StoreIn != "" {
		rejects = b.Rejects()
	}
	return table.Of(table.Sym("batch"), h, b.Host, long(int64(b.Len())), table.Sym(b.StoreIn), rejects, parts)
}

// changesOf returns what q must remove or keep before it upserts a part's rows,
// or (::) if the part is not a change batch.
func changesOf(part handle.Part) table.Value {
	c := part.Changes
	if c == nil {
		return nil
	}
	return table.NewDict([]string{"keycols", "truncate", "deletes", "unchanged", "dropped"},
		table.Symbols(c.Keys...), table.BoolAtom(c.Truncate), qipc.Rows(c.Deletes), part.Unchanged(), table.Symbols(c.Dropped...))
}

func miscOf(b *handle.Batch, part handle.Part) table.Value {
	spans := b.Spans()
	partitions, offsets := table.NewVector(table.Int), table.NewVector(table.Long)
	first, last := spans[0].First, spans[0].Last
	for _, span := range spans {
		partitions.AppendInt(int64(span.Partition))
		first, last = min(first, span.First), max(last, span.Last)
	}
	offsets.AppendInt(first)
	offsets.AppendInt(last)
	return table.NewDict([]string{"topic", "partitions", "offsets", "rows", "tombstones"},
		table.Sym(b.Topic), partitions, offsets, long(int64(part.Rows.Len())), b.Tombstones())
}

// opFinish takes (parts applied; the error text, or :: to accept).
func opFinish(s *Session, _ *conn, args []table.Value) (table.Value, error) {
	applied, _ := table.Whole(args[0])
	var failure error
	if args[1] != nil {
		text, _ := table.Text(args[1])
		failure = errors.New("the target signalled '" + text)
	}
	s.finish(int(applied), failure)
	return nil, nil
}

func (s *Session) finish(applied int, failure error) {
	s.endBatch(func(c *conn) {
		c.alias.Finish(c.batch, applied, failure)
		c.batch.ReleaseRows()
	})
}

func opRetype(s *Session, _ *conn, args []table.Value) (table.Value, error) {
	targets, err := targetsOf(args[0])
	if err == nil {
		s.endBatch(func(c *conn) { c.alias.Retype(c.batch, targets) })
	}
	return nil, err
}

// endBatch ends the running batch. If q closed the handle during the batch, it
// also closes the alias.
func (s *Session) endBatch(end func(*conn)) {
	c := s.running
	if c == nil {
		return
	}
	s.setOutputs(nil)
	end(c)
	c.mu.Lock()
	s.running, c.batch = nil, nil
	c.mu.Unlock()
	s.isOpen(c)
}
