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
/* How far apart two hosts' clocks are taken to be, at most, where only NTP has aligned them. */
#define SKEW_MAX_NS (5 * NS_PER_MS)
#define CATCH_UP_DEPTH_MAX 64
/* How many steps, or rows, ahead their memory is asked for. */
#define LOOKAHEAD ((size_t)8)
#define COMPARED_EPISODES 8
/* The state of fewer ranks stays in the caches. */
#define CROWD_RANKS 64

/* The numbers of a thread's steps in the queue. */
struct lane {
    size_t first; /* 0 if there is none. */
    size_t last;
    int32_t rank;
    bool is_busy; /* One of its calls is being settled. */
};

/* The latest of what a call needed. */
struct need {
    enum wait_kind kind;
    struct arrival cause;
    uint64_t communicator;
    struct level level; /* If the call met all of a communicator. */
    bool is_level_with_all;
};

struct row_key {
    int32_t cause_rank;
    uint32_t cause_place;
    int32_t rank;
    uint32_t place_and_kind;
};

struct row {
    struct row_key key;
    uint64_t wait_ns;
};

struct blame {
    const struct profile *profile;
    struct matching *matching;
    struct critical *critical;
    struct window window;
    const struct analysis_observer *observer;
    struct analysis *analysis;

    struct step *steps;
    size_t capacity; /* A power of two. */
    size_t head;
    size_t ready; /* Those before it have nothing more to learn. */
    size_t tail;
    size_t patience;
    bool is_crowded;

    struct lane *lanes; /* By thread. */
    struct histories histories;
    struct row new_rows[LOOKAHEAD]; /* A ring of those not yet added. */
    size_t new_row_count;
    struct map wait_rows;  /* Nanoseconds by row_key. */
    struct map cause_rows; /* The same, by its first two fields. */
};

struct blame *blame_create(struct matching *matching, struct critical *critical,
                           const struct analysis_request *request, struct analysis *analysis)
{
    struct blame *blame = memory_new(1, sizeof(*blame));
    const struct profile *profile = matching->profile;

    *blame = (struct blame){profile,           matching, critical,       request->window,
                            request->observer, analysis, .capacity = 256};
    blame->steps = memory_new(blame->capacity, sizeof(*blame->steps));
    blame->patience = MAX(QUEUE_STEPS_MIN, QUEUE_STEPS_PER_THREAD * profile->ranks.count);
    blame->is_crowded = profile->ranks.count >= CROWD_RANKS;
    blame->head = blame->ready = blame->tail = 1;
    blame->lanes = memory_new(profile->threads.count, sizeof(*blame->lanes));
    for (uint32_t thread = 0; thread < profile->threads.count; thread++)
        blame->lanes[thread].rank = profile_process_of(profile, thread)->rank;
    histories_init(&blame->histories, &analysis->places, profile->threads.count);
    return blame;
}

static struct step *step_at(const struct blame *blame, size_t number)
{
    return &blame->steps[number & (blame->capacity - 1)];
}

void blame_prefetch(const struct blame *blame, uint32_t thread)
{
    const struct lane *lane = &blame->lanes[thread];

    if (lane->first)
        prefetch_object(step_at(blame, lane->last), sizeof(struct step));
}

void blame_add(struct blame *blame, const struct step *step)
{
    struct lane *lane = &blame->lanes[step->thread];

    if (blame->tail - blame->head == blame->capacity) {
        /* With a second copy behind the first, each step is where its number now leads. */
        blame->steps = memory_resize(blame->steps, 2 * blame->capacity, sizeof(*blame->steps));
        memcpy(blame->steps + blame->capacity, blame->steps, blame->capacity * sizeof(struct step));
        blame->capacity *= 2;
    }
    *(lane->first ? &step_at(blame, lane->last)->next : &lane->first) = blame->tail;
    lane->last = blame->tail;
    __builtin_prefetch(step_at(blame, blame->tail + LOOKAHEAD));
    *step_at(blame, blame->tail++) = *step;
}

static bool is_inside(struct arrival arrival, struct span span)
{
    return arrival.thread != PROFILE_NONE && arrival.time_ns > span.start_ns &&
           arrival.time_ns <= span.end_ns;
}

/* A large message may also need its receiver to be inside MPI, long after it has posted. */
static struct arrival find_receiver(const struct side *receive, struct span call)
{
    if (is_inside(receive->start, call))
        return receive->start;
    if (is_inside(receive->finish, call) && receive->idle_since_ns <= call.start_ns)
        return receive->finish;
    return ARRIVAL_UNKNOWN;
}

/* Clocks that disagree can have a call end before what it needed began. */
static bool seems_after(const struct blame *blame, struct arrival arrival, const struct step *step)
{
    return arrival.time_ns == step->span.end_ns ||
           (arrival.time_ns > step->span.end_ns &&
            profile_clock_of(blame->profile, arrival.thread) !=
                profile_clock_of(blame->profile, step->thread));
}

static void count_violation(struct blame *blame, struct arrival needed, const struct step *step)
{
    if (UNLIKELY(needed.time_ns > step->span.end_ns) && seems_after(blame, needed, step))
        blame->analysis->pairing.violations++;
}

/* A member that left just before one whom it needs arrived, by another clock, did wait for it. */
static struct arrival find_member(const struct blame *blame, const struct step *step,
                                  struct need *need)
{
    const struct meeting *member = step->meeting;
    const struct meeting *collective = member->collective;
    struct arrival needed = member->needs_root ? collective->root : collective->latest;
    bool is_skewed = (member->needs_root || member->needs_all) &&
                     seems_after(blame, needed, step) &&
                     needed.time_ns - step->span.end_ns <= SKEW_MAX_NS;
    struct arrival cause = is_skewed ? needed : member->awaited;

    if (member->met_all || (is_skewed && member->needs_all)) {
        need->level = (struct level){member->communicator, cause.time_ns};
        need->is_level_with_all = collective->size == blame->profile->ranks.count;
    }
    return cause;
}

static void tell_message(const struct analysis_observer *observer, const struct step *step)
{
    const struct meeting *receive = step->meeting;
    const struct observed_message message = {receive->other.start.thread, step->thread,
                                             receive->other.start.time_ns, step->span,
                                             receive->bytes};

    observer->take_message(observer->context, &message);
}

static void weigh_need(struct blame *blame, const struct step *step, struct need *need)
{
    const struct meeting *meeting = step->meeting;
    enum wait_kind kind = WAIT_COLLECTIVE;
    struct arrival cause = ARRIVAL_UNKNOWN;

    if (meeting->kind == MEETING_MEMBER && meeting->collective->is_matched) {
        cause = find_member(blame, step, need);
        if (meeting->is_held)
            count_violation(blame, meeting->collective->latest, step);
    } else if (meeting->kind == MEETING_SEND && meeting->is_matched) {
        kind = WAIT_LATE_RECEIVER;
        cause = find_receiver(&meeting->other, step->span);
    } else if (meeting->kind == MEETING_RECEIVE && meeting->is_matched) {
        kind = WAIT_LATE_SENDER;
        cause = meeting->other.start;
        if (!meeting->is_probe)
            count_violation(blame, cause, step);
        if (!meeting->is_probe && blame->observer)
            tell_message(blame->observer, step);
    }
    /* In an exchange, the peer's send and receive come at once. */
    if (cause.time_ns > step->span.start_ns && cause.thread != step->thread &&
        (cause.time_ns < step->span.end_ns || seems_after(blame, cause, step)) &&
        (cause.time_ns > need->cause.time_ns ||
         (cause.time_ns == need->cause.time_ns && kind == WAIT_LATE_SENDER))) {
        need->kind = kind;
        need->cause = cause;
        need->communicator = meeting->communicator;
    }
    matching_release(blame->matching, step->meeting);
}

static void add_row(struct blame *blame, struct row row)
{
    if (!row.wait_ns)
        return;
    map_put(&blame->cause_rows, &row.key, offsetof(struct row_key, rank))->number += row.wait_ns;
    if (blame->wait_rows.count >= WAIT_ROWS_MAX &&
        !map_get(&blame->wait_rows, &row.key, sizeof(row.key)).number)
        row.key.cause_rank = -1;
    map_put(&blame->wait_rows, &row.key, sizeof(row.key))->number += row.wait_ns;
}

static void queue_row(struct blame *blame, struct row row)
{
    struct row *oldest = &blame->new_rows[blame->new_row_count++ % LOOKAHEAD];

    add_row(blame, *oldest);
    *oldest = row;
    map_prefetch(&blame->cause_rows, &row.key, offsetof(struct row_key, rank));
    map_prefetch(&blame->wait_rows, &row.key, sizeof(row.key));
}

static void list_rows(struct blame *blame)
{
    struct row_key key;

    for (size_t i = 0; i < LOOKAHEAD; i++)
        add_row(blame, blame->new_rows[i]);
    map_for_each(entry, &blame->cause_rows) {
        memcpy(&key, map_entry_key(entry), entry->key_size);
        *array_push(&blame->analysis->causes) =
            (struct rank_time){key.cause_rank, key.cause_place, entry->value.number};
    }
    map_for_each(entry, &blame->wait_rows) {
        memcpy(&key, map_entry_key(entry), sizeof(key));
        *array_push(&blame->analysis->waits) =
            (struct wait){(enum wait_kind)(key.place_and_kind & 3),
                          key.rank,
                          key.place_and_kind >> 2,
                          key.cause_rank,
                          key.cause_place,
                          entry->value.number};
    }
}

static void settle_wait(struct blame *blame, const struct step *step, const struct need *need)
{
    struct span span = {step->span.start_ns, need->cause.time_ns};
    uint64_t end_ns = MIN(span.end_ns, step->span.end_ns);
    struct span shown = window_clip(&blame->window, (struct span){span.start_ns, end_ns});
    uint64_t shown_ns = span_length_ns(shown);
    struct episode causes[HISTORY_CAUSES_MAX];
    size_t count = histories_explain(&blame->histories, step->thread, need->cause.thread, span,
                                     need->communicator, causes);

    if (blame->observer && shown_ns) {
        const struct observed_wait wait = {
            need->kind, step->thread, shown, causes[0].culprit,
            blame->analysis->places.nodes.items[causes[0].place].name};

        blame->observer->take_wait(blame->observer->context, &wait);
    }
    for (size_t i = 0; i < count && shown_ns; i++) {
        double share = (double)shown_ns / (double)span_length_ns(span);
        struct row_key key = {blame->lanes[causes[i].culprit].rank, causes[i].place,
                              blame->lanes[step->thread].rank, step->place << 2 | need->kind};

        queue_row(blame, (struct row){key, scale_capped(causes[i].time_ns, share)});
    }
    for (size_t i = 0; i < count; i++) {
        causes[i].span.end_ns = end_ns;
        histories_add(&blame->histories, step->thread, &causes[i]);
    }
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

static void settle_next(struct blame *blame, uint32_t thread, unsigned depth);

/* Settles what a thread did before it arrived, which is still queued if its clock is ahead. */
static void catch_up(struct blame *blame, struct arrival arrival, unsigned depth)
{
    const struct lane *lane = &blame->lanes[arrival.thread];

    while (depth < CATCH_UP_DEPTH_MAX && !lane->is_busy && lane->first &&
           step_at(blame, lane->first)->span.end_ns <= arrival.time_ns)
        settle_next(blame, arrival.thread, depth + 1);
}

static void settle_call(struct blame *blame, const struct step *step, const struct need *need,
                        unsigned depth)
{
    struct span rest = step->span;

    if (need->cause.thread != PROFILE_NONE) {
        blame->lanes[step->thread].is_busy = true;
        catch_up(blame, need->cause, depth);
        blame->lanes[step->thread].is_busy = false;
        settle_wait(blame, step, need);
        rest.start_ns = MIN(need->cause.time_ns, rest.end_ns);
    }
    if (need->level.time_ns)
        histories_level(&blame->histories, step->thread, need->level, need->is_level_with_all);
    add_work(blame, step, rest, span_length_ns(rest));
}

/* Settles a thread's next step, and with a call the needs that come before it. */
static void settle_next(struct blame *blame, uint32_t thread, unsigned depth)
{
    struct lane *lane = &blame->lanes[thread];
    struct need need = {.cause = ARRIVAL_UNKNOWN};

    for (enum step_kind kind = STEP_NEED; kind == STEP_NEED;) {
        struct step *step = step_at(blame, lane->first);

        kind = step->kind;
        step->kind = STEP_SETTLED;
        lane->first = step->next;
        if (kind == STEP_WORK)
            add_work(blame, step, step->span, step->work_ns);
        else if (kind == STEP_NEED)
            weigh_need(blame, step, &need);
        else if (kind == STEP_CALL)
            settle_call(blame, step, &need, depth);
        else
            histories_forget(&blame->histories, thread, step->span.end_ns);
    }
}

static bool must_stay(const struct blame *blame, const struct step *step)
{
    size_t factor = span_length_ns(step->span) >= LONG_CALL_NS ? LONG_CALL_PATIENCE : 1;

    return step->kind == STEP_NEED && matching_is_pending(step->meeting) &&
           blame->tail - blame->ready < blame->patience * factor;
}

/* The thread that a step may turn out to have waited for, or PROFILE_NONE. */
static uint32_t likely_cause(const struct step *step)
{
    if (step->kind != STEP_NEED || step->meeting->kind != MEETING_RECEIVE ||
        step->meeting->other.start.time_ns <= step->span.start_ns)
        return PROFILE_NONE;
    return step->meeting->other.start.thread;
}

/* Each stage reads what the one before it asked for. */
static void prefetch(const struct blame *blame)
{
    const struct histories *histories = &blame->histories;
    const struct step *far = step_at(blame, blame->ready + 3 * LOOKAHEAD);
    const struct step *middle = step_at(blame, blame->ready + 2 * LOOKAHEAD);
    const struct step *near = step_at(blame, blame->ready + LOOKAHEAD);
    uint32_t cause = likely_cause(middle);

    if (far->kind == STEP_NEED)
        prefetch_object(far->meeting, sizeof(*far->meeting));
    __builtin_prefetch(step_at(blame, blame->ready + 5 * LOOKAHEAD));
    __builtin_prefetch(&blame->lanes[far->thread]);
    prefetch_object(&histories->threads[far->thread], far->kind == STEP_NEED
                                                          ? sizeof(struct history)
                                                          : offsetof(struct history, level));
    histories_prefetch(histories, middle->thread,
                       middle->kind == STEP_NEED ? COMPARED_EPISODES : 0);
    if (cause != PROFILE_NONE)
        prefetch_object(&histories->threads[cause], sizeof(struct history));
    cause = likely_cause(near);
    if (cause != PROFILE_NONE)
        histories_prefetch(histories, cause, COMPARED_EPISODES);
}

/* Leaves the last few steps, so that there are some to look ahead to. */
static void advance(struct blame *blame, size_t reserve)
{
    while (blame->tail - blame->ready > reserve &&
           !must_stay(blame, step_at(blame, blame->ready))) {
        if (reserve)
            prefetch(blame);

        const struct step *step = step_at(blame, blame->ready++);

        if (step->kind == STEP_NEED)
            continue;
        if (step->kind != STEP_SETTLED)
            settle_next(blame, step->thread, 0);
        blame->head = blame->ready;
    }
}

void blame_advance(struct blame *blame)
{
    advance(blame, blame->is_crowded ? 3 * LOOKAHEAD : 0);
}

void blame_destroy(struct blame *blame)
{
    blame->patience = 0;
    advance(blame, 0);
    list_rows(blame);
    histories_finish(&blame->histories);
    map_finish(&blame->wait_rows);
    map_finish(&blame->cause_rows);
    free(blame->lanes);
    free(blame->steps);
    free(blame);
}
