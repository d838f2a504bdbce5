/* The C memory of one ArrowSchema or ArrowArray. Any thread may call these. */
#ifndef QKAFKA_BLOCK_H
#define QKAFKA_BLOCK_H

#include <stddef.h>

enum { QKAFKA_ALIGNMENT = 64 }; /* what Arrow recommends for buffers */

/* Returns aligned memory that is not cleared, or NULL. Free it with qkafka_block_free. */
void *qkafka_block_new(size_t size);

/* Gives a block a mapping to unmap when it is freed. A block takes at most two. */
void qkafka_block_adopt(void *block, void *mapping, size_t size);

/* block may be NULL. */
void qkafka_block_free(void *block);

#endif
