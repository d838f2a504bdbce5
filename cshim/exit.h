#ifndef QKAFKA_EXIT_H
#define QKAFKA_EXIT_H

/* Makes exit() call close_aliases, unless it is unsafe to enter Go at that time.
 * Returns 0, or nonzero if out of memory.
 * Call it only after a Kafka client has been created. The first client registers
 * OpenSSL's exit handler, which must run after ours, and handlers run in reverse order. */
int qkafka_at_exit(void (*close_aliases)(void));

#endif
