/* qk_read_stream and the callbacks of its ArrowArrayStream. As in entry.c, a child of
 * fork is refused here, because the Go runtime would hang in that process. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "_cgo_export.h"
#include "process/process.h"

typedef struct {
    uintptr_t reader; /* the cgo.Handle of a *streamReader */
    qk_error error;
} stream_state;

static qk_status fail(qk_error *err, const char *text) {
    if (err) snprintf(err->text, sizeof err->text, "%s", text);
    return QK_ERROR;
}

static int errno_of(qk_status status) {
    switch (status) {
    case QK_OK: return 0;
    case QK_CLOSED: return ECANCELED;
    case QK_ARGUMENT: return EINVAL;
    case QK_TIMED_OUT: return ETIMEDOUT;
    default: return EIO;
    }
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    stream_state *state = stream->private_data;
    if (!state) return EINVAL;
    if (out) memset(out, 0, sizeof *out);
    if (!qkafka_may_enter()) return errno_of(fail(&state->error, QKAFKA_FORKED));
    return errno_of(qkafkaStreamSchema(state->reader, out, &state->error));
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    stream_state *state = stream->private_data;
    if (!state) return EINVAL;
    if (out) memset(out, 0, sizeof *out);
    if (!qkafka_may_enter()) return errno_of(fail(&state->error, QKAFKA_FORKED));
    return errno_of(qkafkaStreamNext(state->reader, out, &state->error));
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    stream_state *state = stream->private_data;
    if (!state) return "the stream has been released";
    return state->error.text[0] ? state->error.text : NULL;
}

static void release(struct ArrowArrayStream *stream) {
    stream_state *state = stream->private_data;
    if (state && qkafka_may_enter()) qkafkaStreamRelease(state->reader);
    free(state);
    stream->private_data = NULL;
    stream->release = NULL;
}

qk_status qk_read_stream(qk_handle h, const char *topic, const char *options,
                         struct ArrowArrayStream *out, qk_error *err) {
    if (out) memset(out, 0, sizeof *out);
    if (!qkafka_may_enter()) return fail(err, QKAFKA_FORKED);
    stream_state *state = calloc(1, sizeof *state);
    if (!state) return fail(err, "out of memory for an Arrow stream");
    qk_status status = qkafkaReadStream(h, topic, options, out ? &state->reader : NULL, err);
    if (status != QK_OK) {
        free(state);
        return status;
    }
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, state};
    return QK_OK;
}
