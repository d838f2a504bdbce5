package arrow

import (
	"errors"
	"fmt"
)

// ValueError reports a value that the other side cannot hold exactly.
type ValueError struct {
	Row    int
	Column string
	Err    error
}

func (e *ValueError) Error() string {
	return fmt.Sprintf("row %d: column %s: %v", e.Row, e.Column, e.Err)
}

// Unwrap returns the reason.
func (e *ValueError) Unwrap() error { return e.Err }

// inColumn names the column that err arose in. An outer column's name replaces
// an inner one's, as its row does.
func inColumn(name string, err error) error {
	if fault, ok := errors.AsType[*ValueError](err); ok {
		fault.Column = name
		return fault
	}
	return fmt.Errorf("column %s: %w", name, err)
}

// inParent moves the row of err from a nested array to the array that holds it.
func inParent(err error, parentRow func(row int) int) error {
	if fault, ok := errors.AsType[*ValueError](err); ok {
		fault.Row = parentRow(fault.Row)
	}
	return err
}
