/* Calls that are wrong, or made where they cannot work. */
#include <sys/wait.h>
#include <unistd.h>

#include "host.h"

static int take_chunk(qk_handle h, qk_table *rows, void *user, qk_error *why) {
    (void)h, (void)rows, (void)user, (void)why;
    return 0;
}

static void every_call_fails(qk_handle h, qk_status status, const char *words) {
    qk_message message = message_of("1");
    qk_route route = {.target = count_rows};
    qk_span span = {0};
    qk_table table;
    int fd;
    memset(&table, 0xff, sizeof table);
    FAILS(status, words, qk_metadata(h, &table, &err));
    qk_table_release(&table); /* a failed call leaves it safe to release */
    FAILS(status, words, qk_set_timeout(h, 1, &err));
    FAILS(status, words, qk_pub(h, topic, &message, 1, NULL, &err));
    FAILS(status, words, qk_pub_sync(h, topic, &message, 1, NULL, &err));
    FAILS(status, words, qk_append(h, topic, &table, NULL, &err));
    FAILS(status, words, qk_flush(h, 0, &err));
    FAILS(status, words, qk_undelivered(h, &table, &err));
    FAILS(status, words, qk_sub(h, topic, count_rows, NULL, NULL, &err));
    FAILS(status, words, qk_sub_raw(h, topic, count_rows, NULL, NULL, &err));
    FAILS(status, words, qk_sub_routed(h, topic, &route, 1, NULL, &err));
    FAILS(status, words, qk_unsub(h, topic, &err));
    FAILS(status, words, qk_groups(h, &table, &err));
    FAILS(status, words, qk_subs(h, &table, &err));
    FAILS(status, words, qk_resume(h, topic, &err));
    FAILS(status, words, qk_skip(h, topic, &err));
    FAILS(status, words, qk_dispatch(h, 0, NULL, &err));
    FAILS(status, words, qk_fd(h, &fd, &err));
    FAILS(status, words, qk_commit(h, &table, &err));
    FAILS(status, words, qk_commit_spans(h, topic, &span, 1, &err));
    FAILS(status, words, qk_assign(h, "null", &err));
    FAILS(status, words, qk_offsets(h, &table, &err));
    FAILS(status, words, qk_checkpoint(h, &table, &err));
    FAILS(status, words, qk_read(h, topic, NULL, &table, &err));
    FAILS(status, words, qk_chunks(h, topic, NULL, take_chunk, NULL, &err));
    FAILS(status, words, qk_schema(h, topic, NULL, 1, &table, &err));
    FAILS(status, words, qk_set_errcb(h, NULL, NULL, &err));
    FAILS(status, words, qk_set_statcb(h, NULL, NULL, &err));
    FAILS(status, words, qk_set_rejectcb(h, NULL, NULL, &err));
    FAILS(status, words, qk_set_caughtupcb(h, NULL, NULL, &err));
    FAILS(status, words, qk_set_reachedcb(h, NULL, NULL, &err));
    FAILS(status, words, qk_close(h, &err));
    CHECK(fd == -1 && qk_close(h, NULL) == status);
}

static void closed_handles(void) {
    qk_handle closed = open_alias();
    OK(qk_close(closed, &err));
    CHECK(open_alias() != closed);
    every_call_fails(closed, QK_CLOSED, "closed");
    every_call_fails(0, QK_CLOSED, "closed");
    every_call_fails(INT64_MIN, QK_CLOSED, "closed");
}

static void forked_child(void) {
    qk_handle h = open_alias();
    publish(h, topic, "before");
    pid_t child = fork();
    if (child == 0) {
        qk_table table;
        every_call_fails(h, QK_ERROR, "fork");
        FAILS(QK_ERROR, "fork", qk_open("child", "{}", &h, &err));
        FAILS(QK_ERROR, "fork", qk_conns(&table, &err));
        CHECK(qk_version() == NULL);
        exit(0); /* not _exit: the library's exit handler must stand aside too */
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    publish(h, topic, "after");
    OK(qk_close(h, &err));
}

#define REFUSED(words, call) FAILS(QK_ARGUMENT, words, call)

static void null_arguments(void) {
    qk_handle h = open_alias(), other;
    qk_message message = message_of("1");
    qk_span span = {0};
    qk_table table;
    REFUSED("name is NULL", qk_open(NULL, "{}", &other, &err));
    REFUSED("cfg is NULL", qk_open("a", NULL, &other, &err));
    REFUSED("out is NULL", qk_open("a", "{}", NULL, &err));
    REFUSED("topic is NULL", qk_pub(h, NULL, &message, 1, NULL, &err));
    REFUSED("messages is NULL", qk_pub_sync(h, topic, NULL, 1, NULL, &err));
    REFUSED("rows is NULL", qk_append(h, topic, NULL, NULL, &err));
    REFUSED("topic is NULL", qk_sub(h, NULL, count_rows, NULL, NULL, &err));
    REFUSED("target is NULL", qk_sub(h, topic, NULL, NULL, NULL, &err));
    REFUSED("target is NULL", qk_sub_raw(h, topic, NULL, NULL, NULL, &err));
    REFUSED("routes is NULL", qk_sub_routed(h, topic, NULL, 1, NULL, &err));
    REFUSED("topic is NULL", qk_unsub(h, NULL, &err));
    REFUSED("topic is NULL", qk_resume(h, NULL, &err));
    REFUSED("topic is NULL", qk_skip(h, NULL, &err));
    REFUSED("rows is NULL", qk_commit(h, NULL, &err));
    REFUSED("topic is NULL", qk_commit_spans(h, NULL, &span, 1, &err));
    REFUSED("spans is NULL", qk_commit_spans(h, topic, NULL, 1, &err));
    REFUSED("parts is NULL", qk_assign(h, NULL, &err));
    REFUSED("topic is NULL", qk_read(h, NULL, NULL, &table, &err));
    REFUSED("topic is NULL", qk_schema(h, NULL, NULL, 1, &table, &err));
    REFUSED("topic is NULL", qk_chunks(h, NULL, NULL, take_chunk, NULL, &err));
    REFUSED("each is NULL", qk_chunks(h, topic, NULL, NULL, NULL, &err));
    REFUSED("out is NULL", qk_read(h, topic, NULL, NULL, &err));
    REFUSED("out is NULL", qk_schema(h, topic, NULL, 1, NULL, &err));
    REFUSED("out is NULL", qk_conns(NULL, &err));
    REFUSED("out is NULL", qk_metadata(h, NULL, &err));
    REFUSED("out is NULL", qk_undelivered(h, NULL, &err));
    REFUSED("out is NULL", qk_groups(h, NULL, &err));
    REFUSED("out is NULL", qk_subs(h, NULL, &err));
    REFUSED("out is NULL", qk_subs(QK_EVERY_ALIAS, NULL, &err));
    REFUSED("out is NULL", qk_offsets(h, NULL, &err));
    REFUSED("out is NULL", qk_checkpoint(h, NULL, &err));
    REFUSED("out is NULL", qk_fd(h, NULL, &err));
    qk_table_release(NULL);
    CHECK(!qk_table_move(NULL).array.release && !qk_column(NULL, "n", NULL));
}

static void wrong_arguments(void) {
    qk_handle h = open_alias(), other;
    qk_message messages[] = {message_of("1"), {.value = {NULL, 1}}};
    qk_route route = {.target = count_rows, .options = "{"};
    qk_table table = {0};
    REFUSED("JSON object", qk_open("a", "[]", &other, &err));
    REFUSED("cfg: bad JSON", qk_open("a", "{\"sasl.password\":hunter2}", &other, &err));
    CHECK(other == 0 && !strstr(err.text, "hunter2"));
    REFUSED("at least 1", qk_set_timeout(h, 0, &err));
    REFUSED("at least 0", qk_flush(h, -1, &err));
    REFUSED("at least 0", qk_dispatch(h, -1, NULL, &err));
    REFUSED("sample", qk_schema(h, topic, NULL, 0, &table, &err));
    REFUSED("count of messages", qk_pub(h, topic, messages, 0, NULL, &err));
    REFUSED("count of messages", qk_pub(h, topic, messages, SIZE_MAX, NULL, &err));
    REFUSED("message 1", qk_pub_sync(h, topic, messages, 2, NULL, &err));
    REFUSED("options", qk_pub_sync(h, topic, messages, 1, "", &err));
    REFUSED("rows", qk_append(h, topic, &table, NULL, &err));
    REFUSED("route 0: options", qk_sub_routed(h, topic, &route, 1, "{\"route\":\"ev\"}", &err));
    REFUSED("assign takes", qk_assign(h, "7", &err));

    FAILS(QK_ERROR, "no.such.key", qk_open("a", "{\"no.such.key\":1}", &other, &err));
    FAILS(QK_ERROR, "option colour", qk_pub_sync(h, topic, messages, 1, "{\"colour\":1}", &err));
    FAILS(QK_ERROR, "option commit", qk_sub(h, topic, count_rows, NULL, "{\"commit\":\"x\"}", &err));
    FAILS(QK_ERROR, "true or false", qk_sub(h, topic, count_rows, NULL, "{\"caughtup\":1}", &err));
    FAILS(QK_ERROR, "qk_set_caughtupcb", qk_sub(h, topic, count_rows, NULL, "{\"caughtup\":true}", &err));
    OK(qk_open("a", "{\"bootstrap.servers\":\"127.0.0.1:1\"}", &other, &err));
    FAILS(QK_ERROR, "group.id", qk_sub(other, topic, count_rows, NULL, NULL, &err));

    char long_option[4096];
    snprintf(long_option, sizeof long_option, "{\"%03000d\":1}", 0);
    FAILS(QK_ERROR, "option 000", qk_read(h, topic, long_option, &table, &err));
    CHECK(strlen(err.text) == sizeof err.text - 1);
}

static void publish_times_out(void) {
    struct heard heard = {0};
    qk_handle h = open_alias();
    qk_message message = message_of("1");
    OK(qk_set_errcb(h, hear, &heard, &err));
    OK(qk_set_timeout(h, 300, &err));
    FAILS(QK_TIMED_OUT, "Timed out", qk_pub_sync(h, topic, &message, 1, NULL, &err));
    FAILS(QK_TIMED_OUT, "Timed out", qk_flush(h, 10, &err));
    FAILS(QK_TIMED_OUT, "1 message", qk_close(h, &err));
    CHECK(heard.count > 0 && qk_close(h, &err) == QK_CLOSED);
}

static void lookups_time_out(void) {
    qk_handle h = open_alias();
    qk_table table;
    OK(qk_set_timeout(h, 300, &err));
    FAILS(QK_TIMED_OUT, "", qk_metadata(h, &table, &err));
    FAILS(QK_TIMED_OUT, "", qk_groups(h, &table, &err));
    FAILS(QK_TIMED_OUT, "", qk_read(h, topic, NULL, &table, &err));
}

MAIN(SCENARIO(closed_handles), SCENARIO(forked_child), SCENARIO(null_arguments), SCENARIO(wrong_arguments),
     SCENARIO(publish_times_out), SCENARIO(lookups_time_out))
