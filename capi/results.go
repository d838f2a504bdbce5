package main

// #include "bridge.h"
import "C"

import (
	"bytes"
	"errors"
	"fmt"
	"unsafe"

	"github.com/qkafka/qkafka/format/arrow"
	"github.com/qkafka/qkafka/table"
)

func export(out *C.qk_table, pieces ...*table.Table) error {
	return arrow.Export(unsafe.Pointer(&out.schema), unsafe.Pointer(&out.array), pieces...)
}

// give fills a caller's table with what produce makes.
func give(out *C.qk_table, produce func() (*table.Table, error)) error {
	var args arguments
	if !args.need("out", out != nil) {
		return args.err
	}
	t, err := produce()
	if err != nil {
		return err
	}
	return export(out, t)
}

// loan is the C memory that one callback borrows. It keeps the first fault in err.
type loan struct {
	blocks []unsafe.Pointer
	tables []*C.qk_table
	err    error
}

// allocate returns n zero items that last until the loan ends.
func allocate[T any](l *loan, n int) []T {
	var item T
	size := n * int(unsafe.Sizeof(item))
	block := C.malloc(C.size_t(size))
	clear(unsafe.Slice((*byte)(block), size))
	l.blocks = append(l.blocks, block)
	return unsafe.Slice((*T)(block), n)
}

func (l *loan) text(text string) *C.char {
	copied := C.CString(text)
	l.blocks = append(l.blocks, unsafe.Pointer(copied))
	return copied
}

func (l *loan) table(t *table.Table) *C.qk_table {
	out := &allocate[C.qk_table](l, 1)[0]
	l.tables = append(l.tables, out)
	if l.err == nil {
		l.err = export(out, t)
	}
	return out
}

// tableIfAny gives NULL for no rows, which spares most batches two exports.
func (l *loan) tableIfAny(t *table.Table) *C.qk_table {
	if t.Len() == 0 {
		return nil
	}
	return l.table(t)
}

// ask runs a callback that may refuse, unless the loan could not be made.
func (l *loan) ask(who string, run func(why *C.qk_error) C.int) error {
	if l.err != nil {
		return l.err
	}
	why := &allocate[C.qk_error](l, 1)[0]
	result := run(why)
	if result == 0 {
		return nil
	}
	if text, _, _ := bytes.Cut(textOf(why), []byte{0}); len(text) > 0 {
		return errors.New(string(text))
	}
	return fmt.Errorf("%s returned %d", who, result)
}

// end frees all but the tables that the callback has moved.
func (l *loan) end() {
	for _, t := range l.tables {
		C.qk_table_release(t)
	}
	for _, block := range l.blocks {
		C.free(block)
	}
}
