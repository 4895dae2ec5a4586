/* Each thread's timers, its number, and its prefix. */
#include "agent/gptl/threads.h"

#include <string.h>

#include "shared/util/fortran.h"
#include "shared/util/memory.h"

#define NO_NUMBER (-1)

__attribute__((weak)) int omp_get_level(void);
__attribute__((weak)) int omp_get_ancestor_thread_num(int level);
__attribute__((weak)) int omp_get_team_size(int level);

static const struct scope no_scope; /* No timer has it. */
static struct timer *no_guess = &threads_no_timer;
static struct timer_thread unseen = {&no_scope, &no_scope, &threads_no_timer, .guess = &no_guess};
AGENT_THREAD_LOCAL struct timer_thread *threads_self = &unseen;
struct timer threads_no_timer;

static ARRAY(struct timer_thread *) threads;
static ARRAY(struct lane *) lanes; /* By number, with gaps. */
static pthread_key_t owner_key;    /* The first of a thread's, by same_owner. */

static bool has_openmp(void)
{
    return omp_get_thread_num && omp_get_level && omp_get_ancestor_thread_num && omp_get_team_size;
}

static bool is_first_thread(void)
{
    return pthread_equal(pthread_self(), gptl.first_thread);
}

/* The number in the outermost team. The workers of inner teams have none. */
static int find_openmp_number(void)
{
    bool is_in_team = false;
    int number = 0;

    if (!has_openmp())
        return NO_NUMBER;
    for (int level = 1; level <= omp_get_level(); level++) {
        if (is_in_team && omp_get_ancestor_thread_num(level))
            return NO_NUMBER;
        number += omp_get_ancestor_thread_num(level);
        is_in_team |= omp_get_team_size(level) > 1;
    }
    return number || is_first_thread() ? number : NO_NUMBER;
}

static void number_lane(struct lane *lane, uint32_t number)
{
    lane->number = number;
    *array_at(&lanes, number) = lane;
    array_for_each(first, &lane->listing) {
        for (struct timer *timer = *first; timer; timer = timer->details->twin)
            timer->trail.span->timer.thread_number = number;
    }
}

static struct lane *find_lane(int openmp_number)
{
    uint32_t number = (uint32_t)openmp_number;

    if (openmp_number == NO_NUMBER) {
        for (number = has_openmp(); threads_lane(number);)
            number++;
    }

    struct lane *lane = *array_at(&lanes, number);
    if (lane && lane->is_by_openmp)
        return lane;
    if (lane)
        number_lane(lane, (uint32_t)lanes.count);
    lane = memory_new(1, sizeof(*lane));
    lane->is_by_openmp = openmp_number != NO_NUMBER;
    number_lane(lane, number);
    return lane;
}

static void outdate(struct timer_thread *thread)
{
    atomic_store_explicit(&thread->fast_scope, &no_scope, memory_order_relaxed);
    atomic_store_explicit(&thread->team_scope, &no_scope, memory_order_relaxed);
    atomic_store_explicit(&thread->is_outdated, true, memory_order_relaxed);
}

void threads_outdate(void)
{
    array_for_each(thread, &threads)
        outdate(*thread);
}

static struct timer_thread *take_thread(struct lane *lane)
{
    array_for_each(thread, &threads) {
        if ((*thread)->is_free && (*thread)->lane == lane) {
            (*thread)->is_free = false;
            return *thread;
        }
    }

    struct timer_thread *thread = memory_new(1, sizeof(*thread));
    thread->lane = lane;
    thread->top = thread->first_guess = &threads_no_timer;
    thread->guess = &thread->first_guess;
    thread->mpi_scope.is_off_path = true;
    array_append(&threads, thread);
    return thread;
}

static struct timer_thread *find_thread(void)
{
    int number = find_openmp_number();
    struct timer_thread *first = pthread_getspecific(owner_key);
    struct timer_thread *thread = first;

    while (thread && (thread->lane->is_by_openmp ? (int)thread->lane->number : NO_NUMBER) != number)
        thread = thread->same_owner;
    if (!thread) {
        state_lock();
        thread = take_thread(find_lane(number));
        outdate(thread);
        state_unlock();
        thread->same_owner = first;
        pthread_setspecific(owner_key, thread);
    }
    thread->asks_openmp = has_openmp() && !is_first_thread();
    thread->team_number = thread->asks_openmp ? omp_get_thread_num() : 0;
    return thread;
}

static void end_thread(void *first)
{
    struct timer_thread *next;

    threads_self = &unseen;
    for (struct timer_thread *thread = first; thread; thread = next) {
        next = thread->same_owner;
        events_close(&thread->reader);
        state_lock();
        thread->is_free = true;
        state_unlock();
    }
}

size_t threads_full_name(const struct prefix *prefix, const char *name, size_t length,
                         char full_name[NAME_LENGTH_MAX + 1])
{
    length = MIN(length, NAME_LENGTH_MAX - prefix->length);
    memcpy(full_name, prefix->text, prefix->length);
    memcpy(full_name + prefix->length, name, length);
    full_name[prefix->length + length] = '\0';
    return prefix->length + length;
}

static struct prefix prefix_of(const struct timer_thread *thread)
{
    struct prefix prefix;

    prefix.length = threads_full_name(&gptl.prefix, thread->own_prefix.text,
                                      thread->own_prefix.length, prefix.text);
    return prefix;
}

struct prefix threads_prefix_of(const struct lane *lane)
{
    array_for_each(thread, &threads) {
        if ((*thread)->lane == lane && (*thread)->own_prefix.length)
            return prefix_of(*thread);
    }
    return gptl.prefix;
}

static const struct scope *find_scope(struct timer_thread *thread, const struct prefix *prefix)
{
    if (!prefix->length)
        return &thread->plain_scope;

    union map_value *scope = map_put(&thread->scopes, prefix->text, prefix->length);
    if (!scope->pointer)
        scope->pointer = memory_copy(&(struct scope){.prefix = *prefix}, sizeof(struct scope));
    return scope->pointer;
}

/* Only the path is to learn of it: the spans have been reset, or are final. */
static void turn_off(struct timer_thread *thread)
{
    for (; thread->top != &threads_no_timer; thread->top = thread->top->below) {
        struct timer_trail trail = thread->top->trail;

        trail.span = &(struct tally_span){0};
        perfd_timers_stop(&trail);
    }
    array_for_each(timer, &thread->timers)
        (*timer)->open = (*timer)->details->skipped = 0;
    thread->room = gptl.options.depthlimit;
}

static void catch_up(struct timer_thread *thread)
{
    bool is_new = thread->initializations != gptl.initializations;

    if (is_new)
        events_close(&thread->reader);
    if (is_new || thread->resets != gptl.resets)
        turn_off(thread);

    state_lock();
    struct prefix prefix = prefix_of(thread);
    thread->scope = find_scope(thread, &prefix);
    thread->resets = gptl.resets;
    thread->initializations = gptl.initializations;
    atomic_store_explicit(&thread->is_outdated, false, memory_order_relaxed);
    if (state_is_timing() && !events_are_wanted() && !gptl.options.profile_ovhd)
        atomic_store_explicit(thread->asks_openmp ? &thread->team_scope : &thread->fast_scope,
                              thread->scope, memory_order_relaxed);
    state_unlock();
}

struct timer_thread *threads_find_own(void)
{
    struct timer_thread *thread = threads_self;

    if (thread == &unseen || (thread->asks_openmp && omp_get_thread_num() != thread->team_number))
        thread = threads_self = find_thread();
    if (thread->is_outdated)
        catch_up(thread);
    return thread;
}

void threads_catch_up(void)
{
    if (threads_self != &unseen)
        threads_find_own();
}

void threads_for_each_timer(void (*action)(struct timer *timer))
{
    array_for_each(thread, &threads) {
        array_for_each(timer, &(*thread)->timers)
            action(*timer);
    }
}

static void prepare_fork(void)
{
    state_lock();
    threads_for_each_timer(table_copy_for_child);
}

/* The counters that are open count the parent. */
static void continue_as_child(void)
{
    threads_for_each_timer(table_use_copy);
    array_for_each(thread, &threads)
        (*thread)->reader = (struct event_reader){0};
    state_unlock();
}

void threads_start(void)
{
    if (gptl.initializations == 1) {
        pthread_key_create(&owner_key, end_thread);
        pthread_atfork(prepare_fork, state_unlock, continue_as_child);
    }
    threads_outdate();
    threads_for_each_timer(table_forget);
    array_for_each(thread, &threads)
        (*thread)->own_prefix.length = 0;
    array_for_each(lane, &lanes) {
        if (*lane) {
            array_finish(&(*lane)->listing);
            map_finish(&(*lane)->by_name);
        }
    }
}

void threads_list(struct timer *timer)
{
    struct timer_details *details = timer->details;
    struct lane *lane = details->thread->lane;
    union map_value *first =
        map_put(&lane->by_name, details->full_name, strlen(details->full_name));
    struct timer *twin = first->pointer;

    timer->trail.span->timer.thread_number = lane->number;
    if (twin) {
        details->twin = twin->details->twin;
        twin->details->twin = timer;
    } else {
        first->pointer = timer;
        array_append(&lane->listing, timer);
    }
}

uint32_t threads_count_lanes(void)
{
    return (uint32_t)lanes.count;
}

const struct lane *threads_lane(uint32_t number)
{
    return number < lanes.count ? lanes.items[number] : NULL;
}

/* To a program with pthreads, every thread but the first is a parallel region. */
static int set_prefix(const char *text, size_t length)
{
    if (!state_is_timing())
        return 0;

    bool is_for_all = is_first_thread() && !(has_openmp() && omp_get_level());
    struct timer_thread *thread = is_for_all ? NULL : threads_find_own();
    struct prefix *prefix = thread ? &thread->own_prefix : &gptl.prefix;

    state_lock();
    prefix->length = strnlen(text, MIN(length, NAME_LENGTH_MAX));
    memcpy(prefix->text, text, prefix->length);
    if (!thread)
        threads_outdate();
    state_unlock();
    if (thread)
        catch_up(thread);
    return 0;
}

int GPTLprefix_set(const char *prefix)
{
    if (!prefix)
        return state_fail(__func__, "the prefix is null; to have none, call GPTLprefix_unset");
    return set_prefix(prefix, NAME_LENGTH_MAX);
}

int GPTLprefix_setf(const char *prefix, int length)
{
    return prefix ? set_prefix(prefix, fortran_trim(prefix, length)) : GPTLprefix_set(NULL);
}

int GPTLprefix_unset(void)
{
    return set_prefix("", 0);
}
