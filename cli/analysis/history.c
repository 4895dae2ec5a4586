/* Keeps each thread's recent episodes, and compares two threads'. */
#include "cli/analysis/history.h"

#include <string.h>

#include "shared/util/memory.h"

#define EPISODES_MIN 16
#define EPISODES_MAX 512
#define INHERITED_MAX 32
/* Once less than one part in this many is left to explain, it goes to the largest cause. */
#define CAUSE_PARTS_MAX 32

void histories_init(struct histories *histories, const struct tree *places, size_t thread_count)
{
    *histories = (struct histories){.places = places,
                                    .threads = memory_new(thread_count, sizeof(struct history)),
                                    .thread_count = thread_count};
}

void histories_finish(struct histories *histories)
{
    for (size_t i = 0; i < histories->thread_count; i++)
        free(histories->threads[i].episodes);
    free(histories->threads);
    array_finish(&histories->own);
    array_finish(&histories->inherited);
    array_finish(&histories->own_indexes);
}

static struct episode *episode_at(const struct history *history, uint32_t index)
{
    return &history->episodes[(history->first + index) & (history->capacity - 1)];
}

void histories_prefetch(const struct histories *histories, uint32_t thread, uint32_t count)
{
    const struct history *history = &histories->threads[thread];

    for (uint32_t back = 0; back <= MIN(count, history->count) && history->capacity; back += 2)
        __builtin_prefetch(episode_at(history, history->count - back));
}

static void drop_oldest(struct history *history)
{
    history->known_since_ns = MAX(history->known_since_ns, episode_at(history, 0)->span.end_ns);
    history->first = (history->first + 1) & (history->capacity - 1);
    history->count--;
}

static void grow(struct history *history)
{
    uint32_t old = history->capacity;

    history->capacity = MAX(2 * old, EPISODES_MIN);
    history->episodes = memory_resize(history->episodes, history->capacity, sizeof(struct episode));
    memcpy(history->episodes + old, history->episodes, old * sizeof(struct episode));
}

void histories_add(struct histories *histories, uint32_t thread, const struct episode *episode)
{
    struct history *history = &histories->threads[thread];

    if (history->count == EPISODES_MAX)
        drop_oldest(history);
    else if (history->count == history->capacity)
        grow(history);
    *episode_at(history, history->count++) = *episode;
}

void histories_level(struct histories *histories, uint32_t thread, struct level level,
                     bool with_all)
{
    struct history *history = &histories->threads[thread];

    history->level = level;
    if (!with_all)
        return;
    /* Others have yet to be compared with it for this collective, since the one before. */
    while (history->count && episode_at(history, 0)->span.end_ns <= history->world_ns)
        drop_oldest(history);
    history->world_ns = level.time_ns;
}

void histories_forget(struct histories *histories, uint32_t thread, uint64_t time_ns)
{
    histories->threads[thread].count = 0;
    histories->threads[thread].known_since_ns = time_ns;
}

static uint64_t last_level_ns(const struct histories *histories, uint32_t waiter, uint32_t late,
                              uint64_t communicator)
{
    const struct history *history = &histories->threads[waiter];
    uint64_t time_ns = MAX(history->known_since_ns, histories->threads[late].known_since_ns);

    time_ns = MAX(time_ns, history->world_ns);
    if (history->level.communicator == communicator)
        time_ns = MAX(time_ns, history->level.time_ns);
    if (history->peers[late % HISTORY_PEERS].thread == late)
        time_ns = MAX(time_ns, history->peers[late % HISTORY_PEERS].time_ns);
    return time_ns;
}

static void note_level(struct histories *histories, uint32_t thread, uint32_t peer,
                       uint64_t time_ns)
{
    histories->threads[thread].peers[peer % HISTORY_PEERS].thread = peer;
    histories->threads[thread].peers[peer % HISTORY_PEERS].time_ns = time_ns;
}

static bool is_silence(const struct histories *histories, uint32_t place)
{
    return histories->places->nodes.items[place].name == NAME_NOT_RUNNING;
}

static struct excess *find_own(struct histories *histories, uint32_t place)
{
    uint32_t index = *array_at(&histories->own_indexes, place);

    return index < histories->own.count && histories->own.items[index].place == place
               ? &histories->own.items[index]
               : NULL;
}

static void add_own(struct histories *histories, uint32_t place, uint32_t thread, int64_t time_ns)
{
    struct excess *excess = find_own(histories, place);

    if (excess) {
        /* The place is the one's who has more of it. */
        if (time_ns > 0 && time_ns > excess->time_ns)
            excess->culprit = thread;
        excess->time_ns += time_ns;
    } else if (time_ns > 0 || is_silence(histories, place)) {
        histories->own_indexes.items[place] = (uint32_t)histories->own.count;
        array_append(&histories->own, ((struct excess){place, thread, time_ns}));
    }
}

static void add_inherited(struct histories *histories, const struct episode *wait, int64_t time_ns)
{
    array_for_each(excess, &histories->inherited) {
        if (excess->place == wait->place && excess->culprit == wait->culprit) {
            excess->time_ns += time_ns;
            return;
        }
    }
    if (histories->inherited.count < INHERITED_MAX)
        array_append(&histories->inherited, ((struct excess){wait->place, wait->culprit, time_ns}));
}

/*
 * Adds the late thread's time within the span, or takes off the waiter's. Returns its waiting.
 * Waiting for the waiter's own work counts as that work, so that the two cancel.
 */
static int64_t add_episodes(struct histories *histories, uint32_t thread, struct span span,
                            uint32_t waiter)
{
    bool is_late = thread != waiter;
    const struct history *history = &histories->threads[thread];
    int64_t waiting_ns = 0;

    for (uint32_t index = history->count; index-- > 0;) {
        const struct episode *episode = episode_at(history, index);
        uint64_t length_ns = span_length_ns(episode->span);
        int64_t time_ns = (int64_t)MIN(episode->time_ns, (uint64_t)INT64_MAX / EPISODES_MAX / 2);

        if (episode->span.end_ns <= span.start_ns)
            break;
        if (episode->span.end_ns > span.end_ns)
            continue;
        if (episode->span.start_ns < span.start_ns)
            time_ns = (int64_t)((double)time_ns * (double)(episode->span.end_ns - span.start_ns) /
                                (double)length_ns);
        if (episode->culprit == PROFILE_NONE) {
            add_own(histories, episode->place, thread, is_late ? time_ns : -time_ns);
            continue;
        }
        if (is_late && episode->culprit == waiter) {
            add_own(histories, episode->place, waiter, time_ns);
            continue;
        }
        waiting_ns += time_ns;
        if (is_late)
            add_inherited(histories, episode, time_ns);
    }
    return waiting_ns;
}

/* Samples tell only roughly how much of a function's time was silence, so the two cancel. */
static void offset_silences(struct histories *histories)
{
    array_for_each(silence, &histories->own) {
        if (!is_silence(histories, silence->place))
            continue;

        struct excess *work =
            find_own(histories, histories->places->nodes.items[silence->place].parent);
        if (work && (work->time_ns < 0) != (silence->time_ns < 0)) {
            struct excess *more = work->time_ns < 0 ? silence : work;
            struct excess *less = work->time_ns < 0 ? work : silence;

            more->time_ns += less->time_ns;
            less->time_ns = 0;
        }
    }
}

static void compare(struct histories *histories, uint32_t waiter, uint32_t late, struct span wait,
                    uint64_t level_ns)
{
    histories->own.count = histories->inherited.count = 0;

    int64_t late_ns = add_episodes(histories, late, (struct span){level_ns, wait.end_ns}, waiter);
    int64_t more_ns =
        late_ns - add_episodes(histories, waiter, (struct span){level_ns, wait.start_ns}, waiter);
    offset_silences(histories);
    array_for_each(excess, &histories->inherited) {
        if (more_ns <= 0)
            break;
        excess->time_ns = (int64_t)((double)excess->time_ns * (double)more_ns / (double)late_ns);
        array_append(&histories->own, *excess);
    }
}

static struct excess *find_largest(const struct histories *histories)
{
    struct excess *largest = NULL;

    array_for_each(excess, &histories->own) {
        if (excess->time_ns > (largest ? largest->time_ns : 0))
            largest = excess;
    }
    return largest;
}

size_t histories_explain(struct histories *histories, uint32_t waiter, uint32_t late,
                         struct span wait, uint64_t communicator, struct episode *causes)
{
    uint64_t left_ns = span_length_ns(wait);
    size_t count = 0;

    compare(histories, waiter, late, wait,
            MIN(last_level_ns(histories, waiter, late, communicator), wait.start_ns));
    note_level(histories, waiter, late, wait.end_ns);
    note_level(histories, late, waiter, wait.end_ns);

    /* The largest come first, so small differences that cancel out among the rest get nothing. */
    while (count < HISTORY_CAUSES_MAX && left_ns > span_length_ns(wait) / CAUSE_PARTS_MAX) {
        struct excess *excess = find_largest(histories);

        if (!excess)
            break;
        causes[count] = (struct episode){wait, MIN((uint64_t)excess->time_ns, left_ns),
                                         excess->place, excess->culprit};
        left_ns -= causes[count++].time_ns;
        excess->time_ns = 0;
    }
    if (count == 0)
        causes[count++] = (struct episode){wait, 0, 0, late};
    causes[0].time_ns += left_ns;
    return count;
}
