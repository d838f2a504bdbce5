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

// exportResult checks that out is not NULL, then exports what produce returns.
func exportResult(out *C.qk_table, produce func() (*table.Table, error)) error {
	var args arguments
	if !args.notNull("out", out != nil) {
		return args.err
	}
	t, err := produce()
	if err != nil {
		return err
	}
	return export(out, t)
}

// arena owns the C memory that is passed to one callback, and frees it all at once.
// It keeps the first error from exporting a table in err.
type arena struct {
	blocks []unsafe.Pointer
	tables []*C.qk_table
	err    error
}

// allocate returns n zeroed items of C memory, valid until the arena is freed.
func allocate[T any](mem *arena, n int) []T {
	var item T
	size := n * int(unsafe.Sizeof(item))
	block := C.malloc(C.size_t(size))
	clear(unsafe.Slice((*byte)(block), size))
	mem.blocks = append(mem.blocks, block)
	return unsafe.Slice((*T)(block), n)
}

func (mem *arena) text(text string) *C.char {
	copied := C.CString(text)
	mem.blocks = append(mem.blocks, unsafe.Pointer(copied))
	return copied
}

func (mem *arena) table(t *table.Table) *C.qk_table {
	out := &allocate[C.qk_table](mem, 1)[0]
	mem.tables = append(mem.tables, out)
	if mem.err == nil {
		mem.err = export(out, t)
	}
	return out
}

// tableIfAny returns NULL for a table with no rows. Most batches have no rejects
// or tombstones, so this saves two exports.
func (mem *arena) tableIfAny(t *table.Table) *C.qk_table {
	if t.Len() == 0 {
		return nil
	}
	return mem.table(t)
}

// call runs a callback and turns a result other than 0 into an error. If one of its
// arguments could not be exported, call returns that error instead.
func (mem *arena) call(who string, run func(why *C.qk_error) C.int) error {
	if mem.err != nil {
		return mem.err
	}
	why := &allocate[C.qk_error](mem, 1)[0]
	result := run(why)
	if result == 0 {
		return nil
	}
	if text, _, _ := bytes.Cut(textOf(why), []byte{0}); len(text) > 0 {
		return errors.New(string(text))
	}
	return fmt.Errorf("%s returned %d", who, result)
}

// free releases everything, except the tables that the callback took with qk_table_move.
func (mem *arena) free() {
	for _, t := range mem.tables {
		C.qk_table_release(t)
	}
	for _, block := range mem.blocks {
		C.free(block)
	}
}
