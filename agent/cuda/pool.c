/* The buffers that CUPTI fills. */
#include "agent/cuda/pool.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "shared/segment/clock.h"

/*
 * A flush passes over a buffer with an unfinished record, and on a busy GPU the newest always has
 * one. That buffer comes back only once it is full, so CUPTI is offered less when records are few.
 */
#define OFFER_BYTES_MIN (32 * KIB)
#define OFFER_BYTES_MAX (256 * KIB)
#define OFFER_RECORDS_FEW 32
#define OFFER_GROWS_WITHIN_NS (20 * NS_PER_MS)
#define OFFER_RESETS_AFTER_NS (500 * NS_PER_MS)

#define LENT_MAX 256
#define FILLED_MAX 128
#define SPARE_MAX 16
#define IDLE_PATIENCE_MS 5000

/* That of CUDA 12.9. Kineto has found that older ones can crash when they are refused a buffer. */
#define VERSION_THAT_TAKES_REFUSALS 27

static struct {
    pthread_mutex_t lock; /* Never held while CUPTI is called. */
    pthread_cond_t changed;
    uint8_t *spares[SPARE_MAX];
    size_t spare_count;
    struct pool_buffer filled[FILLED_MAX];
    size_t filled_first;
    size_t filled_count;
    _Atomic size_t unreleased_count;
    _Atomic size_t lent_count;
    _Atomic uint64_t returned_count;
    size_t offer_bytes;
    uint64_t offer_ns;
    bool woken;
    bool closed;
    _Atomic uint64_t discarded;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER, .offer_bytes = OFFER_BYTES_MIN};

void pool_start(void)
{
    pthread_condattr_t attributes;

    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&pool.changed, &attributes);
    pthread_condattr_destroy(&attributes);
}

static size_t choose_offer(size_t *records_max)
{
    uint64_t now_ns = clock_now_ns();

    if (now_ns - pool.offer_ns < OFFER_GROWS_WITHIN_NS) {
        pool.offer_bytes = MIN(2 * pool.offer_bytes, OFFER_BYTES_MAX);
    } else if (now_ns - pool.offer_ns > OFFER_RESETS_AFTER_NS) {
        pool.offer_bytes = OFFER_BYTES_MIN;
        *records_max = OFFER_RECORDS_FEW;
    }
    pool.offer_ns = now_ns;
    return pool.offer_bytes;
}

void pool_lend(uint8_t **buffer, size_t *size, size_t *records_max)
{
    *buffer = NULL;
    *size = 0;
    *records_max = 0;
    if (pool.lent_count >= LENT_MAX && cupti.library.version >= VERSION_THAT_TAKES_REFUSALS)
        return;

    pthread_mutex_lock(&pool.lock);
    size_t bytes = choose_offer(records_max);
    if (pool.spare_count)
        *buffer = pool.spares[--pool.spare_count];
    pthread_mutex_unlock(&pool.lock);

    if (!*buffer)
        *buffer = malloc(OFFER_BYTES_MAX);
    if (*buffer) {
        *size = bytes;
        pool.lent_count++;
    }
}

static void recycle(uint8_t *records)
{
    pthread_mutex_lock(&pool.lock);
    bool kept = pool.spare_count < SPARE_MAX;
    if (kept)
        pool.spares[pool.spare_count++] = records;
    pthread_mutex_unlock(&pool.lock);
    if (!kept)
        free(records);
}

static uint64_t count_records(uint8_t *buffer, size_t bytes)
{
    CUpti_Activity *activity = NULL;
    uint64_t count = 0;

    while (cupti.cuptiActivityGetNextRecord(buffer, bytes, &activity) == CUPTI_SUCCESS)
        count++;
    return count;
}

void pool_take_back(UNUSED CUcontext context, UNUSED uint32_t stream, uint8_t *buffer,
                    UNUSED size_t size, size_t valid_size)
{
    if (!buffer)
        return;
    pool.lent_count--;
    pool.returned_count++;

    pthread_mutex_lock(&pool.lock);
    bool wanted = valid_size && !pool.closed;
    bool queued = wanted && pool.filled_count < FILLED_MAX;
    if (queued) {
        pool.filled[(pool.filled_first + pool.filled_count++) % FILLED_MAX] =
            (struct pool_buffer){buffer, valid_size};
        pool.unreleased_count++;
        pthread_cond_signal(&pool.changed);
    }
    pthread_mutex_unlock(&pool.lock);

    if (wanted && !queued)
        pool.discarded += count_records(buffer, valid_size);
    if (!queued)
        recycle(buffer);
}

bool pool_await_filled(struct pool_buffer *buffer, uint64_t deadline_ns)
{
    struct timespec deadline = {(time_t)(deadline_ns / NS_PER_S), (long)(deadline_ns % NS_PER_S)};

    pthread_mutex_lock(&pool.lock);
    while (!pool.filled_count && !pool.woken &&
           pthread_cond_timedwait(&pool.changed, &pool.lock, &deadline) == 0)
        continue;

    bool found = pool.filled_count > 0;
    if (found) {
        *buffer = pool.filled[pool.filled_first];
        pool.filled_first = (pool.filled_first + 1) % FILLED_MAX;
        pool.filled_count--;
    } else {
        pool.woken = false;
    }
    pthread_mutex_unlock(&pool.lock);
    return found;
}

void pool_wake(void)
{
    pthread_mutex_lock(&pool.lock);
    pool.woken = true;
    pthread_cond_signal(&pool.changed);
    pthread_mutex_unlock(&pool.lock);
}

void pool_release(const struct pool_buffer *buffer)
{
    recycle(buffer->records);
    pool.unreleased_count--;
}

void pool_await_idle(void)
{
    for (int waited_ms = 0; pool.unreleased_count && waited_ms < IDLE_PATIENCE_MS; waited_ms++)
        nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS}, NULL);
}

void pool_close(void)
{
    pthread_mutex_lock(&pool.lock);
    pool.closed = true;
    pthread_mutex_unlock(&pool.lock);
}

/* CUPTI goes on asking for buffers if the child makes calls, though those fail. */
void pool_forget_parent(void)
{
    pthread_mutex_init(&pool.lock, NULL);
    pool.spare_count = 0;
    pool.unreleased_count = 0;
    pool.closed = true;
}

size_t pool_count_lent(void)
{
    return pool.lent_count;
}

uint64_t pool_count_returned(void)
{
    return pool.returned_count;
}

bool pool_is_overdrawn(void)
{
    return pool.lent_count > (size_t)2 * LENT_MAX;
}

uint64_t pool_take_discarded(void)
{
    return atomic_exchange(&pool.discarded, 0);
}
