package sub

import (
	"fmt"
	"maps"
	"slices"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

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
