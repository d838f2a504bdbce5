/* Publishes three trades, subscribes, and prints them from typed columns.
 * Usage: trades BROKERS [TOPIC [GROUP]] */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <qkafka.h>

static qk_error err;

static void check(qk_status status) {
    if (status == QK_OK) return;
    fprintf(stderr, "trades: %s\n", err.text);
    exit(1);
}

static int print_trades(qk_handle h, qk_batch *batch, void *user, qk_error *why) {
    (void)h, (void)user;
    const struct ArrowArray *sym = qk_column(batch->rows, "sym", "u");
    const struct ArrowArray *px = qk_column(batch->rows, "px", "g");
    const struct ArrowArray *size = qk_column(batch->rows, "size", "l");
    if (!sym || !px || !size) {
        snprintf(why->text, sizeof why->text, "these rows are not trades");
        return 1; /* the batch is held, and not committed */
    }
    const int32_t *starts = sym->buffers[1];
    const char *text = sym->buffers[2];
    const double *prices = px->buffers[1];
    const int64_t *sizes = size->buffers[1];
    for (int64_t i = 0; i < batch->rows->array.length; i++)
        printf("%.*s %.2f %" PRId64 "\n", starts[i + 1] - starts[i], text + starts[i], prices[i], sizes[i]);
    return 0;
}

int main(int argc, char **argv) {
    const char *topic = argc > 2 ? argv[2] : "trades";
    char cfg[1024];
    snprintf(cfg, sizeof cfg, "{\"bootstrap.servers\":\"%s\",\"group.id\":\"%s\"}",
             argc > 1 ? argv[1] : "localhost:9092", argc > 3 ? argv[3] : "example");
    qk_handle h;
    check(qk_open("example", cfg, &h, &err));

    const char *trades[] = {
        "{\"sym\":\"AAPL\",\"px\":189.5,\"size\":100}",
        "{\"sym\":\"MSFT\",\"px\":402.25,\"size\":30}",
        "{\"sym\":\"IBM\",\"px\":171,\"size\":5}",
    };
    for (int i = 0; i < 3; i++) {
        qk_message message = {.value = {trades[i], strlen(trades[i])}};
        check(qk_pub(h, topic, &message, 1, NULL, &err));
    }
    check(qk_flush(h, 5000, &err));

    const char *options = "{\"types\":{\"sym\":\"s\",\"px\":\"f\",\"size\":\"j\"}}";
    check(qk_sub(h, topic, print_trades, NULL, options, &err));
    for (int64_t seen = 0, messages; seen < 3; seen += messages)
        check(qk_dispatch(h, 1000, &messages, &err));

    check(qk_close(h, &err));
    return 0;
}
