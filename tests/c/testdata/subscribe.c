/* Targets, holds, routes, offsets and callbacks. */
#include <poll.h>

#include "host.h"

static struct heard heard;

static qk_handle open_listening(void) {
    qk_handle h = open_alias();
    OK(qk_set_errcb(h, hear, &heard, &err));
    return h;
}

static int is_paused(qk_handle h) {
    qk_table subs;
    OK(qk_subs(h, &subs, &err));
    int paused = bool_at(&subs, "paused", 0);
    qk_table_release(&subs);
    return paused;
}

static int check_misc(qk_handle h, qk_batch *batch, void *offsets_seen, qk_error *why) {
    (void)h, (void)why;
    const qk_span *span = batch->spans;
    CHECK(!strcmp(batch->topic, topic) && !*batch->route && batch->messages == 1);
    CHECK(batch->span_count == 1 && span->partition == 0 && span->first == span->last);
    CHECK(span->first == (*(int64_t *)offsets_seen)++);
    CHECK(batch->rows->array.length == (span->first == 0));
    CHECK(span->first == 1 ? text_is(batch->rejects, "bytes", 0, "bad") : !batch->rejects);
    CHECK(span->first == 2 ? text_is(batch->tombstones, "msgkey", 0, "gone") : !batch->tombstones);
    return 0;
}

static void rejects_and_tombstones(void) {
    qk_handle h = open_alias();
    int64_t seen = 0;
    OK(qk_sub(h, topic, check_misc, &seen, "{\"max_per_wake\":1,\"ignore_errors\":true,\"tombstones\":\"skip\"}", &err));
    DISPATCH_UNTIL(h, seen == 3);
}

static int move_rows(qk_handle h, qk_batch *batch, void *kept, qk_error *why) {
    (void)h, (void)why;
    *(qk_table *)kept = qk_table_move(batch->rows);
    return 0;
}

static void raw_batch_moved_out(void) {
    qk_handle h = open_alias();
    qk_table kept = {0};
    OK(qk_sub_raw(h, topic, move_rows, &kept, NULL, &err));
    DISPATCH_UNTIL(h, kept.array.release);
    OK(qk_close(h, &err));
    CHECK(text_is(&kept, "data", 0, "{\"n\":1}") && text_is(&kept, "msgkey", 0, NULL) && qk_column(&kept, "headers", NULL));
    qk_table_release(&kept);
}

struct fussy {
    struct tally tally;
    int refusals;
};

static int refuse_at_first(qk_handle h, qk_batch *batch, void *user, qk_error *why) {
    struct fussy *fussy = user;
    if (fussy->refusals == 0) return count_rows(h, batch, &fussy->tally, why);
    if (--fussy->refusals) strcpy(why->text, "disk full");
    return 7;
}

static void hold_and_resume(void) {
    qk_handle h = open_listening();
    struct fussy fussy = {.refusals = 2};
    struct tally other = {0};
    OK(qk_sub(h, topic, refuse_at_first, &fussy, NULL, &err));
    OK(qk_sub(h, other_topic, count_rows, &other, NULL, &err));
    DISPATCH_UNTIL(h, heard.count);
    CHECK(!strcmp(heard.code, "target") && strstr(heard.text, "disk full") && is_paused(h));
    CHECK(!strcmp(heard.topic, topic) && heard.partition == 0 && heard.offset == 0);

    publish(h, other_topic, "{\"n\":9}");
    DISPATCH_UNTIL(h, other.sum == 9);
    CHECK(heard.count == 1 && fussy.refusals == 1);

    OK(qk_resume(h, topic, &err));
    DISPATCH_UNTIL(h, heard.count == 2);
    CHECK(strstr(heard.text, "returned 7"));
    OK(qk_sub(h, topic, refuse_at_first, &fussy, NULL, &err));
    DISPATCH_UNTIL(h, fussy.tally.rows == 3);
    CHECK(fussy.tally.sum == 6 && !is_paused(h));
    OK(qk_close(h, &err));
}

static int store_rejects(qk_handle h, const char *name, qk_table *rejects, void *user, qk_error *why) {
    (void)h, (void)why;
    struct fussy *fussy = user;
    CHECK(!strcmp(name, "reject_errors") && text_is(rejects, "bytes", 0, "bad"));
    if (fussy->refusals) return fussy->refusals--;
    fussy->tally.rows += rejects->array.length;
    return 0;
}

static void skip(void) {
    qk_handle h = open_listening();
    struct tally tally = {0};
    struct fussy stored = {0};
    OK(qk_set_rejectcb(h, store_rejects, &stored, &err));
    OK(qk_sub(h, topic, count_rows, &tally, NULL, &err));
    DISPATCH_UNTIL(h, heard.count);
    CHECK(!strcmp(heard.code, "decode") && heard.offset == 1);
    OK(qk_skip(h, topic, &err));
    DISPATCH_UNTIL(h, tally.sum == 4);
    CHECK(stored.tally.rows == 1 && heard.count == 1);
    OK(qk_close(h, &err));
}

static void rejectcb_holds_the_batch(void) {
    qk_handle h = open_listening();
    struct tally tally = {0};
    struct fussy stored = {.refusals = 1};
    OK(qk_set_rejectcb(h, store_rejects, &stored, &err));
    OK(qk_sub(h, topic, count_rows, &tally, "{\"store_rejects\":true}", &err));
    DISPATCH_UNTIL(h, heard.count);
    CHECK(strstr(heard.text, "rejectcb returned 1") && is_paused(h));
    OK(qk_resume(h, topic, &err));
    DISPATCH_UNTIL(h, tally.rows == 2);
    CHECK(stored.tally.rows == 1 && tally.sum == 4);
    OK(qk_close(h, &err));
}

static void default_errcb(void) {
    qk_handle h = open_alias();
    struct tally tally = {0};
    OK(qk_sub(h, topic, count_rows, &tally, NULL, &err));
    DISPATCH_UNTIL(h, is_paused(h));
    OK(qk_close(h, &err));
}

static int take_quotes(qk_handle h, qk_batch *batch, void *fussy, qk_error *why) {
    CHECK(!strcmp(batch->route, "Q") && qk_column(batch->rows, "offset", "l"));
    return refuse_at_first(h, batch, fussy, why);
}

static void routes(void) {
    qk_handle h = open_listening();
    struct tally trades = {0};
    struct fussy quotes = {.refusals = 1};
    qk_table rest = {0}, subs;
    qk_route all[] = {
        {.value = "T", .target = count_rows, .user = &trades},
        {.value = "status"},
        {.value = "Q", .target = take_quotes, .user = &quotes, .options = "{\"meta\":[\"offset\"]}"},
        {.target = move_rows, .user = &rest, .raw = 1},
    };
    OK(qk_sub_routed(h, topic, all, COUNT(all), "{\"route\":\"ev\"}", &err));
    DISPATCH_UNTIL(h, heard.count);
    OK(qk_resume(h, topic, &err));
    DISPATCH_UNTIL(h, rest.array.release);
    CHECK(trades.rows == 1 && trades.sum == 1 && quotes.tally.sum == 2);
    CHECK(text_is(&rest, "data", 0, "{\"ev\":\"new\"}"));
    OK(qk_subs(h, &subs, &err));
    CHECK(long_at(&subs, "passed", 0) == 1);
}

static int commit_some(qk_handle h, qk_batch *batch, void *tally, qk_error *why) {
    if (batch->spans->last < 2) {
        if (getenv("BY_SPANS")) OK(qk_commit_spans(h, batch->topic, batch->spans, batch->span_count, &err));
        else OK(qk_commit(h, batch->rows, &err));
    }
    return count_rows(h, batch, tally, why);
}

static void manual_commit(void) {
    qk_handle h = open_alias();
    struct tally tally = {0};
    OK(qk_sub(h, topic, commit_some, &tally,
              "{\"commit\":\"manual\",\"max_per_wake\":1,\"meta\":[\"topic\",\"partition\",\"offset\"]}", &err));
    DISPATCH_UNTIL(h, tally.rows == 3);
    OK(qk_close(h, &err));
}

static void assign_and_offsets(void) {
    qk_handle h = open_alias();
    struct tally tally = {0};
    qk_table table;
    char parts[512];
    snprintf(parts, sizeof parts, "[{\"topic\":\"%s\",\"partition\":0,\"offset\":1}]", topic);
    OK(qk_assign(h, parts, &err));
    OK(qk_sub(h, topic, count_rows, &tally, NULL, &err));
    DISPATCH_UNTIL(h, tally.rows == 2);
    CHECK(tally.sum == 5);
    OK(qk_offsets(h, &table, &err));
    CHECK(table.array.length == 1 && long_at(&table, "position", 0) == 3 && long_at(&table, "lag", 0) == 0);
    OK(qk_checkpoint(h, &table, &err));
    CHECK(table.array.length == 1 && long_at(&table, "offset", 0) == 3);
    OK(qk_assign(h, "null", &err));
}

static void note_milestone(qk_handle h, const char *name, void *count) {
    (void)h;
    CHECK(!strcmp(name, topic));
    ++*(int *)count;
}

static void milestones(void) {
    qk_handle h = open_alias();
    struct tally tally = {0};
    int caught_up = 0, reached = 0;
    OK(qk_set_caughtupcb(h, note_milestone, &caught_up, &err));
    OK(qk_set_reachedcb(h, note_milestone, &reached, &err));
    OK(qk_sub(h, topic, count_rows, &tally, "{\"group\":false,\"caughtup\":true,\"reached\":false}", &err));
    DISPATCH_UNTIL(h, caught_up);
    CHECK(tally.rows == 3 && !reached);
    OK(qk_sub(h, topic, count_rows, &tally, "{\"group\":false,\"until\":\"2001-01-01T00:00:00Z\",\"reached\":true}", &err));
    DISPATCH_UNTIL(h, reached);
    CHECK(caught_up == 1);
}

/* The topic is {"n":1}, a bad message and {"n":3}. */
static void restart_with_dead_letters(void) {
    qk_handle h = open_alias();
    struct tally tally = {0};
    char options[1024];
    snprintf(options, sizeof options,
             "{\"group\":false,\"dead_letter\":\"%s\",\"start\":[{\"topic\":\"%s\",\"partition\":0,\"offset\":1}]}",
             other_topic, topic);
    OK(qk_sub(h, topic, count_rows, &tally, options, &err));
    DISPATCH_UNTIL(h, tally.rows);
    CHECK(tally.sum == 3);
}

static int note_changes(qk_handle h, qk_batch *batch, void *deleted, qk_error *why) {
    (void)h, (void)why;
    CHECK(!batch->truncate && !batch->unchanged);
    if (batch->deletes) *(int64_t *)deleted = long_at(batch->deletes, "id", 0);
    return 0;
}

static void deletes(void) {
    qk_handle h = open_alias();
    int64_t deleted = 0;
    OK(qk_pub_sync(h, topic, &(qk_message){.key = {"{\"id\":7}", 8}}, 1, NULL, &err));
    OK(qk_sub(h, topic, note_changes, &deleted, "{\"keydecode\":\"json\",\"tombstones\":\"delete\"}", &err));
    DISPATCH_UNTIL(h, deleted);
    CHECK(deleted == 7);
}

static void note_statistics(qk_handle h, const char *json, void *count) {
    (void)h;
    CHECK(strstr(json, "\"brokers\""));
    ++*(int *)count;
}

static void statistics(void) {
    qk_handle h = open_with(",\"statistics.interval.ms\":50");
    int count = 0;
    OK(qk_set_statcb(h, note_statistics, &count, &err));
    publish(h, topic, "1");
    DISPATCH_UNTIL(h, count);
}

static void event_loop(void) {
    qk_handle h = open_alias();
    struct tally tally = {0};
    struct pollfd ready = {.events = POLLIN};
    int64_t total = 0, messages;
    OK(qk_fd(h, &ready.fd, &err));
    OK(qk_dispatch(h, 1, &messages, &err));
    CHECK(messages == 0 && poll(&ready, 1, 0) == 0);
    OK(qk_sub(h, topic, count_rows, &tally, "{\"max_per_wake\":1}", &err));
    for (; total < 3; total += messages) {
        CHECK(poll(&ready, 1, PATIENCE_SECONDS * 1000));
        OK(qk_dispatch(h, 0, &messages, &err));
        CHECK(messages <= 1);
    }
    CHECK(tally.sum == 6);
}

/* The topic is {"n":1} to {"n":3}. */
static void seek(void) {
    qk_handle h = open_alias();
    struct tally tally = {0};
    char checkpoint[1024];
    FAILS(QK_ERROR, topic, qk_seek(h, topic, "end", &err));
    OK(qk_sub(h, topic, count_rows, &tally, NULL, &err));
    DISPATCH_UNTIL(h, tally.sum == 6);
    FAILS(QK_ARGUMENT, "to is NULL", qk_seek(h, topic, NULL, &err));
    FAILS(QK_ARGUMENT, "to", qk_seek(h, topic, "[{", &err));
    snprintf(checkpoint, sizeof checkpoint, "[{\"topic\":\"%s\",\"partition\":0,\"offset\":2}]", topic);
    const struct {
        const char *to;
        int64_t sum;
    } moves[] = {{"beginning", 6}, {"\"beginning\"", 6}, {"2001-01-01T00:00:00Z", 6}, {checkpoint, 3}};
    for (size_t i = 0; i < COUNT(moves); i++) {
        tally = (struct tally){0};
        OK(qk_seek(h, topic, moves[i].to, &err));
        DISPATCH_UNTIL(h, tally.sum >= moves[i].sum);
        CHECK(tally.sum == moves[i].sum);
    }
}

/* An alias whose messages fail soon, since its broker is $DEAD_BROKER. */
static qk_handle open_failing(void) {
    static struct heard ignored;
    char cfg[256];
    qk_handle out;
    snprintf(cfg, sizeof cfg, "{\"bootstrap.servers\":\"%s\",\"message.timeout.ms\":100}", getenv("DEAD_BROKER"));
    OK(qk_open("out", cfg, &out, &err));
    OK(qk_set_errcb(out, hear, &ignored, &err));
    return out;
}

static qk_status pub_one(qk_handle out) {
    qk_message message = message_of("out");
    return qk_pub(out, other_topic, &message, 1, NULL, &err);
}

static int pass_on(qk_handle h, qk_batch *batch, void *out, qk_error *why) {
    (void)h;
    if (!strcmp(getenv("BY"), "append")) return qk_append(*(qk_handle *)out, other_topic, batch->rows, NULL, why);
    return strcmp(getenv("BY"), "pub") ? QK_OK : pub_one(*(qk_handle *)out);
}

static int pass_rejects_on(qk_handle h, const char *name, qk_table *rejects, void *out, qk_error *why) {
    (void)h, (void)name, (void)rejects, (void)why;
    return strcmp(getenv("BY"), "rejectcb") ? QK_OK : pub_one(*(qk_handle *)out);
}

static void failed_output(void) {
    qk_handle h = open_listening(), out = open_failing();
    OK(qk_set_rejectcb(h, pass_rejects_on, &out, &err));
    OK(qk_sub(h, topic, pass_on, &out, "{\"store_rejects\":true}", &err));
    DISPATCH_UNTIL(h, heard.count);
    CHECK(!strcmp(heard.code, "delivery") && !strcmp(heard.topic, topic) && is_paused(h));
    if (!getenv("RESUME")) return;
    out = open_alias();
    OK(qk_resume(h, topic, &err));
    int64_t messages = 0;
    for (int tries = 0; !messages && tries < PATIENCE_SECONDS; tries++) OK(qk_dispatch(h, 1000, &messages, &err));
}

static void failed_publish_between_batches(void) {
    qk_handle h = open_listening(), out = open_failing();
    struct tally tally = {0};
    OK(qk_sub(h, topic, count_rows, &tally, "{\"max_per_wake\":1}", &err));
    DISPATCH_UNTIL(h, tally.rows);
    OK(pub_one(out));
    FAILS(QK_ERROR, "", qk_flush(out, PATIENCE_SECONDS * 1000, &err));
    DISPATCH_UNTIL(h, tally.rows == 3);
    CHECK(!heard.count);
}

MAIN(SCENARIO(seek), SCENARIO(failed_output), SCENARIO(failed_publish_between_batches),
     SCENARIO(rejects_and_tombstones), SCENARIO(raw_batch_moved_out), SCENARIO(hold_and_resume), SCENARIO(skip),
     SCENARIO(rejectcb_holds_the_batch), SCENARIO(default_errcb), SCENARIO(routes), SCENARIO(manual_commit),
     SCENARIO(assign_and_offsets), SCENARIO(milestones),
     SCENARIO(restart_with_dead_letters), SCENARIO(deletes), SCENARIO(statistics), SCENARIO(event_loop))
