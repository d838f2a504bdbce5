package table

// Check returns the cells of rows that their destination cannot write. Several
// goroutines may call it at once.
type Check func(rows *Table) []Unwritable

// Unwritable is a cell that a destination cannot write, or the name of a column.
type Unwritable struct {
	Row    int // NameRow if the column's name is at fault
	Column string
	Err    error
}

// NameRow is the Row of an Unwritable column name.
const NameRow = -1
