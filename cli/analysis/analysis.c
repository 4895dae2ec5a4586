/* Takes all threads through the timeline together, in order of time. */
#include "cli/analysis/analysis.h"

#include <string.h>

#include "cli/analysis/alignment.h"
#include "cli/analysis/walker.h"
#include "cli/profile/link.h"
#include "shared/util/memory.h"

struct turn {
    uint64_t time_ns;
    struct walker *walker;
};

struct run {
    struct profile *profile;
    struct walk walk;
    size_t thread_count;
    struct walker **walkers;  /* By thread; null for one that makes no MPI call. */
    ARRAY(struct turn) turns; /* A heap, with a turn for each walker that has events. */
};

static void sift_up(struct run *run, size_t index)
{
    struct turn *turns = run->turns.items;
    struct turn turn = turns[index];

    for (; index > 0 && turns[(index - 1) / 2].time_ns > turn.time_ns; index = (index - 1) / 2)
        turns[index] = turns[(index - 1) / 2];
    turns[index] = turn;
}

static void sift_down(struct run *run)
{
    struct turn *turns = run->turns.items;
    struct turn turn = turns[0];
    size_t index = 0;

    for (size_t child; (child = 2 * index + 1) < run->turns.count; index = child) {
        child += child + 1 < run->turns.count && turns[child + 1].time_ns < turns[child].time_ns;
        if (turns[child].time_ns >= turn.time_ns)
            break;
        turns[index] = turns[child];
        /* It has come near the top, or is on its way. */
        if (index >= 1 && index < 3)
            walker_prefetch_needs(turns[index].walker, &run->walk);
        else if (index >= 3 && index < 7)
            walker_prefetch(turns[index].walker);
        else if (index >= 15 && index < 31)
            prefetch_object(turns[index].walker, sizeof(struct walker));
    }
    turns[index] = turn;
}

static struct walker *find_walker(struct run *run, struct file *file, uint32_t id)
{
    uint32_t thread = link_find_thread(file, id);

    return thread < run->thread_count ? run->walkers[thread] : NULL;
}

static void take_events(void *context, struct file *file, struct chunk *chunk)
{
    struct run *run = context;
    struct walker *walker = find_walker(run, file, chunk->thread);

    if (!walker) {
        free(chunk);
        return;
    }

    uint64_t old_ns = walker_next_ns(walker);
    walker_add_chunk(walker, chunk);
    if (old_ns == UINT64_MAX)
        array_append(&run->turns, ((struct turn){old_ns, walker}));
    for (size_t i = run->turns.count; walker_next_ns(walker) < old_ns && i-- > 0;) {
        if (run->turns.items[i].walker == walker) {
            old_ns = run->turns.items[i].time_ns = walker_next_ns(walker);
            sift_up(run, i);
        }
    }
}

static void take_samples(void *context, struct file *file, const Perfd__V1__SampleChunk *chunk)
{
    struct run *run = context;
    size_t count = MIN(MIN(chunk->n_delta_ns, chunk->n_threads), chunk->n_paths);
    uint64_t clock_ns = chunk->start_ns;

    count = MIN(count, MIN(chunk->n_stacks, chunk->n_samples));
    for (size_t i = 0; i < count; i++) {
        struct walker *walker = find_walker(run, file, chunk->threads[i]);

        clock_ns += (uint64_t)chunk->delta_ns[i];
        if (walker && chunk->samples[i])
            burst_add_sample(&walker->burst,
                             (struct burst_sample){
                                 file_time_ns(file, clock_ns),
                                 link_stack(run->profile, file, chunk->stacks[i]).node,
                                 link_path(run->profile, file, chunk->paths[i]).node == 0,
                             });
    }
}

static void take_turn(struct run *run, uint64_t loaded_ns)
{
    struct turn *turns = run->turns.items;
    uint64_t until_ns = loaded_ns;

    for (size_t child = 1; child <= 2 && child < run->turns.count; child++)
        until_ns = MIN(until_ns, turns[child].time_ns);
    walker_run(turns[0].walker, &run->walk, until_ns, loaded_ns);
    turns[0].time_ns = walker_next_ns(turns[0].walker);
    if (turns[0].time_ns == UINT64_MAX)
        array_swap_remove(&run->turns, 0);
    sift_down(run);
}

static void walk_timeline(struct run *run, const struct analysis_observer *observer)
{
    struct feed *feed = feed_create(run->profile);
    struct feed_visitor visitor = {take_events, take_samples, run};

    for (uint64_t next_ns; (next_ns = feed_next_ns(feed)) < UINT64_MAX || run->turns.count;) {
        if (run->turns.count && run->turns.items[0].time_ns < next_ns) {
            take_turn(run, next_ns - 1);
            continue;
        }
        feed_advance(feed, &visitor);
        if (observer)
            observer->advance(observer->context, feed_done(feed));
    }
    feed_destroy(feed);
}

/* Returns for each of the profile's ranks, allocated, whether it has a walker. */
static bool *create_walkers(struct run *run)
{
    const struct profile *profile = run->profile;
    bool *has_timeline = memory_new(profile->ranks.count, sizeof(*has_timeline));

    run->thread_count = profile->threads.count;
    run->walkers = memory_new(run->thread_count, sizeof(struct walker *));
    array_for_each(call, &profile->measures.calls) {
        uint32_t thread = call->origin.thread;
        const struct rank *rank =
            profile_find_rank(profile, profile_process_of(profile, thread)->rank);

        if (run->walkers[thread] || !rank || !profile_path_is_mpi(profile, call->origin.path) ||
            (profile->threads.items[thread].row.events_omitted &&
             !profile->threads.items[thread].row.events_kept))
            continue;
        run->walkers[thread] = walker_create(profile, thread);
        has_timeline[rank - profile->ranks.items] = true;
    }
    return has_timeline;
}

static uint64_t sampling_period_ns(const struct profile *profile)
{
    uint64_t samples = 0;
    uint64_t cpu_ns = 0;

    array_for_each(sample, &profile->measures.samples) {
        samples += sample->samples;
        cpu_ns += sample->samples ? sample->cpu_ns : 0;
    }
    return samples ? MIN(cpu_ns / samples, 60 * NS_PER_S) : 0;
}

static void count_operations(const struct profile *profile, struct pairing *pairing)
{
    uint64_t received = 0;

    array_for_each(traffic, &profile->measures.traffic) {
        if (traffic->kind == PERFD__V1__TRAFFIC_TOTAL__KIND__SENT)
            pairing->messages += traffic->count;
        else if (traffic->kind == PERFD__V1__TRAFFIC_TOTAL__KIND__RECEIVED)
            received += traffic->count;
        else if (traffic->kind == PERFD__V1__TRAFFIC_TOTAL__KIND__COLLECTIVE_SENT)
            pairing->collectives += traffic->count;
    }
    pairing->messages = MAX(pairing->messages, received);
}

static int compare_waits(const void *left, const void *right)
{
    const struct wait *one = left;
    const struct wait *other = right;

    return one->wait_ns != other->wait_ns ? COMPARE(other->wait_ns, one->wait_ns)
                                          : memcmp(one, other, offsetof(struct wait, cause_place));
}

static int compare_times(const void *left, const void *right)
{
    const struct rank_time *one = left;
    const struct rank_time *other = right;

    return one->time_ns != other->time_ns ? COMPARE(other->time_ns, one->time_ns)
                                          : COMPARE(one->rank, other->rank);
}

/* Adds up the rows that have equal keys. A row starts with its key, and ends with its time. */
static size_t merge_rows(void *rows, size_t count, size_t size, size_t key_size)
{
    struct map merged = {0};
    char *end = rows;

    for (size_t i = 0; i < count; i++) {
        const char *row = (const char *)rows + i * size;
        union map_value *past = map_put(&merged, row, key_size);

        if (past->pointer) {
            ((uint64_t *)past->pointer)[-1] += ((const uint64_t *)(row + size))[-1];
        } else {
            memmove(end, row, size);
            past->pointer = end += size;
        }
    }
    count = merged.count;
    map_finish(&merged);
    return count;
}

/* Rows that began under a bare call site join those under its whole stack. */
static void improve_waits(struct analysis *analysis, struct places *places)
{
    array_for_each(wait, &analysis->waits) {
        wait->place = places_improve(places, wait->place);
        wait->cause_place = places_improve(places, wait->cause_place);
    }
    analysis->waits.count =
        merge_rows(analysis->waits.items, analysis->waits.count, sizeof(struct wait),
                   offsetof(struct wait, cause_place) + sizeof(uint32_t));
    array_sort(&analysis->waits, compare_waits);
}

static void improve_times(rank_time_list *times, struct places *places)
{
    array_for_each(time, times)
        time->place = places_improve(places, time->place);
    times->count = merge_rows(times->items, times->count, sizeof(struct rank_time),
                              offsetof(struct rank_time, time_ns));
    array_sort(times, compare_times);
}

static int run_pass(struct profile *profile, const struct analysis_request *request,
                    struct numbering *numbering, struct analysis *analysis, struct error *error)
{
    struct critical *critical = request->wants_critical_path ? critical_create() : NULL;
    struct run run = {.profile = profile};
    bool *has_timeline = create_walkers(&run);
    struct matching matching;
    struct places places;

    *analysis = (struct analysis){0};
    tree_init(&analysis->places);
    count_operations(profile, &analysis->pairing);
    places_init(&places, profile, &analysis->places);
    matching_init(&matching, profile, has_timeline, &analysis->pairing);
    matching.numbering = numbering;

    struct blame *blame = blame_create(&matching, critical, request, analysis);
    run.walk =
        (struct walk){{&places, blame, sampling_period_ns(profile)}, &matching, request->window};
    if (matching.timeline_ranks)
        walk_timeline(&run, request->observer);
    for (size_t thread = 0; thread < run.thread_count; thread++) {
        if (run.walkers[thread])
            walker_destroy(run.walkers[thread], &run.walk);
    }
    blame_destroy(blame);

    int result = critical ? critical_trace(critical, profile, &request->window,
                                           &analysis->critical_path, error)
                          : 0;
    improve_waits(analysis, &places);
    improve_times(&analysis->causes, &places);
    improve_times(&analysis->critical_path, &places);
    matching_finish(&matching);
    places_finish(&places);
    critical_destroy(critical);
    array_finish(&run.turns);
    free(run.walkers);
    free(has_timeline);
    return result;
}

int analysis_run(struct profile *profile, const struct analysis_request *request,
                 struct analysis *analysis, struct error *error)
{
    alignment_refine(profile);
    if (!profile_is_injected(profile))
        return run_pass(profile, request, NULL, analysis, error);

    struct numbering *numbering = numbering_create();
    run_pass(profile, &(struct analysis_request){.window = request->window}, numbering, analysis,
             error);
    analysis_finish(analysis);
    numbering_end_learning(numbering);

    int result = run_pass(profile, request, numbering, analysis, error);
    numbering_destroy(numbering);
    return result;
}

void analysis_finish(struct analysis *analysis)
{
    tree_finish(&analysis->places);
    array_finish(&analysis->waits);
    array_finish(&analysis->causes);
    array_finish(&analysis->critical_path);
}

uint64_t analysis_event_count(const struct profile *profile)
{
    uint64_t count = 0;

    array_for_each(thread, &profile->threads)
        count = add_capped(count, thread->row.events_kept);
    return count;
}

double analysis_coverage(const struct analysis *analysis)
{
    const struct pairing *pairing = &analysis->pairing;
    double all = (double)pairing->messages + (double)pairing->collectives;
    double matched = (double)pairing->matched_messages + (double)pairing->matched_collectives;

    return matched < all ? matched / all : 1;
}
