#include "entry.h"

#include <stdlib.h>

#include "../capi/process/process.h"

/* In Go, in package qhost. */
int64_t qhostCall(void *request, int64_t size);
void qhostTake(void *reply, int64_t size);
int qhostBell(void);
void qhostExit(void);

/* kafka.q closes the aliases from .z.exit, but a later script may replace that. */
static void close_at_exit(void) {
    if (qkafka_may_enter()) qhostExit();
}

int64_t qk_q_call(const void *request, int64_t size) {
    static int registered;
    if (!qkafka_may_enter()) return -1;
    if (!registered) registered = !atexit(close_at_exit);
    return qhostCall((void *)request, size);
}

void qk_q_take(void *reply, int64_t size) { qhostTake(reply, size); }

int qk_q_bell(void) { return qkafka_may_enter() ? qhostBell() : -1; }
