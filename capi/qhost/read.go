package qhost

import (
	"context"
	"errors"
	"io"

	"github.com/qkafka/qkafka/format/qipc"
	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

// openRead is a bounded read that q takes a chunk at a time, so that it sees Ctrl-C
// and no one message need hold the whole.
type openRead struct {
	*handle.Read
	conn    *conn
	chunked bool
	// replies, once a whole read has ended, is what q has yet to take of it.
	replies []table.Value
}

// mostReply bounds the bytes that q holds beside a whole read's rows.
const mostReply = 256 << 20

// opRead takes (spec;how), and gives the read's id.
func opRead(s *Session, c *conn, args []table.Value) (table.Value, error) {
	topic, options, err := specOf(args[0])
	if err != nil {
		return nil, err
	}
	how := args[1]
	request := handle.ReadRequest{Topic: topic, Options: options, Chunked: isSet(field(how, "chunked")), Narrow: field(how, "narrow")}
	if only := field(how, "only"); only != nil {
		request.Only, _ = option.Texts(only)
	}
	if sample := field(how, "sample"); sample != nil {
		request.Sample, _ = table.Whole(sample)
		if request.Sample < 1 {
			return nil, errors.New(".kafka.SAMPLE must be a whole number above 0")
		}
	}
	// What this alias has published is part of the topic as the caller knows it.
	c.endpoint.catchUp(c)
	r, err := c.alias.Read(context.Background(), request)
	if err != nil {
		return nil, err
	}
	s.lastID++
	s.reads[s.lastID] = &openRead{Read: r, conn: c, chunked: request.Chunked}
	return long(s.lastID), nil
}

// opChunk gives a chunk, () for nothing yet, or (::) at the end.
func opChunk(s *Session, _ *conn, args []table.Value) (table.Value, error) {
	id, _ := table.Whole(args[0])
	r := s.reads[id]
	if r == nil {
		return nil, handle.ErrClosed
	}
	reply, err := r.next()
	switch {
	case errors.Is(err, io.EOF):
		return opStop(s, nil, args)
	case err != nil:
		_, _ = opStop(s, nil, args)
		return nil, err
	case reply == nil:
		return table.Of(), nil
	default:
		return reply, nil
	}
}

func (r *openRead) next() (reply table.Value, err error) {
	if r.chunked {
		chunk, err := r.Next()
		if chunk == nil {
			return nil, err
		}
		return chunkForQ(qipc.Rows(chunk.Rows), chunk.StoreIn, chunk.Rejects), nil
	}
	if r.replies == nil {
		whole, err := r.Whole()
		if whole == nil {
			return nil, err
		}
		r.replies = repliesOf(whole)
	}
	if len(r.replies) == 0 {
		return nil, io.EOF
	}
	reply, r.replies[0], r.replies = r.replies[0], nil, r.replies[1:]
	return reply, nil
}

// repliesOf gives a small result as one table, and a large one a column at a
// time: q then has nothing to join, which would hold the rows twice.
func repliesOf(whole *handle.Whole) (replies []table.Value) {
	const small = 1 << 20
	for _, rejects := range whole.Rejects {
		replies = append(replies, chunkForQ(table.Of(), whole.StoreIn, rejects))
	}
	size := 0
	for i := 0; i < len(whole.Pieces) && size <= small; i++ {
		size += qipc.Size(whole.Pieces[i])
	}
	if size <= small {
		return append(replies, chunkForQ(qipc.Rows(whole.Rows()), "", nil))
	}
	for c, name := range whole.Pieces[0].Names {
		for rest := table.PiecesOf(whole.Pieces, c); len(rest) > 0; {
			count := 1
			for size = qipc.Size(rest[0]); count < len(rest) && size < mostReply; count++ {
				size += qipc.Size(rest[count])
			}
			replies, rest = append(replies, chunkForQ(qipc.Column(name, rest[:count]), "", nil)), rest[count:]
		}
	}
	return replies
}

// chunkForQ gives (rows;rejects table's name;rejects).
func chunkForQ(rows table.Value, storeIn string, rejects *table.Table) table.Value {
	if rejects == nil {
		return table.Of(rows, table.Sym(""), nil)
	}
	return table.Of(rows, table.Sym(storeIn), rejects)
}

// opDecode takes (payloads;opts), and gives one chunk.
func opDecode(_ *Session, _ *conn, args []table.Value) (table.Value, error) {
	chunk, err := handle.Decode(args[0], args[1])
	if err != nil {
		return nil, err
	}
	return chunkForQ(qipc.Rows(chunk.Rows), chunk.StoreIn, chunk.Rejects), nil
}

func opStop(s *Session, _ *conn, args []table.Value) (table.Value, error) {
	id, _ := table.Whole(args[0])
	if r := s.reads[id]; r != nil {
		r.Close()
		delete(s.reads, id)
	}
	return nil, nil
}

// dropAbandonedReads ends the whole reads that Ctrl-C left. No user code runs
// between the chunks of one, so any other call means that it is over.
func (s *Session) dropAbandonedReads() {
	for id, r := range s.reads {
		if !r.chunked {
			r.Close()
			delete(s.reads, id)
		}
	}
}
