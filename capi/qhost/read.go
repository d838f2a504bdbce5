package qhost

import (
	"errors"
	"io"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/sub"
	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/table/option"
	"github.com/qkafka/qkafka/table/qipc"
)

// read is a bounded read that q takes a chunk at a time, so that it sees Ctrl-C
// and no one message need hold the whole.
type read struct {
	*handle.Read
	conn    *conn
	chunked bool
}

// opRead takes (spec;how), and gives the read's id.
func opRead(s *Session, c *conn, args []table.Value) (table.Value, error) {
	topic, options, err := specOf(args[0])
	if err != nil {
		return nil, err
	}
	how := args[1]
	request := sub.ReadRequest{Topic: topic, Options: options, Chunked: isSet(field(how, "chunked")), Narrow: field(how, "narrow")}
	if only := field(how, "only"); only != nil {
		request.Only, _ = option.Texts(only)
	}
	if sample := field(how, "sample"); sample != nil {
		if request.Sample, _ = table.Whole(sample); request.Sample < 1 {
			return nil, errors.New(".kafka.SAMPLE must be a whole number above 0")
		}
	}
	// What this alias has published is part of the topic as the caller knows it.
	c.endpoint.catchUp(c)
	r, err := c.alias.Read(request)
	if err != nil {
		return nil, err
	}
	s.lastID++
	s.reads[s.lastID] = &read{r, c, request.Chunked}
	return long(s.lastID), nil
}

// opChunk gives a chunk, () for nothing yet, or (::) at the end.
func opChunk(s *Session, _ *conn, args []table.Value) (table.Value, error) {
	id, _ := table.Whole(args[0])
	r := s.reads[id]
	if r == nil {
		return nil, handle.ErrClosed
	}
	chunk, err := r.Next()
	switch {
	case errors.Is(err, io.EOF):
		return opStop(s, nil, args)
	case err != nil:
		_, _ = opStop(s, nil, args)
		return nil, err
	case chunk == nil:
		return table.Of(), nil
	default:
		return chunkForQ(chunk), nil
	}
}

// chunkForQ gives (rows;rejects table's name;rejects).
func chunkForQ(chunk *sub.Chunk) table.Value {
	if chunk.Rejects == nil {
		return table.Of(qipc.Rows(chunk.Rows), table.Sym(""), nil)
	}
	return table.Of(qipc.Rows(chunk.Rows), table.Sym(chunk.StoreIn), chunk.Rejects)
}

// opDecode takes (payloads;opts), and gives one chunk.
func opDecode(_ *Session, _ *conn, args []table.Value) (table.Value, error) {
	chunk, err := handle.Decode(args[0], args[1])
	if err != nil {
		return nil, err
	}
	return chunkForQ(chunk), nil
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
