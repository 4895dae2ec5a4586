/* Divides each rank's time into useful work, MPI, and MPI's start and end. */
#include "cli/analysis/efficiency.h"

#include <string.h>

#include "shared/util/memory.h"
#include "shared/util/text.h"

struct process_times {
    uint64_t mpi_ns; /* Of its thread that spent the most. */
    uint64_t init_ns;
    uint64_t finalize_ns;
};

uint64_t *efficiency_mpi_times(const struct profile *profile)
{
    const struct tree_node *nodes = profile->paths.nodes.items;
    bool *outside = profile_find_paths_outside_mpi(profile);
    uint64_t *thread_ns = memory_new(profile->threads.count, sizeof(*thread_ns));

    array_for_each(call, &profile->measures.calls) {
        if (!outside[call->origin.path] && outside[nodes[call->origin.path].parent])
            thread_ns[call->origin.thread] += call->total_ns;
    }
    free(outside);
    return thread_ns;
}

/* Returns them by process, allocated. */
static struct process_times *add_up(const struct profile *profile)
{
    struct process_times *times = memory_new(profile->processes.count, sizeof(*times));
    uint64_t *thread_ns = efficiency_mpi_times(profile);

    for (size_t thread = 0; thread < profile->threads.count; thread++) {
        struct process_times *own = &times[profile->threads.items[thread].process];

        own->mpi_ns = MAX(own->mpi_ns, thread_ns[thread]);
    }
    array_for_each(call, &profile->measures.calls) {
        struct process_times *own = &times[profile->threads.items[call->origin.thread].process];
        const char *name = profile_path_name(profile, call->origin.path)->text;

        if (!profile_path_is_mpi(profile, call->origin.path))
            continue;
        if (text_after(name, "MPI_Init"))
            own->init_ns += call->total_ns;
        else if (strcmp(name, "MPI_Finalize") == 0)
            own->finalize_ns += call->total_ns;
    }
    free(thread_ns);
    return times;
}

struct efficiency efficiency_measure(const struct profile *profile)
{
    struct efficiency efficiency = {0};
    struct process_times *times = add_up(profile);
    double useful_sum_ns = 0;

    array_for_each(rank, &profile->ranks) {
        const struct process *process = &profile->processes.items[rank->process];
        const struct process_times *own = &times[rank->process];
        uint64_t recorded_ns = process_recorded_ns(process, process->life);
        uint64_t useful_ns = subtract_capped(recorded_ns, own->mpi_ns);
        uint64_t runtime_ns = subtract_capped(recorded_ns, own->init_ns + own->finalize_ns);

        if (!process->uses_mpi)
            continue;
        if (efficiency.rank_count++ == 0 || useful_ns > efficiency.useful_max_ns) {
            efficiency.useful_max_ns = useful_ns;
            efficiency.busiest_rank = rank->number;
        }
        efficiency.runtime_ns = MAX(efficiency.runtime_ns, MAX(runtime_ns, useful_ns));
        efficiency.cpu_ns += process->row.cpu_ns;
        efficiency.life_ns += process->row.cpu_ns ? span_length_ns(process->life) : 0;
        useful_sum_ns += (double)useful_ns;
    }
    if (efficiency.rank_count) {
        double mean_ns = useful_sum_ns / (double)efficiency.rank_count;

        efficiency.useful_mean_ns = mean_ns < (double)efficiency.useful_max_ns
                                        ? (uint64_t)mean_ns
                                        : efficiency.useful_max_ns;
    }
    free(times);
    return efficiency;
}
