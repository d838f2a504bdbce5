/* qkafka from a C host, which sums every column of every row that it is given. */
#include <qkafka.h>
#include <stdio.h>
#include <string.h>

#include "side.h"

#define TYPES "\"types\":{\"time\":\"p\",\"sym\":\"s\",\"px\":\"f\",\"size\":\"j\",\"bid\":\"f\",\"ask\":\"f\",\"id\":\"j\"}"
#define READ_COLUMNS "\"meta\":[\"topic\",\"partition\",\"offset\",\"msgtime\",\"msgkey\"]"
#define CHECK(call) ((call) == QK_OK ? (void)0 : die(#call, err.text))

enum { CFG_SIZE = 4096, FLUSH_MS = 60000, TRADE_COLUMNS = 7 };

static qk_error err;
static qk_handle opened;
static int64_t checksum;
static const char *sub_options = "{" TYPES "}";
static const char *read_options = "{" TYPES "}";
static const char *append_options;
/* Unless NULL, takes the batches as they come, to be summed after the clock stops. */
static qk_table *landed;
static size_t landed_count;

static void add_member(void *json, const char *key, const char *value) {
    size_t used = strlen(json);
    snprintf((char *)json + used, CFG_SIZE - used, "%c\"%s\":\"%s\"", used ? ',' : '{', key, value);
}

static qk_handle alias(void) {
    if (opened) return opened;
    char cfg[CFG_SIZE + 1] = "";
    each_setting("BENCH_CFG", add_member, cfg);
    CHECK(qk_open("bench", strcat(cfg, "}"), &opened, &err));
    return opened;
}

static void close_alias(void) {
    CHECK(qk_close(alias(), &err));
    opened = 0;
}

static const void *buffer(const qk_table *table, const char *name, const char *format, int index) {
    const struct ArrowArray *column = qk_column(table, name, format);
    if (!column || column->offset) die(name, "not a plain column of the type asked for");
    return column->buffers[index];
}

/* The checksum of trade.go. */
static void sum(const qk_table *table) {
    if (!table->array.length) return;
    const int64_t *time = buffer(table, "time", "tsn:", 1), open = number("BENCH_OPEN_NS");
    const int64_t *size = buffer(table, "size", "l", 1), *id = buffer(table, "id", "l", 1);
    const double *px = buffer(table, "px", "g", 1), *bid = buffer(table, "bid", "g", 1), *ask = buffer(table, "ask", "g", 1);
    const int32_t *starts = buffer(table, "sym", "u", 1);
    const char *letters = buffer(table, "sym", "u", 2);
    int64_t total = 0;
    for (int64_t i = 0; i < table->array.length; i++) {
        int64_t cents = (int64_t)(100 * (px[i] + 2 * bid[i] + 4 * ask[i]) + 0.5);
        total += time[i] - open + letters[starts[i]] + starts[i + 1] - starts[i] + cents + 3 * size[i] + id[i];
    }
    checksum += total;
}

static int target(qk_handle h, qk_batch *batch, void *user, qk_error *why) {
    (void)h, (void)user, (void)why;
    arrived_ns = now_ns();
    rows += batch->rows->array.length;
    if (landed) landed[landed_count++] = qk_table_move(batch->rows);
    else sum(batch->rows);
    return 0;
}

/* A held batch would otherwise leave the run waiting. */
static void errcb(qk_handle h, const qk_notice *notice, void *user) {
    (void)h, (void)user;
    die(notice->code, notice->text);
}

void subscribe(void) {
    CHECK(qk_set_errcb(alias(), errcb, NULL, &err));
    CHECK(qk_sub(alias(), text("BENCH_TOPIC"), target, NULL, sub_options, &err));
}

void receive(int ms) { CHECK(qk_dispatch(alias(), ms, NULL, &err)); }

void send_one(const char *message, size_t size) {
    CHECK(qk_pub(alias(), text("BENCH_TOPIC"), &(qk_message){.value = {message, size}}, 1, NULL, &err));
}

static void land(void) {
    /* Room for a batch a row; the pages never used cost nothing. */
    landed = allocate(number("BENCH_ROWS"), sizeof *landed);
    sub_options = "{" TYPES "," READ_COLUMNS "}";
    consume();
    for (size_t i = 0; i < landed_count; i++) sum(&landed[i]);
}

static void consume_inferred(void) {
    sub_options = NULL;
    consume();
}

static void consume_avro(void) {
    sub_options = "{" TYPES ",\"decode\":\"avro\"}";
    consume();
}

static void consume_protobuf(void) {
    sub_options = "{" TYPES ",\"decode\":\"protobuf\"}";
    consume();
}

static qk_table read_topic(void) {
    qk_table table;
    CHECK(qk_read(alias(), text("BENCH_TOPIC"), read_options, &table, &err));
    return table;
}

/* The bytes of a column's values and offsets, for the types that a read of trades has. */
static int64_t column_bytes(const char *format, const struct ArrowArray *column) {
    int64_t n = column->length;
    if (!n) return 0;
    if (strchr("uz", *format)) return 4 * (n + 1) + ((const int32_t *)column->buffers[1])[n];
    if (!strchr("ilgt", *format)) die(format, "a column of unknown size");
    return n * (*format == 'i' ? 4 : 8);
}

static void read_whole(void) {
    qk_table openers = read_topic();
    qk_table_release(&openers);
    mark("start");
    qk_table table = read_topic();
    mark("stop");
    rows = table.array.length;
    sum(&table);
    int64_t bytes = 0;
    for (int64_t i = 0; i < table.array.n_children; i++) bytes += column_bytes(table.schema.children[i]->format, table.array.children[i]);
    report("result-bytes", bytes);
}

static void read_ordered(void) {
    read_options = "{" TYPES ",\"order\":\"msgtime\"}";
    read_whole();
}

/* Publishes some rows of a read, without the message columns that come first. */
static void deliver(qk_table view, int64_t first, int64_t count) {
    int64_t skipped = view.array.n_children - TRADE_COLUMNS;
    view.schema.children += skipped, view.array.children += skipped;
    view.schema.n_children = view.array.n_children = TRADE_COLUMNS;
    view.array.offset = first, view.array.length = count;
    CHECK(qk_append(alias(), text("BENCH_OUT"), &view, append_options, &err));
    CHECK(qk_flush(alias(), FLUSH_MS, &err));
}

static void publish(void) {
    qk_table table = read_topic();
    close_alias();
    int64_t openers = number("BENCH_OPENERS");
    deliver(table, 0, openers);
    mark("start");
    deliver(table, openers, table.array.length - openers);
    mark("stop");
}

static void publish_keyed(void) {
    append_options = "{\"keycol\":\"sym\"}";
    publish();
}

static void publish_one(qk_status (*publish)(qk_handle, const char *, const qk_message *, size_t, const char *, qk_error *)) {
    static const char *topic;
    static qk_message message;
    if (!topic) topic = text("BENCH_OUT"), message.value = (qk_bytes){text("BENCH_MESSAGE"), strlen(text("BENCH_MESSAGE"))};
    CHECK(publish(alias(), topic, &message, 1, NULL, &err));
}

/* Reports the mean time of a statement. */
#define TIME(name, count, statement)                      \
    do {                                                  \
        int64_t times = (count), start = now_ns();        \
        for (int64_t i = 0; i < times; i++) statement;    \
        report(name, (now_ns() - start) / times);         \
    } while (0)

static void publish_and_flush(void) {
    TIME("publish", number("BENCH_PUBLISHES"), publish_one(qk_pub));
    CHECK(qk_flush(alias(), FLUSH_MS, &err));
}

static void ignore(qk_handle h, const qk_notice *notice, void *user) { (void)h, (void)notice, (void)user; }

static void calls(void) {
    qk_table topics;
    mark("start");
    TIME("open-and-publish", 1, publish_one(qk_pub_sync));
    TIME("sync-publish", number("BENCH_SYNCS"), publish_one(qk_pub_sync));
    TIME("publishes-and-flush", 1, publish_and_flush());
    sub_options = "{" TYPES ",\"commit\":\"manual\"}";
    TIME("first-row", 1, (subscribe(), receive_until(1)));
    receive_until(number("BENCH_ROWS"));
    TIME("commit", number("BENCH_COMMITS"), CHECK(qk_commit_spans(alias(), text("BENCH_TOPIC"), &(qk_span){0}, 1, &err)));
    TIME("first-metadata", 1, CHECK(qk_metadata(alias(), &topics, &err)));
    TIME("metadata", 1, CHECK(qk_metadata(alias(), &topics, &err)));
    if (topics.array.length < number("BENCH_TOPICS")) die("metadata", "topics are missing");
    /* Only some rows were committed, and the close would say so. */
    CHECK(qk_set_errcb(alias(), ignore, NULL, &err));
    TIME("close", 1, close_alias());
    mark("stop");
}

void finish(void) {
    report("checksum", checksum);
    close_alias();
}

const mode modes[] = {{"land", land}, {"read", read_whole}, {"publish", publish}, {"inferred", consume_inferred},
                      {"avro", consume_avro}, {"protobuf", consume_protobuf}, {"calls", calls},
                      {"ordered", read_ordered}, {"keyed", publish_keyed}, {0}};
