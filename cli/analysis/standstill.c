/* Builds the graph of waits, and frees every rank that some free rank could help on. */
#include "cli/analysis/standstill.h"

#include <math.h>
#include <string.h>

#include "cli/profile/launch.h"
#include "shared/util/memory.h"
#include "shared/util/mpi.h"

#define MEMBERS_MAX (1 << 20)
#define ALL_MEMBERS_MAX (1 << 24)
/* Where a message may be on its way, it may also just be very large. */
#define TRANSFER_MAX_NS (30 * NS_PER_S)

struct graph {
    struct standstill *standstill;
    const struct profile *profile;
    const struct position *positions;
    size_t count;
    size_t member_count;
    bool is_injected;      /* The ranks' counts cannot be compared. */
    struct map waiting;    /* From a rank to one of its waiting positions, plus 1. */
    struct map unreceived; /* From a sender and a receiver to a signed count of messages. */
    double *errors_ns;     /* By clock: see launch.h. */
};

static int32_t rank_of(const struct graph *graph, size_t index)
{
    return profile_process_of(graph->profile, graph->positions[index].origin.thread)->rank;
}

/* Returns null if it does not wait, or was not recorded. */
static const struct position *find_waiting(const struct graph *graph, int32_t rank)
{
    size_t index = map_get(&graph->waiting, &rank, sizeof(rank)).number;

    return index ? &graph->positions[index - 1] : NULL;
}

static const char *call_of(const struct graph *graph, const struct position *position)
{
    return profile_path_name(graph->profile, position->origin.path)->text;
}

/* Whether a member is in the same collective, or is known to have been through it. */
static bool has_come(const struct graph *graph, const struct position *own, int32_t member)
{
    const struct position *other = find_waiting(graph, member);
    const char *call = call_of(graph, own);

    if (!other || other->wait != own->wait || other->communicator != own->communicator)
        return false;
    if (mpi_call_holds_all(call) || graph->is_injected)
        return call_of(graph, other) == call;
    return other->number > own->number ||
           (other->number == own->number && call_of(graph, other) == call);
}

static struct awaited list_awaited(struct graph *graph, const struct position *position)
{
    bool is_collective = position->wait == PERFD__V1__POSITION__WAIT__COLLECTIVE;
    struct awaited set = {.needs_all =
                              is_collective && mpi_call_holds_all(call_of(graph, position))};

    for (char *rest = (char *)position->peers; *rest >= '0' && *rest <= '9'; rest += *rest == ',') {
        uint64_t rank = strtoull(rest, &rest, 10);
        uint64_t last = *rest == '-' ? strtoull(rest + 1, &rest, 10) : rank;
        uint64_t stride = *rest == '/' ? strtoull(rest + 1, &rest, 10) : 1;

        if (last > INT32_MAX || last - rank > MEMBERS_MAX || !stride || stride > MEMBERS_MAX ||
            (graph->member_count += (last - rank) / stride + 1) > ALL_MEMBERS_MAX) {
            set.ranks.count = 0;
            break;
        }
        for (; rank <= last; rank += stride) {
            if (!is_collective || !has_come(graph, position, (int32_t)rank))
                array_append(&set.ranks, (int32_t)rank);
        }
    }
    array_sort(&set.ranks, numbers_compare);
    return set;
}

/* All members of a collective share one set. */
static void list_sets(struct graph *graph)
{
    struct standstill *standstill = graph->standstill;
    struct map indexes = {0};

    for (size_t i = 0; i < graph->count; i++) {
        const struct position *position = &graph->positions[i];
        const char *call = call_of(graph, position);
        const uint64_t key[] = {(uintptr_t)position->peers, (uintptr_t)call, position->communicator,
                                mpi_call_holds_all(call) ? 0 : position->number};

        standstill->set_of[i] = PROFILE_NONE;
        if (!position_is_in_mpi(graph->profile, position))
            continue;

        union map_value *index = map_put(&indexes, key, sizeof(key));
        if (!index->number) {
            array_append(&standstill->sets, list_awaited(graph, position));
            index->number = standstill->sets.count;
        }
        standstill->set_of[i] = (uint32_t)index->number - 1;
    }
    map_finish(&indexes);
}

static void count_unreceived(struct graph *graph)
{
    array_for_each(traffic, &graph->profile->measures.traffic) {
        int32_t rank = profile_process_of(graph->profile, traffic->origin.thread)->rank;
        bool is_sent = traffic->kind == PERFD__V1__TRAFFIC_TOTAL__KIND__SENT;
        const int32_t key[] = {is_sent ? rank : traffic->peer, is_sent ? traffic->peer : rank};

        if (traffic->peer >= 0 && find_waiting(graph, key[1]))
            map_put(&graph->unreceived, key, sizeof(key))->number +=
                is_sent ? traffic->count : -traffic->count;
    }
}

static bool awaits(const struct graph *graph, const struct position *position, int32_t rank)
{
    const struct standstill *standstill = graph->standstill;
    const struct awaited *set =
        &standstill->sets.items[standstill->set_of[position - graph->positions]];

    return numbers_contain(&set->ranks, rank);
}

/* Whether it and a peer may be in the middle of one message. */
static bool may_be_moving(const struct graph *graph, size_t index)
{
    const struct position *own = &graph->positions[index];
    const struct standstill *standstill = graph->standstill;
    int32_t rank = rank_of(graph, index);

    if (own->wait == PERFD__V1__POSITION__WAIT__COLLECTIVE)
        return false;
    if (own->wait == PERFD__V1__POSITION__WAIT__EXCHANGE || graph->is_injected)
        return true;
    array_for_each(peer, &standstill->sets.items[standstill->set_of[index]].ranks) {
        const struct position *other = find_waiting(graph, *peer);
        const int32_t key[] = {*peer, rank};

        if (own->wait == PERFD__V1__POSITION__WAIT__RECEIVE &&
            (int64_t)map_get(&graph->unreceived, key, sizeof(key)).number > 0)
            return true;
        if (other && other->wait != own->wait &&
            other->wait != PERFD__V1__POSITION__WAIT__COLLECTIVE && awaits(graph, other, rank))
            return true;
    }
    return false;
}

/* When a thread was seen, even if its host's wall clock is far off. */
static double find_seen_ns(const struct graph *graph, const struct position *position)
{
    return (double)position->seen_ns -
           graph->errors_ns[profile_clock_of(graph->profile, position->origin.thread)];
}

/* Nodes are looked at up to a few seconds apart, so only what all of them have seen counts. */
static double find_common_end_ns(const struct graph *graph)
{
    double end_ns = INFINITY;

    for (size_t i = 0; i < graph->count; i++) {
        if (graph->standstill->set_of[i] != PROFILE_NONE)
            end_ns = MIN(end_ns, find_seen_ns(graph, &graph->positions[i]));
    }
    return end_ns;
}

static bool is_stuck(const struct map *stuck, int32_t rank)
{
    return map_get(stuck, &rank, sizeof(rank)).number;
}

static bool can_be_helped(const struct awaited *set, const struct map *stuck)
{
    array_for_each(rank, &set->ranks) {
        if (is_stuck(stuck, *rank) == set->needs_all)
            return !set->needs_all;
    }
    return set->needs_all || set->ranks.count == 0;
}

/* A thread that has used MPI, and is not in it now, could still send. */
static void free_working_ranks(const struct graph *graph, struct map *stuck)
{
    bool *uses_mpi = memory_new(graph->profile->threads.count, sizeof(*uses_mpi));

    array_for_each(call, &graph->profile->measures.calls)
        uses_mpi[call->origin.thread] |= profile_path_is_mpi(graph->profile, call->origin.path);
    for (size_t i = 0; i < graph->count; i++) {
        int32_t rank = rank_of(graph, i);

        if (graph->standstill->set_of[i] == PROFILE_NONE &&
            uses_mpi[graph->positions[i].origin.thread])
            map_remove(stuck, &rank, sizeof(rank));
    }
    free(uses_mpi);
}

/* Leaves in `stuck` the ranks that nobody can help on. A rank that polls may give up by itself. */
static void find_stuck(const struct graph *graph, bool trusts_young_waits, struct map *stuck)
{
    const struct standstill *standstill = graph->standstill;
    double end_ns = find_common_end_ns(graph);

    map_for_each(entry, &graph->waiting)
        map_put(stuck, map_entry_key(entry), sizeof(int32_t))->number = true;
    free_working_ranks(graph, stuck);
    for (size_t i = 0; i < graph->count; i++) {
        const struct position *position = &graph->positions[i];
        double age_ns = (double)position->inside_ns - (find_seen_ns(graph, position) - end_ns);
        int32_t rank = rank_of(graph, i);

        if (standstill->set_of[i] != PROFILE_NONE && !trusts_young_waits &&
            (position->is_polling || age_ns < STANDSTILL_MIN_NS ||
             (age_ns < TRANSFER_MAX_NS && may_be_moving(graph, i))))
            map_remove(stuck, &rank, sizeof(rank));
    }
    /* Sweeping both ways in turn frees a long chain of neighbours at once. */
    for (size_t sweep = 0, before = SIZE_MAX; stuck->count < before; sweep++) {
        bool *is_hopeless = memory_new(standstill->sets.count, sizeof(*is_hopeless));

        before = stuck->count;
        for (size_t step = 0; step < graph->count; step++) {
            size_t i = sweep % 2 ? graph->count - 1 - step : step;
            uint32_t set = standstill->set_of[i];
            int32_t rank = rank_of(graph, i);

            if (set == PROFILE_NONE || is_hopeless[set] || !is_stuck(stuck, rank))
                continue;
            is_hopeless[set] = !can_be_helped(&standstill->sets.items[set], stuck);
            if (!is_hopeless[set])
                map_remove(stuck, &rank, sizeof(rank));
        }
        free(is_hopeless);
    }
}

void standstill_init(struct standstill *standstill, const struct profile *profile,
                     const position_list *positions)
{
    struct graph graph = {standstill, profile, positions->items, positions->count,
                          .is_injected = profile_is_injected(profile)};
    struct map certain = {0};
    struct map possible = {0};

    *standstill = (struct standstill){
        profile, positions, .set_of = memory_new(graph.count, sizeof(*standstill->set_of)),
        .outlooks = memory_new(graph.count, sizeof(*standstill->outlooks))};
    for (size_t i = 0; i < graph.count; i++) {
        int32_t rank = rank_of(&graph, i);

        if (rank >= 0 && position_is_in_mpi(profile, &graph.positions[i]))
            map_put(&graph.waiting, &rank, sizeof(rank))->number = i + 1;
    }
    list_sets(&graph);
    if (graph.waiting.count) {
        graph.errors_ns = launch_find_clock_errors(profile);
        count_unreceived(&graph);
        find_stuck(&graph, false, &certain);
        find_stuck(&graph, true, &possible);
    }
    for (size_t i = 0; i < graph.count; i++) {
        int32_t rank = rank_of(&graph, i);

        if (standstill->set_of[i] == PROFILE_NONE || !*graph.positions[i].peers)
            continue;
        standstill->outlooks[i] = is_stuck(&certain, rank)    ? OUTLOOK_DEADLOCKED
                                  : is_stuck(&possible, rank) ? OUTLOOK_UNKNOWN
                                                              : OUTLOOK_FREE;
    }
    free(graph.errors_ns);
    map_finish(&certain);
    map_finish(&possible);
    map_finish(&graph.waiting);
    map_finish(&graph.unreceived);
}

void standstill_finish(struct standstill *standstill)
{
    array_for_each(set, &standstill->sets)
        array_finish(&set->ranks);
    array_finish(&standstill->sets);
    free(standstill->set_of);
    free(standstill->outlooks);
}
