package read

import (
	"slices"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/table"
)

// Sink takes the rows of a large whole read as they are decoded, so that they are not
// held twice. When the read ends, either the sink has every row and the chunks have
// none, or the sink is empty.
type Sink interface {
	// Add appends a copy of rows. If it cannot, it resets the sink and returns false.
	Add(rows *table.Table) bool
	Reset()
}

// sinkFromCells is the size at which a read begins to use its Sink. Below it a second
// copy costs less than the sink's own memory.
const sinkFromCells = 256 << 10

// sinkState is what a read has given to its Sink.
type sinkState struct {
	// seen counts the chunks that have been looked at, and cells their size.
	seen, cells int
	// given has the columns of each chunk in the sink. Only mixed columns keep their
	// items, which can decide whether they conform.
	given []*table.Table
	// lost is set if the sink dropped rows that no chunk has any more.
	lost bool
}

// fillSink moves the rows of the new chunks to the sink. If the sink refuses some, the
// read goes on without it, from the start if rows were lost. last is the source of
// the last chunk, and is released if its rows have moved.
func (r *Read) fillSink(last *decode.Result) {
	s := &r.sunk
	if r.request.Sink == nil || r.options.HasChanges() {
		return
	}
	for ; s.seen < len(r.chunks); s.seen++ {
		s.cells += r.chunks[s.seen].Rows.Cells()
	}
	if s.cells < sinkFromCells {
		return
	}
	fresh := r.chunks[len(s.given):]
	if slices.ContainsFunc(fresh, func(c *Chunk) bool { return c.Rows.Len() > 0 && !r.request.Sink.Add(c.Rows) }) {
		r.request.Sink, s.lost = nil, len(s.given) > 0
		if s.lost {
			r.left = 0 // stop fetching, so that the read ends and starts again
		}
		return
	}
	for _, chunk := range fresh {
		columns := chunk.Rows.Slice(0, 0)
		for c, v := range chunk.Rows.Columns {
			if v.Type == table.Mixed {
				columns.Columns[c] = v
			}
		}
		s.given, chunk.Rows = append(s.given, columns), chunk.Rows.Slice(0, 0)
	}
	last.Release()
}

// conforms reports whether the rows given to the sink are there, with the decoder's final types.
func (s *sinkState) conforms(d *decode.Decoder) bool {
	return !s.lost && !slices.ContainsFunc(s.given, func(given *table.Table) bool {
		conformed := *given
		return !d.Conform(&conformed) || !slices.Equal(conformed.Columns, given.Columns)
	})
}

// dropSink empties the sink and stops using it, for a read that starts again.
func (r *Read) dropSink() {
	if r.request.Sink != nil {
		r.request.Sink.Reset()
	}
	r.request.Sink, r.sunk = nil, sinkState{}
}
