/* Puts a profile's measures in order, and makes the times of its calls add up. */
#include "cli/profile/measures.h"

#include <string.h>

#include "cli/profile/gpu.h"
#include "shared/util/memory.h"

void measures_finish(struct measures *measures)
{
    array_finish(&measures->calls);
    array_finish(&measures->samples);
    array_finish(&measures->traffic);
    array_finish(&measures->counters);
    array_finish(&measures->io);
    array_finish(&measures->series);
    array_finish(&measures->spells);
    array_finish(&measures->gpu_work);
}

void call_add(struct call *sum, const struct call *call)
{
    if (call->max_ns) {
        sum->min_ns = sum->max_ns ? MIN(sum->min_ns, call->min_ns) : call->min_ns;
        sum->max_ns = MAX(sum->max_ns, call->max_ns);
    }
    sum->timed |= call->timed;
    sum->estimated |= call->estimated;
    sum->self_estimated |= call->self_estimated;
    sum->calls += call->calls;
    sum->open += call->open;
    sum->total_ns += call->total_ns;
    sum->self_ns += call->self_ns;
}

void counter_add(struct counter *sum, const struct counter *counter)
{
    if (counter->count == 0)
        return;
    sum->min = sum->count ? MIN(sum->min, counter->min) : counter->min;
    sum->max = sum->count ? MAX(sum->max, counter->max) : counter->max;
    sum->added = counter->added && (sum->added || sum->count == 0);
    sum->count += counter->count;
    sum->sum += counter->sum;
}

static int compare_origins(const void *left, const void *right, void *context)
{
    const struct origin *a = left;
    const struct origin *b = right;

    if (a->thread != b->thread) {
        int32_t rank_a = profile_process_of(context, a->thread)->rank;
        int32_t rank_b = profile_process_of(context, b->thread)->rank;

        return rank_a != rank_b ? COMPARE(rank_a, rank_b) : COMPARE(a->thread, b->thread);
    }
    return a->interval != b->interval ? COMPARE(a->interval, b->interval)
                                      : COMPARE(a->path, b->path);
}

static int compare_threads(const void *left, const void *right, void *context)
{
    return compare_origins(&(struct origin){.thread = *(const uint32_t *)left},
                           &(struct origin){.thread = *(const uint32_t *)right}, context);
}

static const struct origin *origin_at(const void *items, size_t index, size_t size)
{
    return (const struct origin *)((const char *)items + index * size);
}

/*
 * Sorts measures, each of which starts with its origin. A counting sort by thread keeps the time
 * linear in the number of ranks. Returns the sorted copy, and frees the original.
 */
static void *sort_measures(struct profile *profile, void *items, size_t count, size_t size)
{
    size_t thread_count = profile->threads.count;
    uint32_t *threads = memory_new(thread_count, sizeof(*threads));
    size_t *places = memory_new(thread_count, sizeof(*places));
    char *sorted = memory_resize(NULL, count, size);
    size_t start = 0;

    for (uint32_t i = 0; i < thread_count; i++)
        threads[i] = i;
    qsort_r(threads, thread_count, sizeof(*threads), compare_threads, profile);
    for (size_t i = 0; i < count; i++)
        places[origin_at(items, i, size)->thread]++;
    for (size_t i = 0; i < thread_count; i++) {
        size_t own = places[threads[i]];

        places[threads[i]] = start;
        start += own;
    }
    for (size_t i = 0; i < count; i++) {
        const struct origin *origin = origin_at(items, i, size);

        memcpy(sorted + places[origin->thread]++ * size, origin, size);
    }
    start = 0;
    for (size_t i = 0; i < thread_count; i++) {
        qsort_r(sorted + start * size, places[threads[i]] - start, size, compare_origins, profile);
        start = places[threads[i]];
    }
    free(threads);
    free(places);
    free(items);
    return sorted;
}

#define SORT_MEASURES(profile, list)                                                               \
    ((list)->items = sort_measures(profile, (list)->items, (list)->count, sizeof(*(list)->items)), \
     (list)->capacity = (list)->count)

static void merge_calls(struct profile *profile)
{
    struct call *calls = profile->measures.calls.items;
    size_t count = 0;

    array_for_each(call, &profile->measures.calls) {
        if (count > 0 && compare_origins(&calls[count - 1], call, profile) == 0)
            call_add(&calls[count - 1], call);
        else
            calls[count++] = *call;
    }
    profile->measures.calls.count = count;
}

/* How one call's time divides among its children. */
struct share {
    struct share *parent;
    struct call *call;
    uint64_t certain_ns;  /* What the children, or calls inside them, were measured to take. */
    uint64_t claimed_ns;  /* What their estimates claim beyond that. */
    uint64_t children_ns; /* What they have once the estimates fit. */
};

static uint64_t least_ns(const struct share *share)
{
    return share->call->estimated ? share->certain_ns : share->call->total_ns;
}

/* Parents come before their children. */
static void fit_estimates(struct share *shares, size_t count)
{
    for (struct share *share = shares + count; share-- > shares;) {
        share->call->total_ns = MAX(share->call->total_ns, least_ns(share));
        if (share->parent) {
            share->parent->certain_ns += least_ns(share);
            share->parent->claimed_ns += share->call->total_ns - least_ns(share);
            share->parent->call->self_estimated |= share->call->estimated;
        }
    }
    for (struct share *share = shares; share < shares + count; share++) {
        struct share *parent = share->parent;

        if (!parent)
            continue;

        uint64_t room_ns = subtract_capped(parent->call->total_ns, parent->certain_ns);
        if (parent->claimed_ns > room_ns) {
            unsigned __int128 claim_ns = share->call->total_ns - least_ns(share);

            share->call->total_ns =
                least_ns(share) + (uint64_t)(claim_ns * room_ns / parent->claimed_ns);
        }
        parent->children_ns += share->call->total_ns;
    }
    for (struct share *share = shares; share < shares + count; share++) {
        share->call->self_ns = subtract_capped(share->call->total_ns, share->children_ns);
        share->call->self_estimated |= share->call->estimated;
    }
}

/* Settles the calls of one thread and interval. `by_path` is all null before and after. */
static void settle_calls(const struct profile *profile, struct call *calls, size_t count,
                         struct share **by_path)
{
    const struct tree_node *nodes = profile->paths.nodes.items;
    struct share *shares = memory_new(count, sizeof(*shares));

    for (size_t i = 0; i < count; i++) {
        uint32_t above = nodes[calls[i].origin.path].parent;

        while (profile_path_is_call(profile, above) && !by_path[above])
            above = nodes[above].parent;
        shares[i] = (struct share){.parent = by_path[above], .call = &calls[i]};
        if (calls[i].timed)
            by_path[calls[i].origin.path] = &shares[i];
    }
    fit_estimates(shares, count);
    for (size_t i = 0; i < count; i++)
        by_path[calls[i].origin.path] = NULL;
    free(shares);
}

void measures_settle(struct profile *profile)
{
    struct measures *measures = &profile->measures;

    SORT_MEASURES(profile, &measures->calls);
    SORT_MEASURES(profile, &measures->samples);
    SORT_MEASURES(profile, &measures->traffic);
    SORT_MEASURES(profile, &measures->counters);
    SORT_MEASURES(profile, &measures->io);
    SORT_MEASURES(profile, &measures->spells);
    SORT_MEASURES(profile, &measures->gpu_work);
    gpu_divide_idle(profile);
    merge_calls(profile);

    struct share **by_path = memory_new(profile->paths.nodes.count, sizeof(struct share *));
    struct call *calls = measures->calls.items;
    for (size_t first = 0, end = 0; first < measures->calls.count; first = end) {
        while (end < measures->calls.count &&
               calls[end].origin.thread == calls[first].origin.thread &&
               calls[end].origin.interval == calls[first].origin.interval)
            end++;
        settle_calls(profile, calls + first, end - first, by_path);
    }
    free(by_path);
}
