/* Publishing, reading, and the calls that describe aliases. */
#include "host.h"

static void nulls_and_empties(void) {
    qk_handle h = open_alias();
    qk_message messages[] = {{{"k", 1}, {"a\0b", 3}}, {{"", 0}, {NULL, 0}}, {{NULL, 0}, {"", 0}}};
    OK(qk_pub(h, topic, messages, COUNT(messages),
              "{\"partition\":1,\"headers\":{\"from\":\"c\"},\"msgtime\":\"2020-01-02T03:04:05Z\"}", &err));
    OK(qk_flush(h, 60000, &err));
}

static void append_what_was_read(void) {
    qk_handle h = open_alias();
    qk_table rows;
    OK(qk_read(h, topic, NULL, &rows, &err));
    OK(qk_append(h, other_topic, &rows, "{\"keycol\":\"n\",\"partition\":0}", &err));
    CHECK(long_at(&rows, "n", 0) == 1); /* still ours */
    qk_table_release(&rows);
    OK(qk_close(h, &err));
}

static void undelivered(void) {
    struct heard heard = {0};
    qk_handle h = open_with(",\"message.timeout.ms\":100");
    qk_message message = message_of("lost");
    qk_table failed;
    OK(qk_set_errcb(h, hear, &heard, &err));
    OK(qk_pub(h, topic, &message, 1, NULL, &err));
    CHECK(qk_flush(h, 60000, &err) != QK_OK);
    OK(qk_undelivered(h, &failed, &err));
    CHECK(failed.array.length == 1 && text_is(&failed, "data", 0, "lost") && text_is(&failed, "msgkey", 0, NULL));
    qk_table_release(&failed);
    OK(qk_undelivered(h, &failed, &err));
    CHECK(failed.array.length == 0);
}

static int count_chunk(qk_handle h, qk_table *rows, void *tally, qk_error *why) {
    (void)h, (void)why;
    add_to(tally, rows);
    return 0;
}

static int refuse_chunk(qk_handle h, qk_table *rows, void *user, qk_error *why) {
    (void)h, (void)rows, (void)user;
    strcpy(why->text, "enough");
    return 1;
}

static void read_chunks_and_schema(void) {
    qk_handle h = open_alias();
    qk_table rows;
    struct tally tally = {0};
    OK(qk_chunks(h, topic, NULL, count_chunk, &tally, &err));
    CHECK(tally.rows == 3 && tally.sum == 6);
    FAILS(QK_ERROR, "enough", qk_chunks(h, topic, NULL, refuse_chunk, NULL, &err));
    OK(qk_schema(h, topic, NULL, 10, &rows, &err));
    CHECK(rows.array.length == 0 && qk_column(&rows, "n", "l") && !qk_column(&rows, "n", "g") && !qk_column(&rows, "m", NULL));
    qk_table_release(&rows);
    OK(qk_read(h, topic, "{\"partition\":0,\"offset\":[1,null]}", &rows, &err));
    OK(qk_close(h, &err));
    CHECK(rows.array.length == 2 && text_is(&rows, "topic", 0, topic) && long_at(&rows, "n", 0) == 2);
    qk_table_release(&rows);
}

static int keep_rejects(qk_handle h, const char *name, qk_table *rejects, void *kept, qk_error *why) {
    (void)h, (void)why;
    CHECK(!strcmp(name, "bad"));
    *(qk_table *)kept = qk_table_move(rejects);
    return 0;
}

static void rejects_of_a_read(void) {
    const char *store = "{\"rejects_table\":\"bad\"}";
    qk_handle h = open_alias();
    qk_table rows, kept = {0};
    struct tally tally = {0};
    struct heard heard = {0};
    FAILS(QK_ERROR, "offset 1", qk_read(h, topic, NULL, &rows, &err));

    OK(qk_set_rejectcb(h, keep_rejects, &kept, &err));
    OK(qk_read(h, topic, store, &rows, &err));
    CHECK(rows.array.length == 2 && kept.array.length == 1 && text_is(&kept, "bytes", 0, "bad"));
    kept = (qk_table){0};
    OK(qk_chunks(h, topic, store, count_chunk, &tally, &err));
    CHECK(tally.sum == 4 && kept.array.length == 1);

    OK(qk_set_rejectcb(h, NULL, NULL, &err));
    OK(qk_set_errcb(h, hear, &heard, &err));
    OK(qk_read(h, topic, store, &rows, &err));
    OK(qk_close(h, &err)); /* with no dispatch, so the close tells errcb */
    CHECK(heard.count == 1 && !strcmp(heard.code, "decode") && heard.offset == 1);
}

static void listings(void) {
    qk_handle first = open_alias(), second = open_alias();
    qk_table table;
    CHECK(strchr(qk_version(), '.'));
    OK(qk_sub(second, topic, count_rows, NULL, NULL, &err));
    OK(qk_conns(&table, &err));
    CHECK(table.array.length == 2 && long_at(&table, "handle", 0) == first && text_is(&table, "alias", 0, "test"));
    CHECK(!bool_at(&table, "consumer", 0) && bool_at(&table, "consumer", 1));
    OK(qk_subs(QK_EVERY_ALIAS, &table, &err));
    CHECK(table.array.length == 1 && long_at(&table, "handle", 0) == second && text_is(&table, "topic", 0, topic));
    OK(qk_unsub(second, topic, &err));
    OK(qk_subs(second, &table, &err));
    CHECK(table.array.length == 0);

    OK(qk_metadata(first, &table, &err));
    int64_t partitions = 0, messages = 0;
    for (int64_t i = 0; i < table.array.length; i++)
        if (text_is(&table, "topic", i, topic)) partitions++, messages += long_at(&table, "high", i);
    CHECK(partitions == 2 && messages == 3);

    OK(qk_groups(first, &table, &err));
    CHECK(table.schema.n_children == 8 && strcmp(table.schema.children[7]->name, "partitions") == 0);
}

static void decode_in_hand(void) {
    qk_message messages[] = {message_of("{\"n\":1}"), message_of("bad"), message_of("{\"n\":3}")};
    const char *store = "{\"store_rejects\":true}";
    qk_table rows, rejects;
    FAILS(QK_ERROR, "message 1", qk_decode(messages, COUNT(messages), NULL, &rows, NULL, &err));
    FAILS(QK_ARGUMENT, "NULL", qk_decode(messages, COUNT(messages), store, &rows, NULL, &err));
    OK(qk_decode(messages, COUNT(messages), store, &rows, &rejects, &err));
    CHECK(rows.array.length == 2 && long_at(&rows, "n", 1) == 3 && text_is(&rejects, "bytes", 0, "bad"));
}

MAIN(SCENARIO(decode_in_hand), SCENARIO(nulls_and_empties), SCENARIO(append_what_was_read), SCENARIO(undelivered),
     SCENARIO(read_chunks_and_schema), SCENARIO(rejects_of_a_read), SCENARIO(listings))
