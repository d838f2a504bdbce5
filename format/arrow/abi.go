// Package arrow moves tables through the Arrow C Data Interface. A value crosses
// exactly, or the call fails and names its row and column.
package arrow

/*
#cgo CFLAGS: -Wall -Wextra -Wno-unused-parameter
#include <stdint.h>
#include <stdlib.h>

#include "block.h"

struct ArrowSchema {
	const char *format;
	const char *name;
	const char *metadata;
	int64_t flags;
	int64_t n_children;
	struct ArrowSchema **children;
	struct ArrowSchema *dictionary;
	void (*release)(struct ArrowSchema *);
	void *private_data;
};

struct ArrowArray {
	int64_t length;
	int64_t null_count;
	int64_t offset;
	int64_t n_buffers;
	int64_t n_children;
	const void **buffers;
	struct ArrowArray **children;
	struct ArrowArray *dictionary;
	void (*release)(struct ArrowArray *);
	void *private_data;
};

static void release_schema(struct ArrowSchema *schema) {
	if (schema != NULL && schema->release != NULL) schema->release(schema);
}

static void release_array(struct ArrowArray *array) {
	if (array != NULL && array->release != NULL) array->release(array);
}

// Each node owns one block, so a child that is moved out outlives its parent.
static void free_schema(struct ArrowSchema *schema) {
	for (int64_t i = 0; i < schema->n_children; i++) release_schema(schema->children[i]);
	qkafka_block_free(schema->private_data);
	schema->release = NULL;
}

static void free_array(struct ArrowArray *array) {
	for (int64_t i = 0; i < array->n_children; i++) release_array(array->children[i]);
	qkafka_block_free(array->private_data);
	array->release = NULL;
}

static void *give_schema_block(struct ArrowSchema *schema, size_t size) {
	*schema = (struct ArrowSchema){.private_data = qkafka_block_new(size), .release = free_schema};
	return schema->private_data;
}

static void *give_array_block(struct ArrowArray *array, size_t size) {
	*array = (struct ArrowArray){.private_data = qkafka_block_new(size), .release = free_array};
	return array->private_data;
}
*/
import "C"

import (
	"errors"
	"unsafe"
)

type (
	cSchema = C.struct_ArrowSchema
	cArray  = C.struct_ArrowArray
	cInt64  = C.int64_t
	cChar   = C.char
)

const (
	flagNullable = 2
	alignment    = C.QKAFKA_ALIGNMENT
)

var (
	errNoMemory = errors.New("out of memory for an Arrow table")
	errNoStruct = errors.New("the ArrowSchema or the ArrowArray is NULL")
)

// Release releases an ArrowSchema and an ArrowArray, whoever made them. It skips
// one that is nil, already released or moved.
func Release(schema, array unsafe.Pointer) {
	C.release_schema((*cSchema)(schema))
	C.release_array((*cArray)(array))
}

// block is the unused part of the C memory of one schema or array.
type block []byte

func schemaBlock(schema *cSchema, size int) (block, error) {
	return blockAt(C.give_schema_block(schema, C.size_t(size)), size)
}

func arrayBlock(array *cArray, size int) (block, error) {
	return blockAt(C.give_array_block(array, C.size_t(size)), size)
}

// adopt makes an array's release unmap m, which is left empty. It returns m's address.
func adopt(array *cArray, m *mapping) unsafe.Pointer {
	memory := m.trimmed()
	C.qkafka_block_adopt(array.private_data, address(memory), C.size_t(len(memory)))
	*m = mapping{}
	return address(memory)
}

func blockAt(memory unsafe.Pointer, size int) (block, error) {
	if memory == nil {
		return nil, errNoMemory
	}
	return unsafe.Slice((*byte)(memory), size), nil
}

// padded returns the space that size bytes take in a block. It is never zero, so that an
// empty buffer still has an address of its own.
func padded(size int) int { return (size/alignment + 1) * alignment }

// take returns size bytes, which are not cleared.
func (b *block) take(size int) []byte {
	taken := (*b)[:padded(size)]
	*b = (*b)[len(taken):]
	clear(taken[size:])
	return taken[:size]
}

// takeText returns a copy of text that ends in a NUL.
func (b *block) takeText(text string) *cChar {
	taken := b.take(len(text))
	copy(taken, text)
	return (*cChar)(address(taken))
}

// takeZeroed returns n zero items. They are cleared as bytes, since Go's
// collector inspects the old value of any pointer that is overwritten.
func takeZeroed[T any](b *block, n int) []T {
	taken := b.take(n * sizeOf[T]())
	clear(taken)
	return viewAs[T](taken)
}

// takeChildren returns the pointers to n zero structs.
func takeChildren[T any](b *block, n int) []*T {
	pointers, structs := takeZeroed[*T](b, n), takeZeroed[T](b, n)
	for i := range pointers {
		pointers[i] = &structs[i]
	}
	return pointers
}

func childrenSize[T any](n int) int { return padded(n*sizeOf[*T]()) + padded(n*sizeOf[T]()) }

func sizeOf[T any]() int {
	var item T
	return int(unsafe.Sizeof(item))
}

func address(b []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(b)) }

func viewAs[T any](b []byte) []T { return unsafe.Slice((*T)(address(b)), len(b)/sizeOf[T]()) }

func goString(text *cChar) string { return C.GoString(text) }
