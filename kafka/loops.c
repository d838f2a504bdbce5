#include "loops.h"

#include <string.h>

/* Asking librdkafka for a message's headers costs an allocation even when there
 * are none. But a fetched value still lies in its record, whose next byte counts
 * the headers; only records of the format that has headers have a leader epoch. */
static int is_fetched_without_headers(const rd_kafka_message_t *message) {
    return message->len && rd_kafka_message_leader_epoch(message) >= 0 && !((const char *)message->payload)[message->len];
}

/* Writes a header's name or value at out + at, as table.Headers holds it, unless out
 * is NULL. Returns where it ends. */
static size_t pack_field(char *out, size_t at, const void *field, size_t len) {
    size_t zigzag = field ? len << 1 : 1;
    do {
        if (out) out[at] = (char)((zigzag & 0x7f) | (zigzag > 0x7f ? 0x80 : 0));
        at++;
        zigzag >>= 7;
    } while (zigzag);
    if (!field) return at;
    if (out) memcpy(out + at, field, len);
    return at + len;
}

/* Returns the name or value at *at, or NULL for a null one, and moves *at past it. */
static const char *unpack_field(const char **at, size_t *len) {
    size_t zigzag = 0;
    unsigned char byte = 0x80;
    for (int shift = 0; byte & 0x80; shift += 7) {
        byte = (unsigned char)*(*at)++;
        zigzag |= (size_t)(byte & 0x7f) << shift;
    }
    const char *field = zigzag & 1 ? NULL : *at;
    *len = zigzag >> 1;
    *at += *len;
    return field;
}

/* Returns the size of the message's headers, and writes them unless out is NULL. */
static size_t pack_headers(const rd_kafka_message_t *message, char *out) {
    rd_kafka_headers_t *headers;
    if (rd_kafka_message_headers(message, &headers)) return 0;
    const char *name;
    const void *value;
    size_t size = 0, value_len;
    for (size_t i = 0; !rd_kafka_header_get_all(headers, i, &name, &value, &value_len); i++) {
        size = pack_field(out, size, name, strlen(name));
        size = pack_field(out, size, value, value_len);
    }
    return size;
}

static rd_kafka_headers_t *unpack_headers(const char *at, int32_t size) {
    rd_kafka_headers_t *headers = size ? rd_kafka_headers_new(4) : NULL;
    for (const char *end = at + size; at < end;) {
        size_t name_len, value_len;
        const char *name = unpack_field(&at, &name_len);
        const char *value = unpack_field(&at, &value_len);
        rd_kafka_header_add(headers, name, name_len, value, value_len);
    }
    return headers;
}

size_t rk_size(const rd_kafka_message_t *message) {
    return message->key_len + message->len + pack_headers(message, NULL);
}

static void copy_sized(const rd_kafka_message_t *message, size_t size, rk_record *record, char *bytes, int64_t start) {
    size_t body = message->key_len + message->len;
    *record = (rk_record){
        .offset = message->offset,
        .time = rd_kafka_message_timestamp(message, NULL),
        .start = start,
        .partition = message->partition,
        .key_len = message->key ? (int32_t)message->key_len : -1,
        .value_len = message->payload ? (int32_t)message->len : -1,
        .headers_len = (int32_t)(size - body),
    };
    if (message->key) memcpy(bytes + start, message->key, message->key_len);
    if (message->payload) memcpy(bytes + start + message->key_len, message->payload, message->len);
    if (size > body) pack_headers(message, bytes + start + body);
}

void rk_copy(const rd_kafka_message_t *message, rk_record *record, char *bytes, int64_t start) {
    copy_sized(message, rk_size(message), record, bytes, start);
}

int rk_take(rk_reader *reader, rk_record *records, int most, char *bytes, int64_t room) {
    const rd_kafka_topic_t *topic = NULL;
    int taken = 0;
    reader->used = 0;
    while (taken < most) {
        if (reader->head == reader->count) {
            int want = most - taken < RK_CHUNK ? most - taken : RK_CHUNK;
            ssize_t got = rd_kafka_consume_batch_queue(reader->queue, 0, reader->messages, want);
            reader->head = 0;
            reader->count = got > 0 ? (int)got : 0;
            if (!reader->count) break;
        }
        rd_kafka_message_t *message = reader->messages[reader->head];
        if (message->err || (taken && message->rkt != topic)) break;
        size_t size = is_fetched_without_headers(message) ? message->key_len + message->len : rk_size(message);
        if ((int64_t)size > room - reader->used) break;
        if (!taken) snprintf(reader->topic, sizeof reader->topic, "%s", rd_kafka_topic_name(topic = message->rkt));
        copy_sized(message, size, &records[taken++], bytes, reader->used);
        reader->used += size;
        reader->head++;
        rd_kafka_message_destroy(message);
    }
    return taken;
}

/* The batch call is the faster, but it takes neither a time nor headers. */
static int is_plain(const rk_record *record) { return record->time < 0 && !record->headers_len; }

static int produce_one(rd_kafka_t *producer, rd_kafka_topic_t *topic, const rd_kafka_message_t *m,
                       const rk_record *record, const char *bytes) {
    rd_kafka_headers_t *headers = unpack_headers(bytes + record->start + m->key_len + m->len, record->headers_len);
    int err = rd_kafka_producev(producer, RK_VTYPE_RKT, topic, RK_VTYPE_PARTITION, m->partition,
                                RK_VTYPE_MSGFLAGS, RK_MSG_F_COPY, RK_VTYPE_KEY, m->key, m->key_len,
                                RK_VTYPE_VALUE, m->payload, m->len, RK_VTYPE_OPAQUE, m->_private,
                                RK_VTYPE_TIMESTAMP, record->time < 0 ? (int64_t)0 : record->time,
                                RK_VTYPE_HEADERS, headers, RK_VTYPE_END);
    if (err && headers) rd_kafka_headers_destroy(headers);
    return err;
}

int rk_produce(rd_kafka_t *producer, rd_kafka_topic_t *topic, const rk_record *records, int count,
               const char *bytes, int32_t keyless_partition, uintptr_t ticket, int *errors) {
    rd_kafka_message_t messages[RK_CHUNK];
    if (count > RK_CHUNK) count = RK_CHUNK;
    for (int i = 0; i < count; i++) {
        const rk_record *record = &records[i];
        size_t key_len = record->key_len < 0 ? 0 : record->key_len;
        char *key = (char *)bytes + record->start;
        messages[i] = (rd_kafka_message_t){
            .partition = record->partition < 0 && record->key_len < 0 ? keyless_partition : record->partition,
            .key = record->key_len < 0 ? NULL : key,
            .key_len = key_len,
            .payload = record->value_len < 0 ? NULL : key + key_len,
            .len = record->value_len < 0 ? 0 : record->value_len,
            ._private = (void *)ticket,
        };
    }
    for (int i = 0, end = 1; i < count; end++) {
        rd_kafka_message_t *first = &messages[i];
        if (is_plain(&records[i])) {
            /* One partition to a call: given one for each message, librdkafka never
             * frees the queue's room for a message whose partition is missing. */
            while (end < count && is_plain(&records[end]) && messages[end].partition == first->partition) end++;
            rd_kafka_produce_batch(topic, first->partition, RK_MSG_F_COPY, first, end - i);
        } else {
            first->err = produce_one(producer, topic, first, &records[i], bytes);
        }
        for (; i < end; i++) {
            if (messages[i].err == RK_RESP_ERR__QUEUE_FULL) return i;
            errors[i] = messages[i].err;
        }
    }
    return count;
}
