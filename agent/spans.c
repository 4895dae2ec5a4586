/* Spans: timers that may overlap, and may be stopped by another thread. */
#include "agent/spans.h"

#include <errno.h>

#include "agent/calls.h"
#include "agent/names.h"
#include "agent/process.h"
#include "shared/util/hash.h"

#define SPANS_MAX 16384 /* Of those that have tickets. */
/* A holder that a signal handler jumped out of never lets go, so the wait has an end. */
#define LOCK_TRIES_MAX 1000000

/* A ticket is: serial number | generation (8 bits) | ends the capture (1) | index + 1 (15). */
#define TICKET_ENDS_CAPTURE 0x8000
#define TICKET_GENERATION_SHIFT 16
#define TICKET_SERIAL_SHIFT 24

_Static_assert(SPANS_MAX < TICKET_ENDS_CAPTURE, "an index fits in a ticket");

/* The private part. Two threads' spans share no cache line. */
struct span {
    _Alignas(64) atomic_flag lock;
    bool on_path;
    bool stopped_on_path;
    bool counted; /* It began outside a pause. */
    bool wanders; /* Another thread has stopped it, so it says nothing of what its own does. */
    uint32_t name;
    uint32_t depth;
    int32_t tid;
    uint64_t began_ticks; /* On the pause clock. */
    uint64_t starts;
    struct thread *thread;
    struct tally_span *tally;
};

struct span_table {
    struct span spans[SPANS_MAX];
    _Atomic uint16_t index[2 * SPANS_MAX]; /* Each is a span's index plus 1, or 0. */
    _Atomic uint32_t count;
};

_Atomic uint32_t spans_unsettled;
static struct span_table *_Atomic table;
static uint8_t generation; /* Tells a forked child's tickets from its parent's. */
static _Atomic uint64_t spanless_starts;
static _Atomic uint32_t tally_count;

AGENT_RARE void spans_forget_parent(void)
{
    table = NULL;
    tally_count = 0;
    spans_unsettled = 0;
    generation++;
}

AGENT_RARE static bool map_table(void)
{
    int saved_errno = errno;
    struct span_table *mapped = system_map(sizeof(*mapped), -1, 0);
    struct span_table *none = NULL;
    if (!atomic_compare_exchange_strong(&table, &none, mapped))
        system_unmap(mapped, sizeof(*mapped));
    errno = saved_errno;
    return table;
}

AGENT_RARE static void wait_for_lock(struct span *span)
{
    for (int tries = 0; atomic_flag_test_and_set(&span->lock) && tries < LOCK_TRIES_MAX; tries++)
        syscall(SYS_sched_yield);
}

static void lock(struct span *span)
{
    if (atomic_flag_test_and_set(&span->lock))
        wait_for_lock(span);
}

static void unlock(struct span *span)
{
    atomic_flag_clear_explicit(&span->lock, memory_order_release);
}

AGENT_RARE struct tally_span *spans_add_tally(uint32_t name, uint32_t *index)
{
    const struct segment *segment = &process.segment;

    if (!segment_claim(&tally_count, 1, segment_spans_max(&segment->geometry), index))
        return NULL;

    struct tally_span *tally = &segment_spans(segment->header, &segment->geometry)[*index];
    tally->pathless.name = name;
    segment->header->span_count++;
    return tally;
}

AGENT_RARE static struct span *add_span(struct thread *thread, uint32_t name)
{
    uint32_t index;
    struct tally_span *tally = table->count < SPANS_MAX ? spans_add_tally(name, &index) : NULL;

    if (!tally || !segment_claim(&table->count, 1, SPANS_MAX, &index))
        return NULL;

    struct span *span = &table->spans[index];
    span->name = name;
    span->thread = thread;
    span->tally = tally;
    return span;
}

/* A thread inherits the spans of earlier ones in its slot, but for those that still run. */
static struct span *find_span(struct thread *thread, uint32_t name)
{
    struct span *added = NULL;

    for (uint64_t probe = hash_mix((uintptr_t)thread, name);; probe++) {
        _Atomic uint16_t *entry = &table->index[probe % LENGTH(table->index)];
        uint16_t number = *entry;

        if (!number) {
            added = added ? added : add_span(thread, name);
            if (!added || atomic_compare_exchange_strong(entry, &number,
                                                         (uint16_t)(added - table->spans + 1)))
                return added;
        }

        struct span *span = &table->spans[number - 1];
        if (span->thread == thread && span->name == name &&
            (span->tid == thread->slot->tid || !span->depth))
            return span;
    }
}

static struct span *span_of(uint64_t key)
{
    return &table->spans[(uint16_t)(key >> 32)];
}

/* Returns whether the span is to be a call on the path. */
static bool begin(struct thread *thread, struct span *span, uint64_t pause)
{
    struct tally_span *tally = span->tally;
    uint64_t ticks = process_ticks();

    span->tid = tally->tid = thread->slot->tid;
    span->counted = !(pause & PAUSE_REASONS);
    span->began_ticks = pause_clock(pause, ticks);
    tally_span_begin(tally, ticks);
    if (!span->wanders && !thread->excess && thread->top < thread->frames + THREAD_PATH_DEPTH_MAX)
        return span->on_path = true;
    tally->pathless.total_ticks -= (int64_t)span->began_ticks;
    return false;
}

uint64_t spans_start(struct thread *thread, uint32_t name, struct call *call)
{
    uint64_t ticket = (uint64_t)generation << TICKET_GENERATION_SHIFT;

    if (names_is_captured(name) && calls_count_captured())
        ticket |= TICKET_ENDS_CAPTURE;

    uint64_t pause = process.segment.header->pause.state;
    struct span *span = thread && (table || map_table()) ? find_span(thread, name) : NULL;
    if (!span) {
        names_shared(name)->loose_calls += !(pause & PAUSE_REASONS);
        return ticket | ++spanless_starts << TICKET_SERIAL_SHIFT;
    }

    uint64_t index = (uint64_t)(span - table->spans);
    struct tally_span *tally = span->tally;
    spans_settle(thread);
    lock(span);
    bool is_outermost = !span->depth++;
    bool enters_path = is_outermost && begin(thread, span, pause);
    tally->depth = span->depth;
    tally->pathless.calls += !enters_path && !(pause & PAUSE_REASONS);
    ticket |= ++span->starts << TICKET_SERIAL_SHIFT | (index + 1);
    unlock(span);

    if (enters_path) {
        call->key = KEY_REGION | KEY_RANGE | KEY_SPAN | index << 32 | name;
        calls_open(thread, call, name);
    }
    return ticket;
}

static void end(const struct thread *thread, struct span *span)
{
    struct tally_span *tally = span->tally;
    uint64_t ticks = MAX(process_ticks(), tally->start_ticks);
    uint64_t now = MAX(pause_clock(process.segment.header->pause.state, ticks), span->began_ticks);

    tally_span_end(tally, ticks);
    span->wanders |= thread != span->thread;
    if (span->on_path && !span->stopped_on_path) {
        span->stopped_on_path = true;
        span->thread->slot->stopped_spans++;
        tally->stopped_ticks = now;
        spans_unsettled++;
        /* The next timed leave there takes the long way, and settles it. */
        if (thread != span->thread)
            __atomic_store_n(&span->thread->review_ticks, 0, __ATOMIC_RELAXED);
    } else {
        tally->pathless.total_ticks += (int64_t)now;
    }
    /* Its own thread may never again come to note it in the node. */
    if (span->counted && (span->wanders || !span->on_path))
        calls_note_duration(&tally->pathless, now - span->began_ticks);
}

bool spans_stop(struct thread *thread, uint64_t ticket)
{
    uint32_t number = ticket % TICKET_ENDS_CAPTURE;
    bool runs = ticket >> TICKET_SERIAL_SHIFT;

    /* What was started before a fork is the parent's to count. */
    if (!runs || (uint8_t)(ticket >> TICKET_GENERATION_SHIFT) != generation)
        return runs;
    if (number) {
        struct span *span = table && number <= table->count ? &table->spans[number - 1] : NULL;

        if (!span || !span->tally)
            return false;
        lock(span);
        runs = span->depth;
        if (runs && --span->depth == 0)
            end(thread, span);
        else if (runs)
            tally_span_end_inner(span->tally);
        unlock(span);
        if (!runs)
            names_shared(span->name)->not_open++;
    }
    if (thread)
        spans_settle(thread);
    if (runs && ticket & TICKET_ENDS_CAPTURE && process.settings.capture_first)
        pause_set(&process.segment.header->pause, PAUSE_BY_PROGRAM, true, process_ticks());
    return runs;
}

void spans_settle(struct thread *thread)
{
    if (!table)
        return;
    for (struct frame *frame = thread->top; frame > thread->frames && thread->slot->stopped_spans;
         frame--) {
        if (!(frame->key & KEY_SPAN) || !span_of(frame->key)->stopped_on_path || thread->excess)
            continue;
        /* Calls on another stack cannot move. They start anew, as at any switch. */
        if (thread->switched && thread->switched > frame)
            calls_close_above(thread, thread->switched - 1);
        calls_close(thread, frame);
    }
}

bool spans_hold(uint64_t key, uint64_t *now)
{
    struct span *span = span_of(key);

    lock(span);
    if (span->stopped_on_path)
        *now = span->tally->stopped_ticks;
    return span->stopped_on_path;
}

void spans_let_go(uint64_t key, uint64_t now, bool leaves_path)
{
    struct span *span = span_of(key);

    if (leaves_path && span->stopped_on_path) {
        span->tally->stopped_ticks = 0;
        span->thread->slot->stopped_spans--;
        spans_unsettled--;
    } else if (leaves_path) {
        span->tally->pathless.total_ticks -= (int64_t)now;
    }
    if (leaves_path)
        span->on_path = span->stopped_on_path = false;
    unlock(span);
}
