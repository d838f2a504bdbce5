#include "side.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

int64_t rows, arrived_ns;

void die(const char *what, const char *why) {
    fprintf(stderr, "%s: %s\n", what, why);
    _exit(1);
}

const char *text(const char *variable) {
    const char *value = getenv(variable);
    if (!value) die(variable, "not set");
    return value;
}

int64_t number(const char *variable) { return atoll(text(variable)); }

void each_setting(const char *variable, void (*set)(void *, const char *, const char *), void *to) {
    char *rest = strdup(text(variable));
    for (char *value; (value = strsep(&rest, " "));) {
        const char *key = strsep(&value, "=");
        set(to, key, value);
    }
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory) die("calloc", "out of memory");
    return memory;
}

int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

void mark(const char *name) {
    char reply[8];
    puts(name);
    fflush(stdout);
    if (!fgets(reply, sizeof reply, stdin)) die(name, "the harness has gone");
}

void report(const char *name, int64_t value) { printf("%s %" PRId64 "\n", name, value); }

void receive_until(int64_t wanted) {
    while (rows < wanted) receive(1000);
}

static void join(void) {
    subscribe();
    receive_until(number("BENCH_OPENERS"));
}

void consume(void) {
    join();
    mark("start");
    receive_until(number("BENCH_ROWS"));
    mark("stop");
}

static void idle(void) {
    join();
    mark("start");
    int64_t end = now_ns() + number("BENCH_IDLE_MS") * 1000000;
    while (now_ns() < end) receive(1000);
    mark("stop");
}

static int ascending(const void *a, const void *b) {
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

static void latency(void) {
    /* The first echoes pay for connecting. The rest before each lets the next fetch reach the broker. */
    enum { WARM_UP = 20, REST_US = 2000 };
    const char *message = text("BENCH_MESSAGE");
    int64_t count = number("BENCH_ROWS") - number("BENCH_OPENERS");
    int64_t *waits = allocate(count, sizeof *waits);
    join();
    mark("start");
    for (int64_t i = 0; i < count; i++) {
        usleep(REST_US);
        int64_t sent = now_ns();
        send_one(message, strlen(message));
        receive_until(rows + 1);
        waits[i] = arrived_ns - sent;
    }
    mark("stop");
    waits += WARM_UP, count -= WARM_UP;
    qsort(waits, count, sizeof *waits, ascending);
    report("p50", waits[count / 2]);
    report("p99", waits[count * 99 / 100]);
}

static const mode *find(const mode *among, const char *name) {
    while (among->name && strcmp(among->name, name)) among++;
    return among->name ? among : NULL;
}

int main(int argc, char **argv) {
    static const mode shared[] = {{"consume", consume}, {"idle", idle}, {"latency", latency}, {0}};
    if (argc != 2) die(argv[0], "give one mode");
    const mode *chosen = find(shared, argv[1]);
    if (!chosen && !(chosen = find(modes, argv[1]))) die(argv[1], "not a mode");
    chosen->run();
    finish();
    report("rows", rows);
    return 0;
}
