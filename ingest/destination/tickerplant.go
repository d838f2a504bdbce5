package destination

import (
	"iter"
	"math"

	"github.com/qkafka/qkafka/table"
)

// tickerplantRuns yields rows, in order, as the tables whose columns .u.upd takes.
// A run of rows whose leading time is null is sent without that column, so that the tickerplant adds the time.
func tickerplantRuns(rows *table.Table) iter.Seq[*table.Table] {
	return func(yield func(*table.Table) bool) {
		times, count := rows.Columns[0], rows.Len()
		if rows.Names[0] != "time" || len(rows.Columns) == 1 || times.Type < table.Timestamp || times.Type > table.Time {
			yield(rows)
			return
		}
		for from, to := 0, 0; from < count; from = to {
			unstamped := isNullTime(times, from)
			for to < count && isNullTime(times, to) == unstamped {
				to++
			}
			run := rows
			if to-from < count {
				run = rows.Slice(from, to)
			}
			if unstamped {
				run = &table.Table{Names: run.Names[1:], Columns: run.Columns[1:]}
			}
			if !yield(run) {
				return
			}
		}
	}
}

func isNullTime(times *table.Vector, row int) bool {
	if times.Type.IsFloat() {
		return math.IsNaN(times.Float(row))
	}
	return times.Int(row) == times.Type.Null()
}

func listOf(columns []*table.Vector) *table.Vector {
	list := table.Of()
	for _, column := range columns {
		list.Items = append(list.Items, column)
	}
	return list
}
