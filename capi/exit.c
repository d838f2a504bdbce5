/* Closes the open aliases when the process exits. */
#include <signal.h>

#include "_cgo_export.h"
#include "process/process.h"

/* Go cannot be entered from a signal handler. Losing the close beats a crash. */
static int on_signal_stack(void) {
    stack_t stack;
    return !sigaltstack(NULL, &stack) && stack.ss_flags & SS_ONSTACK;
}

static void close_aliases(void) {
    if (qkafka_may_enter() && !on_signal_stack()) qkafkaExit();
}

int qkafka_watch_exit(void) { return atexit(close_aliases); }
