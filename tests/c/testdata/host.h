/* What the test hosts share. A host runs the scenario that its argument names, on
 * the $BROKERS, $GROUP, $TOPIC and $OTHER_TOPIC that its Go test has set up. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <qkafka.h>

static __thread qk_error err;
static const char *topic, *other_topic;

static inline void check(int holds, const char *text, const char *file, int line) {
    if (holds) return;
    fprintf(stderr, "%s:%d: failed: %s\nlast error: %s\n", file, line, text, err.text);
    _Exit(1);
}

#define CHECK(condition) check(!!(condition), #condition, __FILE__, __LINE__)
#define OK(call) CHECK((call) == QK_OK)
#define FAILS(status, words, call) (err.text[0] = 0, CHECK((call) == (status) && strstr(err.text, words)))
#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { PATIENCE_SECONDS = 60 };

#define DISPATCH_UNTIL(h, condition)                                                     \
    for (time_t start = time(NULL); !(condition); OK(qk_dispatch(h, 200, NULL, &err))) \
    check(time(NULL) - start < PATIENCE_SECONDS, "waiting for " #condition, __FILE__, __LINE__)

/* more is further members of cfg, each after a comma. */
static inline const char *cfg_with(const char *more) {
    static char cfg[2048];
    snprintf(cfg, sizeof cfg, "{\"bootstrap.servers\":\"%s\",\"group.id\":\"%s\"%s}", getenv("BROKERS"),
             getenv("GROUP"), more);
    return cfg;
}

static inline qk_message message_of(const char *value) { return (qk_message){.value = {value, strlen(value)}}; }

static inline const struct ArrowArray *column(const qk_table *table, const char *name, const char *format) {
    const struct ArrowArray *found = qk_column(table, name, format);
    check(found != NULL, name, "column", 0);
    return found;
}

static inline int bit(const void *bits, int64_t i) { return ((const uint8_t *)bits)[i / 8] >> i % 8 & 1; }

static inline int64_t long_at(const qk_table *table, const char *name, int64_t row) {
    return ((const int64_t *)column(table, name, "l")->buffers[1])[row];
}

static inline int bool_at(const qk_table *table, const char *name, int64_t row) {
    return bit(column(table, name, "b")->buffers[1], row);
}

/* Whether a cell of text or bytes holds want, where NULL is a null. */
static inline int text_is(const qk_table *table, const char *name, int64_t row, const char *want) {
    const struct ArrowArray *cells = column(table, name, NULL);
    int is_null = cells->null_count && !bit(cells->buffers[0], row);
    if (is_null || !want) return is_null && !want;
    const int32_t *starts = cells->buffers[1];
    return starts[row + 1] - starts[row] == (int32_t)strlen(want) &&
           !memcmp((const char *)cells->buffers[2] + starts[row], want, strlen(want));
}

/* The rows that a target has been given, and the sum of their column n. */
struct tally {
    int64_t rows, sum;
};

static inline void add_to(struct tally *tally, const qk_table *rows) {
    for (int64_t i = 0; i < rows->array.length; i++, tally->rows++) tally->sum += long_at(rows, "n", i);
}

static inline int count_rows(qk_handle h, qk_batch *batch, void *tally, qk_error *why) {
    (void)h, (void)why;
    add_to(tally, batch->rows);
    return 0;
}

/* The notices that errcb has been given, and the last of them. */
struct heard {
    int count;
    char code[32], topic[256], text[1024];
    int64_t partition, offset;
};

static inline void hear(qk_handle h, const qk_notice *notice, void *user) {
    (void)h;
    struct heard *heard = user;
    heard->count++, heard->partition = notice->partition, heard->offset = notice->offset;
    snprintf(heard->code, sizeof heard->code, "%s", notice->code);
    snprintf(heard->topic, sizeof heard->topic, "%s", notice->topic);
    snprintf(heard->text, sizeof heard->text, "%s", notice->text);
}

static inline qk_handle open_with(const char *more) {
    qk_handle h;
    OK(qk_open("test", cfg_with(more), &h, &err));
    return h;
}

static inline qk_handle open_alias(void) { return open_with(""); }

static inline void publish(qk_handle h, const char *to, const char *value) {
    qk_message message = message_of(value);
    OK(qk_pub_sync(h, to, &message, 1, "{\"partition\":0}", &err));
}

struct scenario {
    const char *name;
    void (*run)(void);
};

#define SCENARIO(function) {#function, function}

#define MAIN(...)                                                                  \
    int main(int argc, char **argv) {                                              \
        static const struct scenario scenarios[] = {__VA_ARGS__};                  \
        topic = getenv("TOPIC"), other_topic = getenv("OTHER_TOPIC");              \
        for (size_t i = 0; argc == 2 && i < COUNT(scenarios); i++)                 \
            if (!strcmp(argv[1], scenarios[i].name)) return scenarios[i].run(), 0; \
        CHECK(!"a known scenario");                                                \
    }
