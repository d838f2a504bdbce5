/* Runs a host's targets and callbacks, and records whether a thread is inside one. */
#include "bridge.h"

static __thread int depth;

int qkafka_in_callback(void) { return depth > 0; }

static __thread uintptr_t outputs;

void qkafka_set_outputs(uintptr_t handle) { outputs = handle; }

uintptr_t qkafka_outputs(void) { return outputs; }

static int leave(int result) {
    depth--;
    return result;
}

int qkafka_run_target(qk_target target, qk_handle h, qk_batch *batch, void *user, qk_error *why) {
    depth++;
    return leave(target(h, batch, user, why));
}

int qkafka_run_chunkcb(qk_chunkcb callback, qk_handle h, qk_table *rows, void *user, qk_error *why) {
    depth++;
    return leave(callback(h, rows, user, why));
}

int qkafka_run_rejectcb(qk_rejectcb callback, qk_handle h, const char *name, qk_table *rejects,
                        void *user, qk_error *why) {
    depth++;
    return leave(callback(h, name, rejects, user, why));
}

int qkafka_run_transactcb(qk_transactcb work, qk_handle h, void *user, qk_error *why) {
    depth++;
    return leave(work(h, user, why));
}

void qkafka_run_errcb(qk_errcb callback, qk_handle h, qk_notice notice, void *user) {
    depth++;
    callback(h, &notice, user);
    depth--;
}

void qkafka_run_textcb(qk_statcb callback, qk_handle h, const char *text, void *user) {
    depth++;
    callback(h, text, user);
    depth--;
}
