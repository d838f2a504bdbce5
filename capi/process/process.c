#include "process.h"

#include <pthread.h>
#include <signal.h>
#include <stddef.h>

static int forked;

static void note_fork(void) { forked = 1; }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, note_fork); }

/* Makes the signal's handler, if it has one, run on the alternate signal stack.
 * Returns whether that changed anything. */
static int move_to_signal_stack(int signal) {
    struct sigaction action;
    if (sigaction(signal, NULL, &action) || action.sa_flags & SA_ONSTACK) return 0;
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) return 0;
    action.sa_flags |= SA_ONSTACK;
    return !sigaction(signal, &action, NULL);
}

int qkafka_may_enter(void) {
    if (forked) return 0;
    /* A handler would overrun a goroutine's small stack. Go adds SA_ONSTACK to
     * the handlers that it finds at load, but a host may install its own later,
     * as q does for Ctrl-C when it reaches its prompt. */
    if (move_to_signal_stack(SIGINT))
        for (int signal = 1; signal < SIGSYS; signal++) move_to_signal_stack(signal);
    return 1;
}
