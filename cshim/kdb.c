/* The kdb+ side of the entry point: what 2: loads and sd1 calls. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "../capi/process/process.h"
#include "entry.h"

/* As much of kdb+'s object as a byte vector and an error need. */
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
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    if (request->type != BYTES) return krr("type");
    if (!qkafka_may_enter()) return krr("kafka " QKAFKA_FORKED);
    pthread_mutex_lock(&turn);
    int64_t size = qk_q_call(request->bytes, request->count);
    K reply = ktn(BYTES, size);
    if (reply && size) qk_q_take(reply->bytes, size);
    pthread_mutex_unlock(&turn);
    return reply;
}

static K wake(int descriptor) {
    /* A wake that fails before it clears the descriptor comes straight back, so a repeat is not told. */
    static char told[256];
    (void)descriptor;
    K result = k(0, ".kafka.i.wake", kj(0), (K)0);
    if (!result || result->type != ERROR) {
        told[0] = 0;
    } else if (strncmp(told, result->error, sizeof told - 1)) {
        snprintf(told, sizeof told, "%s", result->error);
        fprintf(stderr, "kafka delivery to the targets signalled '%s\n", result->error);
    }
    if (result) r0(result);
    return (K)0;
}

/* Has kdb+ call .kafka.i.wake when there is work. Calling it again does nothing. */
K qk_kdb_watch(K unused) {
    static int watching;
    (void)unused;
    if (!watching) {
        int bell = qk_q_bell();
        K result = bell < 0 ? (K)0 : sd1(bell, wake);
        watching = result && result->type != ERROR;
        if (result) r0(result);
    }
    return watching ? ktn(BYTES, 0) : krr("kafka the event loop cannot watch the library");
}
