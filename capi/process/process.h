#ifndef QKAFKA_PROCESS_H
#define QKAFKA_PROCESS_H

/* Why a call from a forked child is refused. */
#define QKAFKA_FORKED "the library cannot be used in a child of fork; start a new process"

/* Returns 0 in a child of fork, where Go has lost its threads and would hang.
 * Otherwise it makes the host's signal handlers safe to run over Go code. */
int qkafka_may_enter(void);

#endif
