package decode

import (
	"errors"
	"fmt"

	"github.com/qkafka/qkafka/table"
)

// Result is the outcome of decoding a batch. Its indexes refer to the batch's messages.
type Result struct {
	Parts      []Part   // one, or one for each route
	Rejects    []Reject // every message that failed, in order
	Tombstones []int    // the null values that were skipped, or became rows or deletes
	NewKeys    []NewKey
	Taken      int // messages dealt with: all of them, unless Options.MaxCells was reached
	Ignored    int // messages, or records of an array, that the option ignore dropped
	Passed     int // records that a route or the filter dropped, and change events that change no row
	LeftOut    int // values whose key the target lacks
	// Misfit is set if the filter names a column that no message has had, or a value that its column
	// cannot hold. A later batch may put that right.
	Misfit error
	// Err is set if the batch cannot be decoded now because the registry is unavailable. The messages
	// may be valid, so the caller can try again.
	Err error

	memory *resultMemory // see Release
}

// HadRows reports whether the batch had any row, before a filter dropped some.
func (r *Result) HadRows() bool { return r.Passed > 0 || len(r.Parts[0].Source) > 0 }

// MisfitAfter returns Misfit, or that of the earlier batches if this one had no row to test.
func (r *Result) MisfitAfter(earlier error) error {
	if r.HadRows() {
		return r.Misfit
	}
	return earlier
}

// Part is the rows for one target.
type Part struct {
	Rows    *table.Table // nil for a route that drops its records
	Source  []int32      // the index of each row's message; its length is the row count, even with no columns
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
	where := fmt.Sprintf("%s partition %d offset %d", e.Topic, e.Partition, e.Offset)
	if e.Topic == "" {
		where = fmt.Sprintf("message %d", e.Offset)
	}
	if e.Column != "" {
		where += fmt.Sprintf(": column %.100s", e.Column)
	}
	return fmt.Sprintf("%s: %v", where, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// locate returns cause as an Error that has the topic, partition and offset of message i.
func locate(cause error, ms *table.Messages, i int) *Error {
	e, ok := errors.AsType[*Error](cause)
	if !ok {
		e = &Error{Err: cause}
	}
	e.Topic, e.Partition, e.Offset = ms.TopicOf(&ms.List[i]), ms.List[i].Partition, ms.List[i].Offset
	return e
}
