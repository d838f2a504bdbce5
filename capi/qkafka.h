/* qkafka: Kafka as tables, for C99 and C++. The guide is docs/c.md.
 *
 * Calls     Each returns a qk_status. `err` is your storage, or NULL; it is
 *           written only on failure. Any other NULL is QK_ARGUMENT, except
 *           `options`, `user` and where a function says what NULL means.
 * Options   A JSON object with the option names of the q interface.
 * Owners    "Borrowed" means that the library keeps no pointer after the call.
 *           A qk_table that a call fills is yours; on failure it holds nothing.
 * Threads   "Any thread" includes several at once, and inside a callback.
 *           Targets and callbacks run only inside your own calls, on the calling
 *           thread. They must return: no longjmp, no C++ exception.
 * Exit      exit() closes the aliases that are still open, so queued messages are
 *           delivered and accepted batches committed; a batch whose target is
 *           still running is not. No callback runs then: errors go to stderr.
 *           _exit() and a fatal signal close nothing. Do not call exit(), or any
 *           function here, from a signal handler.
 * Fork      In a child of fork(), every call that takes `err` gives QK_ERROR.
 */
#ifndef QKAFKA_H
#define QKAFKA_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The Arrow C Data Interface, under the guard that Arrow's own headers use. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t n_children;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};

#endif

/* ---- Statuses ---- */

typedef enum qk_status {
    QK_OK = 0,
    QK_ERROR = 1,    /* none of those below: a refused option, cfg key or commit, ... */
    QK_CLOSED = 2,   /* the handle is not an open alias */
    QK_ARGUMENT = 3, /* NULL, out of range, not JSON, or the wrong kind of value */
    QK_TIMED_OUT = 4 /* the broker did not answer, or deliveries made no progress */
} qk_status;

/* Why a call failed. The text ends in NUL, and is cut to fit. */
typedef struct qk_error {
    char text[1024];
} qk_error;

/* ---- Tables ---- */

/* A struct array with a child for each column; array.length counts its rows.
 * docs/arrow.md lists the types. A table outlives the alias that it came from. */
typedef struct qk_table {
    struct ArrowSchema schema;
    struct ArrowArray array;
} qk_table;

/* Frees a table's memory, but not the struct. Does nothing to NULL, or to a table
 * that is zeroed, released or moved. Any thread. */
void qk_table_release(qk_table *table);

/* Takes a table over, as a target does to keep its rows, and leaves *from moved.
 * Release the result. NULL gives a zeroed table. Any thread. */
qk_table qk_table_move(qk_table *from);

/* The column with this name and Arrow format ("g" is double, "l" int64_t, "u"
 * text; NULL is any), or NULL if there is none. The table owns it. Any thread. */
const struct ArrowArray *qk_column(const qk_table *table, const char *name, const char *format);

/* ---- Aliases ---- */

/* An open alias: above 0, and never given out twice. */
typedef int64_t qk_handle;

/* librdkafka's version, in static storage; NULL in a child of fork. Any thread. */
const char *qk_version(void);

/* Opens an alias. cfg is a JSON object of librdkafka's keys to strings, whole
 * numbers or booleans. It is checked now; nothing connects until it is needed.
 * name is only a label for qk_conns. Both are borrowed. *out is yours to close,
 * and 0 on failure. Any thread. */
qk_status qk_open(const char *name, const char *cfg, qk_handle *out, qk_error *err);

/* Merges cfg, which is borrowed, over the alias's own and replaces its clients.
 * Subscriptions, positions and queued messages carry over. After a failure the
 * alias is as it was. Any thread, but not inside a target or a transaction. */
qk_status qk_reconnect(qk_handle h, const char *cfg, qk_error *err);

/* Delivers what is queued, commits what targets have accepted, gives the errors
 * that are left to errcb and frees the alias, also when it reports a failure.
 * Any thread. While qk_dispatch runs a target of h, the close comes after that
 * batch is accepted or failed: from inside a callback this returns at once, and
 * that qk_dispatch gives the close's status; from elsewhere it waits. */
qk_status qk_close(qk_handle h, qk_error *err);

/* Sets how long the alias's calls wait for a broker that makes no progress: at
 * least 1 ms, and 5000 at first. Any thread. */
qk_status qk_set_timeout(qk_handle h, int64_t ms, qk_error *err);

/* Lists the open aliases: handle alias brokers group consumer producer queued
 * undelivered dropped fetcher fetcherkey. fetcher is "direct" or "librdkafka",
 * and fetcherkey is the key that selected librdkafka's. *out is yours. Any thread. */
qk_status qk_conns(qk_table *out, qk_error *err);

/* Lists the broker's partitions: topic partition leader replicas low high.
 * *out is yours. Any thread. */
qk_status qk_metadata(qk_handle h, qk_table *out, qk_error *err);

/* Lists the consumer groups: group state protocol member client host topic
 * partitions, with a row for each topic of each member, or one if there is none.
 * *out is yours. Any thread. */
qk_status qk_groups(qk_handle h, qk_table *out, qk_error *err);

/* ---- Publishing ---- */

/* {NULL, 0} is Kafka's null: no key, or a tombstone. Any other data with size 0
 * is empty. */
typedef struct qk_bytes {
    const void *data;
    size_t size;
} qk_bytes;

typedef struct qk_message {
    qk_bytes key;
    qk_bytes value;
} qk_message;

/* Queues one or more messages, having checked them all. A later failure goes to
 * errcb and qk_flush. Options: partition, headers, msgtime, wait. Everything is
 * borrowed. Any thread. */
qk_status qk_pub(qk_handle h, const char *topic, const qk_message *messages, size_t count,
                 const char *options, qk_error *err);

/* As qk_pub, and waits until the messages are delivered. */
qk_status qk_pub_sync(qk_handle h, const char *topic, const qk_message *messages, size_t count,
                      const char *options, qk_error *err);

/* Queues each row as a JSON message. Options: qk_pub's, keycol, timecol, encode.
 * Everything is borrowed: you still release rows. Any thread. */
qk_status qk_append(qk_handle h, const char *topic, const qk_table *rows, const char *options,
                    qk_error *err);

/* Waits up to ms for every queued message to be delivered. QK_TIMED_OUT if some
 * are still queued, QK_ERROR if some failed. Any thread. */
qk_status qk_flush(qk_handle h, int64_t ms, qk_error *err);

/* Hands over, once, the messages whose delivery failed, with their errors.
 * *out is yours. Any thread. */
qk_status qk_undelivered(qk_handle h, qk_table *out, qk_error *err);

/* Returns 0 to commit. Anything else aborts, with QK_ERROR and what it wrote in `why`. */
typedef int (*qk_transactcb)(qk_handle h, void *user, qk_error *why);

/* Calls `work` on this thread, and commits in one Kafka transaction what this thread
 * publishes and commits on h meanwhile. cfg needs a transactional.id. Any thread, but not
 * inside another transaction of h, such as a target under "commit":"transaction".
 * docs/transactions.md lists the failures. */
qk_status qk_transact(qk_handle h, qk_transactcb work, void *user, qk_error *err);

/* ---- Subscribing ---- */

/* A batch's first and last offset in one partition. */
typedef struct qk_span {
    int32_t partition;
    int64_t first;
    int64_t last;
} qk_span;

/* What a target is given. The library frees all of it when the target returns,
 * except a table that the target has moved. Under routing, all but rows and route
 * describe the whole batch. Later versions may add fields at the end. */
typedef struct qk_batch {
    qk_table *rows;       /* never NULL; may have no rows */
    qk_table *rejects;    /* messages that did not decode; NULL if none */
    qk_table *tombstones; /* message columns of the null values; NULL if none */
    const char *topic;
    const char *route;    /* the value of the target's qk_route, else "" */
    const qk_span *spans; /* one for each partition, in order */
    size_t span_count;
    int64_t messages;
    /* Under the options cdc and tombstones delete: empty your table if truncate is
     * not 0, remove the keys in deletes, then upsert rows, keeping your own value for
     * each cell that unchanged lists by column and row. Tables are NULL if empty. */
    int truncate;
    qk_table *deletes;
    qk_table *unchanged;
} qk_batch;

/* Returns 0 to accept the batch. Anything else fails it: the batch is held, its
 * topic paused, and errcb is given what the target wrote in `why`, if anything.
 * A target may make any call but qk_dispatch and qk_checkpoint.
 * The batch is committed only when the messages that its targets and rejectcb queued,
 * on any handle, are delivered; if one fails, the topic is held with the code
 * "delivery". That covers calls on the target's own thread. If other threads publish
 * for it, wait for them and call qk_flush before returning. */
typedef int (*qk_target)(qk_handle h, qk_batch *batch, void *user, qk_error *why);

/* Subscribes to a topic, or to a pattern that starts with ^, for decoded rows.
 * Subscribing again replaces the target, and resumes a held topic. The strings are
 * borrowed. user must last until the subscription is replaced or ended and any
 * qk_dispatch then running has returned. Any thread; while a target runs, this
 * takes effect after its batch. */
qk_status qk_sub(qk_handle h, const char *topic, qk_target target, void *user,
                 const char *options, qk_error *err);

/* As qk_sub, with no decoding: rows has topic partition offset msgtime msgkey
 * headers data. */
qk_status qk_sub_raw(qk_handle h, const char *topic, qk_target target, void *user,
                     const char *options, qk_error *err);

typedef struct qk_route {
    const char *value;   /* NULL or "" takes every value that no other route does */
    qk_target target;    /* NULL skips the records; qk_subs counts them */
    void *user;
    const char *options; /* the route's own types, template, meta, ...; or NULL */
    int raw;             /* not 0: rows as qk_sub_raw gives them */
} qk_route;

/* As qk_sub, sending each record to the route that the option `route` picks. A
 * held batch comes again only to the targets that had not accepted it. routes and
 * its strings are borrowed. */
qk_status qk_sub_routed(qk_handle h, const char *topic, const qk_route *routes, size_t count,
                        const char *options, qk_error *err);

/* Ends a subscription, if there is one. topic is borrowed. Any thread; while a
 * target runs, this takes effect after its batch. */
qk_status qk_unsub(qk_handle h, const char *topic, qk_error *err);

/* For qk_subs: every alias, with a handle column first. */
#define QK_EVERY_ALIAS ((qk_handle)-1)

/* Lists the subscriptions: topic target decode messages rejected tombstones
 * lastoffset paused reason ignored passed leftout waiting. waiting says that the
 * group has given it no partition, or has yet to confirm them. *out is yours. Any thread. */
qk_status qk_subs(qk_handle h, qk_table *out, qk_error *err);

/* Retries a topic's held batch. topic is borrowed. Any thread. */
qk_status qk_resume(qk_handle h, const char *topic, qk_error *err);

/* Resumes a held topic, sending the one message that holds it to rejectcb. topic
 * is borrowed. Any thread. */
qk_status qk_skip(qk_handle h, const char *topic, qk_error *err);

/* Moves the alias's partitions of a subscribed topic or pattern, and resumes it if it
 * is held. to is "beginning", "end", a time such as "2024-01-02T09:30:00Z", or a
 * checkpoint as JSON: [{"topic":"trades","partition":0,"offset":7}]. Under auto commit
 * the new position is stored at once. The strings are borrowed. Any thread; while a
 * target runs, this takes effect after its batch. */
qk_status qk_seek(qk_handle h, const char *topic, const char *to, qk_error *err);

/* ---- The loop ---- */

/* Runs the targets and callbacks that are due, on this thread, waiting up to ms
 * for the first. One call does a bounded amount. *messages, unless NULL, counts the
 * messages of the batches accepted. One thread at a time for each alias, and never
 * inside a target or callback: either gives QK_ERROR. */
qk_status qk_dispatch(qk_handle h, int64_t ms, int64_t *messages, qk_error *err);

/* Gives a descriptor that is readable when qk_dispatch may have work, for poll or
 * epoll. The library owns it: never read or close it, and stop watching it before
 * qk_close. *out is -1 on failure. Any thread. */
qk_status qk_fd(qk_handle h, int *out, qk_error *err);

/* ---- Offsets ---- */

/* Commits, and waits for, the offset after each partition's highest in rows, which
 * has topic, partition and offset columns. rows is borrowed. Any thread. */
qk_status qk_commit(qk_handle h, const qk_table *rows, qk_error *err);

/* As qk_commit, for the offset after each span's last: a batch's topic and spans,
 * or copies of them. Both are borrowed. Any thread. */
qk_status qk_commit_spans(qk_handle h, const char *topic, const qk_span *spans, size_t count,
                          qk_error *err);

/* Replaces the partitions assigned by hand, which deliver to their topic's target
 * and join no group. parts is borrowed JSON: {"trades":[0,1]}, or
 * [{"topic":"trades","partition":0,"offset":7}], or null for none. Any thread. */
qk_status qk_assign(qk_handle h, const char *parts, qk_error *err);

/* Lists the assigned partitions: topic partition committed position low high lag.
 * *out is yours. Any thread. */
qk_status qk_offsets(qk_handle h, qk_table *out, qk_error *err);

/* Lists topic, partition, next offset and topicid, for exactly the rows that targets
 * have accepted; the option `start` and qk_seek take them back. *out is yours. Any
 * thread, but QK_ERROR while a target runs or a routed batch is partly accepted. */
qk_status qk_checkpoint(qk_handle h, qk_table *out, qk_error *err);

/* ---- Reading ---- */

/* Reads a topic up to where it ends now, message columns first, and moves no
 * group's offsets. topic can be several, with commas between. The strings are
 * borrowed, and *out is yours. Any thread. */
qk_status qk_read(qk_handle h, const char *topic, const char *options, qk_table *out,
                  qk_error *err);

/* Returns 0 to go on. Anything else ends the read with QK_ERROR and what it wrote
 * in `why`. The library releases rows afterwards, unless they were moved. */
typedef int (*qk_chunkcb)(qk_handle h, qk_table *rows, void *user, qk_error *why);

/* As qk_read, in constant memory: gives the rows to `each` a batch at a time, on this
 * thread. Everything is borrowed. Any thread. */
qk_status qk_chunks(qk_handle h, const char *topic, const char *options, qk_chunkcb each,
                    void *user, qk_error *err);

/* As qk_read, in constant memory, as an Arrow stream with one schema. Unless a template
 * types every column, this call reads the topic to learn the types. docs/arrow.md has
 * the rest. The strings are borrowed. *out is yours to release at any point, also after
 * qk_close, and is zeroed on failure. Any thread may use the stream, one at a time.
 * rejectcb runs inside get_next, on its thread, and must not use the stream. */
qk_status qk_read_stream(qk_handle h, const char *topic, const char *options,
                         struct ArrowArrayStream *out, qk_error *err);

/* Gives the columns that qk_read would, with no rows, inferred from the last `sample`
 * messages (at least 1) of each partition. The strings are borrowed, and *out is
 * yours. Any thread. */
qk_status qk_schema(qk_handle h, const char *topic, const char *options, int64_t sample,
                    qk_table *out, qk_error *err);

/* Decodes messages that you supply, with no alias or broker, as strictly as a
 * read. The arguments are borrowed. *out is yours, and so is *rejects, which may be
 * NULL unless store_rejects is set and is left zeroed if none were kept. Any thread. */
qk_status qk_decode(const qk_message *messages, size_t count, const char *options, qk_table *out,
                    qk_table *rejects, qk_error *err);

/* ---- Callbacks ----
 *
 * Any thread may set one, and NULL brings back the default. user must last until
 * the callback is replaced and the calls then running have returned, or until the
 * alias has closed. What a callback is given is borrowed until it returns. */

typedef struct qk_notice {
    const char *code;  /* decode target schema commit delivery gap clock rebalance registry kafka */
    const char *text;
    const char *topic; /* "" if it is about no topic */
    int32_t partition; /* -1 if about none */
    int64_t offset;    /* -1 if about none */
} qk_notice;

/* Receives each error that happens outside any call. Runs in qk_dispatch and
 * qk_close. The default writes one line to stderr. */
typedef void (*qk_errcb)(qk_handle h, const qk_notice *notice, void *user);
qk_status qk_set_errcb(qk_handle h, qk_errcb callback, void *user, qk_error *err);

/* Receives librdkafka's statistics every statistics.interval.ms. Runs in qk_dispatch.
 * The default does nothing. */
typedef void (*qk_statcb)(qk_handle h, const char *json, void *user);
qk_status qk_set_statcb(qk_handle h, qk_statcb callback, void *user, qk_error *err);

/* Receives the messages that store_rejects or qk_skip keeps, and may move them.
 * `name` is the table in which q would store them. Runs in qk_dispatch, before
 * the batch's targets, and in qk_read, qk_chunks and a stream's get_next. Anything
 * but 0 fails that batch or read. The default sends each one's error to errcb. */
typedef int (*qk_rejectcb)(qk_handle h, const char *name, qk_table *rejects, void *user,
                           qk_error *why);
qk_status qk_set_rejectcb(qk_handle h, qk_rejectcb callback, void *user, qk_error *err);

/* Called once, when a subscription with the option "caughtup":true has delivered
 * the rows that existed at its start, or when one with "reached":true has stopped
 * at `until`, which is never before our clock passes `until` plus `grace`.
 * Runs in qk_dispatch, outside any target. Set it before subscribing. */
typedef void (*qk_milestonecb)(qk_handle h, const char *topic, void *user);
qk_status qk_set_caughtupcb(qk_handle h, qk_milestonecb callback, void *user, qk_error *err);
qk_status qk_set_reachedcb(qk_handle h, qk_milestonecb callback, void *user, qk_error *err);

#ifdef __cplusplus
}
#endif

#endif
