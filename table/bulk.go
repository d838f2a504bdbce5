package table

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Parallel calls work(i) for each i below n. cells is the size of the whole job, and a
// small job stays on one core. It returns the error of the lowest i that failed.
func Parallel(n, cells int, work func(i int) error) error {
	const cellsPerCore = 256 << 10
	errs := make([]error, n)
	var next atomic.Int64
	var group sync.WaitGroup
	var failure atomic.Pointer[any]
	run := func() {
		// A panic is raised again on the caller's goroutine, where it can be recovered.
		defer func() {
			if cause := recover(); cause != nil {
				failure.Store(&cause)
			}
		}()
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			errs[i] = work(i)
			if errs[i] != nil {
				next.Store(int64(n))
			}
		}
	}
	for extra := min(runtime.GOMAXPROCS(0), n, 1+cells/cellsPerCore) - 1; extra > 0; extra-- {
		group.Go(run)
	}
	run()
	group.Wait()
	if cause := failure.Load(); cause != nil {
		panic(*cause)
	}
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// Concat returns the rows of tables that have the same columns, or nil given none.
func Concat(tables []*Table) *Table {
	if len(tables) == 0 {
		return nil
	}
	if len(tables) == 1 {
		return tables[0]
	}
	all := tables[0].Slice(0, 0)
	_ = Parallel(len(all.Columns), len(tables)*tables[0].Cells(), func(c int) error {
		all.Columns[c] = PiecesOf(tables, c).Joined()
		return nil
	})
	return all
}

// Pieces is a column in one or more parts of the same type. A large result is
// written out from these, as joining it first would need a second copy of its rows.
type Pieces []*Vector

// PiecesOf returns column c of each table.
func PiecesOf(tables []*Table, c int) Pieces {
	pieces := make(Pieces, len(tables))
	for i, t := range tables {
		pieces[i] = t.Columns[c]
	}
	return pieces
}

// Len returns the number of items.
func (p Pieces) Len() (n int) {
	for _, v := range p {
		n += v.Len()
	}
	return n
}

// Joined returns a copy of the items as one vector.
func (p Pieces) Joined() *Vector {
	data, ends := 0, 0
	for _, v := range p {
		data, ends = data+len(v.innermost().Data), ends+len(v.Ends)
	}
	all := p[0].Empty()
	all.innermost().Data, all.Ends = make([]byte, 0, data), make([]int, 0, ends)
	for _, v := range p {
		all.AppendRange(v, 0, v.Len())
	}
	return all
}

// innermost returns the vector that holds the Data of a nested List.
func (v *Vector) innermost() *Vector {
	if v.Type == List {
		return v.Elem.innermost()
	}
	return v
}

// Cells returns the number of rows times that of columns.
func (t *Table) Cells() int { return t.Len() * len(t.Columns) }
