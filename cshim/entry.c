#include "entry.h"

#include "../capi/process/process.h"
#include "exit.h"

/* In Go, in package qhost. */
int64_t qhostCall(void *request, int64_t size);
void qhostTake(void *reply, int64_t size);
int qhostEventFD(void);
int qhostHasAlias(void);
void qhostExit(void);

int64_t qk_q_call(const void *request, int64_t size) {
    static int registered;
    if (!qkafka_may_enter()) return -1;
    int64_t reply_size = qhostCall((void *)request, size);
    /* kafka.q closes the aliases from .z.exit, but a later script may replace that.
     * Opening an alias creates a client to check its cfg, as qkafka_at_exit requires. */
    if (!registered && qhostHasAlias()) registered = !qkafka_at_exit(qhostExit);
    return reply_size;
}

void qk_q_take(void *reply, int64_t size) { qhostTake(reply, size); }

int qk_q_event_fd(void) { return qkafka_may_enter() ? qhostEventFD() : -1; }
