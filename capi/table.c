/* The functions of qkafka.h that need no Go, and so work anywhere. */
#include <string.h>

#include "qkafka.h"

void qk_table_release(qk_table *table) {
    if (!table) return;
    if (table->schema.release) table->schema.release(&table->schema);
    if (table->array.release) table->array.release(&table->array);
}

qk_table qk_table_move(qk_table *from) {
    qk_table taken = {0};
    if (from) {
        taken = *from;
        memset(from, 0, sizeof *from);
    }
    return taken;
}

const struct ArrowArray *qk_column(const qk_table *table, const char *name, const char *format) {
    if (!table || !name || !table->schema.release || !table->array.release) return NULL;
    for (int64_t i = 0; i < table->schema.n_children; i++) {
        const struct ArrowSchema *column = table->schema.children[i];
        if (column->release && column->name && !strcmp(column->name, name))
            return !format || !strcmp(column->format, format) ? table->array.children[i] : NULL;
    }
    return NULL;
}
