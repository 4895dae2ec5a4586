/* Sends a batch, waits for its receipt, and after a failure connects again. */
#include "daemon/sinks/courier.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/collector/names.h"
#include "shared/segment/clock.h"
#include "shared/util/hash.h"
#include "shared/util/memory.h"
#include "shared/util/wait.h"

#define BATCH_BYTES (8 * MIB)
#define PAUSE_MIN_NS (100 * NS_PER_MS)
#define PAUSE_MAX_NS (4 * NS_PER_S)
#define HURRIED_PAUSE_NS (500 * NS_PER_MS)
#define REFUSED_PAUSE_NS (60 * NS_PER_S)

struct courier {
    struct net_options options; /* A copy, since the thread may be left behind. */
    char *name;
    struct spool *spool;
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t wanted_end; /* It works until it has a receipt up to here. */
    bool is_hurried;
    bool is_busy;
    bool is_ending;
    struct courier_status status;

    /* The rest is its thread's alone. */
    struct link *link;
    uint8_t frame[FRAME_SIZE_MAX];
};

static int connect_link(struct courier *courier, struct courier_status *status)
{
    struct link_request request = {&courier->options, courier->name, .resend_from = 0};
    uint64_t unbroken_from = spool_unbroken_from(courier->spool);

    request.first_frame = spool_first_frame(courier->spool, &request.first_frame_size);
    request.resend_from = MAX(status->receipt.next, unbroken_from);
    request.confirmed = status->receipt.next;

    struct link_receipt receipt = {0};
    int result = link_find_type(courier->options.url)
                     ->open(&request, &courier->link, &receipt, &status->failure);
    if (result < 0)
        return result;
    status->has_left_hole |= receipt.next < unbroken_from && !courier->link->type->count_stored;
    status->receipt = receipt;
    return 0;
}

static int send_batch(struct courier *courier, struct courier_status *status)
{
    struct link *link = courier->link;
    uint64_t sequence = status->receipt.next;
    uint64_t bytes = 0;
    uint64_t next = 0;
    int size = 0;

    while (bytes < BATCH_BYTES &&
           (size = spool_read(courier->spool, &sequence, courier->frame, &status->failure)) > 0) {
        int result = link->type->send(link, courier->frame, (size_t)size, &status->failure);

        if (result < 0)
            return result;
        bytes += (uint64_t)size;
    }

    int result = size < 0 ? size : link->type->flush(link, &next, &status->failure);
    if (result < 0)
        return result;
    if (next < sequence)
        return error_set(&status->failure, EPROTO, "it has not stored all that it was sent");
    status->receipt.next = next;
    status->sent_bytes += bytes;
    return 0;
}

static void disconnect(struct courier *courier)
{
    if (courier->link)
        courier->link->type->close(courier->link);
    courier->link = NULL;
}

/* A collector with a full disk lets a sender in, so only a batch shows that all is well. */
static void take_turn(struct courier *courier, struct courier_status *status)
{
    int result = courier->link ? 0 : connect_link(courier, status);

    result = result ?: send_batch(courier, status);
    if (courier->link && courier->link->type->count_stored)
        status->receipt.next = courier->link->type->count_stored(courier->link);
    spool_release(courier->spool, status->receipt.next);
    status->is_refused = result == -LINK_REFUSED;
    status->failing_since_ns = result < 0 ? status->failing_since_ns ?: clock_now_ns() : 0;
    if (result < 0)
        disconnect(courier);
}

/* It grows with the outage, and differs from node to node so that they do not all come at once. */
static void pause_after_failure(struct courier *courier)
{
    uint64_t start_ns = clock_now_ns();
    uint64_t pause_ns =
        MIN(PAUSE_MIN_NS + (start_ns - courier->status.failing_since_ns) / 2, PAUSE_MAX_NS);

    pause_ns = pause_ns / 2 + hash_mix(start_ns, (uint64_t)getpid()) % pause_ns / 2;
    while (!courier->is_ending) {
        uint64_t end_ns = start_ns + (courier->status.is_refused ? REFUSED_PAUSE_NS
                                      : courier->is_hurried      ? MIN(pause_ns, HURRIED_PAUSE_NS)
                                                                 : pause_ns);
        if (clock_now_ns() >= end_ns)
            return;
        wait_until(&courier->changed, &courier->lock, end_ns);
    }
}

static void release(struct courier *courier)
{
    disconnect(courier);
    spool_destroy(courier->spool);
    pthread_cond_destroy(&courier->changed);
    pthread_mutex_destroy(&courier->lock);
    net_options_finish(&courier->options);
    free(courier->name);
    free(courier);
}

static void *run(void *context)
{
    struct courier *courier = context;

    pthread_mutex_lock(&courier->lock);
    while (!courier->is_ending) {
        struct courier_status status = courier->status;

        if (status.receipt.next >= courier->wanted_end) {
            pthread_cond_wait(&courier->changed, &courier->lock);
            continue;
        }
        courier->is_busy = true;
        pthread_mutex_unlock(&courier->lock);
        take_turn(courier, &status);
        pthread_mutex_lock(&courier->lock);
        if (courier->is_ending)
            break;
        courier->is_busy = false;
        courier->status = status;
        pthread_cond_broadcast(&courier->changed);
        if (status.failing_since_ns)
            pause_after_failure(courier);
    }
    pthread_mutex_unlock(&courier->lock);
    return NULL;
}

struct courier *courier_create(const struct net_options *options, const char *folder,
                               struct spool *spool)
{
    struct courier *courier = memory_new(1, sizeof(*courier));
    sigset_t all, before;

    net_options_copy(&courier->options, options);
    courier->name = names_of_recording(basename(folder));
    courier->spool = spool;
    pthread_mutex_init(&courier->lock, NULL);
    wait_condition_init(&courier->changed);

    /* A signal would end its waits for the network, and SIGPIPE the process. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int code = pthread_create(&courier->thread, NULL, run, courier);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    courier->has_thread = code == 0;
    if (code) {
        courier->status.is_refused = true;
        courier->status.failing_since_ns = clock_now_ns();
        error_set(&courier->status.failure, code,
                  "perfd cannot start a thread: %s; raise `ulimit -u`", strerror(code));
    }
    return courier;
}

void courier_destroy(struct courier *courier)
{
    pthread_mutex_lock(&courier->lock);
    bool is_busy = courier->is_busy;
    courier->is_ending = true;
    pthread_cond_broadcast(&courier->changed);
    pthread_mutex_unlock(&courier->lock);
    if (is_busy) {
        spool_close(courier->spool);
        pthread_detach(courier->thread);
        return;
    }
    if (courier->has_thread)
        pthread_join(courier->thread, NULL);
    release(courier);
}

void courier_wake(struct courier *courier)
{
    uint64_t end = spool_end(courier->spool);

    pthread_mutex_lock(&courier->lock);
    courier->wanted_end = end;
    pthread_mutex_unlock(&courier->lock);
    pthread_cond_broadcast(&courier->changed);
}

bool courier_deliver(struct courier *courier, uint64_t deadline_ns)
{
    const struct courier_status *status = &courier->status;
    uint64_t end = spool_end(courier->spool);

    pthread_mutex_lock(&courier->lock);
    courier->wanted_end = end;
    courier->is_hurried = true;
    pthread_cond_broadcast(&courier->changed);
    while (status->receipt.next < end && !status->is_refused && clock_now_ns() < deadline_ns)
        wait_until(&courier->changed, &courier->lock, deadline_ns);
    courier->is_hurried = false;

    bool has_arrived = status->receipt.next >= end;
    pthread_mutex_unlock(&courier->lock);
    return has_arrived;
}

void courier_read_status(struct courier *courier, struct courier_status *status)
{
    pthread_mutex_lock(&courier->lock);
    *status = courier->status;
    pthread_mutex_unlock(&courier->lock);
    if (!status->failing_since_ns)
        error_set(&status->failure, ETIMEDOUT, "it does not answer in time");
}
