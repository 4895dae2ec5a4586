/* Chooses the processes and threads. */
#include "cli/page/timeline/lanes.h"

#include <string.h>

#include "cli/analysis/efficiency.h"
#include "shared/util/memory.h"

#define LANES_MAX 4096
#define ALL_DETAILED_MAX 64
/* Of a larger job, so many of the first, of the idlest, and twice as many of the busiest. */
#define DETAILED_OF_A_KIND ((size_t)4)
#define THREADS_MAX 512
/* A thread with no call or GPU work is idle if it ran for less than this part of its life. */
#define IDLE_PARTS 100

struct activity {
    uint64_t sampled_ns;
    uint64_t running_ns;
    bool is_measured;
};

static uint64_t cpu_ns(const struct activity *activity)
{
    return MAX(activity->sampled_ns, activity->running_ns);
}

static struct activity *measure_threads(const struct profile *profile)
{
    struct activity *threads = memory_new(profile->threads.count, sizeof(*threads));

    array_for_each(sample, &profile->measures.samples)
        threads[sample->origin.thread].sampled_ns += sample->cpu_ns;
    array_for_each(spell, &profile->measures.spells)
        threads[spell->origin.thread].running_ns +=
            spell->state == SPELL_RUNNING ? spell->time_ns : 0;
    array_for_each(work, &profile->gpu_rows)
        threads[work->origin.thread].is_measured = true;
    array_for_each(mark, &profile->marks)
        threads[mark->origin.thread].is_measured = true;
    for (size_t i = 0; i < profile->threads.count; i++)
        threads[i].is_measured |= profile->threads.items[i].row.events_kept > 0;
    return threads;
}

static bool is_busier(const struct profile *profile, const struct activity *threads,
                      const uint64_t *mpi_ns, uint32_t one, uint32_t other)
{
    uint64_t events = profile->threads.items[one].row.events_kept;
    uint64_t other_events = profile->threads.items[other].row.events_kept;

    if (mpi_ns[one] != mpi_ns[other])
        return mpi_ns[one] > mpi_ns[other];
    return events != other_events ? events > other_events
                                  : cpu_ns(&threads[one]) > cpu_ns(&threads[other]);
}

static int compare_places(const void *left, const void *right, void *context)
{
    const struct profile *profile = context;
    const struct lane *one = left;
    const struct lane *other = right;
    uint32_t rank = (uint32_t)profile->processes.items[one->process].rank;
    uint32_t other_rank = (uint32_t)profile->processes.items[other->process].rank;

    return rank != other_rank ? COMPARE(rank, other_rank) : COMPARE(one->process, other->process);
}

static int compare_work(const void *left, const void *right)
{
    const struct lane *one = left;
    const struct lane *other = right;

    return one->useful_ns != other->useful_ns ? COMPARE(other->useful_ns, one->useful_ns)
                                              : COMPARE(one->process, other->process);
}

static void sort_by_place(struct lanes *lanes, const struct profile *profile)
{
    if (lanes->all.count)
        qsort_r(lanes->all.items, lanes->all.count, sizeof(struct lane), compare_places,
                (void *)profile);
}

static void list_processes(struct lanes *lanes, const struct profile *profile,
                           const struct timeline_selection *selection,
                           const struct activity *threads)
{
    uint64_t *mpi_ns = efficiency_mpi_times(profile);
    uint32_t *mains = memory_new(profile->processes.count, sizeof(*mains)); /* Plus 1. */

    for (uint32_t i = 0; i < profile->threads.count; i++) {
        uint32_t *best = &mains[profile->threads.items[i].process];

        if (!*best || is_busier(profile, threads, mpi_ns, i, *best - 1))
            *best = i + 1;
    }
    for (uint32_t i = 0; i < profile->processes.count; i++) {
        const struct process *process = &profile->processes.items[i];
        uint32_t thread = mains[i] - 1;

        if (!mains[i] || !timeline_selects(selection, process) ||
            profile_is_launcher(profile, process) ||
            (process->wrapper && !threads[thread].is_measured && i != profile->main_process))
            continue;
        *array_push(&lanes->all) = (struct lane){
            i, process->file, thread,
            .useful_ns = mpi_ns[thread]
                             ? subtract_capped(span_length_ns(process->life), mpi_ns[thread])
                             : MAX(process->row.cpu_ns, cpu_ns(&threads[thread]))};
    }
    free(mains);
    free(mpi_ns);
}

static void choose_details(struct lanes *lanes, const struct profile *profile)
{
    size_t count = lanes->all.count;

    array_sort(&lanes->all, compare_work);
    for (size_t i = 0; i < count; i++)
        lanes->all.items[i].is_detailed = count <= ALL_DETAILED_MAX || i < 2 * DETAILED_OF_A_KIND ||
                                          i >= count - DETAILED_OF_A_KIND;
    sort_by_place(lanes, profile);
    for (size_t i = 0; i < MIN(count, DETAILED_OF_A_KIND); i++)
        lanes->all.items[i].is_detailed = true;
}

static void thin_outlines(struct lanes *lanes)
{
    size_t stride = (lanes->all.count + LANES_MAX - 1) / LANES_MAX;

    lanes->process_count = lanes->all.count;
    for (size_t i = 0; i < lanes->process_count; i++) {
        struct lane lane = lanes->all.items[i];

        if (!lane.is_detailed && i % stride)
            continue;
        lanes->of_processes[lane.process] = (uint32_t)lanes->shown_count;
        lanes->all.items[lanes->shown_count++] = lane;
        lanes->detailed_count += lane.is_detailed;
    }
    lanes->all.count = lanes->shown_count;
}

static void choose_threads(struct lanes *lanes, const struct profile *profile,
                           const struct activity *threads)
{
    size_t *counts = memory_new(lanes->all.count, sizeof(*counts));

    for (uint32_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        uint32_t index = lanes->of_processes[thread->process];

        if (index == PROFILE_NONE)
            continue;
        if (i == lanes->all.items[index].main_thread)
            lanes->of_threads[i] = index;
        if (lanes->of_threads[i] == index || !lanes->all.items[index].is_detailed)
            continue;
        if (!threads[i].is_measured &&
            cpu_ns(&threads[i]) <= span_length_ns(thread->life) / IDLE_PARTS)
            lanes->idle_threads++;
        else if (++counts[index] * lanes->detailed_count >= THREADS_MAX)
            lanes->surplus_threads++;
        else
            lanes->of_threads[i] = index;
    }
    free(counts);
}

static void add_hosts(struct lanes *lanes)
{
    for (size_t i = 0; i < lanes->shown_count; i++) {
        struct lane lane = lanes->all.items[i];

        if (!lane.is_detailed || lanes->of_files[lane.file] != PROFILE_NONE)
            continue;
        lanes->of_files[lane.file] = (uint32_t)lanes->all.count;
        *array_push(&lanes->all) =
            (struct lane){PROFILE_NONE, lane.file, PROFILE_NONE, .is_detailed = true};
    }
}

static uint32_t *make_nones(size_t count)
{
    return memset(memory_new(count, sizeof(uint32_t)), 0xff, count * sizeof(uint32_t));
}

void lanes_init(struct lanes *lanes, const struct profile *profile,
                const struct timeline_selection *selection)
{
    struct activity *threads = measure_threads(profile);

    *lanes = (struct lanes){
        .known_processes = profile->processes.count,
        .of_processes = make_nones(profile->processes.count),
        .of_files = make_nones(profile->files.count),
        .of_threads = make_nones(profile->threads.count),
    };
    list_processes(lanes, profile, selection, threads);
    choose_details(lanes, profile);
    thin_outlines(lanes);
    choose_threads(lanes, profile, threads);
    add_hosts(lanes);
    free(threads);
}

void lanes_finish(struct lanes *lanes)
{
    array_finish(&lanes->all);
    free(lanes->of_processes);
    free(lanes->of_files);
    free(lanes->of_threads);
}
