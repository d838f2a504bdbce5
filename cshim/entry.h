/* The entry point for q: a request and its reply are q IPC bytes. It takes two
 * calls so that the reply can be written straight into a q byte vector. */
#ifndef QKAFKA_ENTRY_H
#define QKAFKA_ENTRY_H

#include <stdint.h>

/* Runs a request, and returns the size of its reply: 0 for success with no
 * value, or -1 in a child of fork.
 * request: borrowed for this call only. */
int64_t qk_q_call(const void *request, int64_t size);

/* Writes the last call's reply.
 * reply: yours, with room for the size that the call returned. */
void qk_q_take(void *reply, int64_t size);

/* Returns a descriptor that is readable when .kafka.i.wake has work, or -1. */
int qk_q_event_fd(void);

#endif
