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

// largeTable is the fewest rows that are worth encoding in parallel, or streaming.
const largeTable = 8192

// tableEncoder turns the rows of a table into messages.
type tableEncoder struct {
	topic     string
	rows      *table.Table
	keys      *table.Vector // nil for none
	options   sendOptions
	newWriter func() (rowWriter, error)
	// maxMessageBytes is an upper limit on a message's size. canStream sets it.
	maxMessageBytes int64
}

// canStream reports whether JSON rows can be encoded as they are queued, in constant
// memory. A bad row must stop the whole publish, so it has to be known that none is bad.
func (e *tableEncoder) canStream() bool {
	if e.rows.Len() < largeTable || e.options.wait >= 0 {
		return false
	}
	encoder, err := json.NewEncoder(e.rows)
	if err != nil {
		return false
	}
	value, ok := encoder.RowBound()
	headers := 0
	for _, h := range e.options.headers {
		headers = max(headers, len(h))
	}
	e.maxMessageBytes = int64(2*value + headers) // the key is one of the row's cells
	return ok
}

// stream yields the messages a run at a time, reusing one buffer.
func (e *tableEncoder) stream(yield func(*table.Messages) bool) {
	const runRows = 2048
	write, err := e.newWriter()
	run := &table.Messages{Topic: e.topic}
	for from := 0; err == nil && from < e.rows.Len(); from += run.Len() {
		run.List, run.Bytes = run.List[:0], run.Bytes[:0]
		err = e.appendRows(run, from, min(from+runRows, e.rows.Len()), write)
		if err == nil && !yield(run) {
			return
		}
	}
	if err != nil {
		panic(fmt.Errorf("a row that was checked did not encode: %w", err))
	}
}

// encodeAll returns every message, encoding a large table in parallel.
func (e *tableEncoder) encodeAll() ([]*table.Messages, error) {
	count := e.rows.Len()
	if count < largeTable {
		return e.encodeRange(0, count)
	}
	parts := make([][]*table.Messages, min(runtime.GOMAXPROCS(0), 1+count/largeTable))
	err := table.Parallel(len(parts), 8*e.rows.Cells(), func(i int) (err error) {
		parts[i], err = e.encodeRange(count*i/len(parts), count*(i+1)/len(parts))
		return err
	})
	return slices.Concat(parts...), err
}

// encodeRange encodes rows [from, to) in several runs, so that no buffer grows large.
func (e *tableEncoder) encodeRange(from, to int) (runs []*table.Messages, err error) {
	write, err := e.newWriter()
	// A short first run shows how large a buffer the others need.
	const firstRows, cellBytes = 256, 32
	count, sizeHint := min(to-from, firstRows), cellBytes*len(e.rows.Columns)*min(to-from, 16)
	for err == nil && from < to {
		run := &table.Messages{Topic: e.topic, List: make([]table.Message, 0, count), Bytes: make([]byte, 0, sizeHint+sizeHint/16)}
		err = e.appendRows(run, from, from+count, write)
		if err == nil {
			rowBytes := len(run.Bytes)/run.Len() + 1
			from += run.Len()
			count = min(to-from, kafka.RunBytes/rowBytes+1)
			runs, sizeHint = append(runs, run), count*rowBytes
		}
	}
	return runs, err
}

// appendRows adds rows [from, to) to a run, and stops early if the run is full.
func (e *tableEncoder) appendRows(run *table.Messages, from, to int, write rowWriter) error {
	var formatter cell.Formatter
	for row := from; row < to && len(run.Bytes) < kafka.RunBytes; row++ {
		m := e.options.partitionAndTime(row)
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
		headers := option.Pick(e.options.headers, row, nil)
		m.ValueLen, m.HeadersLen = int32(len(run.Bytes)-start), int32(len(headers))
		run.Bytes, run.List = append(run.Bytes, headers...), append(run.List, m)
	}
	return nil
}
