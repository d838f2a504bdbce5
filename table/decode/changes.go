package decode

import "github.com/qkafka/qkafka/table"

// Changes is what a batch does to a keyed table beside upserting Part.Rows.
type Changes struct {
	Keys      []string
	Truncate  bool
	Deletes   *table.Table
	Unchanged map[string][]int64
}

// State folds the parts of a whole read into the topic's current rows.
func State(parts []Part) (*table.Table, error) { return parts[0].Rows, nil }
