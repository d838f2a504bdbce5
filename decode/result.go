package decode

import (
	"errors"
	"fmt"

	"github.com/qkafka/qkafka/table"
)

// Result is what became of a batch. Indexes are those of its messages.
type Result struct {
	Parts      []Part   // one, or one for each route
	Rejects    []Reject // every message that failed, in order
	Tombstones []int    // the null values that were skipped, or became rows or deletes
	NewKeys    []NewKey
	Taken      int // messages dealt with: all of them, unless Options.MaxCells was reached
	Ignored    int // messages, or records of an array, that `ignore` passed by
	Passed     int // records that a route passed by, and change events that change no row
	LeftOut    int // values whose key the target lacks
	// Err says that nothing is wrong with the messages, but they cannot be
	// decoded now. Formats that need nothing but the message never set it.
	Err error
}

// Part is the rows for one target.
type Part struct {
	Rows    *table.Table // nil for a route that passes records by
	Source  []int32      // each row's message; it counts the rows where there is no column
	Sniffed []string     // the columns whose type may still widen
	Changes *Changes     // nil unless Options.HasChanges
}

// Reject is a message that failed.
type Reject struct {
	Index int
	Err   *Error
}

// NewKey is a key that the target lacks, and the first message to hold it. A
// decoder reports the first hundred, each once.
type NewKey struct {
	Index int
	Key   string
}

// Error says why a message was rejected, and where it is.
type Error struct {
	Topic     string // "" for payloads that came from no topic
	Partition int32
	Offset    int64
	Column    string // "" where no one column is at fault
	Err       error
}

func (e *Error) Error() string {
	place := fmt.Sprintf("%s partition %d offset %d", e.Topic, e.Partition, e.Offset)
	if e.Topic == "" {
		place = fmt.Sprintf("message %d", e.Offset)
	}
	if e.Column != "" {
		place += fmt.Sprintf(": column %.100s", e.Column)
	}
	return fmt.Sprintf("%s: %v", place, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// locate returns a fault as that of message i.
func locate(fault error, ms *table.Messages, i int) *Error {
	e, ok := errors.AsType[*Error](fault)
	if !ok {
		e = &Error{Err: fault}
	}
	e.Topic, e.Partition, e.Offset = ms.Topic, ms.List[i].Partition, ms.List[i].Offset
	return e
}
