/* Keeps the totals of the heap, through the starts and ends of threads and processes. */
#include "agent/heap/tracking.h"

#include <errno.h>
#include <pthread.h>

#include "agent/allocations.h"
#include "agent/heap/code.h"
#include "agent/heap/room.h"

/* A thread adds to the process's level in steps of this, since all threads share that. */
#define PENDING_BYTES_MAX ((int64_t)(64 * KIB))

_Static_assert(SEGMENT_NAMES_MAX *HEAP_PLACES_PER_NAME <= BLOCK_PLACE_MASK, "a place fits");

enum state {
    STATE_OFF,
    STATE_UNSTARTED,
    STATE_STARTING,
    STATE_ON,
};

AGENT_THREAD_LOCAL struct tracking_thread tracking_thread;

/*
 * The kernel zeroes the state in a forked child, so that nothing reaches the parent's totals from
 * the fork handlers that run before ours, or after a fork that runs none.
 */
static _Atomic enum state first_state;
static _Atomic enum state *state = &first_state;

static const _Atomic uint64_t *pause_state;
static pthread_key_t exit_key;
static bool has_exit_key;
static bool is_allowed;
static bool is_prepared;

static struct {
    _Alignas(128) _Atomic int64_t bytes;
} level;

void tracking_allow(void)
{
    _Atomic enum state *page = room_map(sizeof(*page));

    if (page) {
        room_wipe_on_fork(page, sizeof(*page));
        state = page;
    }
    is_allowed = true;
    *state = STATE_UNSTARTED;
}

void tracking_refuse(enum heap_refusal refusal)
{
    const struct segment *segment = perfd_module_heap_start(false);

    if (segment)
        segment_heap(segment->header, &segment->geometry)->refusal = refusal;
}

static inline bool is_on(void)
{
    return LIKELY(atomic_load_explicit(state, memory_order_acquire) == STATE_ON);
}

static void release_lane(struct lane *lane)
{
    tracking_thread.lane = NULL;
    level.bytes += lane->pending_bytes;
    lane->pending_bytes = 0;
    lanes_release(lane);
}

static void end_thread(UNUSED void *value)
{
    tracking_thread.has_ended = true;
    if (tracking_thread.lane && is_on())
        release_lane(tracking_thread.lane);
}

static void note_path(void)
{
    tracking_thread.had_path = perfd_module_heap_path();
}

/* The child counts its own blocks alone, in its own segment. */
static void forget_parent(void)
{
    *state = STATE_OFF;
    if (!is_allowed)
        return;
    /* A signal handler has forked, and what it interrupted may still use the tables. */
    if (tracking_thread.busy)
        return;
    tracking_thread.lane = NULL;
    level.bytes = 0;
    blocks_forget();
    lanes_forget();
    places_forget();
    *state = STATE_UNSTARTED;
}

/* Comes after the core's start, so that our fork handler runs after the core's. */
static void prepare(void)
{
    if (is_prepared)
        return;
    is_prepared = true;
    has_exit_key = pthread_key_create(&exit_key, end_thread) == 0;
    pthread_atfork(note_path, NULL, forget_parent);
}

static enum state start(const struct segment *segment)
{
    struct heap_area *area = segment_heap(segment->header, &segment->geometry);

    prepare();
    pause_state = &segment->header->pause.state;
    if (code_start(segment->geometry.names) && places_start(area, segment->geometry.heap_places))
        return STATE_ON;
    area->refusal = HEAP_CRAMPED;
    return STATE_OFF;
}

AGENT_NOINLINE static bool start_once(void)
{
    enum state expected = STATE_UNSTARTED;
    int saved_errno = errno;
    /* With none, the next call tries again: the core may be starting on this very thread. */
    const struct segment *segment = *state == expected ? perfd_module_heap_start(false) : NULL;

    if (segment && atomic_compare_exchange_strong(state, &expected, STATE_STARTING))
        *state = start(segment);
    /* This thread is marked as busy, so it is not the one that it waits for. */
    while (*state == STATE_STARTING)
        syscall(SYS_sched_yield);
    errno = saved_errno;
    return is_on();
}

/* A process may fork before its first allocation. */
__attribute__((constructor)) static void prepare_early(void)
{
    if (tracking_enter((uintptr_t)__builtin_dwarf_cfa())) {
        prepare();
        tracking_leave();
    }
}

AGENT_NOINLINE static struct lane *take_lane(void)
{
    int saved_errno = errno;

    if (tracking_thread.had_path)
        perfd_module_heap_start(true);
    tracking_thread.had_path = false;
    tracking_thread.lane = lanes_take();
    if (tracking_thread.lane && has_exit_key && !tracking_thread.has_ended)
        pthread_setspecific(exit_key, tracking_thread.lane);
    errno = saved_errno;
    return tracking_thread.lane;
}

static inline void change_level(struct lane *lane, int64_t bytes)
{
    lane->pending_bytes += bytes;
    if (UNLIKELY(lane->pending_bytes > PENDING_BYTES_MAX ||
                 lane->pending_bytes < -PENDING_BYTES_MAX)) {
        atomic_fetch_add_explicit(&level.bytes, lane->pending_bytes, memory_order_relaxed);
        lane->pending_bytes = 0;
    }
}

static inline void settle(struct lane *lane, struct block block)
{
    struct heap_place *place = &places.area->places[block.place - 1];

    if (LIKELY(places.traces[block.place - 1].lane == lane))
        place->freed_bytes += block.bytes;
    else
        atomic_fetch_add_explicit(&place->remotely_freed_bytes, block.bytes, memory_order_relaxed);
    if (LIKELY(lane))
        change_level(lane, -(int64_t)block.bytes);
    else
        atomic_fetch_sub_explicit(&level.bytes, (int64_t)block.bytes, memory_order_relaxed);
}

static inline void count(struct lane *lane, struct block block)
{
    struct heap_place *place = &places.area->places[block.place - 1];
    uint64_t bytes = place->bytes + block.bytes;
    uint64_t live = bytes - place->freed_bytes -
                    atomic_load_explicit(&place->remotely_freed_bytes, memory_order_relaxed);

    place->allocations++;
    place->bytes = bytes;
    if (live > place->peak_bytes)
        place->peak_bytes = live;
    change_level(lane, (int64_t)block.bytes);

    int64_t total = atomic_load_explicit(&level.bytes, memory_order_relaxed) + lane->pending_bytes;
    if (total > (int64_t)place->process_peak_bytes)
        place->process_peak_bytes = (uint64_t)total;
}

void tracking_add(const void *address, size_t bytes, const struct caller *caller)
{
    tracking_thread.last_block = ~(uintptr_t)address;
    if (UNLIKELY(!address) || (!is_on() && !start_once()) ||
        UNLIKELY(atomic_load_explicit(pause_state, memory_order_relaxed) & PAUSE_REASONS))
        return;

    struct lane *lane = LIKELY(tracking_thread.lane) ? tracking_thread.lane : take_lane();
    struct block block = {LIKELY(lane) ? places_find(lane, caller) : 0, bytes};
    struct block stale;

    if (LIKELY(block.place && blocks_put((uintptr_t)address, block, &stale))) {
        if (UNLIKELY(stale.place))
            settle(lane, stale);
        count(lane, block);
    } else {
        places.area->lost_allocations++;
    }
    /* No destructor may be left to give it back. */
    if (UNLIKELY(tracking_thread.has_ended) && lane)
        release_lane(lane);
}

struct block tracking_take(const void *address)
{
    return is_on() ? blocks_take((uintptr_t)address) : (struct block){0};
}

void tracking_settle(struct block block, bool has_entered)
{
    if (block.place)
        settle(LIKELY(has_entered) ? tracking_thread.lane : NULL, block);
}

void tracking_put_back(const void *address, struct block block)
{
    if (block.place)
        blocks_put((uintptr_t)address, block, &(struct block){0});
}

void tracking_free(const void *address, bool has_entered)
{
    tracking_settle(tracking_take(address), has_entered);
}
