package arrow

import (
	"errors"
	"fmt"
)

// ValueError reports a value that cannot be converted exactly between q and Arrow.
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

// inColumn adds a column's name to err. For nested data the outermost column's name wins,
// to match the row that inParent sets.
func inColumn(name string, err error) error {
	if valueErr, ok := errors.AsType[*ValueError](err); ok {
		valueErr.Column = name
		return valueErr
	}
	return fmt.Errorf("column %s: %w", name, err)
}

// inParent changes the row in err from an index in a nested array to an index in its
// parent.
func inParent(err error, parentRow func(row int) int) error {
	if valueErr, ok := errors.AsType[*ValueError](err); ok {
		valueErr.Row = parentRow(valueErr.Row)
	}
	return err
}
