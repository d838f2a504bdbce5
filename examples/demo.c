/* Trades arrive as typed rows; one bad message holds the topic; skipping it lets
 * the rest through. Usage: demo BROKERS [TOPIC [GROUP]] */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <qkafka.h>

enum { MOST_TRADES = 16, PATIENCE_SECONDS = 60 };

struct trade {
    char sym[8];
    double px;
    int64_t size;
};

struct book {
    struct trade trades[MOST_TRADES];
    int count, holds, rejects;
};

static qk_error err;

static void give_up(const char *why) {
    fprintf(stderr, "demo: %s\n", why);
    exit(1);
}

static void check(qk_status status) {
    if (status != QK_OK) give_up(err.text);
}

static void copy_text(char *out, size_t size, const struct ArrowArray *column, int64_t row) {
    const int32_t *starts = column->buffers[1];
    snprintf(out, size, "%.*s", starts[row + 1] - starts[row], (const char *)column->buffers[2] + starts[row]);
}

static int keep_trades(qk_handle h, qk_batch *batch, void *user, qk_error *why) {
    (void)h;
    struct book *book = user;
    const qk_table *rows = batch->rows;
    if (book->count + rows->array.length > MOST_TRADES) {
        snprintf(why->text, sizeof why->text, "the demo has room for only %d trades", MOST_TRADES);
        return 1;
    }
    for (int64_t i = 0; i < rows->array.length; i++) {
        struct trade *trade = &book->trades[book->count++];
        copy_text(trade->sym, sizeof trade->sym, qk_column(rows, "sym", "u"), i);
        trade->px = ((const double *)qk_column(rows, "px", "g")->buffers[1])[i];
        trade->size = ((const int64_t *)qk_column(rows, "size", "l")->buffers[1])[i];
    }
    return 0;
}

static void show_error(qk_handle h, const qk_notice *notice, void *user) {
    (void)h;
    struct book *book = user;
    printf("   errcb %s: %s\n", notice->code, notice->text);
    book->holds += !strcmp(notice->code, "decode");
}

static int show_rejects(qk_handle h, const char *name, qk_table *rejects, void *user, qk_error *why) {
    (void)h, (void)why;
    struct book *book = user;
    for (int64_t i = 0; i < rejects->array.length; i++, book->rejects++) {
        char bytes[128];
        copy_text(bytes, sizeof bytes, qk_column(rejects, "bytes", "z"), i);
        printf("   %s: %s\n", name, bytes);
    }
    return 0;
}

static void publish(qk_handle h, const char *topic, const char *json) {
    qk_message message = {.value = {json, strlen(json)}};
    check(qk_pub_sync(h, topic, &message, 1, "{\"partition\":0}", &err));
}

static void dispatch_until(qk_handle h, const int *counter, int wanted) {
    for (time_t start = time(NULL); *counter < wanted;) {
        if (time(NULL) - start > PATIENCE_SECONDS) give_up("nothing arrived");
        check(qk_dispatch(h, 1000, NULL, &err));
    }
}

static void show_state(qk_handle h, const struct book *book) {
    qk_table subs;
    check(qk_subs(h, &subs, &err));
    const uint8_t *paused = qk_column(&subs, "paused", "b")->buffers[1];
    printf("   %d rows, topic %s\n", book->count, *paused & 1 ? "paused" : "flowing");
    qk_table_release(&subs);
}

int main(int argc, char **argv) {
    if (argc < 2) give_up("usage: demo BROKERS [TOPIC [GROUP]]");
    const char *topic = argc > 2 ? argv[2] : "trades";
    char cfg[1024];
    snprintf(cfg, sizeof cfg, "{\"bootstrap.servers\":\"%s\",\"group.id\":\"%s\"}", argv[1], argc > 3 ? argv[3] : "demo");
    struct book book = {0};
    qk_handle h;
    check(qk_open("demo", cfg, &h, &err));
    check(qk_set_errcb(h, show_error, &book, &err));
    check(qk_set_rejectcb(h, show_rejects, &book, &err));

    puts("1. Publish two trades, and subscribe.");
    publish(h, topic, "{\"sym\":\"AAPL\",\"px\":189.5,\"size\":100}");
    publish(h, topic, "{\"sym\":\"MSFT\",\"px\":402.25,\"size\":30}");
    check(qk_sub(h, topic, keep_trades, &book, "{\"template\":{\"sym\":\"s\",\"px\":\"f\",\"size\":\"j\"}}", &err));
    dispatch_until(h, &book.count, 2);
    show_state(h, &book);

    puts("2. Publish a bad message, then a good one. The topic is held, and nothing is lost.");
    publish(h, topic, "{\"sym\":\"IBM\",\"px\":\"n/a\",\"size\":5}");
    publish(h, topic, "{\"sym\":\"NVDA\",\"px\":880.75,\"size\":12}");
    dispatch_until(h, &book.holds, 1);
    show_state(h, &book);

    puts("3. Skip the bad message. It is kept as a reject, and the good one arrives.");
    check(qk_skip(h, topic, &err));
    dispatch_until(h, &book.rejects, 1);
    dispatch_until(h, &book.count, 3);
    show_state(h, &book);

    printf("\n%-5s %8s %5s\n", "sym", "px", "size");
    for (const struct trade *trade = book.trades; trade < book.trades + book.count; trade++)
        printf("%-5s %8.2f %5" PRId64 "\n", trade->sym, trade->px, trade->size);
    check(qk_close(h, &err));
    return 0;
}
