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

// openRead is a read in progress. q takes it a chunk at a time, so that q can handle
// Ctrl-C and no single reply has to hold all the rows.
type openRead struct {
	*handle.Read
	conn    *conn
	chunked bool
	// text is the columns that a select wants as symbols or strings.
	text textColumns
	// replies is used when chunked is false. It is nil until the read has finished,
	// and then holds the replies that q has not yet taken.
	replies []table.Value
}

// maxReplyBytes is the size at which a column is split into several replies. It
// limits the memory that q needs in addition to the rows themselves.
const maxReplyBytes = 256 << 20

// opRead takes (spec;settings), and returns the read's id. spec is the user's.
// settings comes from kafka.q, and may have chunked, narrow, only, sample, symbols and strings.
func opRead(s *Session, c *conn, args []table.Value) (table.Value, error) {
	topic, options, err := readSpecOf(args[0])
	if err != nil {
		return nil, err
	}
	settings := args[1]
	request := handle.ReadRequest{Topic: topic, Options: options, Chunked: isSet(field(settings, "chunked")), Narrow: field(settings, "narrow")}
	if only := field(settings, "only"); only != nil {
		request.Only, _ = option.Texts(only)
	}
	if sample := field(settings, "sample"); sample != nil {
		request.Sample, _ = table.Whole(sample)
		if request.Sample < 1 {
			return nil, errors.New(".kafka.SAMPLE must be a whole number above 0")
		}
	}
	// Handle the publishes that q sent before this call, so that the read includes them.
	c.endpoint.readSent(c)
	r, err := c.alias.Read(context.Background(), request)
	if err != nil {
		return nil, err
	}
	s.lastID++
	s.reads[s.lastID] = &openRead{Read: r, conn: c, chunked: request.Chunked, text: textColumnsOf(settings)}
	return long(s.lastID), nil
}

// opChunk returns a chunk, () for nothing yet, or (::) at the end.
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
		r.text.convert(whole.Pieces)
		r.replies = repliesOf(whole)
	}
	if len(r.replies) == 0 {
		return nil, io.EOF
	}
	reply, r.replies[0], r.replies = r.replies[0], nil, r.replies[1:]
	return reply, nil
}

// repliesOf returns a small result as one table, and a large one a column at a time.
// If q had to join runs of rows, it would briefly hold every row twice.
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
			for size = qipc.Size(rest[0]); count < len(rest) && size < maxReplyBytes; count++ {
				size += qipc.Size(rest[count])
			}
			replies, rest = append(replies, chunkForQ(qipc.Column(name, rest[:count]), "", nil)), rest[count:]
		}
	}
	return replies
}

// chunkForQ returns (rows;rejects table's name;rejects).
func chunkForQ(rows table.Value, storeIn string, rejects *table.Table) table.Value {
	if rejects == nil {
		return table.Of(rows, table.Sym(""), nil)
	}
	return table.Of(rows, table.Sym(storeIn), rejects)
}

// opDecode takes (payloads;opts), and returns one chunk.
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

// dropAbandonedReads closes the reads that Ctrl-C interrupted. Unless a read is
// chunked, no user code runs until it ends, so any other call means q has left it.
func (s *Session) dropAbandonedReads() {
	for id, r := range s.reads {
		if !r.chunked {
			r.Close()
			delete(s.reads, id)
		}
	}
}
