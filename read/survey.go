package read

import (
	"errors"
	"slices"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/table"
)

// Survey belongs to a destination that has one schema, which can depend on the values.
type Survey interface {
	// Add is shown every row before the first chunk is given. The columns and their
	// types may differ between calls. It must not keep rows.
	Add(rows *table.Table)
	// Check replaces Add where a template fixes the columns, and the rows are given as they come.
	Check(rows *table.Table) []table.Unwritable
}

// maxHeldBytes is about how much of a surveyed read stays in memory. A larger one is read twice.
const maxHeldBytes = 64 << 20

var errFollowNeedsTemplate = errors.New("the columns are written first, and messages that are yet to come could change them: " +
	"to follow a topic, give a template with a type for each column")

// chooseSurveyMode makes a read with a Survey chunked if its columns cannot change, and
// else whole. It returns the columns in the first case.
func (r *Read) chooseSurveyMode() (*table.Table, error) {
	r.request.Chunked, r.options.Undelivered = false, true
	d, err := decode.New(r.options)
	if err != nil {
		return nil, err
	}
	columns := r.columnsOf(d)
	if r.options.Template != nil && !r.options.HasChanges() && !r.hasSniffed(columns) {
		r.request.Chunked = true
		r.options.Check = func(rows *table.Table) []table.Unwritable { return r.request.Survey.Check(r.selected(rows)) }
		return columns, nil
	}
	if r.request.Follow {
		return nil, errFollowNeedsTemplate
	}
	return nil, nil
}

// hasSniffed looks at the columns of a decoder that has seen no message. The message
// column headers is mixed too, but its items have one shape.
func (r *Read) hasSniffed(columns *table.Table) bool {
	for c, v := range columns.Columns {
		if v.Type == table.Mixed && !slices.Contains(r.options.Meta, columns.Names[c]) {
			return true
		}
	}
	return false
}

func (r *Read) columnsOf(d *decode.Decoder) *table.Table {
	return d.Decode(&table.Messages{Topic: r.request.Topic}).Parts[0].Rows
}

func (r *Read) isSurveying() bool { return r.request.Survey != nil && !r.request.Chunked }

// limitHeld counts the newest chunk, and drops the chunks of a surveyed read that is too
// large to hold. The state of a topic of changes needs them all.
func (r *Read) limitHeld(d *decodedRun) {
	if !r.isSurveying() || r.options.HasChanges() {
		return
	}
	const cellBytes = 8
	r.heldBytes += d.run.Size() + cellBytes*d.result.Parts[0].Rows.Cells()
	if r.heldBytes > maxHeldBytes {
		r.surveyChunks()
		r.chunks = nil
		d.result.Release()
	}
}

func (r *Read) surveyChunks() {
	for _, chunk := range r.chunks {
		r.request.Survey.Add(r.selected(chunk.Rows))
	}
}

// readAgainChunked starts the second pass, in which the decoders know the final types.
func (r *Read) readAgainChunked() {
	r.request.Chunked, r.scan = true, nil
	r.pool.Use(func(d *decode.Decoder) { r.chunks = []*Chunk{{Rows: r.columnsOf(d)}} })
}
