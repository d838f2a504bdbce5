package pub

import (
	"fmt"
	"runtime"
	"slices"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// leastShare is the fewest rows that are worth another core, or a look at
// whether they can be streamed.
const leastShare = 8192

// encoding is a table on its way to being messages.
type encoding struct {
	topic     string
	rows      *table.Table
	keys      *table.Vector // nil for none
	envelope  envelope
	newWriter func() (rowWriter, error)
	// bound is a size that no message passes, once streams has found one.
	bound int64
}

// streams reports whether JSON rows can be encoded as they are queued, in flat
// memory. That takes knowing beforehand that none will be refused.
func (e *encoding) streams() bool {
	if e.rows.Len() < leastShare || e.envelope.wait >= 0 {
		return false
	}
	encoder, err := json.NewEncoder(e.rows)
	if err != nil {
		return false
	}
	value, ok := encoder.RowBound()
	headers := 0
	for _, h := range e.envelope.headers {
		headers = max(headers, len(h))
	}
	e.bound = int64(2*value + headers) // the key is one of the row's cells
	return ok
}

// stream yields the messages a run at a time, each in the memory of the last.
func (e *encoding) stream(yield func(*table.Messages) bool) {
	const runRows = 2048
	write, err := e.newWriter()
	run := &table.Messages{Topic: e.topic}
	for from := 0; err == nil && from < e.rows.Len(); from += run.Len() {
		run.List, run.Bytes = run.List[:0], run.Bytes[:0]
		err = e.fill(run, from, min(from+runRows, e.rows.Len()), write)
		if err == nil && !yield(run) {
			return
		}
	}
	if err != nil {
		panic(fmt.Errorf("a row that was checked did not encode: %w", err))
	}
}

// all returns every message. Nothing is queued meanwhile, so all cores help.
func (e *encoding) all() ([]*table.Messages, error) {
	count := e.rows.Len()
	if count < leastShare {
		return e.share(0, count)
	}
	shares := make([][]*table.Messages, min(runtime.GOMAXPROCS(0), 1+count/leastShare))
	err := table.Spread(len(shares), 8*e.rows.Cells(), func(i int) (err error) {
		shares[i], err = e.share(count*i/len(shares), count*(i+1)/len(shares))
		return err
	})
	return slices.Concat(shares...), err
}

// share encodes rows from to to-1 in runs, so that no buffer grows large.
func (e *encoding) share(from, to int) (runs []*table.Messages, err error) {
	write, err := e.newWriter()
	// A short first run shows how much room the others need.
	const firstRows, cellBytes = 256, 32
	for count, room := min(to-from, firstRows), cellBytes*len(e.rows.Columns)*min(to-from, 16); err == nil && from < to; {
		run := &table.Messages{Topic: e.topic, List: make([]table.Message, 0, count), Bytes: make([]byte, 0, room+room/16)}
		err = e.fill(run, from, from+count, write)
		if err == nil {
			rowBytes := len(run.Bytes)/run.Len() + 1
			from += run.Len()
			count = min(to-from, kafka.RunBytes/rowBytes+1)
			runs, room = append(runs, run), count*rowBytes
		}
	}
	return runs, err
}

// fill adds rows from to to-1 to a run, or as many as make it full.
func (e *encoding) fill(run *table.Messages, from, to int, write rowWriter) error {
	var formatter cell.Formatter
	for row := from; row < to && len(run.Bytes) < kafka.RunBytes; row++ {
		m := e.envelope.place(row)
		m.Start, m.KeyLen = int64(len(run.Bytes)), -1
		if e.keys != nil {
			present, err := appendKey(&run.Bytes, &formatter, e.keys, row)
			if err != nil {
				return err
			}
			if present {
				m.KeyLen = int32(len(run.Bytes) - int(m.Start))
			}
		}
		start := len(run.Bytes)
		var err error
		run.Bytes, err = write(run.Bytes, row)
		if err != nil {
			return err
		}
		if len(run.Bytes)-int(m.Start) > maxField {
			return fmt.Errorf("row %d is too large for Kafka; nothing was queued", row)
		}
		headers := option.Pick(e.envelope.headers, row, nil)
		m.ValueLen, m.HeadersLen = int32(len(run.Bytes)-start), int32(len(headers))
		run.Bytes, run.List = append(run.Bytes, headers...), append(run.List, m)
	}
	return nil
}
