#ifndef QKAFKA_EXIT_H
#define QKAFKA_EXIT_H

/* Has exit() call close_aliases, if Go can then be entered. Not 0 if there is no memory for that.
 * Call it only once a client has been made. The first one starts OpenSSL, whose
 * own exit handler must run after ours and so be set before it. */
int qkafka_at_exit(void (*close_aliases)(void));

#endif
