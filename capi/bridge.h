/* Declarations shared by this package's C and Go. It is not installed. */
#ifndef QKAFKA_BRIDGE_H
#define QKAFKA_BRIDGE_H

#include <stdlib.h>

#include "qkafka.h"

/* cgo can spell a const parameter only through a typedef. */
typedef const char *qkafka_text;
typedef const qk_table *qkafka_rows;
typedef const qk_message *qkafka_messages;
typedef const qk_route *qkafka_routes;
typedef const qk_span *qkafka_spans;

/* Go cannot call a function pointer, so a host's code is run through these. */
int qkafka_run_target(qk_target target, qk_handle h, qk_batch *batch, void *user, qk_error *why);
int qkafka_run_chunkcb(qk_chunkcb callback, qk_handle h, qk_table *rows, void *user, qk_error *why);
int qkafka_run_rejectcb(qk_rejectcb callback, qk_handle h, const char *name, qk_table *rejects,
                        void *user, qk_error *why);
int qkafka_run_transactcb(qk_transactcb work, qk_handle h, void *user, qk_error *why);
void qkafka_run_errcb(qk_errcb callback, qk_handle h, qk_notice notice, void *user);
/* For statcb, caughtupcb and reachedcb. */
void qkafka_run_textcb(qk_statcb callback, qk_handle h, const char *text, void *user);

/* Whether this thread is running a host's target or callback. */
int qkafka_in_callback(void);

/* The cgo.Handle of the Outputs of the batch or transaction that this thread is running, or 0.
 * entry.c passes it in with each publish, which saves Go a call back into C. */
void qkafka_set_outputs(uintptr_t handle);
uintptr_t qkafka_outputs(void);

/* Makes exit() close the open aliases. Returns 0, or nonzero if out of memory. */
int qkafka_register_exit_handler(void);

#endif
