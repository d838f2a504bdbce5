/* The part of librdkafka's ABI that this package calls. confluent-kafka-go links
 * the library but keeps its header where another package cannot include it, so
 * the declarations are made here; abi_test.go holds them to that header. */
#ifndef QKAFKA_LIBRDKAFKA_H
#define QKAFKA_LIBRDKAFKA_H

#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#ifndef RD_KAFKA_VERSION
typedef struct rd_kafka_s rd_kafka_t;
typedef struct rd_kafka_conf_s rd_kafka_conf_t;
typedef struct rd_kafka_topic_s rd_kafka_topic_t;
typedef struct rd_kafka_topic_conf_s rd_kafka_topic_conf_t;
typedef struct rd_kafka_queue_s rd_kafka_queue_t;
typedef struct rd_kafka_op_s rd_kafka_event_t;
typedef struct rd_kafka_headers_s rd_kafka_headers_t;
typedef struct rd_kafka_error_s rd_kafka_error_t;
typedef struct rd_kafka_consumer_group_metadata_s rd_kafka_consumer_group_metadata_t;
typedef struct rd_kafka_topic_partition_list_s rd_kafka_topic_partition_list_t;
typedef int rd_kafka_resp_err_t, rd_kafka_conf_res_t, rd_kafka_type_t, rd_kafka_timestamp_type_t, rd_kafka_msg_status_t;

typedef struct {
    rd_kafka_resp_err_t err;
    rd_kafka_topic_t *rkt;
    int32_t partition;
    void *payload;
    size_t len;
    void *key;
    size_t key_len;
    int64_t offset;
    void *_private;
} rd_kafka_message_t;

typedef struct {
    int32_t id;
    rd_kafka_resp_err_t err;
    int32_t leader;
    int replica_cnt;
    int32_t *replicas;
    int isr_cnt;
    int32_t *isrs;
} rd_kafka_metadata_partition_t;

typedef struct {
    char *topic;
    int partition_cnt;
    rd_kafka_metadata_partition_t *partitions;
    rd_kafka_resp_err_t err;
} rd_kafka_metadata_topic_t;

typedef struct {
    int broker_cnt;
    void *brokers;
    int topic_cnt;
    rd_kafka_metadata_topic_t *topics;
    int32_t orig_broker_id;
    char *orig_broker_name;
} rd_kafka_metadata_t;

typedef struct {
    char *topic;
    int32_t partition;
    int64_t offset;
    void *metadata;
    size_t metadata_size;
    void *opaque;
    rd_kafka_resp_err_t err;
    void *_private;
} rd_kafka_topic_partition_t;
#endif

enum {
    RK_PRODUCER = 0,
    RK_CONSUMER = 1,
    RK_CONF_UNKNOWN = -2,
    RK_EVENT_DR = 0x1,
    RK_EVENT_ERROR = 0x8,
    RK_EVENT_STATS = 0x40,
    RK_MSG_F_COPY = 0x2,
    RK_MSG_STATUS_NOT_PERSISTED = 0,
    RK_PURGE_F_QUEUE = 0x1,
    RK_PURGE_F_INFLIGHT = 0x2,
    RK_PURGE_F_NON_BLOCKING = 0x4,
    RK_DESTROY_F_NO_CONSUMER_CLOSE = 0x8,
    RK_VTYPE_END = 0,
    RK_VTYPE_RKT = 2,
    RK_VTYPE_PARTITION = 3,
    RK_VTYPE_VALUE = 4,
    RK_VTYPE_KEY = 5,
    RK_VTYPE_OPAQUE = 6,
    RK_VTYPE_MSGFLAGS = 7,
    RK_VTYPE_TIMESTAMP = 8,
    RK_VTYPE_HEADERS = 10,
    RK_RESP_ERR__QUEUE_FULL = -184
};

rd_kafka_conf_t *rd_kafka_conf_new(void);
void rd_kafka_conf_destroy(rd_kafka_conf_t *);
rd_kafka_conf_res_t rd_kafka_conf_set(rd_kafka_conf_t *, const char *, const char *, char *, size_t);
rd_kafka_conf_res_t rd_kafka_conf_get(const rd_kafka_conf_t *, const char *, char *, size_t *);
void rd_kafka_conf_set_events(rd_kafka_conf_t *, int);
void rd_kafka_conf_properties_show(FILE *);

rd_kafka_t *rd_kafka_new(rd_kafka_type_t, rd_kafka_conf_t *, char *, size_t);
void rd_kafka_destroy_flags(rd_kafka_t *, int);
rd_kafka_resp_err_t rd_kafka_flush(rd_kafka_t *, int);
rd_kafka_resp_err_t rd_kafka_metadata(rd_kafka_t *, int, rd_kafka_topic_t *, const rd_kafka_metadata_t **, int);
void rd_kafka_metadata_destroy(const rd_kafka_metadata_t *);
rd_kafka_resp_err_t rd_kafka_query_watermark_offsets(rd_kafka_t *, const char *, int32_t, int64_t *, int64_t *, int);
rd_kafka_resp_err_t rd_kafka_purge(rd_kafka_t *, int);
char *rd_kafka_memberid(const rd_kafka_t *);
char *rd_kafka_clusterid(rd_kafka_t *, int);
rd_kafka_resp_err_t rd_kafka_oauthbearer_set_token(rd_kafka_t *, const char *, int64_t, const char *, const char **, size_t, char *, size_t);
rd_kafka_resp_err_t rd_kafka_oauthbearer_set_token_failure(rd_kafka_t *, const char *);
void rd_kafka_mem_free(rd_kafka_t *, void *);
rd_kafka_resp_err_t rd_kafka_fatal_error(rd_kafka_t *, char *, size_t);

rd_kafka_topic_t *rd_kafka_topic_new(rd_kafka_t *, const char *, rd_kafka_topic_conf_t *);
void rd_kafka_topic_destroy(rd_kafka_topic_t *);
const char *rd_kafka_topic_name(const rd_kafka_topic_t *);

rd_kafka_queue_t *rd_kafka_queue_new(rd_kafka_t *);
rd_kafka_queue_t *rd_kafka_queue_get_main(rd_kafka_t *);
rd_kafka_queue_t *rd_kafka_queue_get_consumer(rd_kafka_t *);
rd_kafka_queue_t *rd_kafka_queue_get_partition(rd_kafka_t *, const char *, int32_t);
void rd_kafka_queue_destroy(rd_kafka_queue_t *);
void rd_kafka_queue_forward(rd_kafka_queue_t *, rd_kafka_queue_t *);
void rd_kafka_queue_io_event_enable(rd_kafka_queue_t *, int, const void *, size_t);
size_t rd_kafka_queue_length(rd_kafka_queue_t *);
rd_kafka_event_t *rd_kafka_queue_poll(rd_kafka_queue_t *, int);
ssize_t rd_kafka_consume_batch_queue(rd_kafka_queue_t *, int, rd_kafka_message_t **, size_t);

int rd_kafka_event_type(const rd_kafka_event_t *);
void rd_kafka_event_destroy(rd_kafka_event_t *);
rd_kafka_resp_err_t rd_kafka_event_error(rd_kafka_event_t *);
const char *rd_kafka_event_error_string(rd_kafka_event_t *);
const char *rd_kafka_event_stats(rd_kafka_event_t *);
size_t rd_kafka_event_message_count(rd_kafka_event_t *);
size_t rd_kafka_event_message_array(rd_kafka_event_t *, const rd_kafka_message_t **, size_t);

void rd_kafka_message_destroy(rd_kafka_message_t *);
const char *rd_kafka_message_errstr(const rd_kafka_message_t *);
rd_kafka_msg_status_t rd_kafka_message_status(const rd_kafka_message_t *);
int32_t rd_kafka_message_leader_epoch(const rd_kafka_message_t *);
int64_t rd_kafka_message_timestamp(const rd_kafka_message_t *, rd_kafka_timestamp_type_t *);
rd_kafka_resp_err_t rd_kafka_message_headers(const rd_kafka_message_t *, rd_kafka_headers_t **);
rd_kafka_headers_t *rd_kafka_headers_new(size_t);
void rd_kafka_headers_destroy(rd_kafka_headers_t *);
rd_kafka_resp_err_t rd_kafka_header_add(rd_kafka_headers_t *, const char *, ssize_t, const void *, ssize_t);
rd_kafka_resp_err_t rd_kafka_header_get_all(const rd_kafka_headers_t *, size_t, const char **, const void **, size_t *);

int rd_kafka_produce_batch(rd_kafka_topic_t *, int32_t, int, rd_kafka_message_t *, int);
rd_kafka_resp_err_t rd_kafka_producev(rd_kafka_t *, ...);

rd_kafka_resp_err_t rd_kafka_error_code(const rd_kafka_error_t *);
const char *rd_kafka_error_string(const rd_kafka_error_t *);
int rd_kafka_error_is_fatal(const rd_kafka_error_t *);
int rd_kafka_error_is_retriable(const rd_kafka_error_t *);
void rd_kafka_error_destroy(rd_kafka_error_t *);

rd_kafka_topic_partition_list_t *rd_kafka_topic_partition_list_new(int);
rd_kafka_topic_partition_t *rd_kafka_topic_partition_list_add(rd_kafka_topic_partition_list_t *, const char *, int32_t);
void rd_kafka_topic_partition_list_destroy(rd_kafka_topic_partition_list_t *);

rd_kafka_consumer_group_metadata_t *rd_kafka_consumer_group_metadata(rd_kafka_t *);
rd_kafka_consumer_group_metadata_t *rd_kafka_consumer_group_metadata_new_with_genid(const char *, int32_t, const char *, const char *);
const char *rd_kafka_consumer_group_metadata_member_id(const rd_kafka_consumer_group_metadata_t *);
const char *rd_kafka_consumer_group_metadata_group_instance_id(const rd_kafka_consumer_group_metadata_t *);
int32_t rd_kafka_consumer_group_metadata_generation_id(const rd_kafka_consumer_group_metadata_t *);
void rd_kafka_consumer_group_metadata_destroy(rd_kafka_consumer_group_metadata_t *);

rd_kafka_error_t *rd_kafka_init_transactions(rd_kafka_t *, int);
rd_kafka_error_t *rd_kafka_begin_transaction(rd_kafka_t *);
rd_kafka_error_t *rd_kafka_send_offsets_to_transaction(rd_kafka_t *, const rd_kafka_topic_partition_list_t *,
                                                       const rd_kafka_consumer_group_metadata_t *, int);
rd_kafka_error_t *rd_kafka_commit_transaction(rd_kafka_t *, int);
rd_kafka_error_t *rd_kafka_abort_transaction(rd_kafka_t *, int);

#endif
