/* The per-message loops, in C so that cgo is crossed once for many messages. */
#ifndef QKAFKA_LOOPS_H
#define QKAFKA_LOOPS_H

#include "librdkafka.h"

/* The layout of table.Message. */
typedef struct {
    int64_t offset, time, start;
    int32_t partition, key_len, value_len, headers_len;
} rk_record;

/* Few enough messages to stay in cache between taking and copying them. */
enum { RK_CHUNK = 256 };

/* Messages taken from a queue and not yet copied: those from head to count-1. */
typedef struct {
    rd_kafka_queue_t *queue;
    rd_kafka_message_t *messages[RK_CHUNK];
    int head, count;
    char topic[256]; /* of the last run */
    int64_t used;    /* bytes of the last run */
} rk_reader;

/* Returns the bytes that rk_copy needs for the message. */
size_t rk_size(const rd_kafka_message_t *message);

/* Describes the message in record, and copies it to bytes+start. */
void rk_copy(const rd_kafka_message_t *message, rk_record *record, char *bytes, int64_t start);

/* Copies a run of one topic's messages and returns how many. The run stops
 * before an error, another topic, or a message for which there is no room. */
int rk_take(rk_reader *reader, rk_record *records, int most, char *bytes, int64_t room);

/* Queues copies of up to RK_CHUNK messages, stopping when the queue is full, and
 * returns how many it dealt with. errors[i] is not 0 for one that was refused.
 * Those with no key and no partition go to keyless_partition, unless it is -1. */
int rk_produce(rd_kafka_t *producer, rd_kafka_topic_t *topic, const rk_record *records, int count,
               const char *bytes, int32_t keyless_partition, uintptr_t ticket, int *errors);

#endif
