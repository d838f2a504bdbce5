/* Keeps a few freed blocks for the next batch. malloc would give their pages back to the
 * kernel, and faulting them in again costs more than filling them. */
#include "block.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { SPARE_COUNT = 64, SPARE_BYTES = 16 << 20, SMALLEST_SPARE = 8 << 10, LARGEST_SPARE = SPARE_BYTES / 2 };

/* Lies just before the memory that the caller gets. */
typedef struct {
    _Alignas(QKAFKA_ALIGNMENT) size_t capacity;
    int mapping_count;
    struct {
        void *start;
        size_t size;
    } mappings[2];
} header;

/* busy guards the spares, which are oldest first. A thread that finds it set uses malloc
 * and free and does not wait, so a release is safe even in a child of fork. */
static atomic_flag busy = ATOMIC_FLAG_INIT;
static header *spares[SPARE_COUNT];
static size_t spare_count, spare_bytes;

static int is_spare_size(size_t size) { return size >= SMALLEST_SPARE && size <= LARGEST_SPARE; }

static header *remove_spare(size_t i) {
    header *block = spares[i];
    spare_count--;
    spare_bytes -= block->capacity;
    memmove(&spares[i], &spares[i + 1], (spare_count - i) * sizeof *spares);
    return block;
}

/* Returns the newest spare that fits with little waste, since the host may keep it for good. */
static header *take_spare(size_t size) {
    if (!is_spare_size(size) || atomic_flag_test_and_set(&busy)) return NULL;
    header *block = NULL;
    for (size_t i = spare_count; i-- > 0 && !block;) {
        if (spares[i]->capacity >= size && spares[i]->capacity <= size + size / 2) block = remove_spare(i);
    }
    atomic_flag_clear(&busy);
    return block;
}

static int keep_spare(header *block) {
    if (!is_spare_size(block->capacity) || atomic_flag_test_and_set(&busy)) return 0;
    while (spare_count == SPARE_COUNT || spare_bytes + block->capacity > SPARE_BYTES) free(remove_spare(0));
    spares[spare_count++] = block;
    spare_bytes += block->capacity;
    atomic_flag_clear(&busy);
    return 1;
}

void *qkafka_block_new(size_t size) {
    header *block = take_spare(size);
    if (!block) {
        block = aligned_alloc(QKAFKA_ALIGNMENT, sizeof *block + size);
        if (!block) return NULL;
        block->capacity = size;
    }
    block->mapping_count = 0;
    return block + 1;
}

void qkafka_block_adopt(void *memory, void *mapping, size_t size) {
    header *block = (header *)memory - 1;
    block->mappings[block->mapping_count].start = mapping;
    block->mappings[block->mapping_count++].size = size;
}

void qkafka_block_free(void *memory) {
    if (!memory) return;
    header *block = (header *)memory - 1;
    for (int i = 0; i < block->mapping_count; i++) munmap(block->mappings[i].start, block->mappings[i].size);
    if (!keep_spare(block)) free(block);
}
