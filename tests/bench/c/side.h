/* What the C sides share: the harness's protocol (see process.go), and the modes
 * that must take the same steps on qkafka and on bare librdkafka. */
#ifndef BENCH_SIDE_H
#define BENCH_SIDE_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *name;
    void (*run)(void);
} mode;

/* Each program supplies these. modes has its own, and ends with an empty one. */
extern const mode modes[];
void subscribe(void);
/* Takes what has arrived, waiting up to ms for it, and adds it to rows. */
void receive(int ms);
void send_one(const char *message, size_t size);
/* Reports the checksum, and closes the clients. */
void finish(void);

extern int64_t rows;
/* When the latest rows reached the program. */
extern int64_t arrived_ns;

_Noreturn void die(const char *what, const char *why);
const char *text(const char *variable);
int64_t number(const char *variable);
/* Calls set for each key=value in the variable. The strings are never freed. */
void each_setting(const char *variable, void (*set)(void *to, const char *key, const char *value), void *to);
void *allocate(size_t count, size_t size);
int64_t now_ns(void);
/* Tells the harness that a point is reached, and waits while it measures. */
void mark(const char *name);
void report(const char *name, int64_t value);
void receive_until(int64_t wanted);
/* Subscribes, and times all that follows the openers. */
void consume(void);

#endif
