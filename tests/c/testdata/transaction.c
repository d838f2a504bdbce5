/* Transactions from C. */
#include "host.h"

static qk_handle open_transactional(void) {
    char more[300];
    snprintf(more, sizeof more, ",\"transactional.id\":\"%s\"", getenv("GROUP"));
    qk_handle h = open_with(more);
    OK(qk_set_timeout(h, 30000, &err));
    return h;
}

static int publish_and_commit(qk_handle h, void *value, qk_error *why) {
    publish(h, other_topic, value);
    int fails = !strcmp(value, "no");
    OK(qk_commit_spans(h, topic, &(qk_span){.last = fails ? 2 : 1}, 1, &err));
    FAILS(QK_ERROR, "do not nest", qk_transact(h, publish_and_commit, value, &err));
    FAILS(QK_ERROR, "inside a target or a transaction", qk_reconnect(h, "{}", &err));
    snprintf(why->text, sizeof why->text, "changed my mind");
    return fails;
}

static void transact(void) {
    qk_handle h = open_transactional();
    FAILS(QK_ARGUMENT, "work is NULL", qk_transact(h, NULL, NULL, &err));
    OK(qk_transact(h, publish_and_commit, "yes", &err));
    OK(qk_reconnect(h, "{\"client.id\":\"other\"}", &err));
    FAILS(QK_ERROR, "changed my mind", qk_transact(h, publish_and_commit, "no", &err));
    OK(qk_close(h, &err));
}

static int fail_once(qk_handle h, qk_batch *batch, void *runs, qk_error *why) {
    (void)batch, (void)why;
    int fails = ++*(int *)runs == 1;
    publish(h, other_topic, fails ? "no" : "yes");
    return fails;
}

static void pipeline(void) {
    qk_handle h = open_transactional();
    struct heard heard = {0};
    int runs = 0;
    OK(qk_set_errcb(h, hear, &heard, &err));
    OK(qk_sub(h, topic, fail_once, &runs, "{\"commit\":\"transaction\"}", &err));
    DISPATCH_UNTIL(h, !strcmp(heard.code, "target"));
    OK(qk_resume(h, topic, &err));
    DISPATCH_UNTIL(h, runs == 2);
    OK(qk_close(h, &err));
}

MAIN(SCENARIO(transact), SCENARIO(pipeline))
