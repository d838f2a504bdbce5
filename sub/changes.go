package sub

import (
	"fmt"
	"maps"
	"slices"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// removes reports whether a part takes rows or values out of its target.
func removes(part decode.Part) bool {
	return part.Changes != nil && (part.Changes.Truncate || part.Changes.Deletes.Len() > 0 || len(part.Changes.Dropped) > 0)
}

// Unchanged lists, as column and row, the cells of a part with Changes for which
// the target is to keep the value that it has.
func (p *Part) Unchanged() *table.Table {
	cells := table.New("sj", "column", "row")
	for _, name := range slices.Sorted(maps.Keys(p.Changes.Unchanged)) {
		for _, row := range p.Changes.Unchanged[name] {
			cells.AppendRow(name, row)
		}
	}
	return cells
}

// reportDropped tells the host of the columns that a batch makes null.
func (s *Subscriber) reportDropped(ms *table.Messages, result *decode.Result) {
	if len(result.Parts) == 0 || result.Parts[0].Changes == nil {
		return
	}
	for _, name := range result.Parts[0].Changes.Dropped {
		at := kafka.PositionOf(ms, result.Taken-1)
		s.host.Notify(kafka.Notice{Code: kafka.CodeSchema, Position: at, Text: fmt.Sprintf(
			"%s by offset %d: the source has dropped column %s, so it is null in every row", at.Partition, at.Offset, name)})
	}
}

// fold replaces a whole read's chunks of changes with the rows that they leave.
func (r *Read) fold() error {
	var parts []decode.Part
	var rejected []*Chunk
	for _, chunk := range r.chunks {
		parts = append(parts, chunk.part)
		if chunk.Rejects != nil {
			rejected = append(rejected, chunk)
		}
	}
	state, err := decode.State(parts)
	if err != nil {
		return err
	}
	r.chunks = nil
	step := max(batchCells/max(len(state.Columns), 1), 1)
	for from := 0; from == 0 || from < state.Len(); from += step {
		r.chunks = append(r.chunks, &Chunk{Rows: state.Slice(from, min(from+step, state.Len()))})
	}
	for _, chunk := range rejected {
		r.chunks = append(r.chunks, &Chunk{Rows: state.Slice(0, 0), Rejects: chunk.Rejects, StoreIn: chunk.StoreIn})
	}
	return nil
}
