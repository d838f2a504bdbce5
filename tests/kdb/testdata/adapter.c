/* Gives peachq the shim as kdb+ has it. Preloaded, it supplies the k.h functions;
 * through .ffi it offers what 2: and the sd1 event loop do. */
#include <dlfcn.h>
#include <poll.h>

#include "objects.h"

static K result;
static long long woken;

static void note_wake(const char *code, long long argument) { woken = !strcmp(code, ".kafka.i.wake") && !argument; }

/* Calls a function of the library with bytes, and returns the size of its result. */
long long adapter_call(const char *library, const char *name, const unsigned char *bytes, long long size) {
    char path[4096];
    snprintf(path, sizeof path, "%s.so", library + 1); /* 2: drops the colon and adds the ending */
    K (*function)(K) = (K(*)(K))dlsym(dlopen(path, RTLD_NOW), name), argument = ktn(4, size);
    if (size) memcpy(argument->bytes, bytes, size);
    result = function(argument);
    r0(argument);
    return result->n;
}

void adapter_take(unsigned char *into) {
    if (result->n) memcpy(into, result->bytes, result->n);
    r0(result);
}

/* Returns 1 if the event loop would now have called .kafka.i.wake 0. */
long long adapter_wait(long long ms) {
    evaluate = note_wake;
    woken = 0;
    if (poll(&(struct pollfd){watched, POLLIN, 0}, 1, (int)ms) == 1) on_readable(watched);
    return woken;
}

long long adapter_alive(void) { return alive; }
