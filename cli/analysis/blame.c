/* Measures each call's wait, and adds it up by place and cause. */
#include "cli/analysis/blame.h"

#include <string.h>

#include "shared/util/memory.h"

#define QUEUE_STEPS_MIN 16384
#define QUEUE_STEPS_PER_THREAD 16
/* The queue may grow this many times as long for a call that could hold a wait of note. */
#define LONG_CALL_NS (100 * NS_PER_US)
#define LONG_CALL_PATIENCE 16
#define WAIT_ROWS_MAX ((size_t)1 << 18)

/* The latest of what the call at the head of the queue needed. */
struct need {
    enum wait_kind kind;
    struct arrival cause;
    uint64_t communicator;
    struct level level; /* If the call met all of a communicator. */
    bool is_level_with_all;
};

struct blame {
    const struct profile *profile;
    struct matching *matching;
    struct critical *critical;
    struct window window;
    struct analysis *analysis;

    struct step *steps;
    size_t capacity; /* A power of two. */
    size_t head;
    size_t tail;
    size_t patience;

    struct need need;
    struct histories histories;
    struct map wait_rows;
    struct map cause_rows;
};

struct blame *blame_create(struct matching *matching, struct critical *critical,
                           const struct window *window, struct analysis *analysis)
{
    struct blame *blame = memory_new(1, sizeof(*blame));
    const struct profile *profile = matching->profile;

    *blame = (struct blame){profile, matching, critical, *window, analysis, .capacity = 256};
    blame->steps = memory_new(blame->capacity, sizeof(*blame->steps));
    blame->patience = MAX(QUEUE_STEPS_MIN, QUEUE_STEPS_PER_THREAD * profile->ranks.count);
    blame->need.cause = ARRIVAL_UNKNOWN;
    histories_init(&blame->histories, profile->threads.count);
    return blame;
}

struct step *blame_add(struct blame *blame)
{
    if (blame->tail - blame->head == blame->capacity) {
        /* With a second copy behind the first, each step is where its number now leads. */
        blame->steps = memory_resize(blame->steps, 2 * blame->capacity, sizeof(*blame->steps));
        memcpy(blame->steps + blame->capacity, blame->steps, blame->capacity * sizeof(struct step));
        blame->capacity *= 2;
    }
    return &blame->steps[blame->tail++ & (blame->capacity - 1)];
}

static const struct process *process_of(const struct blame *blame, uint32_t thread)
{
    return profile_process_of(blame->profile, thread);
}

static bool is_inside(struct arrival arrival, struct span span)
{
    return arrival.thread != PROFILE_NONE && arrival.time_ns > span.start_ns &&
           arrival.time_ns <= span.end_ns;
}

/* A large message may also need its receiver to be inside MPI, long after the receive was posted.
 */
static struct arrival find_receiver(const struct side *receive, struct span call)
{
    if (is_inside(receive->start, call))
        return receive->start;
    if (is_inside(receive->finish, call) && receive->idle_since_ns <= call.start_ns)
        return receive->finish;
    return ARRIVAL_UNKNOWN;
}

/* Only clocks that disagree can have a message arrive before it was sent. */
static struct arrival find_sender(const struct blame *blame, const struct step *step)
{
    struct arrival send = step->meeting->other.start;

    if (send.time_ns > step->span.end_ns &&
        process_of(blame, send.thread)->file != process_of(blame, step->thread)->file)
        send.time_ns = step->span.end_ns;
    return send;
}

static void weigh_need(struct blame *blame, const struct step *step)
{
    const struct meeting *meeting = step->meeting;
    struct need *need = &blame->need;
    enum wait_kind kind = WAIT_COLLECTIVE;
    struct arrival cause = ARRIVAL_UNKNOWN;

    if (meeting->kind == MEETING_MEMBER && meeting->collective->is_matched) {
        cause = meeting->awaited;
        if (meeting->met_all) {
            need->level = (struct level){meeting->communicator, cause.time_ns};
            need->is_level_with_all = meeting->collective->size == blame->profile->ranks.count;
        }
    } else if (meeting->kind == MEETING_SEND && meeting->is_matched) {
        kind = WAIT_LATE_RECEIVER;
        cause = find_receiver(&meeting->other, step->span);
    } else if (meeting->kind == MEETING_RECEIVE && meeting->is_matched) {
        kind = WAIT_LATE_SENDER;
        cause = find_sender(blame, step);
    }
    /* In an exchange, the peer's send and receive come at once. */
    if (is_inside(cause, step->span) && cause.thread != step->thread &&
        (cause.time_ns > need->cause.time_ns ||
         (cause.time_ns == need->cause.time_ns && kind == WAIT_LATE_SENDER))) {
        need->kind = kind;
        need->cause = cause;
        need->communicator = meeting->communicator;
    }
    matching_release(blame->matching, step->meeting);
}

static void add_to_rows(struct blame *blame, struct wait wait)
{
    struct analysis *analysis = blame->analysis;
    const uint32_t cause_key[] = {(uint32_t)wait.cause_rank, wait.cause_place};
    union map_value *index = map_put(&blame->cause_rows, cause_key, sizeof(cause_key));

    if (!index->number) {
        array_append(&analysis->causes, ((struct rank_time){wait.cause_rank, wait.cause_place, 0}));
        index->number = analysis->causes.count;
    }
    analysis->causes.items[index->number - 1].time_ns += wait.wait_ns;

    uint32_t key[] = {(uint32_t)wait.cause_rank, wait.cause_place, (uint32_t)wait.rank,
                      wait.place << 2 | wait.kind};
    if (analysis->waits.count >= WAIT_ROWS_MAX &&
        !map_get(&blame->wait_rows, key, sizeof(key)).number)
        key[0] = (uint32_t)(wait.cause_rank = -1);
    index = map_put(&blame->wait_rows, key, sizeof(key));
    if (index->number) {
        analysis->waits.items[index->number - 1].wait_ns += wait.wait_ns;
    } else {
        array_append(&analysis->waits, wait);
        index->number = analysis->waits.count;
    }
}

static void settle_wait(struct blame *blame, const struct step *step)
{
    const struct need *need = &blame->need;
    struct span span = {step->span.start_ns, need->cause.time_ns};
    uint64_t shown_ns = span_length_ns((struct span){MAX(span.start_ns, blame->window.since_ns),
                                                     MIN(span.end_ns, blame->window.until_ns)});
    struct episode causes[HISTORY_CAUSES_MAX];
    size_t count = histories_explain(&blame->histories, step->thread, need->cause.thread, span,
                                     need->communicator, causes);

    for (size_t i = 0; i < count && shown_ns; i++) {
        double share = (double)shown_ns / (double)span_length_ns(span);

        add_to_rows(blame,
                    (struct wait){need->kind, process_of(blame, step->thread)->rank, step->place,
                                  process_of(blame, causes[i].culprit)->rank, causes[i].place,
                                  (uint64_t)((double)causes[i].time_ns * share)});
    }
    for (size_t i = 0; i < count; i++)
        histories_add(&blame->histories, step->thread, &causes[i]);
    if (blame->critical)
        critical_add_wait(blame->critical, step->thread, step->span.end_ns, need->cause.thread,
                          need->cause.time_ns);
}

static void add_work(struct blame *blame, const struct step *step, struct span span,
                     uint64_t time_ns)
{
    struct episode episode = {span, time_ns, step->place, PROFILE_NONE};

    if (!time_ns)
        return;
    histories_add(&blame->histories, step->thread, &episode);
    if (blame->critical)
        critical_add_work(blame->critical, step->thread, &episode);
}

static void settle_call(struct blame *blame, const struct step *step)
{
    struct need *need = &blame->need;
    struct span rest = step->span;

    if (need->cause.thread != PROFILE_NONE) {
        settle_wait(blame, step);
        rest.start_ns = need->cause.time_ns;
    }
    if (need->level.time_ns)
        histories_level(&blame->histories, step->thread, need->level, need->is_level_with_all);
    add_work(blame, step, rest, span_length_ns(rest));
    *need = (struct need){.cause = ARRIVAL_UNKNOWN};
}

static bool must_stay(const struct blame *blame, const struct step *step)
{
    size_t factor = span_length_ns(step->span) >= LONG_CALL_NS ? LONG_CALL_PATIENCE : 1;

    return step->kind == STEP_NEED && matching_is_pending(step->meeting) &&
           blame->tail - blame->head < blame->patience * factor;
}

void blame_advance(struct blame *blame)
{
    for (; blame->head != blame->tail; blame->head++) {
        const struct step *step = &blame->steps[blame->head & (blame->capacity - 1)];

        if (must_stay(blame, step))
            return;
        if (step->kind == STEP_WORK)
            add_work(blame, step, step->span, step->work_ns);
        else if (step->kind == STEP_NEED)
            weigh_need(blame, step);
        else if (step->kind == STEP_CALL)
            settle_call(blame, step);
        else
            histories_forget(&blame->histories, step->thread, step->span.end_ns);
    }
}

void blame_destroy(struct blame *blame)
{
    blame->patience = 0;
    blame_advance(blame);
    histories_finish(&blame->histories);
    map_finish(&blame->wait_rows);
    map_finish(&blame->cause_rows);
    free(blame->steps);
    free(blame);
}
