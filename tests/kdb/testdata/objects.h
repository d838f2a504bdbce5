/* A stand-in for the part of kdb+'s C API that the shim calls. It counts the
 * objects that are alive, and malloc lets AddressSanitizer watch their bounds. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct object {
    signed char m, a, t;
    char u;
    int r;
    union {
        long long j;
        const char *s;
        struct {
            long long n;
            unsigned char bytes[1];
        };
    };
} *K;

static long alive;
static int watched = -1, watches;
static K (*on_readable)(int);
/* What k runs, given the code and its one long argument. */
static void (*evaluate)(const char *, long long);
/* What k signals, if not null. */
static const char *failure;

static K make(int type, long long extra) {
    K x = calloc(1, 16 + (extra > 8 ? extra : 8));
    x->t = (signed char)type;
    alive++;
    return x;
}

K ktn(int type, long long count) {
    K x = make(type, count);
    x->n = count;
    return x;
}

K kj(long long n) {
    K x = make(-7, 0);
    x->j = n;
    return x;
}

void r0(K x) {
    if (x->r-- > 0) return;
    alive--;
    free(x);
}

/* As in kdb+, only the pointer is kept, and the caller returns null. */
static const char *signalled;
K krr(const char *text) {
    signalled = text;
    return NULL;
}

K sd1(int descriptor, K (*callback)(int)) {
    watched = descriptor;
    on_readable = callback;
    watches++;
    return make(-6, 0);
}

/* Consumes its arguments, and returns an object that the caller must free. */
K k(int handle, const char *code, ...) {
    va_list arguments;
    va_start(arguments, code);
    K argument = va_arg(arguments, K);
    if (handle != 0 || va_arg(arguments, K)) abort();
    va_end(arguments);
    evaluate(code, argument->j);
    r0(argument);
    K result = make(failure ? -128 : 101, 0);
    result->s = failure;
    return result;
}
