/* The kdb+ side of the entry point: what 2: loads and sd1 calls. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "../capi/process/process.h"
#include "entry.h"

/* The fields of kdb+'s K object that a byte vector and an error use. */
typedef struct {
    signed char internal[2], type;
    char attribute;
    int references;
    union {
        long long count;
        const char *error;
    };
    unsigned char bytes[];
} *K;

enum { BYTES = 4, ERROR = -128 };

/* The host supplies these. They are weak so that other hosts can load the library. */
extern K ktn(int type, long long count) __attribute__((weak));
extern K krr(const char *text) __attribute__((weak));
extern K kj(long long n) __attribute__((weak));
extern K k(int handle, const char *code, ...) __attribute__((weak));
extern K sd1(int descriptor, K (*callback)(int)) __attribute__((weak));
extern void r0(K object) __attribute__((weak));

/* Bytes in, bytes out. request is borrowed; the reply is the caller's. */
K qk_kdb_call(K request) {
    /* Secondary threads may call too, and a reply must go to its own caller. */
    static pthread_mutex_t call_lock = PTHREAD_MUTEX_INITIALIZER;
    if (request->type != BYTES) return krr("type");
    if (!qkafka_may_enter()) return krr("kafka " QKAFKA_FORKED);
    pthread_mutex_lock(&call_lock);
    int64_t size = qk_q_call(request->bytes, request->count);
    K reply = ktn(BYTES, size);
    if (reply && size) qk_q_take(reply->bytes, size);
    pthread_mutex_unlock(&call_lock);
    return reply;
}

static K wake(int descriptor) {
    /* A wake that fails before it clears the descriptor is called again at once, so an error is
     * printed only if it differs from the last one. */
    static char last_error[256];
    (void)descriptor;
    K result = k(0, ".kafka.i.wake", kj(0), (K)0);
    if (!result || result->type != ERROR) {
        last_error[0] = 0;
    } else if (strncmp(last_error, result->error, sizeof last_error - 1)) {
        snprintf(last_error, sizeof last_error, "%s", result->error);
        fprintf(stderr, "kafka delivery to the targets signalled '%s\n", result->error);
    }
    if (result) r0(result);
    return (K)0;
}

/* Makes kdb+ call .kafka.i.wake when there is work. Calling it again does nothing. */
K qk_kdb_watch(K unused) {
    static int watching;
    (void)unused;
    if (!watching) {
        int event_fd = qk_q_event_fd();
        K result = event_fd < 0 ? (K)0 : sd1(event_fd, wake);
        watching = result && result->type != ERROR;
        if (result) r0(result);
    }
    return watching ? ktn(BYTES, 0) : krr("kafka the event loop cannot watch the library");
}
