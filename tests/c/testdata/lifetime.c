/* Closing and exiting while targets run. */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

#include "host.h"

static struct tally tally;

static void subscribe_one_by_one(qk_handle h, qk_target target, void *user) {
    OK(qk_sub(h, topic, target, user, "{\"max_per_wake\":1}", &err));
}

static int close_own_alias(qk_handle h, qk_batch *batch, void *user, qk_error *why) {
    (void)user;
    OK(qk_close(h, &err));
    publish(h, other_topic, "last words");
    return count_rows(h, batch, &tally, why);
}

static void close_inside_target(void) {
    qk_handle h = open_alias();
    subscribe_one_by_one(h, close_own_alias, NULL);
    DISPATCH_UNTIL(h, tally.rows);
    FAILS(QK_CLOSED, "closed", qk_dispatch(h, 0, NULL, &err));
}

static int close_and_fail(qk_handle h, qk_batch *batch, void *user, qk_error *why) {
    (void)batch, (void)user, (void)why;
    OK(qk_close(h, &err));
    return 1;
}

static void close_inside_failing_target(void) {
    qk_handle h = open_alias();
    struct heard heard = {0};
    OK(qk_set_errcb(h, hear, &heard, &err));
    subscribe_one_by_one(h, close_and_fail, NULL);
    DISPATCH_UNTIL(h, heard.count);
    CHECK(!strcmp(heard.code, "target"));
}

static int change_subscriptions(qk_handle h, qk_batch *batch, void *other_tally, qk_error *why) {
    qk_table checkpoint;
    qk_handle another = open_alias();
    FAILS(QK_ERROR, "inside a target", qk_dispatch(h, 0, NULL, &err));
    FAILS(QK_ERROR, "inside a target", qk_dispatch(another, 0, NULL, &err));
    FAILS(QK_ERROR, "inside a target", qk_checkpoint(h, &checkpoint, &err));
    OK(qk_close(another, &err));
    publish(h, other_topic, "{\"n\":9}");
    OK(qk_unsub(h, topic, &err));
    OK(qk_sub(h, other_topic, count_rows, other_tally, NULL, &err));
    return count_rows(h, batch, &tally, why);
}

static void calls_inside_target(void) {
    qk_handle h = open_alias();
    struct tally other = {0};
    subscribe_one_by_one(h, change_subscriptions, &other);
    DISPATCH_UNTIL(h, other.sum == 9);
    CHECK(tally.rows == 1);
    OK(qk_close(h, &err));
}

static sem_t target_started, closer_ready;

static void *close_meanwhile(void *handle) {
    qk_handle h = *(qk_handle *)handle;
    while (sem_wait(&target_started)) continue;
    FAILS(QK_ERROR, "another thread", qk_dispatch(h, 0, NULL, &err));
    sem_post(&closer_ready);
    OK(qk_close(h, &err));
    CHECK(tally.rows == 1);
    return NULL;
}

static void *probe_close(void *handle) {
    while (qk_dispatch(*(qk_handle *)handle, 0, NULL, NULL) != QK_CLOSED) sched_yield();
    return NULL;
}

static int outlast_close(qk_handle h, qk_batch *batch, void *user, qk_error *why) {
    (void)user;
    pthread_t probe;
    sem_post(&target_started);
    while (sem_wait(&closer_ready)) continue;
    CHECK(!pthread_create(&probe, NULL, probe_close, &h) && !pthread_join(probe, NULL));
    publish(h, other_topic, "last words");
    return count_rows(h, batch, &tally, why);
}

static void close_from_another_thread(void) {
    qk_handle h = open_alias();
    pthread_t closer;
    CHECK(!sem_init(&target_started, 0, 0) && !sem_init(&closer_ready, 0, 0));
    CHECK(!pthread_create(&closer, NULL, close_meanwhile, &h));
    subscribe_one_by_one(h, outlast_close, NULL);
    DISPATCH_UNTIL(h, tally.rows);
    CHECK(!pthread_join(closer, NULL));
}

static void *wait_for_ever(void *handle) {
    qk_status status;
    while ((status = qk_dispatch(*(qk_handle *)handle, INT64_MAX, NULL, &err)) == QK_ERROR) sched_yield();
    CHECK(status == QK_OK);
    return NULL;
}

static void close_ends_a_wait(void) {
    qk_handle h = open_alias();
    pthread_t waiter;
    CHECK(!pthread_create(&waiter, NULL, wait_for_ever, &h));
    while (qk_dispatch(h, 0, NULL, &err) == QK_OK) sched_yield();
    OK(qk_close(h, &err));
    CHECK(!pthread_join(waiter, NULL));
}

static void exit_while_open(void) {
    qk_handle h = open_with(",\"linger.ms\":2000");
    qk_message message = message_of("last words");
    OK(qk_sub(h, topic, count_rows, &tally, NULL, &err));
    DISPATCH_UNTIL(h, tally.rows == 3);
    OK(qk_pub(h, other_topic, &message, 1, NULL, &err));
}

static int exit_at_second_row(qk_handle h, qk_batch *batch, void *user, qk_error *why) {
    (void)user;
    if (tally.rows == 1) exit(0);
    return count_rows(h, batch, &tally, why);
}

static void exit_inside_target(void) {
    qk_handle h = open_alias();
    subscribe_one_by_one(h, exit_at_second_row, NULL);
    DISPATCH_UNTIL(h, tally.rows > 1);
    CHECK(!"an exit");
}

static void exit_with_undelivered(void) {
    struct heard heard;
    qk_handle h = open_alias();
    qk_message message = message_of("1");
    OK(qk_set_errcb(h, hear, &heard, &err));
    OK(qk_set_timeout(h, 300, &err));
    OK(qk_pub(h, topic, &message, 1, NULL, &err));
}

MAIN(SCENARIO(close_inside_target), SCENARIO(close_inside_failing_target), SCENARIO(calls_inside_target),
     SCENARIO(close_from_another_thread), SCENARIO(close_ends_a_wait), SCENARIO(exit_while_open),
     SCENARIO(exit_inside_target), SCENARIO(exit_with_undelivered))
