/* An idempotent producer sends no more to a partition while a batch is in flight.
 * If another batch is ready meanwhile, librdkafka's broker thread polls with no
 * timeout until the answer comes, and so spins a core for as long as the broker
 * stalls. No setting prevents that, so the linker sends its polls here. */
#include <poll.h>

enum {
    BROKER_FDS = 2,  /* the socket, and the pipe that wakes the thread */
    IDLE_POLLS = 64, /* in a row, before the thread counts as spinning */
    NAP_MS = 1,
};

int __real_poll(struct pollfd *fds, nfds_t count, int timeout_ms);

/* An answer or a wake ends the nap at once, so it delays nothing. */
__attribute__((visibility("hidden"))) int __wrap_poll(struct pollfd *fds, nfds_t count, int timeout_ms) {
    static _Thread_local int idle;
    if (count != BROKER_FDS || timeout_ms != 0) {
        idle = 0;
        return __real_poll(fds, count, timeout_ms);
    }
    int ready = __real_poll(fds, count, idle < IDLE_POLLS ? 0 : NAP_MS);
    if (ready != 0) {
        idle = 0;
    } else if (idle < IDLE_POLLS) {
        idle++;
    }
    return ready;
}
