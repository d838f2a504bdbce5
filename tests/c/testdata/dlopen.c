/* The main job, in a host that is not linked with the library, as q is not. */
#include <dlfcn.h>

#include "host.h"

static void *library;

#define CALL(function, ...) ((__typeof__(function) *)symbol(#function))(__VA_ARGS__)

static void *symbol(const char *name) {
    void *found = dlsym(library, name);
    check(found != NULL, name, __FILE__, __LINE__);
    return found;
}

static int add_rows(qk_handle h, qk_batch *batch, void *user, qk_error *why) {
    (void)h, (void)why;
    struct tally *tally = user;
    const int64_t *numbers = CALL(qk_column, batch->rows, "n", "l")->buffers[1];
    for (int64_t i = 0; i < batch->rows->array.length; i++, tally->rows++) tally->sum += numbers[i];
    return 0;
}

static void main_job(void) {
    enum { ROWS = 100000 };
    if (!(library = dlopen(getenv("QKAFKA_LIB"), RTLD_NOW))) check(0, dlerror(), __FILE__, __LINE__);
    qk_handle h;
    OK(CALL(qk_open, "test", cfg_with(""), &h, &err));
    static char texts[ROWS][48];
    static qk_message messages[ROWS];
    for (int i = 0; i < ROWS; i++) {
        snprintf(texts[i], sizeof texts[i], "{\"sym\":\"S%d\",\"n\":%d}", i % 7, i);
        messages[i] = message_of(texts[i]);
    }
    OK(CALL(qk_pub, h, topic, messages, ROWS, NULL, &err));
    OK(CALL(qk_flush, h, 60000, &err));

    struct tally tally = {0};
    OK(CALL(qk_sub, h, topic, add_rows, &tally, NULL, &err));
    for (int64_t seen = 0, accepted; seen < ROWS; seen += accepted) OK(CALL(qk_dispatch, h, 200, &accepted, &err));
    CHECK(tally.rows == ROWS && tally.sum == (int64_t)ROWS * (ROWS - 1) / 2);
    OK(CALL(qk_close, h, &err));
}

MAIN(SCENARIO(main_job))
