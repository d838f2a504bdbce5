/* The ceiling: librdkafka's batch calls, with nothing decoded or encoded. */
#include <rdkafka.h>
#include <string.h>

#include "side.h"

enum { BATCH = 1024 };

static rd_kafka_t *consumer, *producer;
static rd_kafka_queue_t *inbox;
static rd_kafka_topic_t *producerTopic;
static int64_t bytes, delivered;
/* Unless NULL, gets a copy of each message received. */
static rd_kafka_message_t *kept;
static int is_keyed;

static void check(const char *what, rd_kafka_resp_err_t err) {
    if (err) die(what, rd_kafka_err2str(err));
}

static void set(void *conf, const char *key, const char *value) {
    char why[256];
    if (rd_kafka_conf_set(conf, key, value, why, sizeof why)) die(key, why);
}

static rd_kafka_t *new_client(rd_kafka_type_t type, rd_kafka_conf_t *conf, const char *role_settings) {
    char why[256];
    each_setting("BENCH_CFG", set, conf);
    each_setting(role_settings, set, conf);
    rd_kafka_t *client = rd_kafka_new(type, conf, why, sizeof why);
    if (!client) die("new client", why);
    return client;
}

/* The batch call mishandles rebalances on the consumer's queue, so messages get one of their own. */
static void rebalance(rd_kafka_t *client, rd_kafka_resp_err_t event, rd_kafka_topic_partition_list_t *parts, void *opaque) {
    (void)opaque;
    int gained = event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
    for (int i = 0; gained && i < parts->cnt; i++) {
        rd_kafka_queue_t *queue = rd_kafka_queue_get_partition(client, parts->elems[i].topic, parts->elems[i].partition);
        rd_kafka_queue_forward(queue, inbox);
        rd_kafka_queue_destroy(queue);
    }
    check("assign", rd_kafka_assign(client, gained ? parts : NULL));
}

static int assigned(void) {
    rd_kafka_topic_partition_list_t *parts;
    check("assignment", rd_kafka_assignment(consumer, &parts));
    int count = parts->cnt;
    rd_kafka_topic_partition_list_destroy(parts);
    return count;
}

void subscribe(void) {
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_rebalance_cb(conf, rebalance);
    consumer = new_client(RD_KAFKA_CONSUMER, conf, "BENCH_CONSUMER");
    rd_kafka_poll_set_consumer(consumer);
    inbox = rd_kafka_queue_new(consumer);
    rd_kafka_topic_partition_list_t *topics = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(topics, text("BENCH_TOPIC"), RD_KAFKA_PARTITION_UA);
    check("subscribe", rd_kafka_subscribe(consumer, topics));
    rd_kafka_topic_partition_list_destroy(topics);
    while (!assigned()) {
        rd_kafka_message_t *trouble = rd_kafka_consumer_poll(consumer, 10);
        if (trouble) die("join", rd_kafka_message_errstr(trouble));
    }
}

void receive(int ms) {
    rd_kafka_message_t *batch[BATCH];
    ssize_t count = rd_kafka_consume_batch_queue(inbox, 0, batch, BATCH);
    /* With a timeout the call waits for a full array, so wait for only one. */
    if (count == 0) count = rd_kafka_consume_batch_queue(inbox, ms, batch, 1);
    arrived_ns = now_ns();
    for (ssize_t i = 0; i < count; i++, rows++) {
        check("consume", batch[i]->err);
        bytes += batch[i]->len;
        if (kept) kept[rows] = (rd_kafka_message_t){.payload = strndup(batch[i]->payload, batch[i]->len), .len = batch[i]->len};
        rd_kafka_message_destroy(batch[i]);
    }
}

static void open_outlet(const char *topic) {
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_events(conf, RD_KAFKA_EVENT_DR);
    producer = new_client(RD_KAFKA_PRODUCER, conf, "BENCH_PRODUCER");
    producerTopic = rd_kafka_topic_new(producer, topic, NULL);
}

/* Counts delivery reports a batch at a time, waiting up to ms for the first. */
static void count_reports(int ms) {
    rd_kafka_queue_t *reports = rd_kafka_queue_get_main(producer);
    for (rd_kafka_event_t *event; (event = rd_kafka_queue_poll(reports, ms)); ms = 0) {
        if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_DR) {
            check("delivery", rd_kafka_event_error(event));
            delivered += rd_kafka_event_message_count(event);
        }
        rd_kafka_event_destroy(event);
    }
    rd_kafka_queue_destroy(reports);
}

void send_one(const char *message, size_t size) {
    if (!producer) open_outlet(text("BENCH_TOPIC"));
    if (rd_kafka_produce(producerTopic, RD_KAFKA_PARTITION_UA, 0, (void *)message, size, NULL, 0, NULL))
        check("produce", rd_kafka_last_error());
    count_reports(0);
}

/* Sends kept messages up to end, without copying them, and waits for their delivery. */
static void deliver_until(int64_t end) {
    for (int64_t sent = delivered; sent < end;) {
        int count = end - sent < BATCH ? end - sent : BATCH;
        int queued = rd_kafka_produce_batch(producerTopic, RD_KAFKA_PARTITION_UA, 0, kept + sent, count);
        sent += queued;
        /* Only this thread makes room in the queue, so those refused are the last ones. */
        if (queued < count && kept[sent].err != RD_KAFKA_RESP_ERR__QUEUE_FULL) check("produce", kept[sent].err);
        count_reports(queued < count ? 100 : 0);
    }
    while (delivered < end) count_reports(100);
}

static void close_consumer(void) {
    if (!consumer) return;
    rd_kafka_consumer_close(consumer);
    rd_kafka_queue_destroy(inbox);
    rd_kafka_destroy(consumer);
    consumer = NULL;
}

/* Points each kept message's key at the sym in its value. */
static void key_by_sym(void) {
    static const char before[] = "\"sym\":\"";
    for (int64_t i = 0; i < rows; i++) {
        char *member = strstr(kept[i].payload, before);
        if (!member) die("key", "a message has no sym");
        kept[i].key = member + strlen(before);
        kept[i].key_len = strcspn(kept[i].key, "\"");
    }
}

static void publish(void) {
    kept = allocate(number("BENCH_ROWS") + BATCH, sizeof *kept);
    subscribe();
    receive_until(number("BENCH_ROWS"));
    close_consumer();
    if (is_keyed) key_by_sym();
    open_outlet(text("BENCH_OUT"));
    deliver_until(number("BENCH_OPENERS"));
    mark("start");
    deliver_until(rows);
    mark("stop");
}

static void publish_keyed(void) {
    is_keyed = 1;
    publish();
}

void finish(void) {
    report("bytes", bytes);
    close_consumer();
    if (!producer) return;
    rd_kafka_topic_destroy(producerTopic);
    rd_kafka_destroy(producer);
}

const mode modes[] = {{"publish", publish}, {"keyed", publish_keyed}, {0}};
