#include "exit.h"

#include <signal.h>
#include <stdlib.h>

#include "../capi/process/process.h"

/* Go cannot be entered from a signal handler. It would crash, so the aliases stay unclosed. */
static int on_signal_stack(void) {
    stack_t stack;
    return !sigaltstack(NULL, &stack) && stack.ss_flags & SS_ONSTACK;
}

static void run(int status, void *close_aliases) {
    (void)status;
    if (qkafka_may_enter() && !on_signal_stack()) ((void (*)(void))close_aliases)();
}

int qkafka_at_exit(void (*close_aliases)(void)) { return on_exit(run, (void *)close_aliases); }
