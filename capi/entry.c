/* The functions of qkafka.h that call into Go. A call from a child of fork is
 * refused here, in C, because the Go runtime would hang in that process. */
#include <stdio.h>
#include <string.h>

#include "_cgo_export.h"
#include "process/process.h"

static qk_status refuse(qk_error *err) {
    if (err) snprintf(err->text, sizeof err->text, "%s", QKAFKA_FORKED);
    return QK_ERROR;
}

#define ENTER(function, ...) (qkafka_may_enter() ? function(__VA_ARGS__, err) : refuse(err))

/* Zeroes an output table, so that it is safe to release after any failure. */
static void zero_table(qk_table *out) {
    if (out) memset(out, 0, sizeof *out);
}

const char *qk_version(void) { return qkafka_may_enter() ? qkafkaVersion() : NULL; }

qk_status qk_open(const char *name, const char *cfg, qk_handle *out, qk_error *err) {
    if (out) *out = 0;
    return ENTER(qkafkaOpen, name, cfg, out);
}

qk_status qk_close(qk_handle h, qk_error *err) { return ENTER(qkafkaClose, h); }

qk_status qk_set_timeout(qk_handle h, int64_t ms, qk_error *err) {
    return ENTER(qkafkaSetTimeout, h, ms);
}

qk_status qk_conns(qk_table *out, qk_error *err) {
    zero_table(out);
    return ENTER(qkafkaConns, out);
}

qk_status qk_metadata(qk_handle h, qk_table *out, qk_error *err) {
    zero_table(out);
    return ENTER(qkafkaMetadata, h, out);
}

qk_status qk_groups(qk_handle h, qk_table *out, qk_error *err) {
    zero_table(out);
    return ENTER(qkafkaGroups, h, out);
}

qk_status qk_pub(qk_handle h, const char *topic, const qk_message *messages, size_t count,
                 const char *options, qk_error *err) {
    return ENTER(qkafkaPub, h, topic, messages, count, options, qkafka_outputs());
}

qk_status qk_pub_sync(qk_handle h, const char *topic, const qk_message *messages, size_t count,
                      const char *options, qk_error *err) {
    return ENTER(qkafkaPubSync, h, topic, messages, count, options, qkafka_outputs());
}

qk_status qk_append(qk_handle h, const char *topic, const qk_table *rows, const char *options,
                    qk_error *err) {
    return ENTER(qkafkaAppend, h, topic, rows, options, qkafka_outputs());
}

qk_status qk_reconnect(qk_handle h, const char *cfg, qk_error *err) { return ENTER(qkafkaReconnect, h, cfg); }

qk_status qk_flush(qk_handle h, int64_t ms, qk_error *err) { return ENTER(qkafkaFlush, h, ms); }

qk_status qk_undelivered(qk_handle h, qk_table *out, qk_error *err) {
    zero_table(out);
    return ENTER(qkafkaUndelivered, h, out);
}

qk_status qk_transact(qk_handle h, qk_transactcb work, void *user, qk_error *err) {
    return ENTER(qkafkaTransact, h, work, user);
}

qk_status qk_sub(qk_handle h, const char *topic, qk_target target, void *user,
                 const char *options, qk_error *err) {
    return ENTER(qkafkaSub, h, topic, (qk_route){.target = target, .user = user}, options);
}

qk_status qk_sub_raw(qk_handle h, const char *topic, qk_target target, void *user,
                     const char *options, qk_error *err) {
    return ENTER(qkafkaSub, h, topic, (qk_route){.target = target, .user = user, .raw = 1}, options);
}

qk_status qk_sub_routed(qk_handle h, const char *topic, const qk_route *routes, size_t count,
                        const char *options, qk_error *err) {
    return ENTER(qkafkaSubRouted, h, topic, routes, count, options);
}

qk_status qk_unsub(qk_handle h, const char *topic, qk_error *err) {
    return ENTER(qkafkaUnsub, h, topic);
}

qk_status qk_subs(qk_handle h, qk_table *out, qk_error *err) {
    zero_table(out);
    return ENTER(qkafkaSubs, h, out);
}

qk_status qk_resume(qk_handle h, const char *topic, qk_error *err) {
    return ENTER(qkafkaResume, h, topic);
}

qk_status qk_skip(qk_handle h, const char *topic, qk_error *err) {
    return ENTER(qkafkaSkip, h, topic);
}

qk_status qk_seek(qk_handle h, const char *topic, const char *to, qk_error *err) {
    return ENTER(qkafkaSeek, h, topic, to);
}

qk_status qk_dispatch(qk_handle h, int64_t ms, int64_t *messages, qk_error *err) {
    if (messages) *messages = 0;
    return ENTER(qkafkaDispatch, h, ms, messages);
}

qk_status qk_fd(qk_handle h, int *out, qk_error *err) {
    if (out) *out = -1;
    return ENTER(qkafkaFd, h, out);
}

qk_status qk_commit(qk_handle h, const qk_table *rows, qk_error *err) {
    return ENTER(qkafkaCommit, h, rows);
}

qk_status qk_commit_spans(qk_handle h, const char *topic, const qk_span *spans, size_t count,
                          qk_error *err) {
    return ENTER(qkafkaCommitSpans, h, topic, spans, count);
}

qk_status qk_assign(qk_handle h, const char *parts, qk_error *err) {
    return ENTER(qkafkaAssign, h, parts);
}

qk_status qk_offsets(qk_handle h, qk_table *out, qk_error *err) {
    zero_table(out);
    return ENTER(qkafkaOffsets, h, out);
}

qk_status qk_checkpoint(qk_handle h, qk_table *out, qk_error *err) {
    zero_table(out);
    return ENTER(qkafkaCheckpoint, h, out);
}

qk_status qk_read(qk_handle h, const char *topic, const char *options, qk_table *out,
                  qk_error *err) {
    zero_table(out);
    return ENTER(qkafkaRead, h, topic, options, out);
}

qk_status qk_chunks(qk_handle h, const char *topic, const char *options, qk_chunkcb each,
                    void *user, qk_error *err) {
    return ENTER(qkafkaChunks, h, topic, options, each, user);
}

qk_status qk_decode(const qk_message *messages, size_t count, const char *options, qk_table *out,
                    qk_table *rejects, qk_error *err) {
    zero_table(out);
    zero_table(rejects);
    return ENTER(qkafkaDecode, messages, count, options, out, rejects);
}

qk_status qk_schema(qk_handle h, const char *topic, const char *options, int64_t sample,
                    qk_table *out, qk_error *err) {
    zero_table(out);
    return ENTER(qkafkaSchema, h, topic, options, sample, out);
}

qk_status qk_set_errcb(qk_handle h, qk_errcb callback, void *user, qk_error *err) {
    return ENTER(qkafkaSetErrcb, h, callback, user);
}

qk_status qk_set_statcb(qk_handle h, qk_statcb callback, void *user, qk_error *err) {
    return ENTER(qkafkaSetStatcb, h, callback, user);
}

qk_status qk_set_rejectcb(qk_handle h, qk_rejectcb callback, void *user, qk_error *err) {
    return ENTER(qkafkaSetRejectcb, h, callback, user);
}

qk_status qk_set_caughtupcb(qk_handle h, qk_milestonecb callback, void *user, qk_error *err) {
    return ENTER(qkafkaSetCaughtupcb, h, callback, user);
}

qk_status qk_set_reachedcb(qk_handle h, qk_milestonecb callback, void *user, qk_error *err) {
    return ENTER(qkafkaSetReachedcb, h, callback, user);
}
