/* Plays kdb+: loads the library as 2: does, and serves one request from standard
 * input at a time, so that the test can be the q in between.
 *
 * A request is a letter, a 4-byte size and that many bytes; so is each answer.
 *   c  call with these bytes        t  call with a long, which is the wrong type
 *   w  watch                        s  wait for sd1's descriptor, and run its callback
 *   h  connect to "port login", as hopen does, and give the descriptor
 *   f  run sd1's callback at once, with q signalling these bytes
 * The answer's letter is r for a result, or e for a signal. */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <poll.h>
#include <unistd.h>

#include "objects.h"

static void answer(char kind, const void *bytes, unsigned size) {
    putchar(kind);
    fwrite(&size, sizeof size, 1, stdout);
    fwrite(bytes, 1, size, stdout);
    fflush(stdout);
}

static void apply(K (*function)(K), K argument) {
    K result = function(argument);
    if (argument->r != 0) abort(); /* it was only lent */
    r0(argument);
    if (!result) return answer('e', signalled, strlen(signalled));
    if (result->t != 4) abort();
    answer('r', result->bytes, result->n);
    r0(result);
}

static void tell_code(const char *code, long long argument) {
    char text[100];
    answer('r', text, snprintf(text, sizeof text, "%s %lld", code, argument));
}

static void connect_to(char *where) {
    char *login, text[200];
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    address.sin_port = htons(strtol(where, &login, 10));
    int fd = socket(AF_INET, SOCK_STREAM, 0), size = snprintf(text, sizeof text, "%s\6", login + 1) + 1;
    if (connect(fd, (struct sockaddr *)&address, sizeof address) || write(fd, text, size) != size || read(fd, text, 1) != 1) abort();
    answer('r', text, snprintf(text, sizeof text, "%d", fd));
}

int main(int argc, char **argv) {
    void *library = dlopen(argv[argc - 1], RTLD_NOW);
    if (!library) return fprintf(stderr, "%s\n", dlerror());
    K (*call)(K) = (K(*)(K))dlsym(library, "qk_kdb_call"), (*watch)(K) = (K(*)(K))dlsym(library, "qk_kdb_watch");
    evaluate = tell_code;
    unsigned size;
    for (int kind; (kind = getchar()) != EOF && fread(&size, sizeof size, 1, stdin);) {
        K request = ktn(4, size + 1);
        request->n = fread(request->bytes, 1, size, stdin);
        if (kind == 'c') {
            apply(call, request);
            continue;
        }
        if (kind == 't') apply(call, kj(1));
        if (kind == 'w') apply(watch, make(101, 0));
        if (kind == 'h') connect_to((char *)request->bytes);
        if (kind == 's' && (poll(&(struct pollfd){watched, POLLIN, 0}, 1, 30000) != 1 || on_readable(watched))) abort();
        if (kind == 'f') {
            failure = (char *)request->bytes;
            if (on_readable(watched)) abort();
            failure = NULL;
        }
        r0(request);
    }
    fprintf(stderr, "%ld objects alive, %d watches\n", alive, watches);
    return 0;
}
