/* qk_read_stream, on a topic whose column n has 1, 2 and 3, or 1, a bad message and 3. */
#include <errno.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host.h"

#define TEMPLATE "\"template\":{\"n\":\"j\"}"

static struct ArrowArrayStream open_stream(qk_handle h, const char *options) {
    struct ArrowArrayStream stream;
    OK(qk_read_stream(h, topic, options, &stream, &err));
    return stream;
}

/* Returns what get_next did at the end. */
static int drain(struct ArrowArrayStream *stream, struct tally *tally) {
    for (;;) {
        qk_table rows;
        CHECK(stream->get_schema(stream, &rows.schema) == 0);
        int code = stream->get_next(stream, &rows.array), more = rows.array.release != NULL;
        add_to(tally, &rows);
        qk_table_release(&rows);
        if (!more) return code;
    }
}

static void *drain_and_release(void *stream_pointer) {
    struct ArrowArrayStream *stream = stream_pointer;
    struct tally tally = {0};
    CHECK(drain(stream, &tally) == 0 && drain(stream, &tally) == 0);
    CHECK(tally.rows == 3 && tally.sum == 6 && !stream->get_last_error(stream));
    stream->release(stream);
    CHECK(!stream->release);
    return NULL;
}

static void other_threads_read_to_the_end_at_the_call(void) {
    qk_handle h = open_alias();
    struct ArrowArrayStream streams[] = {open_stream(h, NULL), open_stream(h, "{" TEMPLATE "}")};
    publish(h, topic, "{\"n\":4}");
    pthread_t threads[COUNT(streams)];
    for (size_t i = 0; i < COUNT(streams); i++) CHECK(!pthread_create(&threads[i], NULL, drain_and_release, &streams[i]));
    for (size_t i = 0; i < COUNT(streams); i++) CHECK(!pthread_join(threads[i], NULL));
}

static void rows_outlive_the_stream_and_the_alias(void) {
    qk_handle h = open_alias();
    struct ArrowArrayStream unread = open_stream(h, NULL), stream = open_stream(h, "{" TEMPLATE "}");
    qk_table rows;
    CHECK(!stream.get_schema(&stream, &rows.schema) && !stream.get_next(&stream, &rows.array));
    unread.release(&unread);
    stream.release(&stream);
    open_stream(h, NULL); /* left open, for qk_close and exit */
    OK(qk_close(h, &err));
    CHECK(long_at(&rows, "n", 0) == 1);
    qk_table_release(&rows);
}

static void close_fails_an_open_stream(void) {
    qk_handle h = open_alias();
    struct ArrowArrayStream stream = open_stream(h, NULL), none;
    OK(qk_close(h, &err));
    struct tally tally = {0};
    CHECK(drain(&stream, &tally) == ECANCELED && strstr(stream.get_last_error(&stream), "closed"));
    stream.release(&stream);
    FAILS(QK_CLOSED, "closed", qk_read_stream(h, topic, NULL, &none, &err));
}

static void bad_arguments(void) {
    qk_handle h = open_alias();
    struct ArrowArrayStream stream = open_stream(h, NULL), none = stream;
    FAILS(QK_ARGUMENT, "out is NULL", qk_read_stream(h, topic, NULL, NULL, &err));
    FAILS(QK_ARGUMENT, "topic is NULL", qk_read_stream(h, NULL, NULL, &none, &err));
    CHECK(!none.release);
    CHECK(stream.get_next(&stream, NULL) == EINVAL && stream.get_schema(&stream, NULL) == EINVAL);
    stream.release(&stream);
}

static void child_of_fork_is_refused(void) {
    struct ArrowArrayStream stream = open_stream(open_alias(), NULL);
    pid_t child = fork();
    if (!child) {
        struct ArrowArray array;
        CHECK(stream.get_next(&stream, &array) == EIO && strstr(stream.get_last_error(&stream), "fork"));
        stream.release(&stream);
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    drain_and_release(&stream);
}

static void bad_message_fails_for_good(void) {
    qk_handle h = open_alias();
    struct ArrowArrayStream stream;
    FAILS(QK_ERROR, "offset 1", qk_read_stream(h, topic, NULL, &stream, &err));
    stream = open_stream(h, "{" TEMPLATE "}");
    struct tally tally = {0};
    CHECK(drain(&stream, &tally) == EIO && drain(&stream, &tally) == EIO);
    CHECK(strstr(stream.get_last_error(&stream), "offset 1"));
    stream.release(&stream);
}

static int count_rejects(qk_handle h, const char *name, qk_table *rejects, void *count, qk_error *why) {
    (void)h, (void)name, (void)why;
    *(int64_t *)count += rejects->array.length;
    return 0;
}

static void rejects_go_to_rejectcb(void) {
    qk_handle h = open_alias();
    int64_t rejects = 0;
    OK(qk_set_rejectcb(h, count_rejects, &rejects, &err));
    struct ArrowArrayStream stream = open_stream(h, "{\"store_rejects\":true}");
    struct tally tally = {0};
    CHECK(drain(&stream, &tally) == 0 && tally.sum == 4 && rejects == 1);
    stream.release(&stream);
}

static void key_filter_and_last_choose_rows(void) {
    qk_handle h = open_alias();
    const struct {
        const char *options;
        int64_t rows, sum;
    } cases[] = {{"{\"filter\":{\"n\":[1,\"3\"]}}", 2, 4}, {"{\"key\":null}", 3, 6}, {"{\"key\":[\"A\"]}", 0, 0}, {"{\"last\":true}", 1, 3}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct ArrowArrayStream stream = open_stream(h, cases[i].options);
        struct tally tally = {0};
        CHECK(drain(&stream, &tally) == 0 && tally.rows == cases[i].rows && tally.sum == cases[i].sum);
        stream.release(&stream);
    }
    struct ArrowArrayStream none;
    CHECK(qk_read_stream(h, topic, "{\"filter\":{\"m\":1}," TEMPLATE "}", &none, &err) != QK_OK);
}

MAIN(SCENARIO(other_threads_read_to_the_end_at_the_call), SCENARIO(rows_outlive_the_stream_and_the_alias),
     SCENARIO(close_fails_an_open_stream), SCENARIO(bad_arguments), SCENARIO(child_of_fork_is_refused),
     SCENARIO(bad_message_fails_for_good), SCENARIO(rejects_go_to_rejectcb), SCENARIO(key_filter_and_last_choose_rows))
