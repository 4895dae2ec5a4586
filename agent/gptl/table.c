/* Adding timers and their sums, and reading them. */
#include "agent/gptl/table.h"

#include <string.h>

#include "agent/gptl/clock.h"
#include "agent/gptl/threads.h"
#include "agent/include/perfd.h"
#include "shared/segment/layout.h"
#include "shared/util/memory.h"
#include "shared/util/text.h"

#define CHUNK_BYTES_MIN KIB
#define CHUNK_BYTES_MAX (256 * KIB)
#define GUESSES_MIN 256
#define GUESSES_PER_TIMER 4

static uint32_t last_order;

static void *allocate_lines(size_t bytes)
{
    return memset(memory_check(aligned_alloc(_Alignof(struct timer), bytes)), 0, bytes);
}

/* Timers lie side by side in order of first use, which is mostly the order of later use too. */
static struct timer *allocate_timer(struct timer_thread *thread, size_t length)
{
    const size_t line = _Alignof(struct timer);
    size_t bytes = (offsetof(struct timer, name) + length + line) / line * line;

    if (thread->chunk_left < bytes) {
        thread->chunk_left = MIN(CHUNK_BYTES_MIN + thread->timers.count * line, CHUNK_BYTES_MAX);
        thread->chunk = allocate_lines(thread->chunk_left);
    }
    thread->chunk += bytes;
    thread->chunk_left -= bytes;
    return (struct timer *)(thread->chunk - bytes);
}

struct timer *table_add(struct timer_thread *thread, const struct scope *scope, const char *name,
                        size_t length)
{
    struct timer *timer = allocate_timer(thread, length);
    struct timer_details *details = allocate_lines(sizeof(*details));

    details->thread = thread;
    details->full_name =
        text_format("%.*s%.*s", (int)scope->prefix.length, scope->prefix.text, (int)length, name);
    timer->scope = scope;
    timer->trail.span = &details->own_span;
    timer->after_start = timer->after_stop = &threads_no_timer;
    timer->details = details;
    timer->length = (uint8_t)length;
    memcpy(timer->name, name, length);

    if (thread->by_address.count <= GUESSES_PER_TIMER * thread->timers.count)
        array_resize(&thread->by_address, MAX(2 * thread->by_address.count, GUESSES_MIN));

    state_lock();
    array_append(&thread->timers, timer);
    map_put(&thread->by_name, details->full_name, strlen(details->full_name))->pointer = timer;
    state_unlock();
    return timer;
}

/* A timer that only ever lay past the depth limit takes no room in the segment. */
static void give_span(struct timer *timer)
{
    struct timer_details *details = timer->details;
    uint32_t index;

    details->name = perfd_region_id(details->full_name);

    struct tally_span *span = perfd_timers_add_span(SEGMENT_VERSION, details->name, &index);
    if (span) {
        timer->trail.span = span;
        details->span_number = index + 1;
    }
}

static void list(struct timer *timer)
{
    struct timer_details *details = timer->details;

    state_lock();
    if (!details->name)
        give_span(timer);
    details->is_listed = true;
    threads_list(timer);
    timer->trail.span->tid = (int32_t)syscall(SYS_gettid);
    timer->trail.span->timer.call_cost_s = gptl.call_cost_s;
    timer->trail.span->timer.is_final = false;
    /* Pairs with the daemon's fence: it must see the rest first. */
    atomic_thread_fence(memory_order_release);
    timer->trail.span->timer.order = ++last_order;
    state_unlock();
}

static struct timer_sum *add_sum(struct timer_details *details, struct timer_sum wanted)
{
    struct timer_sum *sum = memory_copy(&wanted, sizeof(wanted));

    sum->tally = (details->span_number ? perfd_timers_add_sum() : NULL) ?: &sum->own;
    sum->tally->kind = sum->kind;
    sum->tally->key = sum->key;
    sum->tally->span = details->span_number;
    array_append(&details->sums, sum);
    return sum;
}

static struct timer_sum *put_sum(struct timer_details *details, enum timer_sum_kind kind,
                                 uint32_t key, const struct timer *parent)
{
    struct timer_sum *found = NULL;

    for (size_t i = 0; i < details->sums.count && !found; i++) {
        struct timer_sum *sum = details->sums.items[i];

        if (sum->kind == kind && (parent ? sum->parent == parent : sum->key == key))
            found = sum;
    }
    if (found && found->order)
        return found;

    state_lock();
    if (!found)
        found = add_sum(details, (struct timer_sum){.kind = kind, .key = key, .parent = parent});
    found->order = found->tally->order = ++last_order;
    state_unlock();
    return found;
}

void table_link(struct timer *timer)
{
    struct timer_details *details = timer->details;
    const struct timer *parent = details->thread->top;

    if (!details->is_listed)
        list(timer);
    if (details->parent_sum)
        details->parent_sum->trail = timer->trail;
    details->parent_sum = put_sum(details, TIMER_SUM_PARENT,
                                  parent->details ? parent->details->name : NAME_NULL, parent);
    timer->parent = parent;
    timer->parent_count = &details->parent_sum->tally->value;
    details->parent_sum->trail.span = timer->trail.span;
    timer->trail = details->parent_sum->trail;
    timer->trail.name = timer->scope->is_off_path ? NAME_NULL : details->name;
}

double *table_sum(struct timer *timer, enum timer_sum_kind kind, uint32_t key)
{
    return &put_sum(timer->details, kind, key, NULL)->tally->value;
}

static struct timing_figures own_figures(struct timer *timer)
{
    struct timer_details *details = timer->details;
    const struct tally_span *span = timer->trail.span;
    uint64_t total_ticks = span->total_ticks;

    if (total_ticks != details->converted_ticks) {
        details->converted_ticks = total_ticks;
        details->seconds_per_tick = clock_seconds_per_tick();
    }

    struct timing_figures figures = {
        .is_on = span->depth,
        .has_extremes = span->inverted_min_ticks,
        .calls = span->calls,
        .recursions = span->recursions,
        .wall_s = (double)total_ticks * details->seconds_per_tick,
        .min_s = (double)~span->inverted_min_ticks * details->seconds_per_tick,
        .max_s = (double)span->max_ticks * details->seconds_per_tick,
        .estimated_cost_s = (double)span->calls * gptl.call_cost_s,
    };
    array_for_each(sum, &details->sums)
        timing_figures_add_sum(&figures, (*sum)->kind, (*sum)->key, (*sum)->tally->value);
    return figures;
}

struct timing_figures table_figures(struct timer *timer)
{
    struct timing_figures sum = {0};

    for (; timer; timer = timer->details->twin) {
        struct timing_figures figures = own_figures(timer);

        timing_figures_add(&sum, &figures);
    }
    return sum;
}

/* As in GPTL, the timer keeps its parents, and so its place in the tree. */
void table_reset(struct timer *timer)
{
    struct tally_span *span = timer->trail.span;

    span->calls = span->recursions = span->total_ticks = 0;
    span->inverted_min_ticks = span->max_ticks = 0;
    span->depth = 0;
    array_for_each(sum, &timer->details->sums) {
        if ((*sum)->kind != TIMER_SUM_PARENT)
            (*sum)->tally->value = 0;
    }
}

void table_finalize(struct timer *timer)
{
    timer->trail.span->timer.is_final = true;
}

void table_forget(struct timer *timer)
{
    table_reset(timer);
    timer->trail.span->timer.order = 0;
    timer->parent = NULL;
    timer->details->is_listed = false;
    timer->details->twin = NULL;
    array_for_each(sum, &timer->details->sums) {
        (*sum)->order = (*sum)->tally->order = 0;
        (*sum)->tally->value = 0;
    }
}

void table_copy_for_child(struct timer *timer)
{
    struct timer_details *details = timer->details;

    if (!details->span_number)
        return;
    memcpy(&details->own_span, timer->trail.span, sizeof(details->own_span));
    array_for_each(sum, &details->sums)
        (*sum)->own.value = (*sum)->tally->value;
}

void table_use_copy(struct timer *timer)
{
    struct timer_details *details = timer->details;

    details->span_number = 0;
    timer->trail.span = &details->own_span;
    timer->parent = NULL;
    array_for_each(sum, &details->sums)
        (*sum)->tally = &(*sum)->own;
}
